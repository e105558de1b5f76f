import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import erf
from support.examples import FIDUCIAL, SMALL_TABLE

import cicflow
from cicflow.model.hod.zheng import DECORATED
from cicflow.model.mass_floor import share_below_floor
from cicflow.prediction.calibration import corner_points
from cicflow.prediction.table import OutsideRangeWarning
from cicflow.statistics.cic import pmf_moments


def test_the_pmf_sums_to_one_and_has_the_stated_moments(table):
    prediction = table.predict(FIDUCIAL)
    assert prediction.cic_pmf.sum() == pytest.approx(1, abs=1e-5)
    assert np.asarray(prediction.cic_moments) == pytest.approx(
        pmf_moments(np.asarray(prediction.cic_pmf, float)), rel=2e-3
    )


@pytest.mark.parametrize("sigma", [1e-5, 0.005, 0.3, 0.8])
def test_n_matches_the_sum_over_halos_even_below_the_cell_width(table, halos, sigma):
    params = FIDUCIAL | {"sigma_logM": sigma, "A_cen": 0, "A_sat": 0}
    centrals = (1 + erf((np.log10(halos.mass) - params["logMmin"]) / sigma)) / 2
    satellites = (np.maximum(halos.mass - 10 ** params["logM0"], 0) / 10 ** params["logM1"]) ** params[
        "alpha"
    ]
    assert table.predict(params).n == pytest.approx(np.sum(centrals + satellites) / 1e6, rel=3e-3)


def test_assembly_bias_moves_wp_and_barely_moves_n(table):
    low, high = (table.predict(FIDUCIAL | {"sigma_logM": 0.6, "A_cen": a, "A_sat": a}) for a in (-1, 1))
    # With satellites, the box's few clusters would each move n by a per cent.
    ends = table.predict(FIDUCIAL | {"sigma_logM": 0.6, "A_cen": np.array([-1, 1])}).n
    assert ends[1] == pytest.approx(float(ends[0]), rel=0.01)
    assert np.all(high.wp[6:9] > 1.1 * low.wp[6:9])


def test_arrays_add_leading_axes(table):
    alphas = np.array([[0.8], [1.1]])
    batch = table.predict(FIDUCIAL | {"alpha": alphas, "A_sat": np.array([-1.0, 0, 1])})
    single = table.predict(FIDUCIAL | {"alpha": 1.1, "A_sat": -1.0})
    for many, one in zip(batch.values(), single.values(), strict=True):
        assert many.shape == (2, 3, *one.shape)
        assert np.asarray(many[1, 0]) == pytest.approx(np.asarray(one), rel=2e-4, abs=2e-6)


@pytest.mark.slow
def test_gradients_match_finite_differences(table):
    def summary(params):
        n, wp, pmf, moments = map(table.predict(params).get, ("n", "wp", "cic_pmf", "cic_moments"))
        return jnp.hstack([jnp.log(n), jnp.log(wp[jnp.array([0, 7])]), 10 * pmf[:3], jnp.log(moments[:3])])

    mix = np.linspace(1, 2, 9)
    forward = jax.jit(jax.jacfwd(summary))(FIDUCIAL)
    reverse = jax.jit(jax.grad(lambda params: summary(params) @ mix))(FIDUCIAL)
    for name, value in FIDUCIAL.items():
        step = 0.01 if name == "logM0" else 0.003
        above, below = (summary(FIDUCIAL | {name: value + sign * step}) for sign in (1, -1))
        assert np.asarray(forward[name]) == pytest.approx(
            np.asarray(above - below) / (2 * step), rel=0.02, abs=0.004
        )
        assert reverse[name] == pytest.approx(float(forward[name] @ mix), rel=1e-3, abs=1e-4)


def test_the_priors_corners_give_no_nan(table):
    corners = corner_points(
        {each.name: list(each.prior) for each in DECORATED.parameters}, np.random.default_rng(0)
    )
    with pytest.warns(OutsideRangeWarning, match="range"):
        assert all(np.isfinite(values).all() for values in table.predict(corners).values())


def test_wrong_parameter_names_are_refused(table):
    with pytest.raises(cicflow.InputError, match="sigma_logM.*got.*sigma'"):
        table.predict({name.removesuffix("_logM"): value for name, value in FIDUCIAL.items()})


def test_the_share_below_the_floor_predicts_what_a_higher_floor_loses(table, halos):
    keep = halos.mass > 10**11.7
    columns = {
        name: getattr(halos, name)[keep]
        for name in ("mass", "concentration", "radius", "position", "velocity")
    }
    cut = cicflow.tabulate(
        cicflow.Halos(**columns, box_size=100, redshift=0.15),
        FIDUCIAL,
        **SMALL_TABLE | {"statistics": ["n"]},
    )
    params = FIDUCIAL | {"sigma_logM": 0.5}
    n_cut, n_all = (float(t.data_vector(params, "n")[0]) for t in (cut, table))
    shares = [share_below_floor(t.grid, t.hod, params, t.predict(params).n * 1e6) for t in (cut, table)]
    assert shares[0] == pytest.approx(1 - n_cut / n_all, rel=0.2)
    assert shares[1] < 0.1 * shares[0]


@pytest.mark.slow
def test_a_saved_table_predicts_the_same_with_few_imports(table, tmp_path):
    table.save(tmp_path / "table.h5")
    script = (
        "import sys, cicflow, cicflow.inference.fit\n"
        f"print(float(cicflow.load(sys.argv[1]).predict({FIDUCIAL}).cic_pmf[1]))\n"
        "print(*{name.split('.')[0] for name in sys.modules})"
    )
    output = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "table.h5"], capture_output=True, text=True, check=True
    )
    value, *modules = output.stdout.split()
    assert float(value) == table.predict(FIDUCIAL).cic_pmf[1]
    assert not {
        "astropy",
        "numba",
        "pandas",
        "halotools",
        "matplotlib",
        "sklearn",
        "snakemake",
        "Corrfunc",
    } & set(modules)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pi_max": 51}, "under twice the 51 Mpc/h"),
        ({"axes": "zw"}, "axes"),
        ({"range": {"alpha": [1.2, 2]}}, "range of alpha"),
        ({"range": {"beta": 1}}, "beta"),
        ({"occupation": lambda log_mass, percentile, params: (2.0, 0.0)}, "at most 1 for centrals"),
    ],
)
def test_unusable_settings_are_refused(halos, options, message):
    with pytest.raises(cicflow.InputError, match=message):
        cicflow.tabulate(halos, FIDUCIAL, **options)


def test_a_q0_that_contradicts_m0_is_refused(table):
    both = DECORATED.complete(FIDUCIAL)
    assert table.predict(both).n == table.predict(FIDUCIAL).n
    with pytest.raises(cicflow.InputError, match="logM0 and Q_0 disagree"):
        table.predict(both | {"Q_0": 0.9})
