"""A pair statistic as a quadratic form in the occupations."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from cicflow.model.grid import Grid, Occupancy
from cicflow.samples.radial import RadialSelection
from cicflow.statistics.statistic import Statistic
from cicflow.storage import stored


@stored
class PairTable(NamedTuple):
    """Pair counts in the statistic's units, once occupations are divided by the number of galaxies."""

    two_halo: Any  # (entries, 2 classes, 2 classes), less the count for unclustered halos
    one_halo: Any  # (entries, 2, cells): central-satellite, then satellite-satellite

    def on_device(self, statistic: Statistic, grid: Grid, selection: RadialSelection | None) -> "PairTable":
        """Thinning a sample leaves its correlation function as it is."""
        return self

    def predict(self, statistic: Statistic, occupancy: Occupancy, names: tuple[str, ...]) -> dict[str, Any]:
        """Each block at each point, (points, bins)."""
        own = statistic.block_names
        return dict(zip(own, _blocks(self, occupancy, len(own)), strict=True))


@partial(jax.jit, static_argnums=2)
def _blocks(table: PairTable, occupancy: Occupancy, count: int) -> Any:
    total = jnp.maximum(occupancy.total, 1e-20)[:, None, None]
    classes, cells = (occupancy.classes / total).reshape(len(total), -1), occupancy.cells / total
    between = jnp.einsum("pa,rab->prb", classes, table.two_halo) * classes[:, None]
    within = jnp.einsum("pkc,rkc->pr", cells * cells[:, 1:], table.one_halo)
    return jnp.hsplit(between.sum(axis=-1) + within, count)
