"""Pairs between two sets of points, resampled by region: in space, or by angle.

They are sought on the sky, in one region and one slice of distance at a time. For the narrow bins, a
search in space would visit hundreds of candidates for each pair.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cicflow.kernels import slice_of, split_separation
from cicflow.samples.jackknife import resample, resample_sum
from cicflow.sky import chord
from cicflow.spatial import MAX_SPANS, CellIndex, build_index, find_spans, search_kernel
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.pairs.measure.patches import Patches, Points
from cicflow.threads import map_threads

# Each slice is this share of the bins' depth, unless that would make too many.
SLICE_DEPTH, MAX_SLICES = 0.5, 64
# Rows of `_stack_columns`, after x, y and z.
DISTANCE = 3
WEIGHT = 4
REGION = 5


# (first, second, bins, region count) -> weighted pair counts, shape (1 + regions, bins, slices)
PairCounter = Callable[[Points, Points, PairBins, int], np.ndarray]


def angular_fractions(first: Points, second: Points, edges: np.ndarray, regions: int) -> np.ndarray:
    """The resampled share of cross pairs between ``edges`` in radians, (1 + regions, bins)."""
    # At one distance every pair has pi = 0, and r_p is that distance times the chord.
    distance = 1000.0
    first, second = (replace(each, distance=np.full(len(each.weight), distance)) for each in (first, second))
    return spatial_fractions(first, second, PairBins(tuple(distance * chord(edges)), 1), regions)[..., 0]


def count_cross_pairs(first: Points, second: Points, bins: PairBins, regions: int) -> np.ndarray:
    """Count weighted cross pairs, resampled by region; shape (1 + regions, bins, slices).

    It is quickest with the more numerous points ``second``.
    """
    first_patches = Patches(first, regions)
    second_patches = Patches(second, regions)
    first_columns = _stack_columns(first_patches.points)

    def count_region(region: int) -> np.ndarray:
        near_columns = first_columns.take(first_patches.find_near(second_patches, region, bins), axis=1)
        rows = second_patches.get_rows(region)
        return _count_by_first_region(
            near_columns, _stack_columns(second_patches.points[rows]), bins, regions
        )

    total = np.zeros((len(bins), bins.slices))
    touching = np.zeros((regions, *total.shape))
    for region, by_first_region in enumerate(map_threads(count_region, range(regions))):
        region_total = by_first_region.sum(axis=0)
        total += region_total
        by_first_region[region] = region_total
        touching += by_first_region
    return resample(total, touching)


def spatial_fractions(
    first: Points, second: Points, bins: PairBins, regions: int, count_pairs: PairCounter = count_cross_pairs
) -> np.ndarray:
    """Return the fraction of all weighted pairs in each bin; shape (1 + regions, bins, slices).

    If ``first`` is ``second``, the total excludes each point's pair with itself.
    """
    first_sum, second_sum = (
        resample_sum(points.region, points.weight, regions) for points in (first, second)
    )
    self_pairs = resample_sum(first.region, first.weight**2, regions) if first is second else 0
    with np.errstate(invalid="ignore", divide="ignore"):
        return (
            count_pairs(first, second, bins, regions) / (first_sum * second_sum - self_pairs)[:, None, None]
        )


def _count_by_first_region(first: np.ndarray, second: np.ndarray, bins: PairBins, regions: int) -> np.ndarray:
    """Count the pairs between two results of `_stack_columns`; shape (regions, bins, slices)."""
    # The last bin takes the candidates that are outside all the others.
    counts = np.zeros((regions, len(bins) * bins.slices + 1))
    if first.size and second.size:
        distance = second[DISTANCE]
        slice_depth = max(SLICE_DEPTH * bins.depth, np.ptp(distance) / MAX_SLICES)
        slice_index = ((distance - distance.min()) / slice_depth).astype(np.uint8)
        for number in np.flatnonzero(np.bincount(slice_index)):
            members = second.compress(slice_index == number, axis=1)
            nearest = members[DISTANCE].min()
            # Two distances never differ by more than pi.
            is_near = (first[DISTANCE] > nearest - bins.depth) & (
                first[DISTANCE] < members[DISTANCE].max() + bins.depth
            )
            if is_near.any():
                queries = first.compress(is_near, axis=1)
                chords = _widest_chords(queries[DISTANCE], nearest, bins.edges[-1], bins.reach)
                index = build_index(np.ascontiguousarray(members[:3].T), chords.max(), chords.max())
                _add_pairs(
                    index,
                    chords,
                    queries,
                    members.take(index.source, axis=1),
                    *bins.for_kernels,
                    bins.slices,
                    counts,
                )
    return counts[:, :-1].reshape(regions, len(bins), bins.slices)


def _stack_columns(points: Points) -> np.ndarray:
    """Return contiguous rows of x, y, z, distance, weight and region, so that loops over them vectorise."""
    return np.array([*points.direction.T, points.distance, points.weight, points.region], float)


def _widest_chords(distance: Any, nearest: float, rp_max: float, reach: float) -> np.ndarray:
    """Between the directions of each point and of any partner that is no nearer than ``nearest``."""
    # r_p is the sine times the two distances over their midpoint's, which is at most their mean.
    with np.errstate(divide="ignore"):
        sine = np.minimum(rp_max * (1 / distance + 1 / nearest) / 2, reach / distance)
    return np.where(distance > reach, 2 * np.sin(np.arcsin(np.minimum(sine, 1)) / 2), 2.0)


@search_kernel(error_model="numpy", fastmath={"contract"})
def _add_pairs(
    index: CellIndex,
    chords: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    squared_edges: np.ndarray,
    pi_max: float,
    is_polar: float,
    slice_count: int,
    counts: np.ndarray,
) -> None:
    """Add each pair to ``counts`` (regions, bins x slices + 1), by its first point's region.

    Each point's candidates pass through separate loops without branches, of which all but the last vectorise.
    """
    spans = np.empty((MAX_SPANS, 2), np.int64)
    capacity = second.shape[1]
    separation = np.empty(capacity)
    parallel = np.empty(capacity)
    weight = np.empty(capacity)
    bin_index = np.empty(capacity, np.int64)
    overflow_bin = counts.shape[1] - 1
    for i in range(len(chords)):
        x = first[0, i]
        y = first[1, i]
        z = first[2, i]
        distance = first[DISTANCE, i]
        found = np.uint64(0)
        for span in range(find_spans(index, x, y, chords[i], z - chords[i], z + chords[i], spans)):
            offset = np.uint64(spans[span, 0])
            length = np.uint64(spans[span, 1]) - offset
            for k in range(length):
                j = offset + k
                separation[found + k] = (
                    (second[0, j] - x) ** 2 + (second[1, j] - y) ** 2 + (second[2, j] - z) ** 2
                )
                parallel[found + k] = second[DISTANCE, j]
                weight[found + k] = second[WEIGHT, j]
            found += length
        for k in range(found):
            squared = (distance - parallel[k]) ** 2 + distance * parallel[k] * separation[k]
            squared_perpendicular, parallel[k] = split_separation(squared, distance**2, parallel[k] ** 2)
            separation[k] = squared_perpendicular + is_polar * parallel[k]
            bin_index[k] = 0
        if slice_count > 1:
            for k in range(found):
                bin_index[k] = slice_of(separation[k] + 1e-300, parallel[k], pi_max, is_polar, slice_count)
        for edge in range(1, len(squared_edges) - 1):
            squared_edge = squared_edges[edge]
            for k in range(found):
                bin_index[k] += slice_count * (separation[k] >= squared_edge)
        lowest = squared_edges[0]
        highest = squared_edges[-1]
        for k in range(found):
            is_inside = (parallel[k] < pi_max**2) & (separation[k] >= lowest) & (separation[k] < highest)
            bin_index[k] = bin_index[k] if is_inside else overflow_bin
        first_weight = first[WEIGHT, i]
        first_region = np.uint64(first[REGION, i])
        for k in range(found):
            counts[first_region, np.uint64(bin_index[k])] += first_weight * weight[k]
