"""Moments of a mixture of counts from each count's cumulants (Pearl et al. 2024, section 3.6)."""

from functools import cache
from math import comb
from typing import Any

import jax.numpy as jnp
from numpy.polynomial import Polynomial

TINY = 1e-30


@cache
def _bernoulli_polynomial(order: int) -> Polynomial:
    """The cumulant of that order (2 or more) over p(1 - p), in powers of p - 1/2."""
    if order == 2:
        return Polynomial([1.0])
    return (Polynomial([0.25, 0, -1]) * _bernoulli_polynomial(order - 1)).deriv()


def bernoulli_cumulants(p: Any, order: int) -> list[Any]:
    """Cumulants 1 to ``order``, each shaped like ``p``."""
    cumulants = [p]
    for k in range(2, order + 1):
        value = 0.0
        for coefficient in _bernoulli_polynomial(k).coef[::-1]:
            value = value * (p - 0.5) + float(coefficient)
        cumulants.append(p * (1 - p) * value)
    return cumulants


def moment_sums(weight: Any, cumulants: Any, origin: Any) -> Any:
    """Weighted sums of the moments 0 to order of (N - origin) / (1 + origin), from weights (C,) and
    cumulants (order, C).
    """
    scaled = [(cumulant - origin * (k == 1)) * (1 + origin) ** -k for k, cumulant in enumerate(cumulants, 1)]
    # A cylinder without weight may be so far from the origin that its powers overflow.
    scaled = [jnp.where(weight > 0, cumulant, 0) for cumulant in scaled]
    moments = [jnp.ones_like(weight)]
    for k in range(1, len(scaled) + 1):
        moments.append(sum(comb(k - 1, j - 1) * scaled[j - 1] * moments[k - j] for j in range(1, k + 1)))  # type: ignore[arg-type]
    return jnp.stack([moment @ weight for moment in moments])


def mean_of(sums: Any) -> Any:
    """From `moment_sums` about 0."""
    return sums[1] / jnp.maximum(sums[0], TINY)


def standardised(sums: Any, mean: Any) -> Any:
    """The mean, the standard deviation and then standardised central moments, from `moment_sums` about
    the mean.
    """
    central = sums / jnp.maximum(sums[0], TINY)
    width = jnp.sqrt(jnp.maximum(central[2], TINY))
    # Counts that are all but certainly 0 have moments beyond single precision.
    higher = [moment / jnp.maximum(width, 1e-3) ** k for k, moment in enumerate(central[3:], 3)]
    return jnp.stack([mean, (1 + mean) * width, *higher])


def mixture_moments(weight: Any, cumulants: Any) -> Any:
    """`standardised` moments of a mixture of counts, from weights (C,) and cumulants (order, C), of
    order 2 or more.
    """
    mean = weight @ cumulants[0] / jnp.maximum(weight.sum(), TINY)
    return standardised(moment_sums(weight, cumulants, mean), mean)
