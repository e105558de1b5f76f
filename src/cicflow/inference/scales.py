"""Scale cuts: which entries of a data vector a fit takes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cicflow.errors import InputError
from cicflow.statistics import StatisticSet
from cicflow.statistics.statistic import Block

Scales = Mapping[str, Sequence[Any]]


class Cut(NamedTuple):
    """Some blocks, with what scale cuts leave of them."""

    blocks: list[Block]
    is_kept: np.ndarray  # for each entry of the blocks as they were
    remarks: list[str]  # for each block, its cut in words


def cut_scales(statistics: StatisticSet, names: Sequence[str], scales: Scales | None) -> Cut:
    """Keep the entries whose positions lie within [low, high], by block or by statistic; None is no limit."""
    spans = {}
    for key, span in (scales or {}).items():
        statistics.only([key])  # Refuses a name that is not known.
        if np.shape(span) != (2,):
            raise InputError(f"`scales.{key}` must be [low, high], with null for no limit; got {span}.")
        spans[key] = (-np.inf if span[0] is None else span[0], np.inf if span[1] is None else span[1])
    blocks, kept, remarks = [], [], []
    for name in names:
        block = statistics.blocks[name]
        low, high = spans.get(name, spans.get(statistics[name].name, (-np.inf, np.inf)))
        kept.append((block.positions >= low) & (block.positions <= high))
        if kept[-1].sum() <= block.sums_to_one:
            raise InputError(
                f"`scales` leaves nothing of {name}, whose entries lie from {block.positions[0]:.3g} to "
                f"{block.positions[-1]:.3g}. Widen its cut, or leave it out of `statistics`."
            )
        blocks.append(block.cut(np.flatnonzero(kept[-1])))
        first, last = blocks[-1].positions[[0, -1]]
        remarks.append("" if kept[-1].all() else f" (from {first:.3g} to {last:.3g})")
    return Cut(blocks, np.concatenate(kept), remarks)
