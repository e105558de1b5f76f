from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from support.examples import FIDUCIAL, as_survey, patch_catalogues, patch_directions

import cicflow
from cicflow.catalogs.surveys.fibre_record import has_tiles, record_fibres
from cicflow.catalogs.surveys.survey import always_assigned, assignment_probability
from cicflow.cosmology import Cosmology
from cicflow.covariance.fibre_calibration import calibrate
from cicflow.covariance.fibre_mock import FibreMock
from cicflow.covariance.replica import Replica
from cicflow.mocks.focal_plane import FocalPlane, Tiling, as_observed
from cicflow.mocks.rivals import FluxLimitedBox
from cicflow.model.grid import cell_occupations
from cicflow.model.hod import DECORATED
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.samples.sample import select_sample
from cicflow.sky import ra_dec, unit_vectors
from cicflow.statistics import StatisticSet
from cicflow.synthetic.survey_files import write_fits
from cicflow.validation.desi_fibres import KEEP_OUT, Instrument


def scattered(density, side, seed):
    offsets = np.random.default_rng(seed).uniform(-side / 2, side / 2, (int(density * side**2), 2))
    return unit_vectors(*patch_directions(offsets))


def one_pass(direction):
    return np.ones(len(direction), int)


def test_a_lattice_reaches_and_fills_what_geometry_says():
    # Patrol areas that do not overlap, so that each positioner has a Poisson number of targets to itself.
    plane, targets = FocalPlane(600, 0.02, 0.8, 0.1, 0.0), scattered(900, 8, 0)
    tiling, area = Tiling(plane, one_pass, 0), np.pi * plane.patrol**2
    assert tiling.ntile(targets).mean() == pytest.approx(plane.live * plane.density * area, rel=0.02)
    filled = plane.density * plane.live * (1 - plane.busy) * (1 - np.exp(-900 * area))
    assert tiling.assign(targets, 1)[:, 2].mean() == pytest.approx(filled / 900, rel=0.02)


def test_bitweights_restore_the_targets_and_fibres_keep_apart():
    targets = scattered(900, 3, 1)
    tiling = Tiling(FocalPlane(), one_pass, 0)
    targets = targets[tiling.ntile(targets) > 0]
    bits = tiling.assign(targets)
    assignments = [as_observed(bits, number) for number in (0, 63, 64, 127)]
    for fibred, bitweights in assignments:
        assert np.array_equal(
            np.bitwise_count(bitweights).sum(axis=1) + fibred, np.bitwise_count(bits).sum(axis=1)
        )
    totals = [np.sum(1 / assignment_probability(bitweights[fibred])) for fibred, bitweights in assignments]
    assert 0.45 < fibred.mean() < 0.7 and np.mean(totals) == pytest.approx(len(targets), rel=0.02)
    close = [
        len(KDTree(each).query_pairs(np.radians(0.9 * FocalPlane().collision)))
        for each in (targets[fibred], targets)
    ]
    assert close[0] < 0.01 * close[1]


def test_calibration_finds_a_focal_plane_that_it_was_not_told():
    def passes(direction):
        return 1 + (ra_dec(direction)[0] > 30)

    true = Tiling(FocalPlane(560, 0.026, 0.75, 0.15, 0.006), passes, 5)
    targets, randoms = scattered(860, 9, 2), scattered(2500, 9, 3)
    ntile = true.ntile(targets)
    fibred = true.assign(targets, 1)[ntile > 0, 2] > 0
    record = record_fibres(targets[ntile > 0], ntile[ntile > 0], fibred, randoms, true.ntile(randoms))
    once = randoms[passes(randoms) == 1]
    footprint = SimpleNamespace(directions=once, coverage=np.full(len(once), true.ntile(once).mean()))
    tiling, calibration = calibrate(record, footprint, scattered(860, 9, 4), 0)
    assert np.mean(tiling.passes(targets) == passes(targets)) > 0.97
    assert calibration.mismatch < 0.015
    assert calibration.mock.completeness == pytest.approx(fibred.mean(), abs=0.01)
    assert tiling.plane.density == pytest.approx(560, rel=0.15)
    assert (
        replace(
            calibration, mock=calibration.mock._replace(by_angle=calibration.mock.by_angle * [[[0.7]], [[1]]])
        ).mismatch
        > 0.03
    )


