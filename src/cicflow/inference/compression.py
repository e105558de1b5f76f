"""A data vector turned into fewer entries, whose errors are nearly Gaussian and independent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from cicflow.statistics.statistic import Block, Merged

# An entry is taken by its logarithm where it is well above this many errors, and linearly below.
LINEAR_BELOW = 2.0
MIN_DIVISOR = 1e-4
# SciPy's cutoff for the eigenvalues of a singular covariance, relative to the largest.
EIGENVALUE_CUTOFF = 1e6 * np.finfo(float).eps
# Gradients that are this near to a mixture of the others add no direction of their own.
MIN_SINGULAR_VALUE = 1e-3
RIDGES = (*np.geomspace(1e-4, 1e2, 31), np.inf)


class Compression(NamedTuple):
    """Each new entry is asinh(sum / scale) of a sum of entries, or of the ratio of two sums."""

    sums: np.ndarray  # (kept, entries)
    divisors: np.ndarray  # (kept, entries); a row of zeros where there is no ratio
    scale: np.ndarray  # (kept,)

    def __call__(self, vectors: Any) -> Any:
        """Along the last axis; takes NumPy or JAX."""
        return vectors.__array_namespace__().asinh(
            vectors @ self.sums.T / self._divisor(vectors) / self.scale
        )

    def jacobian(self, vector: np.ndarray) -> np.ndarray:
        """At one vector; shape (kept, entries)."""
        ratio = self.sums @ vector / self._divisor(vector)
        slopes = (self.sums - ratio[:, None] * self.divisors) / self._divisor(vector)[:, None]
        return slopes / np.hypot(self.scale, ratio)[:, None]

    def scaled(self, errors_below: float, expected: np.ndarray, covariance: np.ndarray) -> "Compression":
        """With the scale at which asinh turns from linear to logarithmic set to so many errors."""
        # At so large a scale asinh is linear, and the Jacobian is that of the sums.
        slopes = 1e30 * self._replace(scale=np.full(len(self.sums), 1e30)).jacobian(expected)
        errors = np.sqrt(np.einsum("ij,jk,ik->i", slopes, covariance, slopes).clip(min=0))
        return self._replace(scale=np.where(errors > 0, errors_below * errors, 1))

    def _divisor(self, vectors: Any) -> Any:
        return (vectors @ self.divisors.T + ~self.divisors.any(axis=1)).clip(min=MIN_DIVISOR)


def plan_compression(
    blocks: Sequence[Block], expected: np.ndarray, covariance: np.ndarray, most: float
) -> tuple[Compression, list[str]]:
    """At most ``most`` entries for a vector of ``blocks``, and what is left of each block, in words."""
    rows = np.split(np.arange(len(expected)), np.cumsum([len(block) for block in blocks])[:-1])

    def merged(sizes: Sequence[int]) -> list[Merged]:
        own = zip(blocks, rows, sizes, strict=True)
        return [block.merge(expected[r], covariance[np.ix_(r, r)], size) for block, r, size in own]

    parts = merged([len(block) for block in blocks])
    sizes = np.array([len(part.sums) for part in parts])
    if sizes.sum() > most:
        while sizes.sum() > most and sizes.max() > 1:
            sizes[sizes.argmax()] -= 1
        parts = merged(sizes.tolist())
    divisors = block_diag(*(0 * part.sums + (0 if part.divisor is None else part.divisor) for part in parts))
    unscaled = Compression(block_diag(*(part.sums for part in parts)), divisors, np.ones(len(divisors)))
    return unscaled.scaled(LINEAR_BELOW, expected, covariance), [part.description for part in parts]


def along_gradients(
    gradients: np.ndarray, covariance: np.ndarray, dof: float, most: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """A number for each parameter that holds what a long vector says of them all (Heavens et al. 2000).

    Each is the vector along a gradient, less the noise in it that the other directions betray. With few
    ``dof``, that regression would fit the covariance's own noise. So it has a ridge, which is chosen by
    generalised cross-validation, and uses up no more than ``most`` degrees of freedom in all.

    Parameters
    ----------
    gradients : ndarray, shape (entries, parameters)
    covariance : ndarray, shape (entries, entries)

    Returns
    -------
    weights : ndarray, shape (numbers, entries)
    covariance : ndarray, shape (numbers, numbers)
        As it would be for new data, which is more than the estimate itself gives.
    dof : float
        What is left for that covariance.
    """
    correlation, inverse_error = _correlation(covariance)
    slopes = gradients * inverse_error[:, None]
    directions, sizes, _ = np.linalg.svd(slopes / np.linalg.norm(slopes, axis=0).clip(min=1e-30))
    count = min(int(np.sum(sizes > MIN_SINGULAR_VALUE * sizes[0])), int(most))
    signal, others = np.hsplit(directions, [count])
    variances, modes = np.linalg.eigh(others.T @ correlation @ others)
    variances, others = variances.clip(min=0), others @ modes
    choices = []
    for ridge in RIDGES:
        used = float(np.sum(variances / (variances + ridge)))
        weights = signal.T - signal.T @ correlation @ others / (variances + ridge) @ others.T
        if count + used <= most:
            choices.append(
                (
                    weights * inverse_error,
                    weights @ correlation @ weights.T / (1 - used / dof) ** 2,
                    dof - used,
                )
            )
    return min(choices, key=lambda choice: np.linalg.slogdet(choice[1])[1])


def pseudo_whitening(covariance: np.ndarray) -> np.ndarray:
    """Rows that whiten the modes with any variance; entries without variance are ignored."""
    correlation, inverse_error = _correlation(covariance)
    eigenvalues, modes = np.linalg.eigh(correlation)
    # A singular matrix that was printed to few digits has false modes either side of 0.
    kept = eigenvalues > max(EIGENVALUE_CUTOFF * eigenvalues[-1], -3 * eigenvalues[0])
    return (modes[:, kept] / np.sqrt(eigenvalues[kept])).T * inverse_error


def _correlation(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The correlation matrix and the inverse errors; both are 0 for an entry without variance."""
    error = np.sqrt(np.diag(covariance))
    inverse_error = np.divide(1, error, out=np.zeros_like(error), where=error > 0)
    return covariance * np.outer(inverse_error, inverse_error), inverse_error
