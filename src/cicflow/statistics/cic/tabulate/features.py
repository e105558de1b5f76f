"""Auxiliary variables for calibrating the weights of a reduced table.

Calibration needs only per-cylinder values that correlate with the cylinder's P(N), and their totals.
These cost a tenth of the exact P(N): P(0) to P(2), a translated Poisson approximation of
higher bins, and moments.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erf

from cicflow.statistics.cic.cylinder import Cylinder

# The highest N of each bin above N = 2: single counts first, then so many wide bins up to the last edge.
NARROW_LIMITS = (3, 4, 5, 6, 7, 8)
WIDE_BIN_COUNT = 7
# Keeps p / (1 - p) finite, and its square accurate in single precision.
MAX_CENTRAL_PROBABILITY = 0.99
# Given n and w_p, a survey constrains the low moments, from order 0 up, better than their scatter implies.
MOMENT_EMPHASIS = (3.0, 3.0, 2.0, 1.0, 1.0)
EMPHASIS = np.array([*MOMENT_EMPHASIS, *[1] * (3 + len(NARROW_LIMITS) + WIDE_BIN_COUNT)], np.float32)


class FeatureBasis(NamedTuple):
    """What `compute_features` needs of the calibration points."""

    central_terms: Array  # (5, points, classes): p, p², ln(1 - p), the odds and their square
    satellite_means: Array  # (points, classes)
    limits: Array  # (bins,) from `compute_bin_limits`
    origin: Array  # (points, 1) about which moments are taken


def compute_bin_limits(shape: Cylinder) -> np.ndarray:
    """Return the highest N of each bin above N = 2."""
    last_limit = max(shape.edges[-1], 4 * NARROW_LIMITS[-1])
    exponents = np.linspace(0, 1, WIDE_BIN_COUNT + 1)[1:] ** 1.3
    wide_limits = NARROW_LIMITS[-1] * (last_limit / NARROW_LIMITS[-1]) ** exponents
    return np.array([*NARROW_LIMITS, *np.rint(wide_limits)], np.float32)


def build_basis(class_occupations: Array, limits: Array, mean_count: Array) -> FeatureBasis:
    """From occupations (points, 2, classes), `compute_bin_limits`, and the mean of N at each point."""
    probability = class_occupations[:, 0]
    capped = jnp.minimum(probability, MAX_CENTRAL_PROBABILITY)
    odds = capped / (1 - capped)
    central_terms = jnp.stack([probability, probability**2, jnp.log1p(-capped), odds, odds**2])
    return FeatureBasis(central_terms, class_occupations[:, 1], limits, mean_count[:, None])


def compute_features(basis: FeatureBasis, centrals: Array, satellite_shares: Array) -> list[Array]:
    """Evaluate each feature, in the order of EMPHASIS.

    Parameters
    ----------
    basis : FeatureBasis
    centrals, satellite_shares : Array, shape (classes, cylinders)
        As in a `Tile`.

    Returns
    -------
    list of Array, each of shape (points, cylinders)
    """
    central_mean, squared_sum, log_no_central, odds_sum, squared_odds_sum = basis.central_terms @ centrals
    satellite_mean = basis.satellite_means @ satellite_shares
    mean = central_mean + satellite_mean
    variance = jnp.maximum(mean - squared_sum, 0)

    # Cumulants above the second are taken to equal the variance, as for a Poisson distribution.
    unit = 1 / (1 + basis.origin)
    offset = (mean - basis.origin) * unit
    spread = variance * unit**2
    moments = [
        jnp.ones_like(mean),
        offset,
        offset**2 + spread,
        offset**3 + (3 * offset + unit) * spread,
        offset**4 + (6 * offset**2 + 4 * offset * unit + 3 * spread + unit**2) * spread,
    ]

    empty = jnp.exp(log_no_central - satellite_mean)
    rate = satellite_mean + odds_sum
    lowest = [empty, empty * rate, empty * (rate**2 - squared_odds_sum) / 2]
    # N is nearly sum(p²) plus a Poisson count, whose square root is nearly normal with variance 1/4.
    root_variance = jnp.sqrt(variance)
    cumulative = [lowest[0] + lowest[1] + lowest[2]]
    for limit in basis.limits:
        excess = limit + 0.75 - squared_sum
        root_excess = jnp.where(excess > 0, jnp.sqrt(jnp.abs(excess)), 2 * excess)
        cumulative.append((1 + erf(2**0.5 * (root_excess - root_variance))) / 2)
    wide = [upper - lower for lower, upper in zip(cumulative[:-1], cumulative[1:], strict=True)]
    return [*moments, *lowest, *wide]
