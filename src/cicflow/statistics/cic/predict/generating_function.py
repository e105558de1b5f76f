"""The exact P(N) as matrix products: in each cylinder, Bernoulli centrals convolved with Poisson satellites.

The centrals' generating function is G(z) = prod over classes of (1 - p + p z)^n, so its logarithm is a
matrix product. It is taken at the L-th roots of unity. L is odd, so that no factor is 0, and exceeds the
number of halos in the cylinder, so that no count wraps round at any parameters.

The satellites' mean has no such bound. Their Poisson distribution is instead written as a sum over fixed
bumps in the square root of that mean. Summing over cylinders is then a second matrix product, and what is
left, the inverse transform and the convolution, is done once for them all.
"""

from functools import cache
from math import factorial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import gammaln, xlogy

from cicflow.device import single
from cicflow.model.grid import Occupancy

# sqrt(mean + 3/8) is Anscombe's transform, in which every Poisson distribution is 1/2 wide. Bumps of this
# spacing and half-width then give each P(N) to 1e-6.
ANSCOMBE, BUMP_SPACING, BUMP_WIDTH = 0.375, 0.3, 1.8
# Beyond this distance in that transform, a Poisson probability is under 1e-7 of its peak.
BUMP_REACH = 2.85


class Tile(NamedTuple):
    """Cylinders that share an L, along the last axis. A stack of tiles adds a first axis."""

    weight: Any  # (C,) how many halos each centre stands for; 0 for padding
    centre: Any  # (C,) index into `Occupancy.centre_shares`
    centrals: Any  # (classes, C) neighbouring halos
    satellite_shares: Any  # (classes, C) of those halos' satellites, the shares that fall in the cylinder

    def shares(self, occupancy: Occupancy) -> Array:
        """Each centre's share of them all, (points, C)."""
        return self.weight * occupancy.centre_shares.at[:, self.centre].get(
            mode="promise_in_bounds", wrap_negative_indices=False
        )


def roots_needed(halos: np.ndarray) -> np.ndarray:
    """L for cylinders with so many neighbouring halos.

    It rises by half at each step, so that few are compiled.
    """
    step = np.ceil(np.log(np.maximum(halos + 1, 10) / 10) / np.log(1.5))
    return (np.ceil(10 * 1.5**step) // 2 * 2 + 1).astype(int)


def log_factors(occupancy: Occupancy, roots: int) -> tuple[Array, Array]:
    """ln(1 - p + p z) on the upper half circle: its real part, and its phase in turns; (points, roots,
    classes).
    """
    angle, chance = (
        2 * np.pi * np.arange(roots // 2 + 1)[:, None] / roots,
        jnp.minimum(occupancy.classes[:, :1], 1),
    )
    real, imaginary = 1 + chance * single(np.cos(angle) - 1), chance * single(np.sin(angle))
    return jnp.log(real**2 + imaginary**2) / 2, jnp.arctan2(imaginary, real) / (2 * np.pi)


def _terms(tile: Tile, occupancy: Occupancy, factors: Any, length: int) -> tuple[Array, Array, Array]:
    """Each cylinder's weighted G, real and imaginary, (points, roots, C); and its bumps, (points, C,
    bumps).
    """
    log_size, turns = (part @ tile.centrals for part in factors)
    root_mean = jnp.sqrt(occupancy.classes[:, 1] @ tile.satellite_shares + ANSCOMBE)
    # Without the barrier, XLA would work these out again for every root and every bump.
    weight, root_mean = jax.lax.optimization_barrier((tile.shares(occupancy), root_mean))
    size, (cosine, sine) = weight[:, None] * jnp.exp(log_size), _unit_circle(turns)
    return size * cosine, size * sine, _bumps(root_mean, length)


def summed_terms(tile: Tile, occupancy: Occupancy, factors: Any, length: int) -> tuple[Array, Array, Array]:
    """What a tile adds to `distribution`: the real and imaginary sums (points, roots, bumps), and its
    weight.
    """
    real, imaginary, bumps = _terms(tile, occupancy, factors, length)
    return real @ bumps, imaginary @ bumps, real[:, 0].sum(axis=-1)


def distribution(real: Array, imaginary: Array, weight: Array, length: int) -> Array:
    """From `summed_terms`: the weight at N = 0, ..., length - 1, and last at any higher N; (points,
    length + 1).
    """
    cosine, sine = _inverse_transform(real.shape[1])
    joint = (cosine @ real + sine @ imaginary) @ _poisson_from_bumps(length)
    points, roots, _ = joint.shape
    # Rows padded, then read one entry short, each land one place further right: a convolution.
    padded = jnp.pad(joint, ((0, 0), (0, 0), (0, roots))).reshape(points, -1)
    pmf = padded[:, :-roots].reshape(points, roots, -1)[..., :length].sum(axis=1)
    return jnp.column_stack([pmf, weight - pmf.sum(axis=1)])


def _unit_circle(turns: Array) -> tuple[Array, Array]:
    """Cosine and sine, from series at half the angle. XLA's own are ten times slower on a CPU."""
    half = np.float32(np.pi) * (turns - jnp.round(turns))
    cosine = sine = 0 * half
    for k in reversed(range(7)):
        cosine, sine = 1 / factorial(2 * k) - half**2 * cosine, 1 / factorial(2 * k + 1) - half**2 * sine
    return 1 - 2 * (half * sine) ** 2, 2 * half * sine * cosine


def _bump_centres(length: int) -> np.ndarray:
    """Out to where P(N < length) is 0."""
    return single(BUMP_SPACING * np.arange(-1, (np.sqrt(length) + BUMP_REACH) // BUMP_SPACING + 1))


def _bumps(root_mean: Any, length: int) -> Any:
    """Nearly Gaussian; they add a last axis."""
    return (1 - ((root_mean[..., None] - _bump_centres(length)) / BUMP_WIDTH) ** 2).clip(min=0) ** 16


@cache
def _poisson_from_bumps(length: int) -> np.ndarray:
    """The heights, (bumps, length), that sum to the Poisson distribution of any mean."""
    root_mean, count = np.arange(np.sqrt(ANSCOMBE), np.sqrt(length) + 6, 0.01), np.arange(length)
    mean = np.maximum(root_mean[:, None] ** 2 - ANSCOMBE, 0)
    poisson = np.exp(xlogy(count, mean) - mean - gammaln(count + 1))
    bumps = _bumps(root_mean, length)
    gram, overlaps, heights = (
        bumps.T @ bumps,
        bumps.T @ poisson,
        np.zeros((bumps.shape[1], length), np.float32),
    )
    for n in count:
        # Only nearby bumps, since the fit's ripples would otherwise fill the far tail of P(N).
        near = np.abs(_bump_centres(length) - np.sqrt(n + 0.5)) < BUMP_REACH
        heights[near, n] = np.linalg.solve(gram[near][:, near], overlaps[near, n])
    return heights


def _inverse_transform(half: int) -> tuple[np.ndarray, np.ndarray]:
    """Matrices (L, half) for the real and imaginary parts. Each root but 1 stands for its conjugate too."""
    roots = 2 * half - 1
    angle = 2 * np.pi * np.outer(np.arange(roots), np.arange(half)) / roots
    weight = np.where(np.arange(half), 2, 1) / roots
    return single(weight * np.cos(angle)), single(weight * np.sin(angle))