def test_rivals_share_the_samples_halos_and_make_up_the_density(halos):
    hosts = prepare_hosts(halos, PhaseSpace(), Cosmology())
    occupation = cell_occupations(hosts.grid, DECORATED, FIDUCIAL)
    box = FluxLimitedBox(hosts, occupation, np.random.default_rng(0))
    kinds = box.galaxies.cell[box.abundance < box.sample_density] >= occupation.shape[1]
    expected = occupation @ hosts.grid.cell_halos
    assert np.all(np.abs(np.bincount(kinds) - expected) < 4 * np.sqrt(expected))
    assert np.mean(box.abundance < box.most_density / 2) == pytest.approx(0.5, abs=0.02)
    distance, limit = box.limit(np.linspace(300, 500, 100), np.ones(100), 860, [300, 500])
    assert np.sum(limit * distance**2) * 50 * np.radians(1) ** 2 == pytest.approx(860, rel=0.02)


def test_the_second_assigner_keeps_to_its_hardware():
    x, y = (each.ravel() for each in np.meshgrid(*[np.arange(-25, 26) * 0.04] * 2))
    positioners = pd.DataFrame({"PETAL": (x > 0) * 1, "X": x, "Y": y, "PATROL": 0.0247})
    tiles = pd.DataFrame({"PASS": [0], "RA": [30.0], "DEC": [10.0]})
    instrument, targets = Instrument(tiles, positioners, np.random.default_rng(0)), scattered(900, 3, 0)
    bits, is_reached = instrument.assign(targets, np.random.default_rng(1)), instrument.ntile(targets) > 0
    assert not bits[~is_reached].any() and bits[is_reached].any(axis=1).mean() > 0.99
    assert 0.6 * len(instrument.places) < bits[:, 2].sum() < len(instrument.places)
    assert not KDTree(targets[bits[:, 2] > 0]).query_pairs(np.radians(0.99 * KEEP_OUT))


@pytest.mark.slow
def test_the_mean_over_all_assignments_is_that_of_measuring_each(tmp_path):
    survey = as_survey(tmp_path, *patch_catalogues(groups=1500, size=0.03))
    sample, tiling = (
        select_sample(survey, (0.1, 0.2), None, Cosmology()),
        Tiling(FocalPlane(live=1), one_pass, 0),
    )
    galaxies = replace(survey.galaxies, bitweights=always_assigned(len(survey.galaxies)))
    statistics = StatisticSet.of({"rp_edges": [0.1, 0.3, 1], "pi_max": 10})
    replica = Replica(survey, sample, statistics, Cosmology(), {})
    mock = FibreMock(replica, galaxies.direction, tiling.assign(galaxies.direction), galaxies)
    mean, *each = (m.data_vector("n", "wp", "cic_thinned") for m in mock.measurements(128))
    error = np.std(each, axis=0) / np.sqrt(128)
    assert np.all(np.abs(mean - np.mean(each, axis=0)) < 3 * error)
    # Pairs that are never observed together make it differ from the complete catalogue's.
    assert mean[3] - replica.measure(galaxies).cic_thinned[0] > 5 * error[3]


def test_parent_catalogues_are_read_or_refused_with_the_cause(tmp_path):
    def save(name, direction, **columns):
        write_fits(
            tmp_path / name, {"LSS": dict(zip(("RA", "DEC"), ra_dec(direction), strict=True)) | columns}
        )
        return tmp_path / name

    targets, randoms = scattered(800, 2, 0), scattered(2500, 2, 1)
    fibred = np.arange(len(targets)) % 4 > 0
    parent = save("parent.fits", targets, NTILE=one_pass(targets), LOCATION_ASSIGNED=fibred)
    whole = save("randoms.fits", randoms, NTILE=one_pass(randoms))
    cicflow.read_fibres(parent, whole).save(tmp_path / "fibres.h5")
    assert cicflow.load(tmp_path / "fibres.h5").summary.completeness == pytest.approx(0.75)
    assert has_tiles(parent, whole, {}) and not has_tiles(parent, bare := save("bare.fits", randoms), {})
    with pytest.raises(cicflow.InputError, match="NTILE"):
        cicflow.read_fibres(parent, bare)
    half = randoms[ra_dec(randoms)[0] > 30]
    with pytest.raises(cicflow.InputError, match="whole of `survey.parent`"):
        cicflow.read_fibres(parent, save("half.fits", half, NTILE=one_pass(half)))
