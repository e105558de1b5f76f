"""Galaxy pairs with pairwise inverse probability (PIP) weights."""

from typing import Any

import numpy as np

from cicflow.catalogs.surveys.survey import Galaxies
from cicflow.kernels import interpolate, set_bits, slice_of, split_separation
from cicflow.samples.jackknife import resample, resample_sum
from cicflow.spatial import MAX_SPANS, CellIndex, build_index, find_spans, search_kernel
from cicflow.statistics.pairs import PairBins
from cicflow.threads import even_slices, map_threads

NO_UPWEIGHT = (np.array([1.0]), np.array([1.0]))


def galaxy_pair_fractions(
    galaxies: Galaxies,
    distance: np.ndarray,
    bins: PairBins,
    regions: int,
    upweight: tuple[np.ndarray, np.ndarray] = NO_UPWEIGHT,
) -> np.ndarray:
    """The resampled share of all galaxy pairs in each bin, shape (1 + regions, bins, slices).

    The line of sight runs to the pair's midpoint. ``upweight`` is a further weight by angle: the
    chords between directions, and the weights there.
    """
    index = build_index(galaxies.direction * distance[:, None], bins.reach, bins.reach)
    ordered = galaxies[index.source]
    ever = np.empty((len(ordered), 0), np.uint64) if ordered.assignments is None else ordered.assignments

    def count(rows: slice) -> np.ndarray:
        counts = np.zeros((1 + regions, len(bins), bins.slices))
        columns = (ordered.bitweights, ever, ordered.weight, ordered.region.astype(np.int64))
        _add_pairs(index, rows.start, rows.stop, *columns, *bins.for_kernels, bins.reach, *upweight, counts)
        return counts

    counts: Any = sum(map_threads(count, even_slices(len(galaxies))))
    weight = galaxies.total_weight
    total, squares = (resample_sum(galaxies.region, w, regions) for w in (weight, weight**2))
    with np.errstate(invalid="ignore", divide="ignore"):
        return 2 * resample(counts[0], counts[1:]) / (total**2 - squares)[:, None, None]


@search_kernel(error_model="numpy")
def _add_pairs(
    index: CellIndex,
    start: int,
    stop: int,
    bitweights: np.ndarray,
    ever: np.ndarray,
    weight: np.ndarray,
    region: np.ndarray,
    squared_edges: np.ndarray,
    pi_max: float,
    is_polar: float,
    reach: float,
    upweight_chords: np.ndarray,
    upweights: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add each pair once to counts[0], and to counts[1 + region] for each region that it touches."""
    spans = np.empty((MAX_SPANS, 2), np.int64)
    position = index.position
    assignments = 1.0 + 64 * bitweights.shape[1]
    found_row = np.empty(len(position) + 1, np.uint64)
    found_binned = np.empty(len(found_row))
    found_parallel = np.empty(len(found_row))
    found_cell = np.empty(len(found_row), np.uint64)
    slice_count = counts.shape[2]
    flat_counts = counts.reshape(len(counts), -1)
    for i in range(start, stop):
        x = position[i, 0]
        y = position[i, 1]
        z = position[i, 2]
        first = x * x + y * y + z * z
        found = np.uint64(0)
        for span in range(find_spans(index, x, y, reach, z - reach, z + reach, spans)):
            for j in range(np.uint64(max(spans[span, 0], i + 1)), np.uint64(spans[span, 1])):
                squared = (x - position[j, 0]) ** 2 + (y - position[j, 1]) ** 2 + (z - position[j, 2]) ** 2
                second = position[j, 0] ** 2 + position[j, 1] ** 2 + position[j, 2] ** 2
                binned, parallel = split_separation(squared, first, second)
                binned += is_polar * parallel
                # Written always and kept sometimes: a branch here would be mispredicted often.
                found_row[found] = j
                found_binned[found] = binned
                found_parallel[found] = parallel
                found += np.uint64(
                    (parallel < pi_max**2) & (binned >= squared_edges[0]) & (binned < squared_edges[-1])
                )
        for k in range(found):
            found_cell[k] = slice_of(found_binned[k], found_parallel[k], pi_max, is_polar, slice_count)
        for edge in range(1, len(squared_edges) - 1):
            squared_edge = squared_edges[edge]
            for k in range(found):
                found_cell[k] += np.uint64(slice_count * (found_binned[k] >= squared_edge))
        for k in range(found):
            j = found_row[k]
            # Over all assignments, a pair's weights average to 1 if any observes it.
            shared = np.uint64(ever.shape[1] == 0)
            for word in range(ever.shape[1]):
                shared |= ever[i, word] & ever[j, word]
            if not shared:
                continue
            together = np.uint64(1)
            for word in range(bitweights.shape[1]):
                together += set_bits(bitweights[i, word] & bitweights[j, word])
            pair = weight[i] * weight[j] * assignments / together
            if len(upweights) > 1:
                second = position[j, 0] ** 2 + position[j, 1] ** 2 + position[j, 2] ** 2
                squared = found_binned[k] + (1 - is_polar) * found_parallel[k]
                radial = (np.sqrt(first) - np.sqrt(second)) ** 2
                chord = np.sqrt(max(squared - radial, 0.0) / np.sqrt(first * second))
                pair *= interpolate(chord, upweight_chords, upweights)
            flat_counts[0, found_cell[k]] += pair
            flat_counts[1 + region[i], found_cell[k]] += pair
            if region[j] != region[i]:
                flat_counts[1 + region[j], found_cell[k]] += pair
