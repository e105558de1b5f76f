"""The errors that a choice of statistics would give, by a Fisher matrix."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from cicflow.errors import InputError
from cicflow.inference.error_model import ErrorModel, own_errors
from cicflow.inference.fit import build_target
from cicflow.inference.likelihood import Likelihood
from cicflow.inference.pilot import gradients, pilot_of
from cicflow.inference.scales import Scales
from cicflow.measurement.observed import Observed
from cicflow.measurement.result import Measurement
from cicflow.prediction.table import Table

log = logging.getLogger(__name__)


def forecast(
    model: Table,
    stats: Measurement | Observed,
    *,
    errors: ErrorModel | None = None,
    priors: Mapping[str, Any] | None = None,
    fixed: Mapping[str, float] | None = None,
    statistics: Sequence[str] | None = None,
    scales: Scales | None = None,
    volume_ratio: float = 1.0,
    exact_box: bool = False,
    at: Mapping[str, float] | None = None,
) -> dict[str, float]:
    """Forecast each free parameter's error under the calibrated likelihood, without sampling.

    The model is taken as linear, and a uniform prior as a Gaussian of the same variance.

    Parameters
    ----------
    model, stats, errors, priors, fixed, statistics, scales
        As for `cicflow.fit`.
    volume_ratio : float
        For a survey of so many times this one's volume. The doubt in its fibre corrections stays as it is.
    exact_box : bool
        Whether to leave out the halo box's own sample variance, as for a box far larger than the survey.
    at : dict, optional
        The parameters at which to take the gradients; by default a rough fit to n, w_p and any multipoles.

    Returns
    -------
    dict
        The standard deviation of each free parameter, marginalised over the others.
    """
    if not volume_ratio > 0:
        raise InputError(f"volume_ratio must be positive; got {volume_ratio}.")
    observed, box_volume = Observed.of(stats), float(model.grid.volume)
    errors = errors or own_errors(observed, observed.resolve(statistics), box_volume)
    pilot = pilot_of(model, observed, at or errors.pilot)
    doubt = 0 if errors.doubt is None else errors.doubt
    inflation = errors.inflation + (volume_ratio - 1) * (observed.volume or 0) / box_volume
    inflation, doubt_inflation = (1, 1) if exact_box else (inflation, errors.inflation)
    errors = replace(
        errors,
        covariance=inflation * (errors.covariance - doubt) / volume_ratio + doubt_inflation * doubt,
        inflation=1,
        pilot=pilot,
    )
    target = build_target(
        model, observed, errors, priors or {}, fixed or {}, "calibrated", 1, statistics, scales
    )
    prior, likelihood = target.prior, target.likelihood
    expected = np.nan_to_num(errors.expected[observed.rows(likelihood.statistics)])
    whitened = likelihood.arrays.whitening @ likelihood.arrays.compress.jacobian(expected)
    slopes = whitened @ gradients(target.table, prior, pilot, likelihood.statistics)
    precision, (low, high) = prior.arrays.precision[prior.is_free], prior.bounds
    fisher = slopes.T @ slopes / _widening(likelihood, len(low)) + np.diag(
        np.maximum(precision**2, 12 / (high - low) ** 2)
    )
    return dict(zip(prior.names, np.sqrt(np.diag(np.linalg.inv(fisher))).tolist(), strict=True))


def compare_choices(
    model: Table,
    observed: Observed,
    errors: ErrorModel | None,
    name: str,
    choices: Mapping[str, Sequence[str]],
    volume_ratios: Sequence[float],
    fixed: Mapping[str, float],
    **options: Any,
) -> Iterator[dict[str, Any]]:
    """A row for each choice of statistics, volume and parameter, for the sample ``name``.

    Satellites' parameters that are free are also tried fixed at the table's fiducial. A choice that a fit
    would refuse is left out. ``options`` are any further keywords of `forecast`.
    """
    held = {each: model.fiducial[each] for each in model.nodes.names if each not in fixed}
    forms: dict[str, Any] = {"fixed": held} | ({"free": {}} if held else {})
    at = pilot_of(model, observed, errors.pilot if errors else None)
    for (choice, statistics), form, ratio in product(choices.items(), forms, volume_ratios):
        options |= {
            "statistics": statistics,
            "fixed": forms[form] | dict(fixed),
            "volume_ratio": ratio,
            "at": at,
        }
        try:
            usual, exact = (
                forecast(model, observed, errors=errors, exact_box=each, **options) for each in (False, True)
            )
        except InputError as error:
            log.warning("There is no forecast for %s in %s: %s", choice, name, error)
            continue
        about = {"sample": name, "choice": choice, "satellites": form, "volume_ratio": ratio}
        yield from (about | {"parameter": k, "error": usual[k], "error_exact_box": exact[k]} for k in usual)


def _widening(likelihood: Likelihood, free: int) -> float:
    """A posterior's variance over the inverse Fisher matrix, from the noise in an estimated covariance."""
    dof, spare = likelihood.dof, max(likelihood.rank - free, 0)
    if np.isinf(dof):
        return 1.0
    return (dof + dof * spare / (dof - spare - 1)) / (likelihood.arrays.power - free - 2)
