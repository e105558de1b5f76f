import sys
from dataclasses import replace
from importlib.util import find_spec
from types import ModuleType

import numpy as np
import pytest
from support import plain
from support.examples import as_survey, number_density, patch_catalogues

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.samples.jackknife import jackknife_covariance, jackknife_error
from cicflow.samples.radial import flat_selection
from cicflow.samples.sample import select_sample
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.pairs.measure import draw_randoms, landy_szalay
from cicflow.statistics.pairs.measure.cross_counts import spatial_fractions
from cicflow.statistics.pairs.measure.galaxy_pairs import galaxy_pair_fractions
from cicflow.statistics.pairs.measure.patches import Points
from cicflow.statistics.pairs.measure.random_pairs import DistanceKernel, Tier, angular_pair_density
from cicflow.statistics.pairs.measure.upweighting import Upweights

RP_EDGES, PI_EDGES = np.geomspace(0.3, 12, 6), np.linspace(0, 40, 41)
WP = PairBins(tuple(RP_EDGES), 40)


@pytest.fixture(scope="module", params=[(30, 10), (0.2, 89.5)], ids=["plain", "pole"])
def case(request, tmp_path_factory):
    galaxies, randoms = patch_catalogues(centre=request.param)
    galaxies["WEIGHT_SYS"] = np.linspace(0.8, 1.2, len(galaxies))
    randoms["W"] = 1 - 0.1 * randoms["ROSETTE_NUMBER"]
    survey = as_survey(tmp_path_factory.mktemp("case"), galaxies, randoms, columns={"random_weights": "W"})
    sample = select_sample(survey, (0.1, 0.2), None, Cosmology())
    return survey, sample, draw_randoms(survey, sample, WP, 0, 100_000, 100_000)


def test_leave_one_out_variance():
    assert jackknife_covariance(np.array([[1.0], [2], [3]])).item() == pytest.approx(4 / 3)
    assert jackknife_error(2.0, np.array([1.0, 2, 3])) ** 2 == pytest.approx(4 / 3)


def test_pip_pairs_match_brute_force(case):
    _, sample, _ = case
    galaxies, position = sample.galaxies, sample.galaxies.direction * sample.distance[:, None]
    chords, upweights = np.array([1e-3, 4e-3, 2e-2]), np.array([3.0, 1.5, 1.0])
    weights = plain.pair_weights(galaxies.bitweights) * np.outer(galaxies.weight, galaxies.weight)
    weights *= np.interp(
        np.linalg.norm(galaxies.direction[:, None] - galaxies.direction, axis=-1), chords, upweights
    )
    pairs = galaxies.total_weight.sum() ** 2 - np.sum(galaxies.total_weight**2)
    expected = plain.pair_histogram(position, position, weights, RP_EDGES, PI_EDGES) / pairs
    counted = galaxy_pair_fractions(galaxies, sample.distance, WP, 4, (chords, upweights))
    assert counted[0] == pytest.approx(expected, rel=1e-7, abs=0)


def test_cross_pairs_match_brute_force(case):
    _, sample, drawn = case
    galaxies, randoms = sample.galaxies, drawn.with_distances[0][1][::10]
    first = Points(galaxies.direction, galaxies.total_weight, galaxies.region, sample.distance)
    weights = np.outer(first.weight, randoms.weight)
    positions = (points.direction * points.distance[:, None] for points in (first, randoms))
    expected = plain.pair_histogram(*positions, weights / weights.sum(), RP_EDGES, PI_EDGES)
    assert spatial_fractions(first, randoms, WP, 4)[0] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("rp_max", [2, 30])
def test_no_cross_pair_is_lost_between_regions_close_to_the_observer(rp_max):
    rng, edges = np.random.default_rng(0), np.array([0.5, 1, rp_max])
    positions = rng.normal(0, 30, (2, 2500, 3))
    distances = np.linalg.norm(positions, axis=-1)
    first, second = (
        Points(xyz / distance[:, None], np.ones(2500), (xyz > 0) @ [1, 2, 4], distance)
        for xyz, distance in zip(positions, distances, strict=True)
    )
    counted = spatial_fractions(first, second, PairBins(tuple(edges), 20), 8)
    for row, kept in ((0, [np.ones(2500, bool)] * 2), (4, [first.region != 3, second.region != 3])):
        weights = np.outer(*kept) / np.prod(np.sum(kept, axis=1))
        expected = plain.pair_histogram(*positions, weights, edges, np.arange(21))
        assert counted[row] == pytest.approx(expected, rel=1e-9, abs=1e-18)


@pytest.fixture(scope="module")
def thinned(case):
    survey, sample, _ = case
    return draw_randoms(survey, sample, WP, 0, len(survey.randoms), len(survey.randoms) / 3)


def test_fewer_randoms_in_the_wide_bins_leave_wp_as_it_was(case, thinned):
    _, sample, drawn = case
    (narrow, many), (wide, few) = thinned.with_distances
    assert (
        np.array_equal([*narrow.edges, *wide.edges[1:]], RP_EDGES) and len(few.weight) < len(many.weight) / 2
    )
    whole, split = (landy_szalay(sample, randoms, WP) for randoms in (drawn, thinned))
    assert np.all(np.abs(split[0] - whole[0]) < 0.3 * jackknife_error(whole[0], whole[1:]))


def test_rr_from_angles_matches_pairs_counted_in_space(case):
    _, sample, drawn = case
    rr = drawn.kernel.spread(angular_pair_density(drawn.tiers, drawn.kernel.angles, 4))[0]
    near, far = np.array(sample.geometry.distance_range) ** 3
    rng, points = np.random.default_rng(1), drawn.with_distances[0][1]
    first, second = (
        replace(points, distance=np.cbrt(rng.uniform(near, far, len(points.weight)))) for _ in "ab"
    )
    counted = spatial_fractions(first, second, WP, 4)[0]
    assert rr.sum(axis=1) == pytest.approx(counted.sum(axis=1), rel=0.015)
    assert rr.sum(axis=0) == pytest.approx(counted.sum(axis=0), rel=0.015)


