"""The grid of halo mass and secondary property, through which alone occupation depends on a halo.

It has three levels in mass, each split by the secondary property. Occupation is evaluated on
*nodes*, averaged into *cells* for whatever is Bernoulli or squared, and averaged again into
*classes* for whatever is linear. So a step in occupation narrower than a cell still counts right.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from cicflow.device import POINTS_AT_ONCE, in_batches, single
from cicflow.model.hod import HOD
from cicflow.model.hod.extras import decorate_by_environment
from cicflow.storage import stored

CLASS_WIDTH = 0.1  # dex
CELLS_PER_CLASS = 5
NODES_PER_CELL = 8
NODE_WIDTH = CLASS_WIDTH / (CELLS_PER_CLASS * NODES_PER_CELL)


class Occupancy(NamedTuple):
    """Mean galaxies per halo, centrals then satellites, and the number in the whole box."""

    cells: Any  # (2, cells)
    classes: Any  # (2, classes)
    total: Any

    @property
    def centre_shares(self) -> Any:
        """Of all the centres of cylinders, the share that one halo of each kind and cell holds.

        Shape (points, 2 cells + 1). The last entry is 1, and serves random centres.
        """
        xp, total = self.cells.__array_namespace__(), self.total[:, None]
        return xp.concat(
            [self.cells.reshape(len(total), -1) / total.clip(min=1e-20), xp.ones_like(total)], axis=1
        )


@stored
class Grid(NamedTuple):
    """Cell and class numbers run over mass, and within each mass over the bins of halo properties."""

    log_mass: Any  # (nodes,) the mean of each node's halos
    percentile: Any  # (bins,) the middle of each bin of the secondary property
    halos: Any  # (nodes, bins) counts
    volume: Any
    environment: Any = None  # (bins,) if those are halved again by environment, its middle percentile

    @property
    def secondary_bins(self) -> int:
        """Of the secondary property alone."""
        return len(self.percentile) // (1 if self.environment is None else 2)

    @property
    def cell_halos(self) -> Any:
        """Halos in each cell."""
        return _merge(self.halos, NODES_PER_CELL).ravel()

    @property
    def cell_log_mass(self) -> Any:
        """log10 of the mean mass in each cell, Msun/h."""
        total = _merge(self.halos * 10 ** (self.log_mass[:, None] - 12), NODES_PER_CELL).ravel()
        return 12 + np.log10(np.where(total > 0, total / self.cell_halos.clip(min=1), 1))

    @property
    def class_halos(self) -> Any:
        """Halos in each class."""
        return _merge(self.halos, NODES_PER_CELL * CELLS_PER_CLASS).ravel()

    def class_of(self, cell: np.ndarray) -> np.ndarray:
        """The class that holds each cell."""
        bins = len(self.percentile)
        return cell // (bins * CELLS_PER_CLASS) * bins + cell % bins

    def cells_to_classes(self, values: Any) -> Any:
        """Average a value per halo from cells to classes, along the last axis."""
        summed = (values * self.cell_halos).reshape(*values.shape[:-1], -1, len(self.percentile))
        summed = _merge(summed, CELLS_PER_CLASS).reshape(*values.shape[:-1], -1)
        return summed / self.class_halos.clip(min=1)

    def at_nodes(self, hod: HOD, params: Mapping[str, Any]) -> list[Any]:
        """Mean centrals and satellites at one parameter point, each (bins, nodes)."""
        means = hod.occupation(self.log_mass, self.percentile[:, None], hod.complete(params))
        if self.environment is not None:
            means = decorate_by_environment(*means, self.environment[:, None], params)
        return [jnp.broadcast_to(mean, self.halos.T.shape) for mean in means]

    @property
    def interleaved_order(self) -> np.ndarray:
        """Node indices: every cell's first node, then every cell's second, and so on.

        In this order, sums over a cell's nodes run over contiguous memory, which is faster on a CPU.
        """
        return np.arange(len(self.log_mass)).reshape(-1, NODES_PER_CELL).T.ravel()

    def average(self, at_nodes: Any) -> Occupancy:
        """Average the result of `at_nodes` over the halos of each cell and class."""
        return self.average_interleaved([mean[:, self.interleaved_order] for mean in at_nodes])

    def average_interleaved(self, at_nodes: Any) -> Occupancy:
        """As `average`, for nodes in `interleaved_order`."""
        halos = self.halos[self.interleaved_order].T
        galaxies = [sum(jnp.hsplit(mean * halos, NODES_PER_CELL)) for mean in at_nodes]
        in_cells = jnp.stack(galaxies).swapaxes(1, 2).reshape(2, -1)
        cells = in_cells / self.cell_halos.clip(min=1)
        return Occupancy(cells, self.cells_to_classes(cells), in_cells.sum())


def _merge(values: Any, count: int) -> Any:
    """Sum each run of ``count`` entries along the second-last axis."""
    return values.reshape(*values.shape[:-2], -1, count, values.shape[-1]).sum(axis=-2)


def bin_of(percentile: np.ndarray, bins: int) -> np.ndarray:
    """Which of so many equal bins holds each percentile in (0, 1]."""
    return np.clip(np.ceil(percentile * bins).astype(np.int16) - 1, 0, bins - 1)


def build_grid(
    log_mass: np.ndarray,
    secondary: np.ndarray,
    bins: int,
    volume: float,
    environment: np.ndarray | None = None,
) -> tuple[Grid, np.ndarray]:
    """The grid that covers the halos, and each halo's cell.

    ``secondary`` is each halo's bin among ``bins``, and ``environment`` is 0 or 1 if they are halved again.
    """
    percentile, by_environment = single((np.arange(bins) + 0.5) / bins), None
    if environment is not None:
        percentile, by_environment = np.repeat(percentile, 2), np.tile(single([0.25, 0.75]), bins)
        secondary, bins = 2 * secondary + environment, 2 * bins
    per_class = NODES_PER_CELL * CELLS_PER_CLASS
    node = ((log_mass - log_mass.min()) / NODE_WIDTH).astype(np.int64)
    nodes = (node.max() // per_class + 1) * per_class
    halos = np.bincount(node * bins + secondary, minlength=nodes * bins).reshape(nodes, bins)
    filled = halos.sum(axis=1)
    middle = log_mass.min() + (np.arange(nodes) + 0.5) * NODE_WIDTH
    mean = np.divide(np.bincount(node, log_mass, nodes), filled, out=middle, where=filled > 0)
    grid = Grid(single(mean), percentile, single(halos), single(volume), by_environment)
    return grid, (node // NODES_PER_CELL * bins + secondary).astype(np.int16)


@partial(jax.jit, static_argnums=1)
def occupancy_at(grid: Grid, hod: HOD, points: Mapping[str, Any]) -> Occupancy:
    """Occupancy at parameters that are each (points,); every field leads with that axis."""
    interleaved = grid._replace(log_mass=grid.log_mass[grid.interleaved_order])
    return jax.vmap(lambda params: grid.average_interleaved(interleaved.at_nodes(hod, params)))(points)


def occupancies(grid: Grid, hod: HOD, points: Mapping[str, Any]) -> Occupancy:
    """`occupancy_at` for any number of points, in NumPy."""
    params = hod.complete({name: single(values) for name, values in points.items()})
    return in_batches(
        partial(occupancy_at, grid, hod), {name: params[name] for name in hod.names}, POINTS_AT_ONCE
    )


def cell_occupations(grid: Grid, hod: HOD, params: Mapping[str, float]) -> np.ndarray:
    """Mean centrals and satellites per halo at one point, (2, cells)."""
    return occupancies(grid, hod, {name: [value] for name, value in params.items()}).cells[0]
