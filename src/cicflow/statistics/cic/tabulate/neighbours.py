"""The search for whatever may put a galaxy in a cylinder, in a periodic box."""

from typing import NamedTuple

import numpy as np

from cicflow.spatial import MAX_SPANS, CellIndex, build_index, find_spans, search_kernel

# Points are indexed in tiers, so that the many small halos are not searched to a cluster's reach.
TIER_RATIO = 1.6
# Indexing takes several copies of its points, so a large tier is indexed in parts.
MOST_IN_INDEX = 4_000_000


class Neighbours(NamedTuple):
    """A row for each centre and point near it."""

    centre: np.ndarray
    point: np.ndarray
    across: np.ndarray  # projected separation, Mpc/h
    along: np.ndarray  # the point's line-of-sight position less the centre's


class NeighbourSearch:
    """Points (N, 3), the line of sight last, each reaching its own distance across and along it."""

    def __init__(self, position: np.ndarray, across: np.ndarray, along: np.ndarray, period: float) -> None:
        tier = (np.log(along / along.min()) / np.log(TIER_RATIO)).astype(np.uint8)
        self.indices = []
        for number in np.unique(tier):
            whole = np.flatnonzero(tier == number)
            for rows in np.array_split(whole, 1 + len(whole) // MOST_IN_INDEX):
                reach = (float(across[rows].max()), float(along[rows].max()))
                index = build_index(position[rows], *reach, period)
                source = rows[index.source]
                self.indices.append(
                    (index._replace(source=source), across[source] ** 2.0, along[source], *reach)
                )

    def find(self, centres: np.ndarray) -> Neighbours:
        """Every point that reaches one of ``centres`` (N, 3), in no set order."""
        found = [_search(centres, *each) for each in self.indices]
        return Neighbours(*(np.concatenate(column) for column in zip(*found, strict=True)))


@search_kernel()
def _search(
    centres: np.ndarray,
    index: CellIndex,
    squared_across: np.ndarray,
    along: np.ndarray,
    most_across: float,
    most_along: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    spans = np.empty((MAX_SPANS, 2), np.int64)
    room = 0
    for x, y, z in centres:
        for span in range(find_spans(index, x, y, most_across, z - most_along, z + most_along, spans)):
            room += spans[span, 1] - spans[span, 0]
    centre, point = np.empty(room + 1, np.int64), np.empty(room + 1, np.int64)
    squared, offset = np.empty(room + 1, np.float32), np.empty(room + 1, np.float32)
    found = 0
    for i, (x, y, z) in enumerate(centres):
        for span in range(find_spans(index, x, y, most_across, z - most_along, z + most_along, spans)):
            for j in range(spans[span, 0], spans[span, 1]):
                apart = (index.position[j, 0] - x) ** 2 + (index.position[j, 1] - y) ** 2
                depth = index.position[j, 2] - z
                # Written always and kept sometimes: a branch here would be mispredicted often.
                centre[found], point[found], squared[found], offset[found] = (
                    i,
                    index.source[j],
                    apart,
                    depth,
                )
                found += (apart < squared_across[j]) & (abs(depth) < along[j])
    return centre[:found], point[:found], np.sqrt(squared[:found]), offset[:found]
