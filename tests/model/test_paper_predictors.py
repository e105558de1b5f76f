from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from support.examples import FIDUCIAL, SMALL_TABLE

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.model.grid import occupancies
from cicflow.statistics.cic import pmf_moments
from cicflow.synthetic.halos import synthetic_halos
from cicflow.validation.halotools_mocks import halotools_catalogue, halotools_hod


@pytest.fixture(scope="module")
def placeholders(halos):
    return cicflow.tabulate(halos, FIDUCIAL, predictor="monte_carlo", min_quantile=1e-3, **SMALL_TABLE)


def chances(table, params):
    cells = occupancies(table.grid, table.hod, {name: [value] for name, value in params.items()}).cells
    return cells.ravel()[table.parts["cic"].centre] * table.parts["cic"].weight


def test_w_max_and_q_min_are_kept(placeholders):
    chance, grid = chances(placeholders, FIDUCIAL), placeholders.grid
    is_satellite = placeholders.parts["cic"].centre >= len(grid.cell_halos)
    assert 0.049 < chance[is_satellite].max() <= 0.05
    cells = occupancies(grid, placeholders.hod, {name: [value] for name, value in FIDUCIAL.items()}).cells[0]
    assert 5e-4 < 1 - chance[~is_satellite].sum() / (cells[0] @ grid.cell_halos) <= 1e-3


def test_placeholders_keep_their_neighbours_when_indexed_in_parts(halos, placeholders, monkeypatch):
    whole = placeholders.parts["cic"]
    monkeypatch.setattr("cicflow.statistics.cic.tabulate.neighbours.MOST_IN_INDEX", len(whole.centre) // 3)
    options = SMALL_TABLE | {"predictor": "monte_carlo", "min_quantile": 1e-3, "statistics": ["cic"]}
    parted = cicflow.tabulate(halos, FIDUCIAL, **options).parts["cic"]
    first, second = (
        sparse.csr_array((np.ones(len(each.neighbours)), each.neighbours, each.starts))
        for each in (whole, parted)
    )
    assert first.nnz > 0 and (first != second).nnz == 0


def test_monte_carlo_mode_counts_its_fixed_draws(placeholders):
    params, cylinders = FIDUCIAL | {"logM1": 13.3}, placeholders.parts["cic"]
    chance, counts = chances(placeholders, params), placeholders.predictor.parts["cic"][0].cylinders
    near = sparse.csr_array(
        (np.ones(len(cylinders.neighbours)), cylinders.neighbours, cylinders.starts), shape=(len(chance),) * 2
    )
    realised = (near @ (np.asarray(counts.uniform) < chance[:, None])).astype(int)
    expected = np.bincount(realised.ravel(), np.repeat(chance, 10), 256) / (10 * chance.sum())
    prediction = placeholders.predict(params)
    assert np.asarray(prediction.cic_pmf) == pytest.approx(expected, abs=1e-4)
    assert np.asarray(prediction.cic_moments) == pytest.approx(pmf_moments(expected), rel=2e-3)


def test_analytic_moments_to_order_ten_match_direct_convolution(placeholders, tmp_path):
    replace(
        placeholders, parts=placeholders.parts | {"cic": replace(placeholders.parts["cic"], analytic=True)}
    ).save(tmp_path / "t.h5")
    analytic, cylinders = cicflow.load(tmp_path / "t.h5"), placeholders.parts["cic"]
    chance, sizes = chances(placeholders, FIDUCIAL), np.diff(cylinders.starts)
    pmf = np.eye(1, 90).repeat(len(chance), axis=0)
    for slot in range(sizes.max()):
        rows = np.flatnonzero(sizes > slot)
        p = chance[cylinders.neighbours[cylinders.starts[rows] + slot], None]
        pmf[rows] = (1 - p) * pmf[rows] + p * np.roll(pmf[rows], 1, axis=1)
    expected = pmf_moments(np.average(pmf, axis=0, weights=chance), 10)
    assert np.asarray(analytic.predict(FIDUCIAL, moments=10).cic_moments) == pytest.approx(expected, rel=2e-3)


@pytest.mark.accuracy
def test_both_modes_match_galtab():
    galtab = pytest.importorskip("galtab")
    halos, cosmology = synthetic_halos(200, redshift=0.15), Cosmology()
    start, params = (FIDUCIAL | {"A_cen": 0, "A_sat": 0}, FIDUCIAL | {"logMmin": 12.33, "logM1": 13.4})
    cylinder = {"proj_search_radius": 2.0, "cylinder_half_length": 10.0}
    ours, theirs = [], []
    # The tenth moment scatters by 10% between tabulations, in either code, so the mean needs many.
    for seed in range(32):
        table = cicflow.tabulate(halos, start, predictor="analytic", seed=seed, axes="z", statistics=["cic"])
        prediction = table.predict(params, moments=10)
        ours.append(
            np.hstack(
                [
                    table.statistics["cic"].cylinder.distribution.entries(prediction.cic_pmf),
                    prediction.cic_moments,
                ]
            )
        )
        peer = galtab.GalaxyTabulator(
            halotools_catalogue(halos, cosmology),
            halotools_hod(start, 0.15, cosmology),
            num_ptcl_requirement=0,
            seed=100 * seed,
        )
        modes = ({"bin_edges": np.array(table.statistics["cic"].cic_edges)}, {"k_vals": range(1, 11)})
        hod = halotools_hod(params, 0.15, cosmology)
        theirs.append(
            np.hstack(
                [galtab.CICTabulator(peer, **cylinder, **mode, seed=seed).predict(hod) for mode in modes]
            )
        )
    print("scatter:", [np.std(each, axis=0)[29:] / np.mean(each, axis=0)[29:] for each in (ours, theirs)])
    ours, theirs = np.mean(ours, axis=0), np.mean(theirs, axis=0)
    print("P(N):", np.abs(ours - theirs)[:29].max(), "moments:", ours[29:] / theirs[29:] - 1)
    assert ours[:29] == pytest.approx(theirs[:29], abs=0.002)
    assert ours[29:31] == pytest.approx(theirs[29:31], rel=0.01)
    assert ours[31:34] == pytest.approx(theirs[31:34], rel=0.03)
    assert ours[34:] == pytest.approx(theirs[34:], rel=0.1)
