"""Pair statistics in a periodic box, where the random pairs are known exactly."""

from typing import Any

import numpy as np

from cicflow.samples.box import BoxSample
from cicflow.samples.jackknife import resample, resample_sum
from cicflow.spatial import MAX_SPANS, CellIndex, build_index, find_spans, search_kernel, space_filling_order
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.statistic import Counts
from cicflow.threads import even_slices, map_threads

# Only the jackknife needs them. They are spread evenly, and so add little to its variance.
RANDOMS_PER_GALAXY = 2
# Regions hold pairs by their midpoints, which no other engine can count.
ENGINE_NOTES = {"engine": "builtin", "dd_engine": "builtin"}


def count(statistic: Any, box: BoxSample) -> Counts:
    """Each block, from DD alone.

    A region holds the pairs whose midpoints lie in it. What is left without it is no longer periodic, so its
    change is Landy and Szalay's, which does not mistake a region's density for clustering.
    """
    bins, galaxies, volume = statistic.bins, len(box.position), box.box_size**3
    index = build_index(box.position, bins.edges[-1], bins.depth, box.box_size)
    randoms = box.random_points(RANDOMS_PER_GALAXY * galaxies, "randoms in a box")
    share = resample(np.array(1.0), np.full(box.regions, 1 / box.regions))[:, None]
    unclustered, per_pair = np.repeat(bins.unclustered, len(bins)), volume / (share * galaxies)
    dd = 2 * _pairs(box.position, index, bins, box, True) * per_pair / (galaxies - 1)
    dr = _pairs(randoms, index, bins, box, False) * per_pair / len(randoms)
    density = resample_sum(box.region, np.ones(galaxies), box.regions)[:, None] / (share * galaxies)
    values = (dd - 2 * (dr - dr[0]) - unclustered) / density**2
    names = statistic.block_names
    return Counts(dict(zip(names, np.hsplit(values, len(names)), strict=True)), ENGINE_NOTES)


def _pairs(points: np.ndarray, index: CellIndex, bins: PairBins, box: BoxSample, once: bool) -> np.ndarray:
    """Resampled pairs with the galaxies, over their bins' sizes; (1 + regions, entries)."""
    order = space_filling_order(points, 0, box.box_size)

    def add(rows: slice) -> np.ndarray:
        counts = np.zeros((box.sides,) * 3 + (len(bins), bins.polynomials.shape[1]))
        _add_pairs(points[order[rows]], order[rows], index, *bins.for_kernels, box.box_size, once, counts)
        return counts.reshape(box.regions, len(bins), -1)

    counts = sum(map_threads(add, even_slices(len(points))))
    by_region = np.einsum("jbk,lk,b->jlb", counts, bins.polynomials, 1 / bins.sizes).reshape(box.regions, -1)
    return resample(by_region.sum(axis=0), by_region)


@search_kernel(error_model="numpy")
def _add_pairs(
    points: np.ndarray,
    rows: np.ndarray,
    index: CellIndex,
    squared_edges: np.ndarray,
    pi_max: float,
    is_polar: float,
    box_size: float,
    once: bool,
    counts: np.ndarray,
) -> None:
    """Add pairs by their midpoint's cube, their bin and each power of mu²; if ``once``, in one order only."""
    spans, reach, sides = np.empty((MAX_SPANS, 2), np.int64), np.sqrt(squared_edges[-1]), len(counts)
    # The cube of each sum of two coordinates, in steps of a cube's side, from one box below 0.
    cubes, scale = np.arange(3 * sides) % sides, sides / (2 * box_size)
    for i, (x, y, z) in enumerate(points):
        for span in range(find_spans(index, x, y, reach, z if once else z - pi_max, z + pi_max, spans)):
            for j in range(spans[span, 0], spans[span, 1]):
                u, v, w = index.position[j, 0], index.position[j, 1], index.position[j, 2]
                along = (w - z) ** 2
                apart = (u - x) ** 2 + (v - y) ** 2 + is_polar * along
                if not (squared_edges[0] <= apart < squared_edges[-1] and along < pi_max**2):
                    continue
                if once and (w < z or (w == z and index.source[j] < rows[i])):
                    continue
                number, pair = len(squared_edges) - 2, 1.0
                while apart < squared_edges[number]:
                    number -= 1
                a, b = cubes[int((x + u) * scale + sides)], cubes[int((y + v) * scale + sides)]
                c = cubes[int((z + w) * scale + sides)]
                counts[a, b, c, number, 0] += 1
                for power in range(1, counts.shape[4]):
                    pair *= along / apart
                    counts[a, b, c, number, power] += pair
