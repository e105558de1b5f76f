"""A mixture of Student's t distributions on a box, to propose points for a thin and curved posterior."""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma
from typing import Any

import numpy as np

from cicflow.inference.sampling.straightening import Straightening, expand_quadratic, get_monomial_indices

COMPONENTS = 20
EM_STEPS = 6
# Each component's covariance is shrunk towards the pooled one, with the weight of so many points.
SHRINKAGE = 8.0
# On each covariance. A fit to few points is too narrow, which costs more than being too wide does.
INFLATION = 1.3
# Heavy tails, so that no walker is stranded where the mixture hardly ever proposes.
DEGREES_OF_FREEDOM = 7.0
STEP_SIZES = (0.25, 1.1)  # over a component's width


@dataclass(frozen=True)
class Mixture:
    """Fitted as Gaussians and drawn as Student's t, in the coordinates of ``straightening``."""

    straightening: Straightening
    weights: np.ndarray  # (components,)
    means: np.ndarray  # (components, free)
    roots: np.ndarray  # (components, free, free) Cholesky factors

    @classmethod
    def fit(
        cls, points: np.ndarray, low: np.ndarray, high: np.ndarray, rng: np.random.Generator
    ) -> "Mixture":
        """Fit to points (count, free) by expectation-maximisation, from clusters about random ones.

        Repeated points count as weights, and not as further evidence of a component's shape.
        """
        straightening = Straightening.fit(points, low, high)
        points, repeats = np.unique(points, axis=0, return_counts=True)
        values, _ = straightening.to_straight(points)
        monomials = expand_quadratic(values)
        standard = (points - points.mean(axis=0)) / points.std(axis=0).clip(1e-12)
        seeds = rng.choice(standard, COMPONENTS, p=repeats / repeats.sum(), replace=len(points) < COMPONENTS)
        labels = np.argmax(standard @ seeds.T - np.sum(seeds**2, axis=1) / 2, axis=1)
        mixture = cls._from_weights(straightening, np.eye(COMPONENTS)[labels].T * repeats, monomials)
        for _ in range(EM_STEPS):
            log_terms = mixture._log_scales - mixture._quadratic_forms @ monomials.T / 2
            terms = np.exp(np.maximum(log_terms - log_terms.max(axis=0), -50))
            mixture = cls._from_weights(straightening, terms * (repeats / terms.sum(axis=0)), monomials)
        return mixture

    @property
    def dimension(self) -> int:
        """The number of free parameters."""
        return self.means.shape[1]

    def draw(self, count: int, random: Any) -> np.ndarray:
        """Points (count, free), from a NumPy Generator or RandomState."""
        component = np.searchsorted(np.cumsum(self.weights[:-1]), random.random(count))
        stretch = np.sqrt(DEGREES_OF_FREEDOM / random.chisquare(DEGREES_OF_FREEDOM, (count, 1)))
        return self.straightening.to_box(
            self.means[component] + stretch * self._draw_offsets(component, random)
        )

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Normalised over the box."""
        values, log_jacobian = self.straightening.to_straight(points)
        log_norm = lgamma((DEGREES_OF_FREEDOM + self.dimension) / 2) - lgamma(DEGREES_OF_FREEDOM / 2)
        log_norm -= self.dimension / 2 * np.log(DEGREES_OF_FREEDOM * np.pi)
        return log_norm + log_jacobian + _sum_logs(self._log_terms(values))

    def step(self, walkers: np.ndarray, random: Any) -> tuple[np.ndarray, np.ndarray]:
        """A random walk shaped like a component near each walker, with the log ratio for emcee's MHMove."""
        rows = np.arange(len(walkers))
        old_values, old_log_jacobian = self.straightening.to_straight(walkers)
        old_terms = self._log_terms(old_values)
        component = np.argmax(old_terms + random.gumbel(size=old_terms.shape), axis=0)
        size = np.exp(random.uniform(*np.log(STEP_SIZES), (len(rows), 1)))
        points = self.straightening.to_box(old_values + size * self._draw_offsets(component, random))
        new_values, new_log_jacobian = self.straightening.to_straight(points)
        new_terms = self._log_terms(new_values)
        log_ratio = (new_terms - old_terms)[component, rows] + _sum_logs(old_terms) - _sum_logs(new_terms)
        return points, log_ratio + old_log_jacobian - new_log_jacobian

    def _draw_offsets(self, component: np.ndarray, random: Any) -> np.ndarray:
        return (self.roots[component] @ random.standard_normal((len(component), self.dimension, 1)))[..., 0]

    def _log_terms(self, values: np.ndarray) -> np.ndarray:
        squared_distances = np.maximum(self._quadratic_forms @ expand_quadratic(values).T, 0)
        power = (DEGREES_OF_FREEDOM + self.dimension) / 2
        return self._log_scales - power * np.log(1 + squared_distances / DEGREES_OF_FREEDOM)

    @cached_property
    def _log_scales(self) -> np.ndarray:
        return (np.log(self.weights) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1))[:, None]

    @cached_property
    def _quadratic_forms(self) -> np.ndarray:
        """Squared Mahalanobis distances, as coefficients of `expand_quadratic`; (components, monomials)."""
        inverse_roots = np.linalg.inv(self.roots)
        affine = np.concatenate([-inverse_roots @ self.means[..., None], inverse_roots], axis=2)
        first, second = get_monomial_indices(self.dimension)
        return (affine.swapaxes(1, 2) @ affine)[:, first, second] * (1 + (first < second))

    @classmethod
    def _from_weights(
        cls, straightening: Straightening, weights: np.ndarray, monomials: np.ndarray
    ) -> "Mixture":
        """From each point's weight in each component, (components, count), and its `expand_quadratic`."""
        sums = weights @ monomials
        dimension = len(straightening.low)
        first, second = get_monomial_indices(dimension)
        moments = np.empty((len(sums), dimension + 1, dimension + 1))
        moments[:, first, second] = moments[:, second, first] = sums
        counts = moments[:, 0, 0] + 1e-6
        means = moments[:, 0, 1:] / counts[:, None]
        scatter = moments[:, 1:, 1:] - counts[:, None, None] * means[:, :, None] * means[:, None, :]
        pooled = scatter.sum(axis=0) / counts.sum() + 1e-10 * np.eye(dimension)
        effective_counts = counts**2 / (np.einsum("kn,kn->k", weights, weights) + 1e-6)
        shrinkage = (SHRINKAGE / (effective_counts + SHRINKAGE))[:, None, None]
        covariances = INFLATION * ((1 - shrinkage) * scatter / counts[:, None, None] + shrinkage * pooled)
        # Small components keep some weight, since they are the ones that find the tails.
        weights = counts + 0.1 * counts.mean()
        return cls(straightening, weights / weights.sum(), means, np.linalg.cholesky(covariances))


def _sum_logs(log_terms: np.ndarray) -> np.ndarray:
    # SciPy's logsumexp has an overhead of about 100 microseconds, which is much of a chain's step.
    largest = log_terms.max(axis=0)
    return largest + np.log(np.exp(log_terms - largest).sum(axis=0))
