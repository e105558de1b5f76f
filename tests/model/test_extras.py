"""Parameters for the satellites and the environment, and the HODs of other tracers."""

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.special import erfc
from support.examples import FIDUCIAL

import cicflow
from cicflow.model.hod import BUILT_IN
from cicflow.model.nodes import Nodes

BINS = {
    "rp_edges": [0.2, 0.6, 2, 6],
    "pi_max": 20,
    "multipoles": {"s_edges": [0.7, 2, 5, 12], "orders": [0, 2]},
}
CHEAP = BINS | {"statistics": ["n", "wp", "multipoles"]}
SPARSE = {"axes": "z", "pairs": 4e6}
FREE = {"velocity_bias": [0.7, 1.4], "concentration_bias": [0.4, 1.6], "central_velocity_bias": [0, 0.6]}
BIASED = {"velocity_bias": 1.25, "concentration_bias": 0.6, "central_velocity_bias": 0.4}


def mean_of_mocks(halos, params, count=10, **options):
    boxes = (cicflow.populate(halos, params, seed, **options) for seed in range(count))
    measured = [
        cicflow.measure_box(g[["x", "y", "z"]], 100, velocity=g.vz, redshift=0.15, **CHEAP) for g in boxes
    ]
    vectors = [each.data_vector() for each in measured]
    return np.mean(vectors, axis=0), np.std(vectors, axis=0, ddof=1) / np.sqrt(count)


@pytest.mark.slow
def test_between_its_nodes_a_table_predicts_what_one_made_there_does(halos, tmp_path, monkeypatch):
    # Along one axis, the noise in the first bin of xi_2 is as large as its tolerance.
    options = BINS | SPARSE | {"axes": "xyz", "cylinders_searched": 4000}
    cicflow.tabulate(halos, FIDUCIAL, range=FREE, **options).save(tmp_path / "free.h5")
    free = cicflow.load(tmp_path / "free.h5")
    # One node, but the same range, so that it has the same few centres and their noise cancels.
    monkeypatch.setattr(Nodes, "spanning", lambda bounds: Nodes())
    there = cicflow.tabulate(halos, FIDUCIAL | BIASED, range=FREE, **options).predict(FIDUCIAL | BIASED)
    between, usual = free.predict(FIDUCIAL | BIASED), free.predict(free.fiducial)
    for name, tolerance in (("wp", 0.01), ("xi_0", 0.01), ("xi_2", 0.02), ("cic_moments", 0.01)):
        assert np.asarray(between[name]) == pytest.approx(np.asarray(there[name]), rel=tolerance, abs=0.005)
    assert np.abs(between.cic_pmf - there.cic_pmf).max() < 0.002
    assert usual["xi_0"][0] > 1.15 * there["xi_0"][0]

    def monopole(params):
        return free.data_vector(FIDUCIAL | params, "xi_0")[0]

    for name, slope in jax.grad(monopole)(BIASED).items():
        above, below = (monopole(BIASED | {name: BIASED[name] + step}) for step in (0.05, -0.05))
        assert slope == pytest.approx(float(above - below) / 0.1, rel=0.02)


@pytest.mark.parametrize(("bounds", "cause"), [([0, 1], "must be positive"), ([0.01, 100], "too wide")])
def test_ranges_that_cannot_be_interpolated_are_refused(bounds, cause):
    with pytest.raises(cicflow.InputError, match=cause):
        Nodes.spanning({"concentration_bias": bounds})


@pytest.mark.slow
def test_the_environment_acts_beside_the_concentration_as_in_mocks(halos):
    params = FIDUCIAL | {"sigma_logM": 0.6, "A_cen_env": 0.8, "A_sat_env": 0.0}
    model = cicflow.tabulate(halos, params, **CHEAP, **SPARSE, **BIASED)
    dense, sparse = (np.asarray(model.data_vector(params | {"A_cen_env": a})) for a in (0.8, -0.8))
    assert dense[0] == pytest.approx(sparse[0], rel=0.005) and dense[3] > 1.3 * sparse[3]
    mean, noise = mean_of_mocks(halos, params, **BIASED)
    assert np.all(np.abs(dense - mean) < 4 * noise + 0.01 * np.abs(mean))


def test_the_tracers_hods_are_their_published_formulae():
    log_mass, plain = np.linspace(11, 15, 4001), {"A_cen": 0, "A_sat": 0}
    shared = {"logMcut": 12.0, "sigma": 0.4, "logM1": 13.5, "alpha": 0.9, "kappa": 2.0} | plain
    power_law = (np.maximum(10**log_mass - 2e12, 0) / 10**13.5) ** 0.9
    lrg = BUILT_IN["lrg"].occupation(log_mass, np.array([[0.25]]), shared | {"f_ic": 0.8})
    centrals = 0.4 * erfc((12 - log_mass) / (np.sqrt(2) * 0.4))
    np.testing.assert_allclose(np.vstack(lrg), [centrals, centrals * power_law], rtol=1e-3, atol=1e-5)
    elg = BUILT_IN["elg"].occupation(
        log_mass, np.array([[0.25]]), shared | {"p_max": 0.3, "Q": 100, "gamma": 4.0}
    )
    peak = stats.skewnorm.pdf(log_mass, 4, 12, 0.4)
    centrals = 0.29 * peak / peak.max() + erfc((12 - log_mass) / 0.01) / 200
    np.testing.assert_allclose(np.vstack(elg), [centrals, power_law], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", ["lrg", "elg"])
def test_a_matched_fiducial_has_the_samples_n(halos, name, tmp_path):
    fiducial = cicflow.matched_fiducial(halos, 1e-3, name)
    cicflow.tabulate(halos, fiducial, occupation=name, statistics=["n"]).save(tmp_path / "table.h5")
    assert cicflow.load(tmp_path / "table.h5").predict(fiducial).n == pytest.approx(1e-3, rel=0.01)
    with pytest.raises(cicflow.InputError, match="No mass"):
        cicflow.matched_fiducial(halos, 0.9, name)
