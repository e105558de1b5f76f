"""Files that a released version wrote open whole."""

import json

import h5py
import numpy as np
import pytest
from support.examples import SHARED

import cicflow
from cicflow.inference.compression import pseudo_whitening

pytestmark = pytest.mark.shared
FOLDER = SHARED / "released/v1"


@pytest.fixture(scope="module", params=["as released", "saved again"])
def load(request, tmp_path_factory):
    def saved_again(name):
        cicflow.load(FOLDER / name).save(path := tmp_path_factory.mktemp("again") / name)
        return cicflow.load(path)

    return saved_again if request.param == "saved again" else lambda name: cicflow.load(FOLDER / name)


@pytest.fixture(scope="module")
def expected():
    return json.loads((FOLDER / "expected.json").read_text())


def test_the_measurement_halos_and_errors(load, expected):
    stats = load("measurement.h5")
    assert stats.data_vector("pmf") == pytest.approx(expected["data_vector"], rel=1e-12)
    assert np.diag(stats.covariance("pmf")) == pytest.approx(expected["covariance_diagonal"], rel=1e-12)
    assert (stats.cylinders, stats.errors.cic_moments.shape, len(load("halos.h5"))) == (
        2275,
        (5,),
        expected["halos"],
    )
    with h5py.File(FOLDER / "errors.h5") as file:
        assert np.array_equal(load("errors.h5").covariance, file["covariance"])


def test_the_table_predicts_as_it_did_and_can_be_fitted(load, expected):
    model, stats, errors = map(load, ("table.h5", "measurement.h5", "errors.h5"))
    now = model.predict(expected["params"])
    # The released values hold the first counts of P(N).
    then = {name: np.array(values) for name, values in expected["prediction"].items()}
    then["cic_pmf"] = np.append(then["cic_pmf"], now.cic_pmf[len(then["cic_pmf"]) :])
    miss = np.asarray(model.data_vector(expected["params"])) - model.statistics.vector(
        then, ["n", "wp", "cic_pmf"]
    )
    chi_squared = np.sum((pseudo_whitening(errors.covariance[:42, :42]) @ miss) ** 2)
    assert chi_squared < 0.05
    assert np.isfinite(cicflow.log_posterior(model, stats, errors=errors)(expected["params"]))


def test_the_fits(load, expected):
    fit = load("fit_fiducial_calibrated.h5")
    assert {name: values.mean() for name, values in fit.samples().items()} == pytest.approx(
        expected["sample_means"]
    )
    assert fit.best == expected["best"] and fit.prediction.wp.shape == (12,)
    assert load("fit_fiducial_paper.h5").statistics == ["n", "wp", "cic_pmf"]


def test_version_2_opens_whole():
    directory = SHARED / "released/v2"
    expected = json.loads((directory / "expected.json").read_text())
    names = ("measurement", "data_vector", "errors", "table", "halos", "fit_fiducial_calibrated")
    stats, observed, errors, model, halos, fit = (cicflow.load(directory / f"{name}.h5") for name in names)
    for name, values in expected["measured"].items():
        assert np.ravel(stats[name])[: len(values)] == pytest.approx(values, rel=1e-12)
    prediction = model.predict(expected["params"])
    for name, values in expected["prediction"].items():
        assert np.ravel(prediction[name])[: len(values)] == pytest.approx(values, rel=1e-4, abs=1e-6)
    assert (stats.engine, stats.dd_engine) == ("builtin", "builtin")
    assert len(halos) == expected["halos"] and fit.best == expected["best"]
    assert np.isfinite(cicflow.log_posterior(model, observed, errors=errors)(expected["params"]))
