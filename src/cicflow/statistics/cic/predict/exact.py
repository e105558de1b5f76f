"""Tabulated cylinders, packed into tiles, and their exact P(N) and moments."""

from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cicflow.device import runs_in_pieces, single
from cicflow.model.grid import Grid, Occupancy
from cicflow.samples.radial import RadialSelection
from cicflow.statistics.cic import CountsInCylinders
from cicflow.statistics.cic.predict.counts import CountsOnDevice
from cicflow.statistics.cic.predict.cumulants import (
    TINY,
    bernoulli_cumulants,
    mean_of,
    moment_sums,
    standardised,
)
from cicflow.statistics.cic.predict.generating_function import (
    Tile,
    distribution,
    log_factors,
    roots_needed,
    summed_terms,
)
from cicflow.storage import stored
from cicflow.threads import map_threads

# Cylinders in a tile, which fits a core's cache; and tiles in a stack. Every stack is padded to one
# shape, so that all tables share compiled code.
TILE, STACK = 256, 48


@stored
@dataclass(frozen=True)
class Cylinders:
    """A row for each cylinder."""

    weight: np.ndarray  # how many halos the centre stands for
    centre: np.ndarray  # the centre's kind x cells + its cell; 2 x cells for a random centre
    centrals: np.ndarray  # (C, classes) halos whose central would be in the cylinder
    satellite_shares: np.ndarray  # (C, classes) summed over the halos of each class

    def __len__(self) -> int:
        return len(self.weight)

    def __getitem__(self, rows: np.ndarray) -> "Cylinders":
        return Cylinders(*(column.take(rows, axis=0) for column in vars(self).values()))

    def packed(self) -> tuple["ExactCounts", np.ndarray]:
        """Tiles of cylinders with like numbers of neighbours; and each place's row, or -1 for padding."""
        halos = self.centrals.sum(axis=1, dtype=int)
        rows = np.pad(np.argsort(halos, kind="stable"), (-len(self) % TILE, 0), constant_values=-1).reshape(
            -1, TILE
        )
        roots, stacks, shapes = roots_needed(halos[rows[:, -1]]), [], []
        for each in np.unique(roots).tolist():
            own = rows[roots == each]
            for part in np.split(own, range(STACK, len(own), STACK)):
                # Padding repeats the emptiest cylinder, with no weight.
                chosen = self[np.where(part < 0, halos.argmin(), part)]
                by_class = (values.swapaxes(1, 2) for values in (chosen.centrals, chosen.satellite_shares))
                stack = _empty_stack(self.centrals.shape[1])
                for packed, column in zip(
                    stack, (chosen.weight * (part >= 0), chosen.centre, *by_class), strict=True
                ):
                    packed[: len(part)] = column
                stacks.append(stack)
                shapes.append((len(part), each))
        return ExactCounts(tuple(stacks), tuple(shapes)), rows.ravel()

    def on_device(
        self, statistic: CountsInCylinders, grid: Grid, selection: RadialSelection | None
    ) -> CountsOnDevice:
        """For a sample with that radial selection."""
        return CountsOnDevice(
            self.packed()[0], selection and single(selection.thinning(statistic.cylinder.pmf_length))
        )


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ExactCounts:
    """Stacks of tiles. Occupancies and results lead with an axis of points."""

    stacks: tuple[Tile, ...]
    shapes: tuple[tuple[int, int], ...] = field(
        metadata={"static": True}
    )  # each stack's tiles in use, and its L

    def weight_by_count(self, occupancy: Occupancy, length: int) -> Any:
        """The centres' share of all galaxies at N = 0, ..., length - 1, and last at any higher N."""
        return self._sum(_weight_by_count, lambda roots: (roots, length), occupancy)

    def pmf(self, occupancy: Occupancy, length: int) -> Array:
        """P(N = 0), ..., P(N = length - 1)."""
        return _normalised(self.weight_by_count(occupancy, length))

    def moments(self, occupancy: Occupancy, order: int) -> Array:
        """From cumulants, so that they count every N, however large."""

        # Moments about 0 would lose their digits to cancellation, so the mean is found first.
        mean = _mean(self._sum(_moment_sums, lambda _: 1, occupancy, 0 * occupancy.total))
        return _standardised(self._sum(_moment_sums, lambda _: max(order, 2), occupancy, mean), mean)[
            :, :order
        ]

    def _sum(self, function: Any, setting: Any, *arguments: Any) -> Any:
        """``function(setting(L), sum_over_tiles, *arguments)``, summed over the stacks."""
        calls = [
            (function, setting(roots), stack, count)
            for stack, (count, roots) in zip(self.stacks, self.shapes, strict=True)
        ]
        if runs_in_pieces(arguments[0].total):
            return sum(map_threads(lambda call: np.asarray(_tile_by_tile(*call, *arguments)), calls))
        return sum(_all_at_once(*call, *arguments) for call in calls)


def _empty_stack(classes: int) -> Tile:
    by_class = np.zeros((2, STACK, classes, TILE), np.float32)
    return Tile(np.zeros((STACK, TILE), np.float32), np.zeros((STACK, TILE), np.int32), *by_class)


@partial(jax.jit, static_argnums=(0, 1, 3))
def _all_at_once(function: Any, setting: Any, stack: Tile, count: int, *arguments: Any) -> Array:
    whole = Tile(*(jnp.moveaxis(column[:count], 0, -2).reshape(*column.shape[1:-1], -1) for column in stack))
    return function(setting, lambda terms: terms(whole), *arguments)


@partial(jax.jit, static_argnums=(0, 1))
def _tile_by_tile(function: Any, setting: Any, stack: Tile, count: int, *arguments: Any) -> Array:
    def sum_over_tiles(terms: Any) -> Any:
        def add(number: Any, total: Any) -> Any:
            return jax.tree.map(jnp.add, total, terms(jax.tree.map(itemgetter(number), stack)))

        return jax.lax.fori_loop(
            0,
            count,
            add,
            jax.tree.map(jnp.zeros_like, jax.eval_shape(terms, jax.tree.map(itemgetter(0), stack))),
        )

    return function(setting, sum_over_tiles, *arguments)


def _weight_by_count(setting: tuple[int, int], sum_over_tiles: Any, occupancy: Occupancy) -> Array:
    roots, length = setting
    factors = log_factors(occupancy, roots)
    sums = sum_over_tiles(partial(summed_terms, occupancy=occupancy, factors=factors, length=length))
    return distribution(*sums, length=length)  # type: ignore[misc]


def _moment_sums(order: int, sum_over_tiles: Any, occupancy: Occupancy, origin: Array) -> Array:
    each = jnp.stack(bernoulli_cumulants(jnp.minimum(occupancy.classes[:, 0], 1), order), axis=1)

    def terms(tile: Tile) -> Array:
        # Every cumulant of a Poisson distribution is its mean.
        cumulants = each @ tile.centrals + (occupancy.classes[:, 1] @ tile.satellite_shares)[:, None]
        return jax.vmap(moment_sums)(tile.shares(occupancy), cumulants, origin)

    return sum_over_tiles(terms)


_mean, _standardised = jax.jit(jax.vmap(mean_of)), jax.jit(jax.vmap(standardised))


@jax.jit
def _normalised(weight: Array) -> Array:
    # Rounding leaves empty counts either side of 0.
    return jnp.maximum(weight[:, :-1], 0) / jnp.maximum(weight.sum(axis=1, keepdims=True), TINY)
