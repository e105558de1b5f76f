"""A table's arrays on the device, and the one path from occupations to statistics."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp

from cicflow.model.grid import Grid, Occupancy
from cicflow.model.hod import HOD
from cicflow.model.nodes import Nodes
from cicflow.statistics import Statistics, StatisticSet


def _flatten(values: Statistics) -> tuple[Any, Any]:
    return list(values.values()), tuple(values)


jax.tree_util.register_pytree_node(
    Statistics, _flatten, lambda keys, items: Statistics(zip(keys, items, strict=True))
)
STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Predictor:
    """A tree of arrays, so that jitted functions take it as an argument and do not compile them in."""

    grid: Grid
    parts: dict[str, tuple[Any, ...]]  # by statistic, at each node
    nodes: Nodes = field(metadata=STATIC)
    hod: HOD = field(metadata=STATIC)
    statistics: StatisticSet = field(metadata=STATIC)
    names: tuple[str, ...] = field(metadata=STATIC)  # the blocks that it predicts

    def only(self, names: tuple[str, ...]) -> "Predictor":
        """For these blocks, computing no more than they need."""
        statistics = self.statistics.only(names)
        parts = {member.name: self.parts[member.name] for member in statistics.members}
        return replace(self, parts=parts, statistics=statistics, names=names)

    def values(self, occupancy: Occupancy, params: Mapping[str, Any]) -> Statistics:
        """Each block's values, with the leading axis of points that the occupancy and ``params`` have."""
        first, *others = self._values_by_node(occupancy)
        if not others:
            return first
        with jax.default_matmul_precision("highest"):
            for name, values in first.items():
                by_node = jnp.stack([values, *(each[name] for each in others)], axis=1)
                first[name] = self.nodes.mix(by_node, params).reshape(values.shape)
        return first

    def clipped_values(self, occupancy: Occupancy, params: Mapping[str, Any]) -> Statistics:
        """As `values`, but with no negative probability, which a polynomial through nodes can give in a tail.

        Data vectors are not clipped: that would bias a bin's sum, and the emulator's vectors would differ.
        """
        values = self.values(occupancy, params)
        for name in self.names if len(self.nodes) > 1 else ():
            if self.statistics.blocks[name].sums_to_one:
                values[name] = values[name].clip(min=0)
        return values

    def vectors(self, occupancy: Occupancy, params: Mapping[str, Any]) -> Any:
        """Data vectors, (points, entries)."""
        with jax.default_matmul_precision("highest"):
            return self.statistics.vector(self.values(occupancy, params), self.names)

    def vectors_by_node(self, occupancy: Occupancy, params: Mapping[str, Any] | None = None) -> Any:
        """What `Nodes.mix` makes data vectors of, (points, nodes x entries); ``params`` play no part."""
        with jax.default_matmul_precision("highest"):
            return jnp.hstack(
                [self.statistics.vector(each, self.names) for each in self._values_by_node(occupancy)]
            )

    def _values_by_node(self, occupancy: Occupancy) -> list[Statistics]:
        by_node: list[dict[str, Any]] = [{} for _ in range(len(self.nodes))]
        # GPUs otherwise multiply float32 matrices with 10-bit mantissas.
        with jax.default_matmul_precision("highest"):
            for member in self.statistics.members:
                for values, part in zip(by_node, self.parts[member.name], strict=True):
                    values |= part.predict(member, occupancy, self.names)
        return [Statistics({name: values[name] for name in self.names}) for values in by_node]
