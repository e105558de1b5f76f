from dataclasses import replace

import numpy as np
import pytest
from emcee.moves import GaussianMove
from scipy.special import logsumexp
from support.examples import FIDUCIAL, noise_free

import cicflow
from cicflow.inference.fit import SampleFitter
from cicflow.inference.sampling import run
from cicflow.inference.sampling.settings import Sampling
from cicflow.model.hod import DECORATED
from cicflow.statistics import StatisticSet

TRUTH = DECORATED.complete(
    {
        "logMmin": 12.45,
        "sigma_logM": 0.45,
        "alpha": 1.05,
        "logM1": 13.3,
        "Q_0": 0.4,
        "A_cen": 0.3,
        "A_sat": -0.3,
    }
)
QUICK = {"walkers": 24, "effective_samples": 500}
FOUR_FIXED = {name: TRUTH[name] for name in ("sigma_logM", "Q_0", "A_cen", "A_sat")}


@pytest.fixture(scope="module")
def data(table):
    return noise_free(table, TRUTH)


@pytest.mark.parametrize("cic", ["pmf", pytest.param("moments", marks=pytest.mark.accuracy), "none"])
def test_the_calibrated_likelihood_recovers_seven_parameters(table, data, cic, tmp_path, capsys):
    data = replace(data, realisations=200)
    cicflow.fit(table, data, statistics=[cic], priors={"sigma_logM": [0.1, 0.75]}, **QUICK).save(
        tmp_path / "fit.h5"
    )
    fit = cicflow.load(tmp_path / "fit.h5")
    assert "Sampling" in capsys.readouterr().err
    assert fit.converged and (fit.likelihood, len(fit.names)) == ("calibrated", 7)
    assert fit.chi_squared < 0.3 and not fit.rejected
    assert fit.priors["logM1"] == table.range["logM1"]
    assert (fit.emulator_scatter > 0) == (cic != "none")
    for name, values in fit.samples().items():
        assert abs(np.median(values) - TRUTH[name]) < 1.5 * values.std()
        assert abs(fit.best[name] - TRUTH[name]) < 0.5 * values.std()
    assert fit.samples()["logM1"].std() < 0.1


@pytest.mark.slow
def test_the_emulator_gives_the_posterior_of_the_table_itself(table, data):
    emulated = cicflow.fit(table, data, fixed=FOUR_FIXED, **QUICK)
    direct = cicflow.fit(
        table, data, fixed=FOUR_FIXED, walkers=24, steps=250, burn_in=0, emulate=False
    ).samples()
    for name in emulated.names:
        assert abs(emulated.samples()[name].mean() - direct[name].mean()) < 0.25 * direct[name].std()
        assert emulated.samples()[name].std() == pytest.approx(direct[name].std(), rel=0.15)


def on_grid(table, data, fixed, **axes):
    """Points of a grid, and the Gaussian likelihood of the table's own predictions there, normalised."""
    points = dict(zip(axes, (axis.ravel() for axis in np.meshgrid(*axes.values())), strict=True))
    errors = np.sqrt(np.diag(data.covariance))[:42]
    pulls = (np.asarray(table.data_vector(fixed | points)) - data.vector[:42]) / errors
    return points, -np.sum(pulls**2 / 2 + np.log(np.sqrt(2 * np.pi) * errors), axis=1)


def middles(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


@pytest.mark.slow
def test_the_evidence_matches_quadrature_and_compares_only_like_fits(table, data):
    fixed = {name: TRUTH[name] for name in ("logMmin", "sigma_logM", "alpha", "Q_0", "A_sat")}
    priors = {"logM1": [13.25, 13.35], "A_cen": {"mean": 0, "sigma": 0.3}}
    fit = cicflow.fit(table, data, likelihood="paper", fixed=fixed, priors=priors, **QUICK)
    points, log_likelihood = on_grid(
        table, data, fixed, logM1=middles(13.25, 13.35, 20), A_cen=middles(-1, 1, 40)
    )
    log_prior = -((points["A_cen"] / 0.3) ** 2) / 2
    assert fit.log_evidence == pytest.approx(
        logsumexp(log_likelihood + log_prior) - logsumexp(log_prior), abs=0.1
    )
    assert fit.log_evidence_error < 0.1
    assert fit.log_bayes_factor(replace(fit, log_evidence=fit.log_evidence - 2)) == pytest.approx(2)
    assert np.isnan(fit.log_bayes_factor(replace(fit, statistics=["n", "wp"])))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.accuracy)])
