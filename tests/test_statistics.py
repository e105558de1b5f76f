import numpy as np
import pytest
from scipy import stats
from support.examples import PAPER

from cicflow import InputError
from cicflow.randomness import capped_rates, stream, systematic_counts
from cicflow.statistics import StatisticSet
from cicflow.statistics.cic import CountsInCylinders, pmf_moments
from cicflow.statistics.cic.measure import resampled_pmf


def test_default_bins_are_the_papers():
    counts = PAPER["cic"]
    assert len(counts.cic_edges) == 30
    assert counts.cic_edges[9:13] == (8.5, 9.5, 11.5, 12.5)
    assert counts.cic_edges[-1] == 149.5
    assert PAPER["wp"].rp_edges[::12] == pytest.approx([0.15849, 39.811], rel=1e-4)


def test_binned_pmf_is_a_density_normalised_within_the_edges():
    counts = CountsInCylinders(cic_edges=[-0.5, 0.5, 2.5])
    assert counts.cylinder.distribution.entries(np.array([0.2, 0.1, 0.1, 0.6])) == pytest.approx([0.5, 0.25])


def test_moments_match_scipy():
    mean, variance, skew, kurtosis = stats.nbinom(3, 0.4).stats("mvsk")
    moments = pmf_moments(stats.nbinom(3, 0.4).pmf(np.arange(200)), 4)
    assert moments == pytest.approx([mean, np.sqrt(variance), skew, kurtosis + 3])


def test_split_keeps_weight_and_mean():
    histogram = resampled_pmf(np.array([0.25, 2.0]), np.array([4.0, 1.0]), np.array([0, 1]), 2, 256)
    assert histogram[0, :5].tolist() == [0.6, 0.2, 0.2, 0, 0]


@pytest.mark.parametrize(
    "bins", [{"rp_edges": [2, 1]}, {"rp_edges": [0, 1]}, {"cic_edges": [0.1, 0.2]}, {"pi_max": 0}]
)
def test_unusable_bins_are_refused_by_name(bins):
    with pytest.raises(InputError, match=next(iter(bins))):
        StatisticSet.of(bins)


def test_each_purpose_has_its_own_stream():
    assert stream(0, "a").random() == stream(0, "a").random()
    assert len({stream(0, "a").random(), stream(0, "b").random(), stream(1, "a").random()}) == 3


def test_systematic_counts_are_unbiased():
    rng, expected = stream(0), np.array([0.2, 1.5, 0.0, 0.7])
    draws = [systematic_counts(expected, rng) for _ in range(4000)]
    assert np.mean(draws, axis=0) == pytest.approx(expected, abs=0.025)


def test_capped_rates_pass_the_excess_on():
    assert capped_rates(np.array([100.0, 1, 3]), 2, 1.0) == pytest.approx([1, 0.25, 0.75])
    assert capped_rates(np.array([100.0, 1, 3]), 9, 1.0).tolist() == [1, 1, 1]


def test_blocks_are_found_by_name_in_any_order():
    assert (
        PAPER.resolve()
        == PAPER.resolve(["cic", "wp", "n"])
        == PAPER.resolve(["pmf"])
        == ("n", "wp", "cic_pmf")
    )
    assert PAPER.rows(["cic_moments", "n"], PAPER.blocks).tolist() == [0, 42, 43, 44, 45, 46]
    with pytest.raises(InputError, match="no statistic 'xi'.*cic_pmf"):
        PAPER.resolve(["xi"])
