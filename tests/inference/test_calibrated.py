from dataclasses import fields, replace

import numpy as np
import pytest
from scipy import stats
from support.examples import PAPER

from cicflow import InputError
from cicflow.covariance.fibre_effects import refusals
from cicflow.inference import likelihood as likelihoods
from cicflow.inference.compression import along_gradients, plan_compression, pseudo_whitening
from cicflow.inference.error_model import ErrorModel, own_errors
from cicflow.inference.likelihood import (
    LikelihoodArrays,
    matching_power,
    paper_likelihood,
)
from cicflow.inference.result import Fit
from cicflow.measurement.observed import Observed
from cicflow.statistics.cic.blocks import WELL_FILLED

NAMES, CHEAP = PAPER.resolve(), ("n", "wp")
WIDTHS = np.diff(PAPER["cic"].cic_edges)
CHANCES = stats.nbinom(1.5, 0.3).pmf(np.arange(150)) @ PAPER["cic"].cylinder.distribution.membership
EXPECTED = np.concatenate([[3e-3], 70 / PAPER["wp"].rp_centres, CHANCES / CHANCES.sum() / WIDTHS])


def surveys(count, seed=0):
    """Lognormal n and w_p, and a multinomial P(N) whose tail is empty."""
    rng = np.random.default_rng(seed)
    scatter = np.exp(0.12 * rng.normal(size=(count, 1)) + 0.05 * rng.normal(size=(count, 13)) - 0.13**2 / 2)
    bins = rng.multinomial(2000, CHANCES / CHANCES.sum(), count) / 2000 / WIDTHS
    return np.hstack([EXPECTED[:13] * scatter, bins])


COVARIANCE = np.cov(surveys(20_000).T)
ERRORS = ErrorModel("mocks", EXPECTED, COVARIANCE, np.inf, 1.0, 0 * EXPECTED)


# Five made-up parameters, each of which scales the vector by a wave of its own.
WAVES = np.cos(np.outer(np.linspace(0, np.pi, 42), np.arange(5)))


def calibrated_likelihood(data, names, errors, free, scales=None):
    slopes = (WAVES * errors.expected[np.arange(42) % len(errors.expected), None])[data.rows(names)]
    return likelihoods.calibrated_likelihood(data, names, errors, free, lambda: slopes, scales)


def observed(vector=EXPECTED, covariance=COVARIANCE, **options):
    return Observed(vector, covariance, list(NAMES), PAPER, **options)


def test_merged_bins_are_well_filled_and_with_the_dropped_one_hold_every_count():
    compress, _ = plan_compression([PAPER.blocks[name] for name in NAMES], EXPECTED, COVARIANCE, np.inf)
    merged = np.vstack([compress.sums[13:], compress.divisors[-1]])
    assert 8 < len(merged) < 20
    assert np.array_equal(merged.sum(axis=0)[13:], WIDTHS)
    assert np.all(merged @ EXPECTED > WELL_FILLED * np.sqrt(np.diag(merged @ COVARIANCE @ merged.T)))
    step = 1e-5 * (surveys(1)[0] - EXPECTED)
    assert compress(EXPECTED + step) - compress(EXPECTED) == pytest.approx(
        compress.jacobian(EXPECTED) @ step, rel=1e-3
    )


def test_the_truth_has_a_chi_squared_distribution_once_the_bias_is_removed():
    bias = np.pad(0.3 * EXPECTED[:3], (0, 39))
    errors = replace(ERRORS, bias=bias)
    each_survey = [calibrated_likelihood(observed(each + bias), NAMES, errors, 7) for each in surveys(300, 1)]
    values = [likelihood.chi_squared(EXPECTED) for likelihood in each_survey]
    assert stats.kstest(values, stats.chi2(each_survey[0].rank).cdf).pvalue > 0.01


def test_intervals_cover_with_a_covariance_from_few_realisations():
    rng, entries, dof, mean = np.random.default_rng(0), 18, 30, np.linspace(-3, 3, 601)
    inside = {np.inf: [], dof: []}
    for _ in range(1500):
        noise = rng.normal(size=(dof + 1, entries))
        whitening = pseudo_whitening(noise[1:].T @ noise[1:] / dof)
        for known, hits in inside.items():
            form = LikelihoodArrays(
                None, None, None, *np.minimum([known, matching_power(known, entries, 1)], 1e12)
            )
            log_likelihood = form.log_likelihood(
                np.sum(((mean[:, None] - noise[0]) @ whitening.T) ** 2, axis=1)
            )
            posterior = np.exp(log_likelihood - log_likelihood.max())
            hits.append(abs(posterior[:300].sum() / posterior.sum() - 0.5) < 0.34)
    assert np.mean(inside[dof]) == pytest.approx(0.68, abs=0.04)
    assert np.mean(inside[np.inf]) < 0.4


@pytest.mark.parametrize(("names", "dof"), [(NAMES, 19), (NAMES, 12), (CHEAP, 19)])
def test_few_realisations_get_a_number_for_each_parameter_and_are_tested_on_more(names, dof):
    few, many = (calibrated_likelihood(observed(), names, replace(ERRORS, dof=dof), free) for free in (3, 5))
    assert (
        few.rank <= 5
        and "compressed" in few.fitted
        and np.array_equal(few.arrays.whitening, many.arrays.whitening)
    )
    assert 0.6 * dof < few.uncompressed.rank <= 0.8 * dof


