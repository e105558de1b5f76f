"""The paper's own predictors (sections 3.5 and 3.6), in which every placeholder is Bernoulli."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cicflow.device import single
from cicflow.model.grid import Grid, Occupancy
from cicflow.randomness import stream
from cicflow.samples.radial import RadialSelection
from cicflow.statistics.cic import CountsInCylinders
from cicflow.statistics.cic.predict.counts import CountsOnDevice
from cicflow.statistics.cic.predict.cumulants import TINY, bernoulli_cumulants, mixture_moments
from cicflow.storage import stored


@stored
@dataclass(frozen=True)
class PlaceholderCylinders:
    """A cylinder about every placeholder, with the list of the placeholders in it."""

    centre: np.ndarray  # the placeholder's kind x cells + its cell
    weight: np.ndarray  # 1 / the number of placeholders of its kind in its halo
    neighbours: np.ndarray  # cylinder after cylinder
    starts: np.ndarray  # (N + 1,)
    analytic: bool
    draws: int
    seed: int

    def __len__(self) -> int:
        return len(self.weight)

    def on_device(
        self, statistic: CountsInCylinders, grid: Grid, selection: RadialSelection | None
    ) -> CountsOnDevice:
        """For a sample with that radial selection."""
        return CountsOnDevice(
            self.packed(), selection and single(selection.thinning(statistic.cylinder.pmf_length))
        )

    def packed(self) -> "PlaceholderCounts":
        """Group the cylinders by size, each group padded to its largest."""
        sizes = np.diff(self.starts)
        order = np.argsort(sizes, kind="stable")
        level = np.ceil(1.5 * np.log2(np.maximum(sizes[order], 4)))
        groups = []
        for rows in np.split(order, np.flatnonzero(np.diff(level)) + 1):
            slot = np.arange(sizes[rows].max())[:, None]
            entry = np.minimum(self.starts[rows] + slot, len(self.neighbours) - 1)
            groups.append(np.where(slot < sizes[rows], self.neighbours[entry], len(self)).astype(np.int32))
        uniform = stream(self.seed, "Monte Carlo draws").random((len(self), self.draws), np.float32)
        arrays = (self.centre.astype(np.int32), single(self.weight), uniform, order.astype(np.int32))
        return PlaceholderCounts(*arrays, tuple(groups), self.analytic)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PlaceholderCounts:
    """Placeholder cylinders, ready to evaluate."""

    centre: Any
    weight: Any
    uniform: Any  # (N, n_MC) fixed draws
    order: Any  # the placeholders, group after group
    groups: tuple[Any, ...]  # (slots, cylinders) neighbours; N marks an empty slot
    analytic: bool = field(metadata={"static": True})

    @partial(jax.jit, static_argnums=2)
    def pmf(self, occupancy: Occupancy, length: int) -> Array:
        """The histogram of the n_MC fixed realisations, at each point."""
        return jax.lax.map(lambda point: self._pmf(point, length), occupancy)

    @partial(jax.jit, static_argnums=2)
    def moments(self, occupancy: Occupancy, order: int) -> Array:
        """Through cumulants in analytic mode, and otherwise those of the realisations."""
        return jax.lax.map(lambda point: self._moments(point, order), occupancy)

    def _pmf(self, occupancy: Occupancy, length: int) -> Array:
        weight, counts = self._realisations(occupancy)
        return jnp.bincount(counts, weight, length=length) / jnp.maximum(weight.sum(), TINY)

    def _moments(self, occupancy: Occupancy, order: int) -> Array:
        if self.analytic:
            chance = self._chance(occupancy)
            terms = jnp.stack(bernoulli_cumulants(jnp.minimum(chance, 1), max(order, 2)), axis=1)
            return mixture_moments(chance[self.order], self._neighbour_sums(terms).T)[:order]
        weight, counts = self._realisations(occupancy)
        length = max(len(group) for group in self.groups) + 1
        certain = jnp.zeros((max(order, 2), length)).at[0].set(jnp.arange(length))
        return mixture_moments(jnp.bincount(counts, weight, length=length), certain)[:order]

    def _chance(self, occupancy: Occupancy) -> Array:
        return occupancy.cells.ravel()[self.centre] * self.weight

    def _realisations(self, occupancy: Occupancy) -> tuple[Array, Array]:
        chance = self._chance(occupancy)
        counts = self._neighbour_sums((self.uniform < chance[:, None]).astype(jnp.int16))
        return jnp.repeat(chance[self.order], counts.shape[1]), counts.ravel()

    def _neighbour_sums(self, values: Array) -> Array:
        values = jnp.pad(values, ((0, 1), (0, 0)))

        def add(total: Array, slot: Array) -> tuple[Array, None]:
            return total + values[slot], None

        zeros = (jnp.zeros((group.shape[1], values.shape[1]), values.dtype) for group in self.groups)
        sums = [jax.lax.scan(add, zero, group)[0] for zero, group in zip(zeros, self.groups, strict=True)]
        return jnp.concatenate(sums)
