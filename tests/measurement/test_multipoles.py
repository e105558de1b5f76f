from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.special import eval_legendre
from support import plain
from support.examples import as_survey, patch_catalogues

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.samples.sample import select_sample
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.pairs.measure import draw_randoms
from cicflow.statistics.pairs.measure.cross_counts import spatial_fractions
from cicflow.statistics.pairs.measure.galaxy_pairs import galaxy_pair_fractions
from cicflow.statistics.pairs.measure.patches import Points
from cicflow.statistics.pairs.measure.upweighting import Upweights

EDGES = (0.7, 2.0, 5.0, 12.0)
BINS = PairBins(EDGES, orders=(0, 2, 4))
MULTIPOLES = {"multipoles": {"s_edges": EDGES}, "statistics": ["n", "multipoles"]}
UPWEIGHTS = Upweights(np.geomspace(1e-4, 1e-2, 20), np.linspace(2, 1, 20), np.linspace(1.2, 1, 20))


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return as_survey(tmp_path_factory.mktemp("patch"), *patch_catalogues())


def by_s_and_mu(first, second, weights):
    rp, pi = plain.separations(first, second)
    s = np.hypot(rp, pi).ravel()
    with np.errstate(invalid="ignore"):
        return np.histogram2d(s, pi.ravel() / s, [EDGES, BINS.slice_edges[::-1]], weights=weights.ravel())[0][
            :, ::-1
        ]


def test_pairs_match_brute_force_and_rr_matches_pairs_in_space(survey):
    sample = select_sample(survey, (0.1, 0.2), None, Cosmology())
    galaxies, position = sample.galaxies, sample.galaxies.direction * sample.distance[:, None]
    pairs = galaxies.total_weight.sum() ** 2 - np.sum(galaxies.total_weight**2)
    expected = by_s_and_mu(position, position, plain.pair_weights(galaxies.bitweights) / pairs)
    assert galaxy_pair_fractions(galaxies, sample.distance, BINS, 4)[0] == pytest.approx(
        expected, rel=1e-7, abs=0
    )

    drawn = draw_randoms(survey, sample, BINS, 0, 100_000, 100_000)
    randoms, weighted = (
        drawn.with_distances[0][1],
        Points(galaxies.direction, galaxies.total_weight, galaxies.region, sample.distance),
    )
    few = randoms[::10]
    weights = np.outer(weighted.weight, few.weight)
    expected = by_s_and_mu(position, few.direction * few.distance[:, None], weights / weights.sum())
    assert spatial_fractions(weighted, few, BINS, 4)[0] == pytest.approx(expected, rel=1e-9, abs=0)

    rng, selection = np.random.default_rng(0), sample.geometry.selection
    first, second = (
        replace(randoms, distance=selection.distance(rng.random(len(randoms.weight)))) for _ in "ab"
    )
    counted, rr = spatial_fractions(first, second, BINS, 4)[0], drawn.kernel.spread(drawn.pair_density)[0]
    assert rr.sum(axis=1) == pytest.approx(counted.sum(axis=1), rel=0.015)
    assert rr[-1].reshape(5, -1).sum(axis=1) == pytest.approx(
        counted[-1].reshape(5, -1).sum(axis=1), rel=0.02
    )


def test_a_known_xi_is_projected_on_its_own_orders():
    mu = (BINS.slice_edges[1:] + BINS.slice_edges[:-1]) / 2
    xi = 3 - 2 * eval_legendre(2, mu) + 0.5 * eval_legendre(4, mu)
    assert BINS.project(xi[None], BINS.slice_edges) == pytest.approx([3, -2, 0.5], abs=0.005)


def test_they_join_the_jackknife_take_upweights_and_survive_saving(survey, tmp_path):
    cicflow.measure(survey, (0.1, 0.2), **MULTIPOLES).save(tmp_path / "stats.h5")
    stats = cicflow.load(tmp_path / "stats.h5")
    assert stats.covariance().shape == (10, 10) and np.all(stats.errors["xi_2"] > 0)
    upweighted = cicflow.measure(survey, (0.1, 0.2), upweights=UPWEIGHTS, **MULTIPOLES)
    assert np.all(upweighted["xi_0"] > 1.05 * stats["xi_0"]) and upweighted.is_upweighted


@pytest.mark.skipif(not find_spec("pycorr"), reason="DESI's pycorr is not installed")
@pytest.mark.parametrize("upweights", [None, UPWEIGHTS])
def test_pycorr_gives_the_same_multipoles(upweights, tmp_path):
    galaxies, randoms = patch_catalogues(groups=600)
    randoms = type(randoms)(np.concatenate([patch_catalogues(seed)[1] for seed in range(6)]))
    survey = as_survey(tmp_path, galaxies, randoms, random_density=15_000, regions=12)
    ours, theirs = (
        cicflow.measure(survey, (0.1, 0.2), engine=engine, upweights=upweights, **MULTIPOLES)
        for engine in ("builtin", "pycorr")
    )
    errors = [np.sqrt(np.diag(each.covariance()))[1:] for each in (ours, theirs)]
    gap = (theirs.data_vector() - ours.data_vector())[1:] / errors[0]
    print("difference in errors", gap, "error ratio", errors[1] / errors[0])
    assert np.all(np.abs(gap) < 0.3) and errors[1] == pytest.approx(errors[0], rel=0.2)


@pytest.mark.parametrize(
    ("multipoles", "cause"),
    [
        ({"orders": [1]}, "orders"),
        ({"s_edges": [0, 1]}, "s_edges"),
        ({"edges": [1, 2]}, "s_edges and orders"),
        ([0, 2], "dict"),
    ],
)
def test_unusable_multipoles_are_refused(survey, multipoles, cause):
    with pytest.raises(cicflow.InputError, match=cause):
        cicflow.measure(survey, (0.1, 0.2), multipoles=multipoles)
