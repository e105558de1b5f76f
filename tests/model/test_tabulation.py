"""The pieces of a table, each against a plain twin."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest
from halotools.empirical_models import BiasedNFWPhaseSpace
from halotools.utils.table_utils import compute_conditional_percentiles
from support.examples import FIDUCIAL, PAPER, halos_at

from cicflow.cosmology import Cosmology
from cicflow.device import POINTS_AT_ONCE, in_batches
from cicflow.model.grid import occupancies
from cicflow.model.hod import DECORATED
from cicflow.model.hosts import percentile_at_fixed_mass, prepare_hosts
from cicflow.model.profile import SHELLS, PhaseSpace, build_shells, cylinder_shares, tabulate_profiles
from cicflow.model.table_plan import TablePlan
from cicflow.prediction.calibration import POINTS, calibration_points
from cicflow.statistics.cic import pmf_moments
from cicflow.statistics.cic.tabulate.features import (
    MOMENT_EMPHASIS,
    build_basis,
    compute_bin_limits,
    compute_features,
)
from cicflow.statistics.cic.tabulate.neighbours import NeighbourSearch
from cicflow.statistics.cic.tabulate.reduction import reduce_cylinders
from cicflow.statistics.cic.tabulate.search import search_cylinders
from cicflow.statistics.pairs.tabulate import one_halo, tabulate
from cicflow.statistics.pairs.tabulate.one_halo import one_halo_pairs
from cicflow.statistics.wp import ProjectedClustering

BIASED = PhaseSpace(
    concentration_bias=0.5,
    velocity_bias=1.3,
    central_velocity_bias=0.3,
    redshift_error=80,
    concentration_bins=(6.0,),
)


def periodic_separations(first, second, box):
    apart = (second[None] - first[:, None] + box / 2) % box - box / 2
    return np.hypot(apart[..., 0], apart[..., 1]), apart[..., 2]


@pytest.mark.parametrize("most_in_index", [200, 10_000])
def test_neighbours_match_brute_force_across_the_box_edges(most_in_index, monkeypatch):
    monkeypatch.setattr("cicflow.statistics.cic.tabulate.neighbours.MOST_IN_INDEX", most_in_index)
    rng = np.random.default_rng(0)
    points, centres = rng.uniform(0, 50, (3000, 3)), rng.uniform(0, 50, (200, 3))
    across, along = rng.uniform(2, 4, 3000), rng.uniform(5, 24, 3000)
    found = NeighbourSearch(points, across, along, 50).find(centres)
    rp, depth = periodic_separations(centres, points, 50)
    assert sorted(zip(found.centre, found.point, strict=True)) == list(
        zip(*np.nonzero((rp < across) & (np.abs(depth) < along)), strict=True)
    )
    assert found.along == pytest.approx(depth[found.centre, found.point], abs=1e-5)


def halotools_satellites(log_mass, settings, count=200_000):
    """Redshift-space offsets in Mpc/h, the line of sight last."""
    cosmology, bias = Cosmology(), settings.concentration_bias
    nfw = BiasedNFWPhaseSpace(
        redshift=0.15,
        cosmology=cosmology.astropy,
        concentration_bins=np.array([2.0, 6]),
        conc_gal_bias_bins=np.array([bias]),
    )
    profile, mass = (np.full(count, 6.0), np.full(count, bias)), np.full(count, 10**log_mass)
    # halotools' radii are physical.
    radius = 1.15 * nfw.halo_mass_to_halo_radius(mass)
    position = np.transpose(nfw.mc_halo_centric_pos(*profile, halo_radius=radius, seed=1))
    velocity = nfw.mc_radial_velocity(np.linalg.norm(position, axis=1) / radius, mass, *profile, seed=10)
    error = np.random.default_rng(0).normal(0, settings.redshift_error, count)
    position[:, 2] += (settings.velocity_bias * velocity + error) * cosmology.shift_per_velocity(0.15)
    return position


@pytest.mark.parametrize("settings", [PhaseSpace(concentration_bins=(6.0,)), BIASED], ids=["plain", "biased"])
@pytest.mark.parametrize("log_mass", [12.5, 14.8])
def test_shares_and_one_halo_pairs_match_halotools_satellites(log_mass, settings, monkeypatch):
    # One halo has none of the averaging over cells that a catalogue gives.
    monkeypatch.setattr(one_halo, "DRAWS", 32_768)
    hosts = prepare_hosts(halos_at(np.zeros((1, 3)), log_mass), settings, Cosmology())
    satellites = halotools_satellites(log_mass, settings)
    across, along = np.array([[0, 1.5, 1.95, 2.1, 2.6, 1], [0, 3, 9, -6, 0, 12]], np.float32)
    inside = (np.hypot(satellites[:, :1] - across, satellites[:, 1:2]) < 2) & (
        np.abs(satellites[:, 2:] + along) < 10
    )
    shells = build_shells(hosts.profiles, hosts.radius.max(), 2, 10)
    shares = cylinder_shares(
        shells, *(np.repeat(a, 6) for a in (hosts.profile, hosts.radius, hosts.speed)), across, along
    )
    assert np.asarray(shares) == pytest.approx(inside.mean(axis=0), abs=0.012)

    statistic = ProjectedClustering(rp_edges=np.array([0.1, 0.3, 0.6, 1.2]) * hosts.radius[0], pi_max=12)
    central = np.outer(
        np.random.default_rng(1).normal(0, hosts.central_scatter[0], len(satellites)), [0, 0, 1]
    )
    expected = [
        np.histogram(np.hypot(*gap.T[:2])[np.abs(gap[:, 2]) < 12], statistic.rp_edges)[0] / len(gap)
        for gap in (satellites - central, satellites - np.roll(satellites, 1, axis=0))
    ]
    assert (
        pytest.approx(np.array(expected) * [[2], [1]], rel=0.025)
        == one_halo_pairs(hosts, statistic.bins, 0).sum(axis=-1)[0].T
    )


@pytest.fixture(scope="module")
def hosts(halos):
    return prepare_hosts(halos, PhaseSpace(), Cosmology())


@pytest.mark.parametrize(
    ("pairs", "tolerance"),
    [pytest.param(1e9, 0.002, marks=pytest.mark.slow), (2e5, 0.04)],
    ids=["counted", "thinned and meshed"],
)
def test_wp_of_centrals_matches_brute_force(halos, hosts, pairs, tolerance):
    statistic, grid = ProjectedClustering(rp_edges=[1, 4, 10, 20, 35]), hosts.grid
    lightest = grid.class_of(hosts.cell[halos.mass[hosts.row] > 1e12].min()) // 2 * 2
    cells = np.outer([1, 0], grid.class_of(np.arange(len(grid.cell_halos))) >= lightest)
    rows, counts = np.flatnonzero(cells[0, hosts.cell]), 0
    for axis in range(3):
        position = hosts.in_redshift_space(rows, axis, np.zeros(3))
        rp, depth = periodic_separations(position, position, 100)
        counts += np.histogram(rp[np.abs(depth) < 40], statistic.rp_edges)[0] / 3
    expected = counts * 1e6 / (np.pi * np.diff(np.square(statistic.rp_edges)) * len(rows) ** 2) - 80

    table = tabulate(statistic, TablePlan(hosts, [0, 1, 2], cells + 1e-4, None, None, 0, {}), pairs=3 * pairs)
    occupancy = jax.vmap(grid.average)(np.repeat(cells.reshape(1, 2, -1, 2), 8, axis=2).swapaxes(2, 3))
    assert np.asarray(table.predict(statistic, occupancy, ("wp",))["wp"][0]) == pytest.approx(
        expected, rel=tolerance, abs=tolerance
    )


@pytest.fixture(scope="module")
def points(hosts):
    return calibration_points(
        hosts.grid,
        DECORATED,
        DECORATED.resolve_range(FIDUCIAL, {}),
        FIDUCIAL,
        POINTS,
        np.random.default_rng(0),
    )


def cylinders_of(hosts, points, **options):
    importance = np.mean(points.cells / points.total[:, None, None], axis=0) + 1e-9
    return search_cylinders(
        [PAPER["cic"].cylinder], TablePlan(hosts, [2], importance, points, None, 0, {}), 20_000, **options
    )[0]


def sum_pmfs(cylinders, points):
    """The cylinders' exact contribution to P(N) at each point, and last to any N above 255."""
    weight_by_count = partial(cylinders.packed()[0].weight_by_count, length=256)
    return in_batches(weight_by_count, points, POINTS_AT_ONCE).astype(float).clip(min=0)


