"""Mock surveys with known truths, measured and fitted as real ones are."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import starmap
from typing import Any

import numpy as np

from cicflow.cosmology import Cosmology
from cicflow.covariance.estimate import errors_from_mocks
from cicflow.errors import InputError
from cicflow.inference.error_model import ErrorModel
from cicflow.inference.fit import fit
from cicflow.inference.likelihood import LIKELIHOODS
from cicflow.inference.prior import MAX_BELOW_FLOOR
from cicflow.inference.result import Fit
from cicflow.measurement.result import Measurement
from cicflow.model.hod import DECORATED, Bounds
from cicflow.model.hosts import Hosts
from cicflow.prediction.table import Table
from cicflow.prediction.tabulate import tabulate
from cicflow.randomness import stream
from cicflow.synthetic.fibres import Fibres
from cicflow.synthetic.survey import make_targets
from cicflow.synthetic.truth import true_hod
from cicflow.validation.results import CoverageBatch
from cicflow.validation.trial_survey import TrialSurvey, trial_halos, trial_hosts

log = logging.getLogger(__name__)

# From which truths are drawn at M_r < -20.5. At another threshold the masses move as the published fits' do.
PRIORS = {
    "logMmin": [12.1, 12.6],
    "sigma_logM": [0.1, 0.7],
    "alpha": [0.7, 1.3],
    "logM1": [13.2, 13.7],
    "Q_0": [0.0, 1.0],
    "A_cen": [-1.0, 1.0],
    "A_sat": [-1.0, 1.0],
}
CENTRE = {name: float(np.mean(span)) for name, span in PRIORS.items()}
MOCKS_PER_BOX = 2
# Ranks need far fewer samples than a published interval does.
SAMPLING: dict[str, Any] = {"walkers": 18, "effective_samples": 300, "max_steps": 4000}
# A mock's truth, and its fits.
Outcome = tuple[dict[str, float], list[Fit]]


def cover_batch(batch: int, mocks: int, trial: Mapping[str, Any], table: Mapping[str, Any]) -> CoverageBatch:
    """Fit ``mocks`` surveys with one table, made on a halo box that none of them is cut from.

    ``trial`` holds the keywords of `TrialSurvey`, and ``table`` those of `tabulate`.
    """
    survey = TrialSurvey(**trial)
    rng = stream(survey.seed, "coverage", batch)
    halos = trial_halos(survey.box_size, rng)
    options = {**table, **trial["bins"], "cosmology": trial["cosmology"], "seed": batch}
    centre = {name: true_hod(CENTRE, survey.mag_max)[name] for name in PRIORS}
    priors = {
        name: np.add(span, centre[name] - CENTRE[name]).round(6).tolist() for name, span in PRIORS.items()
    }
    model = tabulate(halos, centre, range=DECORATED.wide_range(centre), **options)
    fits: dict[str, Any] = {name: {"likelihood": name, "priors": priors} for name in LIKELIHOODS}
    fits["default_priors"] = {
        "priors": {each.name: each.prior for each in DECORATED.parameters},
        "most_below_floor": MAX_BELOW_FLOOR,
    }
    model_hosts = trial_hosts(halos, survey.cosmology)

    def outcome(truth: dict[str, float], hosts: Hosts) -> Outcome:
        targets = make_targets(hosts, truth, survey.cosmology, Fibres(), int(rng.integers(2**31)))
        catalogue, sample, measurement = survey.measure(targets)
        replica, seed = survey.replica(catalogue, sample), int(rng.integers(2**31))
        errors = errors_from_mocks(measurement, replica, model, model_hosts, seed)
        return true_hod(truth, survey.mag_max), fit_each(model, measurement, errors, fits, batch)

    return ranked(
        list(fits), starmap(outcome, universes(mocks, survey.box_size, survey.cosmology, rng)), priors
    )


def fit_each(
    model: Table, stats: Measurement, errors: ErrorModel, fits: Mapping[str, Mapping[str, Any]], seed: int
) -> list[Fit]:
    """A fit for each set of keywords, by default under PRIORS; none if the mock is refused."""
    shared: dict[str, Any] = SAMPLING | {
        "errors": errors,
        "priors": PRIORS,
        "most_below_floor": 1,
        "seed": seed,
    }
    try:
        return [fit(model, stats, **shared | dict(options)) for options in fits.values()]
    except InputError as error:
        log.warning("A mock is refused: %s", error)
        return []


def ranked(labels: list[str], outcomes: Iterable[Outcome], priors: Bounds = PRIORS) -> CoverageBatch:
    """Where each truth lies in its posteriors, of which each mock has one for each label."""
    truths, summaries, converged, refused = [], [], [], 0
    for truth, fits in outcomes:
        if not fits:
            refused += 1
            continue
        truths.append([truth[name] for name in PRIORS])
        summaries.append([[_summary(each.samples()[name], truth[name]) for name in PRIORS] for each in fits])
        converged.append([each.converged for each in fits])
        log.info("Fitted mock %d", len(truths))
    rank, width, positive = np.moveaxis(np.reshape(summaries, (-1, len(labels), len(PRIORS), 3)), -1, 0)
    return CoverageBatch(
        labels, priors, np.array(truths), rank, width, positive, np.array(converged), refused
    )


def universes(
    count: int, box_size: float, cosmology: Cosmology, rng: np.random.Generator
) -> Iterator[tuple[dict[str, float], Hosts]]:
    """Truths from the priors that are fitted, each with halos that few others share."""
    for number in range(count):
        if number % MOCKS_PER_BOX == 0:
            hosts = trial_hosts(trial_halos(box_size, rng), cosmology)
        yield {name: rng.uniform(low, high) for name, (low, high) in PRIORS.items()}, hosts


def _summary(samples: np.ndarray, truth: float) -> tuple[float, float, float]:
    low, high = np.percentile(samples, [16, 84])
    return float(np.mean(samples < truth)), high - low, float(np.mean(samples > 0))