@pytest.mark.parametrize("dof", [19, 50])
def test_compression_by_gradients_has_true_errors_and_beats_merging_bins(dof):
    rng, entries = np.random.default_rng(0), 60
    places = np.linspace(0, 1, entries)
    truth = 0.8 * np.exp(-(np.subtract.outer(places, places) ** 2) / 0.1) + 0.2 * np.eye(entries)
    slopes, merging = np.cos(np.outer(places, [0, 3, 7, 25])), np.repeat(np.eye(10), 6, axis=1)
    pulls, variances = [], []
    for _ in range(150):
        estimate = np.cov(rng.multivariate_normal(0 * places, truth, dof + 1, method="cholesky").T)
        weights, covariance, left = along_gradients(slopes, estimate, dof, 0.6 * dof)
        to_parameters = np.linalg.inv(weights @ slopes)
        actual = np.diag(to_parameters @ weights @ truth @ weights.T @ to_parameters.T)
        pulls.append(np.diag(to_parameters @ covariance @ to_parameters.T) / actual)
        variances.append(actual)
    assert np.mean(pulls, axis=0) == pytest.approx(1, abs=0.2)
    best, merged = (
        np.diag(np.linalg.inv((w @ slopes).T @ np.linalg.inv(w @ truth @ w.T) @ w @ slopes))
        for w in (np.eye(entries), merging)
    )
    assert np.all(np.mean(variances, axis=0) < 1.5 * best) and np.mean(variances, axis=0)[3] < merged[3]


def test_scale_cuts_leave_out_entries_even_undefined_ones():
    vector, scales = EXPECTED.copy(), {"wp": (1, 20), "cic": (None, 6)}
    vector[12] = np.nan
    changed = EXPECTED * np.where(np.isin(np.arange(42), [1, 4, 12, 20, 30]), 2, 1)
    for likelihood in (
        calibrated_likelihood(observed(vector), NAMES, ERRORS, 7, scales),
        paper_likelihood(observed(vector), NAMES, scales),
    ):
        assert "(from 1.26 to 20)" in likelihood.fitted
        assert likelihood.chi_squared(changed) == pytest.approx(likelihood.chi_squared(EXPECTED))
        assert likelihood.chi_squared(EXPECTED * (1 + (np.arange(42) == 5))) > 20
    for scales, cause in (
        ({"wp": (50, 60)}, "leaves nothing of wp"),
        ({"xi": (1, 2)}, "no statistic 'xi'"),
        ({"wp": 1}, "low, high"),
    ):
        with pytest.raises(InputError, match=cause):
            paper_likelihood(observed(), NAMES, scales)


def test_errors_that_cannot_be_made_true_are_refused():
    with pytest.raises(InputError, match="only 8 independent volumes.*survey.regions"):
        calibrated_likelihood(observed(), CHEAP, replace(ERRORS, dof=7), 7)
    sizes = {"n": 0, "wp": 0, "cic_pmf": 2.5, "cic_moments": 2.5, "cic_thinned": 0}
    biased = replace(ERRORS, refusals=dict(refusals(PAPER, sizes, 0.9, None)))
    with pytest.raises(InputError, match="2.5 times its errors.*fit.cic: none"):
        calibrated_likelihood(observed(), NAMES, biased, 7)
    assert calibrated_likelihood(observed(), CHEAP, biased, 7).rank == 13


def test_a_supplied_covariance_tells_its_realisations_by_its_rank():
    assert own_errors(observed(covariance=np.cov(surveys(20).T)), NAMES, 1e7).dof == 19
    assert own_errors(observed(), NAMES, 1e7).dof == np.inf
    stated = own_errors(observed(realisations=100, volume=5e6), NAMES, 1e7)
    assert (stated.dof, stated.inflation) == (99, 1.5)


def as_fit(likelihood, free):
    likelihood = likelihood.uncompressed or likelihood
    known = {"names": [""] * free, "rank": likelihood.rank, "covariance_dof": likelihood.dof}
    return Fit(
        **{field.name: None for field in fields(Fit)}
        | known
        | {"chi_squared": likelihood.chi_squared(EXPECTED[: len(likelihood.arrays.data)])}
    )


@pytest.mark.parametrize("realisations", [None, 40])
def test_p_values_of_a_true_model_are_uniform(realisations):
    values = []
    for seed in range(400):
        data, *others = surveys(1 + (realisations or 0), seed + 1)
        errors = replace(ERRORS, covariance=np.cov(np.transpose(others)), dof=39.0) if others else ERRORS
        values.append(as_fit(calibrated_likelihood(observed(data), NAMES, errors, 0), 0).p_value)
    assert stats.kstest(values, "uniform").pvalue > 0.01
    # The paper's likelihood takes so noisy a covariance as exact, and rejects a true model.
    noisy = [
        paper_likelihood(observed(rows[0], np.cov(rows[1:].T)), CHEAP)
        for rows in map(surveys, [21] * 50, range(50))
    ]
    assert np.median([as_fit(likelihood, 0).p_value for likelihood in noisy]) < 0.05


def test_aic_charges_two_for_each_parameter_and_nothing_else():
    errors, data = replace(ERRORS, dof=40.0), observed(surveys(1, 5)[0])
    few, many = (as_fit(calibrated_likelihood(data, NAMES, errors, free), free) for free in (5, 7))
    assert many.aic - few.aic == pytest.approx(4)


def test_a_fit_says_what_it_compared():
    vector = np.append(EXPECTED[:13], [3, 3, 2, 9, 50])
    data = Observed(vector, np.diag(0.05 * vector) ** 2, ["n", "wp", "cic_moments"], PAPER, realisations=20)
    likelihood = calibrated_likelihood(data, data.names, own_errors(data, data.names, 1e7), 7)
    assert likelihood.fitted == "n; wp in 12 bins; CiC moments 1 to 5; compressed to 4 numbers"


def test_counts_of_an_incomplete_survey_need_mocks():
    with pytest.raises(InputError, match="estimate_errors"):
        own_errors(observed(mean_fibre_probability=0.8), NAMES, 1e7)