def test_the_reductions_features_follow_the_exact_pmf(hosts, points):
    cylinders = cylinders_of(hosts, points)
    some_points = jax.tree.map(lambda values: values[::16], points)
    limits = compute_bin_limits(PAPER["cic"].cylinder)
    basis = build_basis(some_points.classes, limits, np.zeros(8, np.float32))
    features = np.array(compute_features(basis, cylinders.centrals.T, cylinders.satellite_shares.T))
    totals = np.sum(features * cylinders.weight * some_points.centre_shares[:, cylinders.centre], axis=-1).T
    exact = sum_pmfs(cylinders, some_points)
    binned = np.add.reduceat(exact, [0, 1, 2, 3, *(limits.astype(int) + 1)], axis=1)[:, :-1]
    assert totals[:, 1] == pytest.approx(exact @ np.arange(257), rel=1e-3)
    assert totals[:, len(MOMENT_EMPHASIS) :] == pytest.approx(binned, abs=0.01)


def test_the_shares_have_converged(hosts, points):
    usual, fine = (sum_pmfs(cylinders_of(hosts, points, shells=n), points) for n in (SHELLS, 64))
    assert 0 < np.abs(usual - fine).max() < 1e-4
    assert pmf_moments(usual, 2) == pytest.approx(pmf_moments(fine, 2), rel=1e-3)


