"""What is made of a fit, and forecasts of it."""

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from colossus.cosmology import cosmology
from colossus.lss.bias import haloBias
from support.examples import FIDUCIAL, noise_free

import cicflow
from cicflow.model.hod import DECORATED

TRUTH = DECORATED.complete(FIDUCIAL)
CHOICE = {
    "statistics": ["n", "wp"],
    "fixed": {name: TRUTH[name] for name in ("sigma_logM", "Q_0", "A_cen", "A_sat")},
}


@pytest.fixture(scope="module")
def stats(halos):
    galaxies = cicflow.populate(halos, TRUTH, seed=0)
    return cicflow.measure_box(
        galaxies[["x", "y", "z"]], 100, velocity=galaxies.vz, redshift=0.15, synthetic=True
    )


@pytest.fixture(scope="module")
def fit(table):
    return cicflow.fit(table, noise_free(table, TRUTH, 0.3), walkers=24, effective_samples=1000, **CHOICE)


def test_derived_quantities_are_those_of_the_galaxies(fit, halos):
    galaxies, derived = pd.concat([cicflow.populate(halos, TRUTH, seed) for seed in range(8)]), fit.derived()
    cosmology.setCosmology("planck13-only", persistence="")
    assert derived["f_sat"].mean() == pytest.approx(1 - galaxies.is_central.mean(), abs=0.008)
    assert derived["log_mean_halo_mass"].mean() == pytest.approx(
        np.log10(galaxies.halo_mass.mean()), abs=0.02
    )
    assert derived["linear_bias"].mean() == pytest.approx(
        haloBias(galaxies.halo_mass.values, 0.15, "vir").mean(), rel=0.03
    )
    assert np.corrcoef(derived["f_sat"], fit.samples()["logM1"])[0, 1] < -0.5


def test_a_forecast_gives_the_fits_errors_and_scales_with_volume(fit, table):
    data = noise_free(table, TRUTH, 0.3)
    errors, larger = (cicflow.forecast(table, data, volume_ratio=ratio, **CHOICE) for ratio in (1, 4))
    assert errors == pytest.approx({name: fit.samples()[name].std() for name in fit.names}, rel=0.12)
    assert larger == pytest.approx({name: error / 2 for name, error in errors.items()}, rel=0.02)


@pytest.mark.parametrize("ending", ["csv", "ecsv"])
def test_exports_hold_every_number_with_its_unit(fit, stats, tmp_path, ending):
    values, matrix = map(Table.read, cicflow.export(stats, tmp_path / f"data.{ending}"))
    wp = values[values["statistic"] == "wp"]
    assert (
        np.array_equal(wp["value"], stats.wp)
        and set(wp["unit"]) == {"Mpc/h"}
        and set(wp["origin"]) == {"synthetic data"}
    )
    assert matrix["wp_3"].data[:42] == pytest.approx(stats.covariance()[4], rel=1e-12, abs=1e-20)
    (chain,) = map(Table.read, cicflow.export(fit, tmp_path / f"chain.{ending}"))
    mass = chain["logM1" if ending == "ecsv" else "logM1 [log10(Msun/h)]"]
    np.testing.assert_allclose(
        [mass, chain["f_sat"]], [fit.samples()["logM1"], fit.derived()["f_sat"]], rtol=1e-6
    )
    with pytest.raises(cicflow.InputError, match="csv"):
        cicflow.export(fit, tmp_path / "chain.txt")


@pytest.mark.slow
def test_a_fit_to_a_populated_box_returns_its_hod_and_its_f_sat(table, stats, halos):
    fit = cicflow.fit(table, stats, walkers=24, effective_samples=300)
    samples, f_sat = (
        fit.samples() | fit.derived(),
        1 - cicflow.populate(halos, TRUTH, seed=0).is_central.mean(),
    )
    assert fit.converged and not fit.rejected and "compressed to 7" in fit.fitted and fit.rank > 15
    for name, truth in (TRUTH | {"f_sat": f_sat}).items():
        assert abs(np.median(samples[name]) - truth) < 2 * samples[name].std()
    assert samples["f_sat"].std() < 0.05
