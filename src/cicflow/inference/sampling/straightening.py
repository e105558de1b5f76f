"""A change of coordinates that maps a box to all of space and straightens a curved posterior."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

# On the regression's coefficients, relative to the number of points.
RIDGE = 1e-4


@dataclass(frozen=True)
class Straightening:
    """Each parameter's probit, less a quadratic in the parameters that precede it in ``order``.

    The shear is triangular, so its Jacobian is 1. Its inputs are bounded, so it never extrapolates far.
    """

    low: np.ndarray
    high: np.ndarray
    order: np.ndarray  # (free,)
    centre: np.ndarray  # (free,) of the quadratics' inputs, in that order and in units of the box
    scale: np.ndarray
    coefficients: np.ndarray  # (monomials, free)

    @classmethod
    def fit(cls, points: np.ndarray, low: np.ndarray, high: np.ndarray) -> "Straightening":
        """Fit to points (count, free) within the box. The most predictable parameter comes last."""
        unit = _scale_to_unit_box(points, low, high)
        centre = unit.mean(axis=0)
        scale = unit.std(axis=0).clip(1e-12)
        probit = ndtri(unit)

        # The inverse correlation matrix's diagonal is each parameter's variance over its conditional one.
        standard = (unit - centre) / scale
        precision = np.linalg.inv(standard.T @ standard / len(points) + 1e-9 * np.eye(len(low)))
        order = np.argsort(np.diag(precision), kind="stable")
        monomials = expand_quadratic(standard[:, order])
        gram = monomials.T @ monomials + RIDGE * len(points) * np.eye(monomials.shape[1])
        _, higher_index = get_monomial_indices(len(low))
        coefficients = np.zeros((len(low), len(gram)))
        for rank, index in enumerate(order):
            # Index 0 is the constant, so the parameters that precede this one have the indices 1 to rank.
            is_used = higher_index <= rank
            coefficients[rank, is_used] = np.linalg.solve(
                gram[np.ix_(is_used, is_used)], (probit[:, index] @ monomials)[is_used]
            )
        return cls(low, high, order, centre[order], scale[order], coefficients.T)

    def to_straight(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the new coordinates (count, free), and the log Jacobian (count,) from the box to them."""
        unit = _scale_to_unit_box(points, self.low, self.high)[:, self.order]
        probit = ndtri(unit)
        log_jacobian = (
            np.sum(probit**2, axis=1) / 2 - np.log((self.high - self.low) / np.sqrt(2 * np.pi)).sum()
        )
        return probit - expand_quadratic((unit - self.centre) / self.scale) @ self.coefficients, log_jacobian

    def to_box(self, values: np.ndarray) -> np.ndarray:
        """Invert `to_straight`."""
        standard = np.zeros_like(values)
        unit = np.empty_like(values)
        for rank, index in enumerate(self.order):
            unit[:, index] = ndtr(values[:, rank] + expand_quadratic(standard) @ self.coefficients[:, rank])
            standard[:, rank] = (unit[:, index] - self.centre[rank]) / self.scale[rank]
        return self.low + (self.high - self.low) * unit


def expand_quadratic(values: np.ndarray) -> np.ndarray:
    """Return the products x_i x_j, i <= j, of x = (1, values); from (count, free) to (count, monomials)."""
    first, second = get_monomial_indices(values.shape[1])
    affine = np.vstack([np.ones(len(values)), values.T])
    return (affine[first] * affine[second]).T


@cache
def get_monomial_indices(dimension: int) -> tuple[np.ndarray, ...]:
    """Return i and j of each product in `expand_quadratic`, for ``dimension`` values."""
    return np.triu_indices(dimension + 1)


def _scale_to_unit_box(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.clip((points - low) / (high - low), 1e-12, 1 - 1e-12)