@pytest.mark.slow
def test_calibrated_weights_beat_sampling_weights_at_other_points(hosts, points):
    grid, rng = hosts.grid, np.random.default_rng(1)
    full = cylinders_of(hosts, points)
    rows, weight = reduce_cylinders(full, 2, PAPER["cic"].cylinder, points, 6656, rng)
    reduced = replace(full[rows], weight=weight)
    rows = rng.choice(len(full), 6656, replace=False)
    plain = full[rows]
    others = occupancies(
        grid,
        DECORATED,
        {name: value + rng.uniform(-0.2, 0.2, POINTS) for name, value in FIDUCIAL.items()},
    )
    truth, *estimates = (sum_pmfs(c, others) for c in (full, reduced, plain))
    calibrated, sampled = (
        np.abs(pmf / pmf.sum(axis=1, keepdims=True) - truth / truth.sum(axis=1, keepdims=True)).max()
        for pmf in estimates
    )
    assert reduced.weight.min() > 0
    assert calibrated < min(0.002, sampled / 4)


def test_halos_are_ranked_as_halotools_ranks_them(halos):
    expected = compute_conditional_percentiles(prim_haloprop=halos.mass, sec_haloprop=halos.concentration)
    assert percentile_at_fixed_mass(halos.mass, halos.concentration) == pytest.approx(expected)


@pytest.mark.parametrize("bias", [1, 0.5])
def test_profiles_are_halotools(bias):
    nfw = BiasedNFWPhaseSpace(concentration_bins=np.array([1e-3, 1e4]))
    profiles = tabulate_profiles(PhaseSpace(concentration_bias=bias, concentration_bins=(7.0,)), 1)
    radius, dispersion = profiles.radius[0, 8::8], profiles.dispersion[0, 8::8]
    assert nfw.cumulative_gal_PDF(radius, 7, bias) == pytest.approx(np.linspace(0, 1, 17)[1:] ** 2, rel=1e-4)
    assert nfw.dimensionless_radial_velocity_dispersion(radius, 7, bias) == pytest.approx(
        dispersion, rel=1e-4
    )
