"""IIP x ICP weighted CiC against the complete catalogue's, at several fibre completenesses."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cicflow.catalogs.surveys.survey import always_assigned
from cicflow.covariance.fibre_effects import lost_pairs, shift_sizes, widening
from cicflow.inference.error_model import MAX_FIBRE_BIAS
from cicflow.measurement.observed import Observed
from cicflow.model.hod.zheng import published_hod
from cicflow.randomness import stream
from cicflow.samples.visibility import pair_visibility
from cicflow.statistics.cic.blocks import WELL_FILLED
from cicflow.synthetic.fibres import Fibres
from cicflow.synthetic.survey import make_targets
from cicflow.synthetic.truth import ANCHOR
from cicflow.validation.trial_survey import TrialSurvey, trial_halos, trial_hosts

log = logging.getLogger(__name__)

# The demo's own, then about 98%, 96%, 85% and 65% complete. With one pass, two targets in a fibre's
# patch are never observed together.
ASSIGNMENTS = (
    Fibres(),
    *(Fibres(density, passes=1, dither=False) for density in (40_000, 14_000, 2100, 530)),
)


def study_fibre_bias(surveys: int, trial: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each assignment and statistic, with its mean bias before and after the correction.

    Biases are in jackknife errors of the complete survey. ``trial`` holds the keywords of `TrialSurvey`.
    """
    survey = TrialSurvey(**trial)
    rng = stream(survey.seed, "fibre bias")
    hosts = trial_hosts(trial_halos(survey.box_size, rng), survey.cosmology)
    complete, outcomes = [], []
    for number, seed in enumerate(rng.integers(2**31, size=surveys).tolist()):
        log.info("Survey %d of %d", number + 1, surveys)
        for fibres in ASSIGNMENTS:
            targets = make_targets(hosts, published_hod(ANCHOR), survey.cosmology, fibres, seed)
            if fibres is ASSIGNMENTS[0]:
                count = len(targets.observed)
                everything = targets._replace(
                    observed=np.ones(count, bool), bitweights=always_assigned(count)
                )
                _, whole, measured = survey.measure(everything)
                complete.append(Observed.of(measured))
            catalogue, sample, measured = survey.measure(targets)
            observed, replica = Observed.of(measured), survey.replica(catalogue, sample)
            widened = widening(sample.galaxies, replica)
            # The complete survey stands for the pipeline's mocks at a pilot fit.
            lost = lost_pairs(whole.galaxies, replica, pair_visibility(catalogue.galaxies))
            completeness = np.full_like(lost, targets.observed.mean())
            outcomes.append([observed.vector, widened.shift + lost, completeness])

    truth = np.array([each.vector for each in complete])
    expected, covariance = truth.mean(axis=0), np.mean([each.covariance for each in complete], axis=0)
    errors = np.sqrt(np.diag(covariance)).clip(1e-30)
    mean, width = observed.rows(["cic_moments"])[:2]
    statistics = {"mean": mean, "width": width}
    bins = observed.rows(["cic_pmf"])
    for entry in bins[expected[bins] > WELL_FILLED * errors[bins]]:
        statistics[f"P({survey.statistics.blocks['cic_pmf'].positions[entry - bins[0]]:g})"] = entry
    rows = []
    by_assignment = np.reshape(outcomes, (surveys, len(ASSIGNMENTS), 3, -1)).transpose(1, 2, 0, 3)
    for fibres, (vectors, shifts, completeness) in zip(ASSIGNMENTS, by_assignment, strict=True):
        seen = np.array(
            [shift_sizes(survey.statistics, shift, expected, covariance)["cic_pmf"] for shift in shifts]
        )
        for name, entry in statistics.items():
            raw, left = (((vectors - removed - truth) / errors)[:, entry] for removed in (0, shifts))
            rows.append(
                {
                    "completeness": completeness.mean(),
                    "passes": fibres.passes,
                    "statistic": name,
                    "bias": raw.mean(),
                    "corrected_bias": left.mean(),
                    "noise": left.std(ddof=1) / np.sqrt(surveys),
                    "largest_correction": seen.mean(),
                    "share_refused": np.mean(seen > MAX_FIBRE_BIAS),
                }
            )
    return pd.DataFrame(rows).assign(origin="synthetic data")
