from itertools import count

import numpy as np
import pytest
from emcee.moves import MHMove
from scipy import stats

from cicflow.inference.sampling import chain as sampling
from cicflow.inference.sampling.autocorrelation import estimate_autocorrelation_time
from cicflow.inference.sampling.chain import burn_in, run_chain, start_chain, steps_needed
from cicflow.inference.sampling.importance import ImportanceSampler
from cicflow.inference.sampling.mixture import Mixture
from cicflow.inference.sampling.moves import JumpMove, differential_moves, mixed_moves
from cicflow.inference.sampling.settings import Sampling

LOW, HIGH = np.array([-6.0, -3, 0]), np.array([6.0, 40, 1])
SETTINGS = Sampling(walkers=16, effective_samples=1500)


def banana(points):
    """x is normal, y follows x^2 closely, and z is Beta(3, 1): piled against its bound."""
    x, y, z = points.T
    with np.errstate(invalid="ignore", divide="ignore"):
        value = -(x**2) / 2 - ((y - x**2) / 0.3) ** 2 / 2 + 2 * np.log(z)
    return np.where(np.all((points > LOW) & (points < HIGH), axis=1), value, -np.inf)


def start(log_probability=banana):
    rng = np.random.default_rng(0)
    walkers = rng.uniform(0.3, 0.7, (16, 3))
    return start_chain(walkers, log_probability(walkers), rng)


@pytest.fixture(scope="module")
def wrong_mixture():
    rng = np.random.default_rng(1)
    x = rng.normal(0.3, 1.2, 3000)
    guess = np.column_stack([x, x**2 + rng.normal(0, 0.4, 3000), rng.random(3000)])
    return Mixture.fit(guess, LOW, HIGH, rng)


@pytest.mark.parametrize(
    "create_moves",
    [mixed_moves, JumpMove, pytest.param(lambda mixture: MHMove(mixture.step), marks=pytest.mark.slow)],
    ids=["mixed", "jump", "local"],
)
def test_a_wrong_mixture_still_samples_the_right_distribution(wrong_mixture, create_moves):
    chain = run_chain(banana, start(), create_moves(wrong_mixture), SETTINGS)
    kept = chain.positions[burn_in(chain, SETTINGS) :]
    assert len(kept) >= 50 * chain.autocorrelation.max()
    assert kept[..., 0].size / chain.autocorrelation.max() >= 1500
    x, y, z = kept[:: int(2 * chain.autocorrelation.max())].reshape(-1, 3).T
    for values, distribution in ((x, stats.norm()), (y - x**2, stats.norm(0, 0.3)), (z, stats.beta(3, 1))):
        assert stats.kstest(values, distribution.cdf).pvalue > 0.003


def test_one_walker_stuck_in_a_tail_raises_the_autocorrelation_time():
    """The expected time is the squared error of the mean, over its variance for independent samples."""
    rng = np.random.default_rng(0)
    positions = rng.normal(size=(360, 32, 1))
    assert estimate_autocorrelation_time(positions)[0] < 1.2
    positions[200:310, 5] = -3.0
    mean_shift = 3.0 * 110 / positions.size
    expected = 1 + positions.size * mean_shift**2 / positions.var()
    assert estimate_autocorrelation_time(positions)[0] == pytest.approx(expected, rel=0.3)


def test_the_mixtures_density_is_normalised_and_is_that_of_its_draws(wrong_mixture):
    points = wrong_mixture.draw(100_000, np.random.default_rng(0))
    integral = np.mean(np.exp(banana(points) - wrong_mixture.log_density(points)))
    assert integral == pytest.approx(2 * np.pi * 0.3 / 3, rel=0.02)


def test_annealing_from_the_prior_finds_a_distant_minor_peak():
    def two_peaks(points):
        major = stats.multivariate_normal(np.full(4, 0.3), 0.02**2).logpdf(points)
        minor = stats.multivariate_normal(np.full(4, 0.75), 0.02**2).logpdf(points)
        return np.logaddexp(np.log(0.95) + major, np.log(0.05) + minor)

    sampler = ImportanceSampler(two_peaks, np.zeros(4), np.ones(4), np.random.default_rng(0))
    for _ in range(10):
        sampler.cool(1, 25)
        sampler.run_round(two_peaks)
    assert sampler.temperature == 1
    assert sampler.compute_weights(1) @ (sampler.points[:, 0] > 0.5) == pytest.approx(0.05, abs=0.01)


def test_a_killed_chain_of_queued_jumps_resumes_as_if_unbroken(wrong_mixture, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    call_numbers = count()

    def interrupted(points):
        if next(call_numbers) == 50:
            raise KeyboardInterrupt
        return banana(points)

    def run(log_probability, checkpoint):
        moves = mixed_moves(wrong_mixture)
        return run_chain(log_probability, start(), moves, Sampling(16, steps=600), checkpoint).positions

    with pytest.raises(KeyboardInterrupt):
        run(interrupted, tmp_path / "chain.h5")
    assert 100 < len(sampling.Chain.load(tmp_path / "chain.h5").positions) < 600
    assert np.array_equal(run(banana, tmp_path / "chain.h5"), run(banana, None))


def test_a_chain_stops_at_its_cap_or_fixed_length():
    capped = Sampling(walkers=16, max_steps=300)
    chain = run_chain(banana, start(), differential_moves(3), capped)
    assert len(chain.positions) == 300 < steps_needed(chain, capped)
    assert len(run_chain(banana, start(), differential_moves(3), Sampling(16, steps=250)).positions) == 250


@pytest.mark.parametrize("calls", [150, 1300, 10**9])
def test_a_killed_chain_resumes_as_if_unbroken(calls, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    settings, used = Sampling(walkers=16, autocorrelation_times=12, effective_samples=1), []

    def run(offset=0, limit=10**9, checkpoint=tmp_path / "chain.h5"):
        used.clear()

        def counted(points):
            used.append(1)
            if len(used) > limit:
                raise KeyboardInterrupt
            return banana(points) + offset

        return run_chain(
            counted,
            start(lambda points: banana(points) + offset),
            differential_moves(3),
            settings,
            checkpoint,
        ).positions

    unbroken, whole = run(checkpoint=None), len(used)
    with pytest.raises(KeyboardInterrupt) if calls < whole else np.errstate():
        run(limit=calls)
    assert np.array_equal(run(), unbroken)
    assert len(used) <= max(whole - calls, 0) + 200
    assert np.array_equal(run(offset=1), unbroken)
    assert len(used) == whole
