import re

import jax
import numpy as np
import pytest
from support.examples import FIDUCIAL, noise_free

import cicflow
from cicflow.model.hod import DECORATED

POINT = {name: DECORATED.complete(FIDUCIAL)[name] for name in DECORATED.names}


@pytest.fixture(scope="module")
def data(table):
    return noise_free(table, FIDUCIAL)


@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_it_lowers_with_no_loop_branch_or_callback(table, data, platform):
    function = cicflow.log_posterior(table, data, statistics=data.names)
    points = {name: jax.ShapeDtypeStruct((512,), np.float32) for name in POINT}
    with_slopes = jax.jit(jax.vmap(jax.value_and_grad(function)))
    operations = set(
        re.findall(
            r"stablehlo\.\w+",
            jax.export.export(with_slopes, platforms=[platform])(points).mlir_module(),
        )
    )
    assert "stablehlo.dot_general" in operations
    assert not operations & {"stablehlo.while", "stablehlo.case", "stablehlo.if", "stablehlo.custom_call"}


@pytest.mark.slow
def test_it_is_the_gaussian_of_the_tables_predictions_under_jit_vmap_and_grad(table, data):
    function = cicflow.log_posterior(table, data, likelihood="paper")
    step, rng = 0.004, np.random.default_rng(0)
    points = {name: value + np.full(3, rng.normal(0, 0.03)) for name, value in POINT.items()}
    points["logM1"] += [0, step, -step]
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(function)))(points)
    pulls = (np.asarray(table.data_vector(points)) - data.vector[:42]) / np.sqrt(np.diag(data.covariance))[
        :42
    ]
    expected = -np.sum(pulls**2, axis=1) / 2
    assert np.asarray(values) == pytest.approx(expected, rel=1e-3, abs=0.01)
    assert slopes["logM1"][0] == pytest.approx((expected[1] - expected[2]) / (2 * step), rel=0.02)


def test_priors_bounds_and_the_mass_floor(table, data):
    def log_posterior(change, **options):
        return float(cicflow.log_posterior(table, data, statistics=["n", "wp"], **options)(POINT | change))

    normal = {"priors": {"A_sat": {"mean": 0, "sigma": 0.1, "high": 0.25}}}
    assert log_posterior({"A_sat": 0.2}, **normal) == pytest.approx(
        log_posterior({"A_sat": 0.2}) - 2, abs=1e-3
    )
    assert log_posterior({"A_sat": 0.3}, **normal) == log_posterior({"logM1": 14.0}) == -np.inf
    light = {"logMmin": 11.8, "sigma_logM": 0.8}
    assert log_posterior({}) == log_posterior({}, most_below_floor=1)
    assert log_posterior(light) < log_posterior(light, most_below_floor=1) - 3


def test_fixing_m0_replaces_q0_and_stays_within_its_range(table, data):
    function = cicflow.log_posterior(table, data, statistics=["n", "wp"], fixed={"logM0": 12.4})
    assert "Q_0" not in function.names
    point = {name: POINT[name] for name in function.names}
    assert np.isfinite(function(point)) and function(point | {"logMmin": 12.5}) == -np.inf
    with pytest.raises(cicflow.InputError, match="The parameters are"):
        function(point | {"beta": 1.0})
