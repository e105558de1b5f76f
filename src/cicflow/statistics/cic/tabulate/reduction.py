"""A weighted subsample of the cylinders, calibrated to the full sum over a region of parameter space.

The cylinders go to JAX's device once. Two compiled programs then give their sampling probabilities and the
calibrated weights.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.linalg import cho_factor, cho_solve

from cicflow.device import pad_rows, single
from cicflow.model.grid import Occupancy
from cicflow.randomness import capped_rates, systematic_counts
from cicflow.statistics.cic.cylinder import Cylinder
from cicflow.statistics.cic.predict.exact import Cylinders
from cicflow.statistics.cic.tabulate.features import (
    EMPHASIS,
    build_basis,
    compute_bin_limits,
    compute_features,
)

# Cylinders in one step of a loop, whose arrays then fit a core's cache.
TILE_SIZE = 256
# Row counts are padded to a multiple of this, so that all tables of one size share compiled code.
ROW_MULTIPLE = 64 * TILE_SIZE
# Cylinders with similar centres are calibrated as a group, so that the result holds however the parameters
# divide the galaxies among the groups. Systematic sampling misses a group's expected size by at most 2.
GROUP_CAPACITY = 1024
MAX_GROUP_SIZE = GROUP_CAPACITY - 3
# Features whose mean square is below this are matched to an absolute precision, and not a relative one.
MIN_MEAN_SQUARE = 1e-5
# The ridge that pulls each calibration factor towards 1, relative to the Gram matrix's mean diagonal.
RIDGE = 0.01
MIN_FACTOR = 0.02


class DeviceCylinders(NamedTuple):
    """The columns of `Cylinders`. Padding rows, of which the last row is always one, have no weight."""

    weight: Array
    centre: Array
    centrals: Array
    satellite_shares: Array


def reduce_cylinders(
    cylinders: Cylinders,
    bin_count: int,
    shape: Cylinder,
    points: Occupancy,
    size: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a stratified sample of cylinders, and calibrate its weights.

    Parameters
    ----------
    cylinders : Cylinders
    bin_count : int
        The number of bins of halo properties within each mass cell.
    shape : Cylinder
    points : Occupancy
        At the calibration points.
    size : int
        The number of cylinders to keep.
    rng : Generator

    Returns
    -------
    rows, weight : ndarray, shape (size,)
    """
    if len(cylinders) <= size:
        return np.arange(len(cylinders)), cylinders.weight
    row_count = (len(cylinders) // ROW_MULTIPLE + 1) * ROW_MULTIPLE
    columns = (
        single(cylinders.weight),
        cylinders.centre.astype(np.int32),
        cylinders.centrals,
        cylinders.satellite_shares,
    )
    padded = DeviceCylinders._make(pad_rows(column, row_count) for column in columns)
    device_cylinders, device_points = jax.device_put((padded, points))
    importance, crowding, mean_count = compute_importance(device_cylinders, device_points)
    importance, crowding = (values[: len(cylinders)] for values in jax.device_get((importance, crowding)))
    probability = capped_rates(importance.astype(float), size, 1.0)

    group_count = -(-size // MAX_GROUP_SIZE)
    kind, cell = np.divmod(cylinders.centre, points.cells.shape[-1])
    by_centre = np.lexsort([crowding, cell, cell % bin_count, kind])
    preceding = np.cumsum(probability[by_centre]) - probability[by_centre]
    group = np.empty(len(cylinders), np.int32)
    group[by_centre] = np.minimum(preceding * (group_count / size), group_count - 1)
    order = np.lexsort([crowding, group])
    rows = order[systematic_counts(probability[order], rng) > 0][:size]

    tile_rows, tile_group = _pack_groups(order, group, group_count, TILE_SIZE, row_count // TILE_SIZE)
    kept_rows, _ = _pack_groups(rows, group, group_count, GROUP_CAPACITY, 0)
    is_kept = kept_rows >= 0
    sampling_weight = np.zeros(kept_rows.shape)
    sampling_weight[is_kept] = cylinders.weight[rows] / probability[rows]
    layout = jax.device_put(
        (tile_rows, tile_group, kept_rows, single(sampling_weight), compute_bin_limits(shape))
    )
    factors = jax.device_get(compute_factors(device_cylinders, device_points, mean_count, *layout))
    return rows, (sampling_weight * factors)[is_kept]


def _pack_groups(
    rows: np.ndarray, group: np.ndarray, group_count: int, width: int, full_tile_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Lay out ``rows``, which are sorted by group, in tiles that each hold one group; -1 is padding.

    Returns the rows, shape (full_tile_count + group_count, width), and each tile's group.
    """
    sizes = np.bincount(group[rows], minlength=group_count)
    tile_counts = np.maximum(-(-sizes // width), 1)
    shift = width * (np.cumsum(tile_counts) - tile_counts) - (np.cumsum(sizes) - sizes)
    tiles = np.full((full_tile_count + group_count, width), -1, np.int32)
    tiles.ravel()[np.arange(len(rows)) + shift[group[rows]]] = rows
    return tiles, pad_rows(np.repeat(np.arange(group_count, dtype=np.int32), tile_counts), len(tiles))


@jax.jit
@jax.default_matmul_precision("highest")
def compute_importance(cylinders: DeviceCylinders, points: Occupancy) -> tuple[Array, Array, Array]:
    """Return each cylinder's importance and crowding over the points, and the mean of N at each point."""
    tiles = jax.tree.map(lambda column: column.reshape(-1, TILE_SIZE, *column.shape[1:]), cylinders)
    centre_fractions = points.centre_shares.T
    central_means = points.classes[:, 0].T
    satellite_means = points.classes[:, 1].T

    def evaluate_tile(tile: DeviceCylinders) -> tuple[Array, Array]:
        fraction = tile.weight[:, None] * centre_fractions[tile.centre]
        return fraction, tile.centrals @ central_means + tile.satellite_shares @ satellite_means

    mean_count = jax.lax.map(lambda tile: jnp.multiply(*evaluate_tile(tile)).sum(axis=0), tiles).sum(axis=0)
    # A survey measures P(N) better the more galaxies there are; the exponent is empirical.
    point_weight = jnp.minimum(points.total / jnp.maximum(jnp.median(points.total), 1), 4) ** 0.4

    def score_tile(tile: DeviceCylinders) -> tuple[Array, Array]:
        fraction, mean = evaluate_tile(tile)
        relative_mean = mean / (1 + mean_count)
        # A fourth power, so that a cylinder that matters at only a few points is still drawn.
        terms = (len(cylinders.weight) * point_weight * fraction) ** 4 * (1 + relative_mean) ** 2
        return terms.sum(axis=1) ** 0.25, jnp.log1p(relative_mean).sum(axis=1)

    importance, crowding = jax.lax.map(score_tile, tiles)
    return importance.ravel(), crowding.ravel(), mean_count


@jax.jit
@jax.default_matmul_precision("highest")
def compute_factors(
    cylinders: DeviceCylinders,
    points: Occupancy,
    mean_count: Array,
    tile_rows: Array,
    tile_group: Array,
    kept_rows: Array,
    sampling_weight: Array,
    bin_limits: Array,
) -> Array:
    """Return factors on ``sampling_weight`` (groups, GROUP_CAPACITY) that match each group's totals."""
    basis = build_basis(points.classes, bin_limits, mean_count)
    centre_fractions = points.centre_shares

    def evaluate_rows(rows: Array, weight: Array) -> tuple[Array, Array]:
        centrals = cylinders.centrals[rows].T.astype(jnp.float32)
        features = compute_features(basis, centrals, cylinders.satellite_shares[rows].T)
        return weight * centre_fractions[:, cylinders.centre[rows]], jnp.stack(features, axis=1)

    def sum_tile(rows: Array) -> Array:
        fraction, features = evaluate_rows(rows, cylinders.weight[rows])
        weighted = fraction[:, None] * features
        return jnp.stack([weighted.sum(axis=-1), (weighted * features).sum(axis=-1)])

    tile_sums = jax.lax.map(sum_tile, tile_rows)
    # A matrix product, since a GPU's scatter adds in no fixed order.
    membership = tile_group == jnp.arange(len(kept_rows))[:, None]
    totals = jnp.tensordot(membership.astype(jnp.float32), tile_sums[:, 0], 1)
    scale = jax.lax.rsqrt(tile_sums[:, 1].sum(axis=0) + MIN_MEAN_SQUARE) * EMPHASIS

    def calibrate_group(rows: Array, weight: Array, total: Array) -> Array:
        fraction, features = evaluate_rows(rows, weight)
        # Points that give the group few galaxies still constrain its surroundings.
        group_scale = scale * jax.lax.rsqrt(total[:, :1] + 1e-4)
        contributions = group_scale[..., None] * fraction[:, None] * features
        return _solve_ridge(contributions.reshape(total.size, -1), (group_scale * total).ravel())

    return jax.lax.map(lambda group: calibrate_group(*group), (kept_rows, sampling_weight, totals))


def _solve_ridge(contributions: Array, target: Array) -> Array:
    """Return factors near 1 and at least MIN_FACTOR, for which contributions @ factors is near ``target``."""
    gram = contributions.T @ contributions
    identity = jnp.eye(len(gram))
    gram += (RIDGE * jnp.trace(gram) / len(gram) + 1e-30) * identity
    gradient = (target - contributions.sum(axis=1)) @ contributions

    def solve_free_factors(state: tuple[Array, Array]) -> tuple[Array, Array]:
        change, is_bound = state
        is_bound |= change < MIN_FACTOR - 1
        bound_change = jnp.where(is_bound, MIN_FACTOR - 1, 0)
        system = jnp.where(is_bound[:, None] | is_bound, identity, gram)
        free_change = cho_solve(cho_factor(system, lower=True), gradient - gram @ bound_change)
        return jnp.where(is_bound, bound_change, free_change), is_bound

    # Factors that fall below the bound are fixed there, and the rest are solved for again.
    start = solve_free_factors((jnp.zeros(len(gram)), jnp.zeros(len(gram), bool)))
    change, _ = jax.lax.while_loop(
        lambda state: jnp.any(state[0] < MIN_FACTOR - 1), solve_free_factors, start
    )
    return 1 + change