@pytest.mark.parametrize("near", [0, 15])
def test_the_distance_kernel_holds_on_the_whole_sky_close_to_the_observer(near):
    rng = np.random.default_rng(0)
    points = rng.uniform(-40, 40, (4000, 3))
    points = points[(near < (distance := np.linalg.norm(points, axis=1))) & (distance < 40)]
    edges = (np.array([3.0, 10, 40]), np.array([0.0, 10, 20, 40]))
    weights = np.full((len(points),) * 2, len(points) ** -2.0)
    kernel = DistanceKernel(PairBins(tuple(edges[0]), 40), flat_selection([near, 40]))
    expected = plain.pair_histogram(points, points, weights, *edges)
    spread = kernel.spread(np.full((1, len(kernel.angles)), 1 / (4 * np.pi)))[0]
    assert np.add.reduceat(spread, [0, 10, 20], axis=1) == pytest.approx(expected, rel=0.05, abs=1e-3)


@pytest.mark.parametrize("region", [0, 3])
def test_leaving_a_region_out_equals_deleting_it_where_regions_touch(case, thinned, region):
    sample, drawn = case[1], thinned
    upweights = Upweights(np.array([1e-4, 1e-2]), np.array([2.0, 1]), np.array([1.2, 1]))
    kept = sample.galaxies.region != region
    smaller = replace(
        sample,
        galaxies=sample.galaxies[kept],
        distance=sample.distance[kept],
        is_member=sample.is_member[kept],
        geometry=replace(
            sample.geometry, region_volume=sample.geometry.region_volume * (np.arange(4) != region)
        ),
    )

    def without(points):
        return points[points.region != region]

    tiers = [Tier(tier.edges, without(tier.first), without(tier.second)) for tier in drawn.tiers]
    spans = [(edges, without(points)) for edges, points in drawn.with_distances]
    fewer = replace(drawn, with_distances=spans, tiers=tiers)
    assembled = landy_szalay(sample, drawn, WP, upweights)
    assert assembled[1 + region] == pytest.approx(landy_szalay(smaller, fewer, WP, upweights)[0], rel=1e-9)
    assert np.all(np.abs(assembled[1 + region] / assembled[0] - 1) > 1e-4)
    assert number_density(sample)[1 + region] == pytest.approx(number_density(smaller)[0], rel=1e-12)


def measured(folder, galaxies, randoms, **options):
    return cicflow.measure(as_survey(folder, galaxies, randoms), (0.1, 0.2), rp_edges=RP_EDGES, **options)


def test_row_order_threads_and_saving_change_nothing(tmp_path, monkeypatch):
    galaxies, randoms = patch_catalogues()
    measured(tmp_path, galaxies, randoms).save(tmp_path / "first.h5")
    first = cicflow.load(tmp_path / "first.h5")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    second = measured(tmp_path, galaxies[::-1], randoms[::-1])
    assert second.data_vector("pmf", "moments") == pytest.approx(
        first.data_vector("pmf", "moments"), rel=1e-11
    )
    assert second.covariance() == pytest.approx(first.covariance(), rel=1e-8, abs=1e-20)
    assert np.sqrt(np.diag(first.covariance()))[1:6] == pytest.approx(first.errors.wp, rel=0.2)


def test_a_region_without_galaxies_is_still_a_region(tmp_path):
    galaxies, randoms = patch_catalogues()
    survey = as_survey(
        tmp_path, galaxies[galaxies["ROSETTE_NUMBER"] != 2], randoms, skip_checks=["footprint"]
    )
    result = cicflow.measure(survey, (0.1, 0.2), rp_edges=RP_EDGES)
    assert result.jackknife.n[2] == pytest.approx(result.n * 4 / 3, rel=0.02)
    assert np.isfinite(result.covariance()).all()


@pytest.mark.parametrize(
    ("module", "message"), [(None, "cannot be imported"), (ModuleType("pycorr"), "namesake")]
)
def test_the_pycorr_engine_says_what_to_install(module, message, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycorr", module)
    with pytest.raises(cicflow.InputError, match=f"{message}.*cosmodesi/pycorr"):
        measured(tmp_path, *patch_catalogues(), engine="pycorr")


@pytest.mark.skipif(not find_spec("pycorr"), reason="DESI's pycorr is not installed")
@pytest.mark.parametrize(
    "upweights",
    [None, Upweights(np.geomspace(1e-4, 1e-2, 20), np.linspace(2, 1, 20), np.linspace(1.2, 1, 20))],
)
def test_the_pycorr_engine_agrees_with_the_default(upweights, tmp_path):
    galaxies, randoms = patch_catalogues()
    randoms = type(randoms)(np.concatenate([patch_catalogues(seed)[1] for seed in range(4)]))
    survey = as_survey(tmp_path, galaxies, randoms, random_density=10_000)
    ours, theirs = (
        cicflow.measure(survey, (0.1, 0.2), rp_edges=RP_EDGES, engine=engine, upweights=upweights)
        for engine in ("builtin", "pycorr")
    )
    print(
        "difference in errors",
        (theirs.wp - ours.wp) / ours.errors.wp,
        "error ratio",
        theirs.errors.wp / ours.errors.wp,
    )
    assert np.all(np.abs(theirs.wp - ours.wp) < 0.3 * ours.errors.wp)
    assert theirs.errors.wp == pytest.approx(ours.errors.wp, rel=0.2)
