"""Tables against the mean of halotools mocks on its synthetic halos. `-s` prints the figures."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from support.oracle import consult

import cicflow
from cicflow.model.hod.zheng import DECORATED, published_hod
from cicflow.statistics import StatisticSet
from cicflow.synthetic.halos import synthetic_halos

# In 200 mocks of the sparsest point, the noise of xi_2 would exceed its limit.
BOX, MOCKS = 250, {"heavy and sparse": 1000}
FIDUCIAL = published_hod(-20.5)
# Offsets of logMmin and logM1, then sigma, alpha, Q_0, A_cen and A_sat.
POINTS = {
    "fiducial": (0, 0, 0.218, 0.95, 0.296, 0.811, -0.147),
    "wide scatter, many satellites": (0.5, -0.5, 0.8, 1.1, 0, 1, -1),
    "light centrals, few satellites": (-0.5, 0.5, 0.35, 0.9, 0.5, -1, 1),
    "sharp threshold": (0.3, 0.3, 0.005, 1.2, 0, 0, 1),
    "heavy and sparse": (0.5, 0.5, 0.5, 0.7, 0.9, -0.5, -0.5),
}
SATELLITES = {
    "fiducial": (1, 1),
    "wide scatter, many satellites": (1.25, 0.6),
    "light centrals, few satellites": (1, 1),
    "sharp threshold": (0.8, 1.3),
    "heavy and sparse": (1.35, 1.1),
}
FREE = {"velocity_bias": [0.7, 1.4], "concentration_bias": [0.4, 1.6]}
MORE = {"multipoles": {}, "cylinders": {"void": {"radius": 4, "half_length": 8, "centres": "random"}}}


def params_at(name):
    lighter, richer, *others = POINTS[name]
    masses = {"logMmin": FIDUCIAL["logMmin"] + lighter, "logM1": FIDUCIAL["logM1"] + richer}
    return DECORATED.complete(
        masses | dict(zip(("sigma_logM", "alpha", "Q_0", "A_cen", "A_sat"), others, strict=True))
    )


def with_satellites(name):
    return params_at(name) | dict(zip(FREE, SATELLITES[name], strict=True))


@pytest.fixture(scope="module")
def compared():
    halos = synthetic_halos(BOX, redshift=0.15)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            oracles = {
                name: pool.submit(
                    consult, halos, with_satellites(name), StatisticSet.of(MORE), MOCKS.get(name, 200), seed
                )
                for seed, name in enumerate(POINTS)
            }
            table = cicflow.tabulate(halos, FIDUCIAL, axes="z", range=FREE, **MORE)
    return table, {name: oracle.result() for name, oracle in oracles.items()}


@pytest.mark.accuracy
@pytest.mark.parametrize("name", POINTS)
def test_predictions_match_the_mean_of_mocks(compared, name):
    prediction, oracle = compared[0].predict(with_satellites(name)), compared[1][name]
    mean = {block: oracle.values[block].mean(axis=0) for block in ("xi_0", "xi_2", "xi_4", "void")}
    miss = {block: np.abs(prediction[block] - mean[block][: len(prediction[block])]) for block in mean}
    monopole, quadrupole = miss["xi_0"] / mean["xi_0"], miss["xi_2"] / (0.03 * np.abs(mean["xi_2"]) + 0.02)
    print(f"\n{name}: xi_0 {monopole.max():.2%}; xi_2 {quadrupole.max():.2f} of its limit")
    print(f"  random centres {miss['void'].max():.5f}")
    assert_matches(prediction, oracle)
    assert monopole.max() < 0.02 and quadrupole.max() < 1
    assert miss["void"].max() < 0.003


NOISY = pytest.mark.xfail(strict=True, reason="1.08 with the default centres, and 0.52 with twice as many")


@pytest.mark.accuracy
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[NOISY] * name.startswith("light")) for name in POINTS]
)
def test_the_whole_vector_matches_within_the_errors_of_sv3(compared, name):
    oracle = compared[1][name]
    whole = oracle.chi_squared(compared[0].predict(with_satellites(name)), oracle.statistics.resolve())
    print(f"\n{name}: chi² of everything {whole:.3f}")
    assert whole < 1


def assert_matches(prediction, oracle):
    mean = {name: values.mean(axis=0) for name, values in oracle.values.items()}
    moments, moment_noise = oracle.moments
    n_miss, wp_miss = prediction.n / mean["n"] - 1, np.asarray(prediction.wp) / mean["wp"] - 1
    moment_miss = np.asarray(prediction.cic_moments) / moments - 1
    pmf_miss = np.abs(prediction.cic_pmf - mean["cic_pmf"][:256]).max()
    chi_squared = oracle.chi_squared(prediction, ("n", "wp", "cic_pmf"))
    wp_noise = oracle.values["wp"].std(axis=0) / np.sqrt(len(oracle.values["wp"])) / mean["wp"]
    with np.printoptions(precision=2, suppress=True, linewidth=150):
        print(f"  n {n_miss:.3%}, P(N) {pmf_miss:.5f}, chi² {chi_squared:.3f}")
        print("  w_p %", 100 * wp_miss, "\n  noise", 100 * wp_noise)
        print("  moments %", 100 * moment_miss, "noise", 100 * moment_noise / moments)
    assert abs(n_miss) < 0.003
    assert np.all(np.abs(wp_miss) < 0.02)
    assert np.all(np.abs(moment_miss) < [0.01, 0.02, 0.03, 0.05, 0.08])
    assert pmf_miss < 0.002
    assert chi_squared < 0.5


@pytest.mark.accuracy
def test_a_table_made_as_the_workflow_makes_it_matches_mocks():
    """The wide range, and the default number of cylinders, which are reduced group by group."""
    halos, params = synthetic_halos(BOX, redshift=0.15), params_at("wide scatter, many satellites")
    table = cicflow.tabulate(halos, FIDUCIAL, axes="z", range=DECORATED.wide_range(FIDUCIAL))
    assert_matches(table.predict(params), consult(halos, params, table.statistics, 60, 0))
