"""A first HOD that matches the data roughly, and the model's gradients there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cicflow.inference.likelihood import paper_likelihood
from cicflow.inference.prior import Prior, build_prior
from cicflow.inference.target import Target
from cicflow.measurement.observed import Observed
from cicflow.prediction.table import Table

PILOT_LEAST_ERROR = 0.01
# Of a parameter's usual range: about as far as a posterior reaches, and far above single-precision noise.
GRADIENT_STEP = 0.025


def pilot_fit(table: Table, observed: Observed) -> dict[str, float]:
    """An HOD that matches the cheap statistics, kept near the fiducial where they say little.

    No prior enters.
    """
    variance = np.diag(observed.covariance) + (PILOT_LEAST_ERROR * observed.vector) ** 2
    is_known = np.isfinite(variance)
    known = replace(
        observed, vector=np.nan_to_num(observed.vector), covariance=np.diag(np.where(is_known, variance, 0))
    )
    names = [
        name
        for name in observed.names
        if name in table.statistics.blocks and not table.statistics[name].is_costly
    ]
    centre = table.hod.complete(table.fiducial)
    pulls = {
        name: {"mean": centre[name], "sigma": (high - low) / 3}
        for name, (low, high) in table.hod.usual_range(table.fiducial, table.range).items()
    }
    prior = build_prior(table.hod, table.range, pulls, {})
    target = Target(table, paper_likelihood(known, names), prior)
    return dict(zip(prior.names, target.optimise(prior.point(centre)).tolist(), strict=True))


def pilot_of(table: Table, observed: Observed, known: Mapping[str, float] | None) -> dict[str, float]:
    """The pilot that is ``known``, as from mocks, or else a new one. What it lacks is the fiducial's."""
    pilot = known or pilot_fit(table.for_sample(observed.z_range, observed.selection), observed)
    centre = table.hod.complete(table.fiducial) | table.hod.complete(pilot)
    return {name: centre[name] for name in table.hod.names}


def gradients(table: Table, prior: Prior, params: Mapping[str, float], names: Sequence[str]) -> np.ndarray:
    """Of the blocks named, by the prior's free parameters, at ``params``; (entries, free)."""
    usual, (low, high) = table.hod.usual_range(table.fiducial, table.range), prior.bounds
    widths = [
        np.ptp(usual[name]) if name in usual else width
        for name, width in zip(prior.names, high - low, strict=True)
    ]
    steps = np.diag(GRADIENT_STEP * np.array(widths))
    upper, lower = (np.clip(prior.point(params) + each, low, high) for each in (steps, -steps))
    above, below = np.split(
        np.asarray(table.data_vector(prior.params(np.vstack([upper, lower])), *names), float), 2
    )
    return (above - below).T / np.diag(upper - lower)