def test_the_thin_tail_in_sigma_has_its_full_weight(table, seed):
    """Towards sigma = 0 the ridge of constant n flattens out and thins, far from the peak."""
    data = noise_free(table, TRUTH, scale=2.3)
    fixed = {name: TRUTH[name] for name in ("alpha", "Q_0", "A_cen", "A_sat")}
    fit = cicflow.fit(table, data, likelihood="paper", fixed=fixed, effective_samples=16000, seed=seed)
    axes = {
        "sigma_logM": middles(0, 0.8, 16),
        "logMmin": middles(12.2, 12.76, 28),
        "logM1": middles(13.18, 13.42, 12),
    }
    points, log_likelihood = on_grid(table, data, fixed, **axes)
    expected = np.exp(log_likelihood - logsumexp(log_likelihood)) @ (points["sigma_logM"] < 0.2)
    assert 0.01 < expected < 0.15
    assert np.mean(fit.samples()["sigma_logM"] < 0.2) == pytest.approx(expected, rel=0.25)


def test_a_chain_with_poor_moves_is_given_up_for_one_with_better(table, data, monkeypatch, caplog):
    moves = iter([lambda _: GaussianMove(1e-10), run.mixed_moves])
    monkeypatch.setattr(run, "mixed_moves", lambda mixture: next(moves)(mixture))
    caplog.set_level("INFO", "cicflow")
    fit = cicflow.fit(table, data, statistics=["n", "wp"], fixed=FOUR_FIXED, **QUICK)
    assert caplog.text.count("refitting the proposal") == 1
    assert fit.converged and fit.autocorrelation.max() < 15


def test_a_fit_resumes_from_its_checkpoint_and_says_when_it_is_rejected(table, data, tmp_path, caplog):
    caplog.set_level("INFO", "cicflow")
    data = replace(data, vector=data.vector * (1 + 0.2 * (np.arange(len(data.vector)) % 2)))
    options = {"statistics": ["n", "wp"], "fixed": FOUR_FIXED, "walkers": 24, "checkpoint": tmp_path}
    short, longer = (cicflow.fit(table, data, steps=steps, **options) for steps in (150, 200))
    assert "Resuming at step 150" in caplog.text and np.array_equal(longer.chain[:150], short.chain)
    assert longer.rejected and "REJECT" in caplog.text


@pytest.mark.slow
def test_a_later_variant_starts_from_the_earlier_ones_examples(table, data):
    fitter = SampleFitter(table, data, None, "calibrated", 0.1, Sampling(**QUICK), 0)
    example_counts = []
    for fixed in (FOUR_FIXED, FOUR_FIXED | {"alpha": TRUTH["alpha"]}):
        fit = fitter.run(fitter.prepare({}, fixed, None, None), None)
        (examples,) = fitter.examples_by_statistics.values()
        example_counts.append(len(examples.vectors))
    assert example_counts[0] < example_counts[1] < 2 * example_counts[0]
    assert fit.converged and fit.emulator_scatter < 0.1
    assert abs(np.median(fit.samples()["logM1"]) - TRUTH["logM1"]) < 0.5 * fit.samples()["logM1"].std()


@pytest.mark.filterwarnings("ignore::cicflow.OutsideRangeWarning")
def test_a_posterior_beyond_the_range_fails_naming_the_key(table):
    data = noise_free(table, FIDUCIAL | {"logM1": FIDUCIAL["logM1"] - 0.55})
    with pytest.raises(cicflow.InputError, match="model.range.logM1"):
        cicflow.fit(table, data, statistics=["n", "wp"], priors={"logM1": [10, 16]}, **QUICK)


def test_data_with_other_bins_than_the_tables_are_refused(table, data):
    with pytest.raises(cicflow.InputError, match="pi_max = 30, and the table 40"):
        cicflow.fit(table, replace(data, statistics=StatisticSet.of({"pi_max": 30})))


@pytest.mark.parametrize(
    "cic", [pytest.param("none", marks=pytest.mark.slow), pytest.param("pmf", marks=pytest.mark.accuracy)]
)
def test_nuts_agrees_with_emcee(table, data, cic):
    options = {"statistics": [cic], "fixed": {name: TRUTH[name] for name in ("sigma_logM", "Q_0", "A_sat")}}
    by_emcee = cicflow.fit(table, data, **options, **QUICK).samples()
    by_nuts = cicflow.fit(
        table, data, steps=100 if cic == "pmf" else 400, burn_in=0, sampler="nuts", **options
    )
    assert by_nuts.autocorrelation.max() < 4
    for name in by_nuts.names:
        values, expected = by_nuts.samples()[name], by_emcee[name]
        assert abs(values.mean() - expected.mean()) < 0.25 * expected.std()
        assert values.std() == pytest.approx(expected.std(), rel=0.2)
