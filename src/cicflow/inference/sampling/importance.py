"""Adaptive multiple importance sampling (Cornuet et al. 2012) of a tempered posterior."""

from collections.abc import Callable

import numpy as np

from cicflow.errors import InputError
from cicflow.inference.sampling.mixture import Mixture
from cicflow.randomness import systematic_counts

LogPosterior = Callable[[np.ndarray], np.ndarray]

DRAWS_PER_ROUND = 1536
# The size of the equally weighted set to which a mixture is fitted.
RESAMPLE_COUNT = 5000
# In that set, so many of the highest weights are truncated to one level, so that no few draws dominate.
TRUNCATED_COUNT = 10
# The most by which a high ratio of posterior to proposal raises a draw's weight in that set.
MAX_BOOST = 20.0
# Draws with a lower normalised weight are dropped, unless their posterior is among the highest.
MIN_WEIGHT = 1e-7
# Temperatures tried for each factor of e.
TEMPERATURES_PER_FOLD = 8


class ImportanceSampler:
    """Weighted draws from the posterior to the power 1 / ``temperature``.

    The first round is uniform within the bounds, and each later one draws from a mixture fitted to all
    earlier draws. Every draw is weighted against the sum of all rounds' densities.

    Parameters
    ----------
    log_posterior : callable
        From points (count, free) to values (count,).
    low, high : ndarray, shape (free,)
    rng : Generator
    """

    def __init__(
        self, log_posterior: LogPosterior, low: np.ndarray, high: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.bounds = (low, high)
        self.rng = rng
        self.temperature = np.inf
        self.mixtures: list[Mixture] = []
        self.points = np.empty((0, len(low)))
        self.log_posterior = np.empty(0)
        self.log_proposal = np.empty(0)
        self._add_draws(rng.uniform(low, high, (DRAWS_PER_ROUND, len(low))), log_posterior)
        if len(self.points) < TRUNCATED_COUNT:
            raise InputError(
                f"Only {len(self.points)} of {DRAWS_PER_ROUND} points within the priors have a finite "
                "posterior. Check the fixed parameters, narrow the priors, or widen `model.range`."
            )

    def compute_weights(self, temperature: float) -> np.ndarray:
        """Return the draws' normalised weights for the posterior at that temperature."""
        log_weights = self.log_posterior / temperature - self.log_proposal
        weights = np.exp(log_weights - log_weights.max())
        return weights / weights.sum()

    def count_effective(self, temperature: float) -> float:
        """Return the effective number of draws at that temperature, divided by the number of parameters."""
        return float(1 / np.sum(self.compute_weights(temperature) ** 2) / self.points.shape[1])

    def resample(self, boost: np.ndarray | float = 1.0) -> np.ndarray:
        """Return about RESAMPLE_COUNT points of equal weight, after multiplying the weights by ``boost``."""
        weights = np.maximum(self.compute_weights(self.temperature) * boost, 1e-300)
        weights = np.minimum(weights, np.sort(weights)[-TRUNCATED_COUNT])
        counts = systematic_counts(RESAMPLE_COUNT * (weights / weights.sum()), self.rng)
        return np.repeat(self.points, counts, axis=0)

    def cool(self, min_temperature: float, min_effective: float) -> None:
        """Lower the temperature as far as keeps `count_effective` above ``min_effective``, if it can fall."""
        # Above this, the weights no longer depend on the posterior.
        flat_temperature = max(100 * np.ptp(self.log_posterior), min_temperature)
        highest = min(self.temperature, flat_temperature)
        count = 2 + int(TEMPERATURES_PER_FOLD * np.log(highest / min_temperature))
        candidates = np.geomspace(min_temperature, highest, count)
        allowed = (value for value in candidates if self.count_effective(value) >= min_effective)
        self.temperature = float(next(allowed, highest))

    def reevaluate(self, log_posterior: LogPosterior, count: int, drop_others: bool = False) -> None:
        """Evaluate a changed posterior at the ``count`` draws of highest weight."""
        rows = np.argsort(self.compute_weights(self.temperature))[-count:]
        self.log_posterior[rows] = log_posterior(self.points[rows])
        if drop_others:
            self._keep(rows)
        self._keep(np.isfinite(self.log_posterior))

    def fit_mixture(self, further_samples: np.ndarray | None = None) -> Mixture:
        """Fit a mixture to the draws, and to any further samples (count, free) of the same distribution."""
        boost: np.ndarray | float = 1.0
        if self.mixtures:
            # Upweight draws with a high posterior-to-proposal ratio, so that the new mixture covers them.
            log_ratio = self.log_posterior / self.temperature - self.mixtures[-1].log_density(self.points)
            excess = log_ratio - self.compute_weights(self.temperature) @ log_ratio
            boost = np.exp(np.clip(excess / 2, 0, np.log(MAX_BOOST)))
        samples = self.resample(boost)
        if further_samples is not None:
            samples = np.vstack([samples, self.rng.choice(further_samples, RESAMPLE_COUNT)])
        return Mixture.fit(samples, *self.bounds, self.rng)

    def run_round(self, log_posterior: LogPosterior, further_samples: np.ndarray | None = None) -> None:
        """Add the draws of a new mixture; `fit_mixture` describes ``further_samples``."""
        mixture = self.fit_mixture(further_samples)
        self.mixtures.append(mixture)
        is_kept = self.compute_weights(self.temperature) > MIN_WEIGHT
        is_kept[np.argsort(self.log_posterior)[-DRAWS_PER_ROUND // 4 :]] = True
        self._keep(is_kept)
        self.log_proposal = np.logaddexp(self.log_proposal, mixture.log_density(self.points))
        self._add_draws(mixture.draw(DRAWS_PER_ROUND, self.rng), log_posterior)

    def _add_draws(self, points: np.ndarray, log_posterior: LogPosterior) -> None:
        values = log_posterior(points)
        points = points[np.isfinite(values)]
        low, high = self.bounds
        log_uniform = np.full(len(points), -np.log(high - low).sum())
        log_densities = np.array([log_uniform, *(mixture.log_density(points) for mixture in self.mixtures)])
        self.points = np.vstack([self.points, points])
        self.log_posterior = np.append(self.log_posterior, values[np.isfinite(values)])
        self.log_proposal = np.append(self.log_proposal, np.logaddexp.reduce(log_densities))

    def _keep(self, rows: np.ndarray) -> None:
        self.points = self.points[rows]
        self.log_posterior = self.log_posterior[rows]
        self.log_proposal = self.log_proposal[rows]
