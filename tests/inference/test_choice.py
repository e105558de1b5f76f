from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from cicflow.covariance.fibre_effects import refusals
from cicflow.inference.choice import choose_blocks
from cicflow.measurement.observed import Observed
from cicflow.statistics import StatisticSet

STATISTICS = StatisticSet.of({})
OBSERVED = Observed(
    np.zeros(0), np.zeros((0, 0)), list(STATISTICS.blocks), STATISTICS, mean_fibre_probability=0.75
)
SIZES = {"n": 0, "wp": 0, "cic_pmf": 40, "cic_moments": 40, "cic_thinned": 4}
USUAL = ["n", "wp", "cic"]


def refused(completeness=0.64, mismatch=0.01):
    calibration = SimpleNamespace(survey=SimpleNamespace(completeness=completeness), mismatch=mismatch)
    return dict(refusals(STATISTICS, SIZES, 0.75, calibration))


def test_thinned_counts_need_mock_fibres_that_match_a_survey_complete_enough():
    assert refused().keys() == {"cic_pmf", "cic_moments"}
    assert "Only 50%" in refused(completeness=0.5)["cic_thinned"]
    assert "0.080" in refused(mismatch=0.08)["cic_thinned"]
    assert (
        "survey.parent" in dict(refusals(STATISTICS, SIZES | {"cic_thinned": 0.1}, 0.75, None))["cic_thinned"]
    )


@pytest.mark.parametrize(
    ("statistics", "likelihood", "counts"),
    [
        (None, "calibrated", ("cic_thinned",)),
        (USUAL, "calibrated", ("cic_thinned",)),
        (["n", "wp", "cic_pmf"], "calibrated", ("cic_pmf",)),
        (["n", "wp"], "calibrated", ()),
        (None, "paper", ()),
        (["pmf"], "paper", ("cic_pmf",)),
    ],
)
def test_biased_counts_give_way_unless_they_are_insisted_on(statistics, likelihood, counts):
    errors = SimpleNamespace(refusals=refused())
    assert choose_blocks(OBSERVED, statistics, errors, likelihood) == ("n", "wp", *counts)


@pytest.mark.parametrize("likelihood", ["calibrated", "paper"])
def test_a_complete_survey_keeps_the_papers_counts(likelihood):
    observed, errors = replace(OBSERVED, mean_fibre_probability=0.98), SimpleNamespace(refusals={})
    assert choose_blocks(observed, USUAL, errors, likelihood) == ("n", "wp", "cic_pmf")
