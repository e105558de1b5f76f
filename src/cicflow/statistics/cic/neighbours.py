"""The weighted neighbours of each centre on the sky, in any number of cylinders at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cicflow.kernels import interpolate, set_bits
from cicflow.samples.sample import Sample
from cicflow.samples.visibility import Visibility
from cicflow.spatial import MAX_SPANS, CellIndex, build_index, find_spans, search_kernel, space_filling_order
from cicflow.statistics.cic.cylinder import Cylinder
from cicflow.threads import even_slices, map_threads

ALL_VISIBLE = Visibility(np.array([0.0, 1.0]), np.ones(2))


class Centres(NamedTuple):
    """Where cylinders are placed in a sample."""

    direction: np.ndarray
    distance: np.ndarray  # comoving Mpc/h
    weight: np.ndarray
    region: np.ndarray
    row: np.ndarray  # among the sample's galaxies; -1 for a random point


def weighted_neighbours(
    sample: Sample,
    centres: Centres,
    shapes: Sequence[Cylinder],
    chords: np.ndarray,
    scale: np.ndarray,
    visibility: Visibility | None,
) -> list[np.ndarray]:
    """For each shape, a row for each centre: the sum of its neighbours' weights w, or the product of 1 - u w.

    A weight is the inverse conditional probability (ICP), times the systematic weight and ``scale``
    (centres, shapes). ``chords`` (centres, shapes, 2) are the inner and outer edges of each cone. A cylinder
    whose scale is 0 is skipped. Where the galaxies have ``assignments``, this is the mean over those.
    """
    galaxies, distance = sample.galaxies, sample.distance
    half, own = np.array([shape.half_length for shape in shapes]), centres.distance[:, None]
    reach = float(
        np.sqrt(np.max(half**2 + own * (own + half) * chords[..., 1] ** 2, where=scale > 0, initial=1))
    )
    near = np.flatnonzero((distance > own.min() - half.max()) & (distance < own.max() + half.max()))
    index = build_index(galaxies.direction[near] * distance[near, None], reach, reach)
    rows = near[index.source]
    # A chance of 0 stands for the plain sum.
    chances = [shape.thinning or (0.0,) for shape in shapes]
    starts, flat = np.cumsum([0, *map(len, chances)]), np.concatenate(chances)
    results = np.zeros((len(own), len(flat)))
    # The real assignment observes every galaxy of a catalogue, and is the only one to be counted.
    real = np.ones(len(galaxies), np.uint64)
    bits = (
        np.column_stack([galaxies.bitweights, real]) if galaxies.assignments is None else galaxies.assignments
    )
    counted = (
        np.arange(64 * bits.shape[1])
        if galaxies.assignments is not None
        else np.array([64 * (bits.shape[1] - 1)])
    )
    # A random point is in every assignment, which leaves each neighbour its inverse individual probability.
    always = np.full(bits.shape[1], np.iinfo(np.uint64).max, np.uint64)
    always[-1] >>= np.uint64(63 * (galaxies.assignments is None))
    own_bits = np.where(centres.row[:, None] < 0, always, bits[centres.row])
    placed = (centres.direction, centres.distance, own_bits, centres.row)
    bit_positions = (counted // 64, np.uint64(1) << (counted % 64).astype(np.uint64))
    columns = (
        galaxies.direction[rows],
        distance[rows],
        bits[rows],
        *bit_positions,
        galaxies.weight[rows],
        rows,
    )
    cylinders = (chords**2, scale, half, starts, flat, *(visibility or ALL_VISIBLE))
    order = space_filling_order(centres.direction * own, -own.max(), own.max())
    order = order[scale[order].any(axis=1)]
    parts = (order[part] for part in even_slices(len(order)))
    list(map_threads(lambda part: _add(index, part, reach, placed, columns, cylinders, results), parts))
    return np.split(results, starts[1:-1], axis=1)


@search_kernel(error_model="numpy")
def _add(
    index: CellIndex,
    rows: np.ndarray,
    reach: float,
    centres: tuple,
    galaxies: tuple,
    cylinders: tuple,
    results: np.ndarray,
) -> None:
    # It has no array expressions, each of which would take Numba about a second to compile.
    direction, distance, bits, words, masks, weight, source = galaxies
    own_direction, own_distance, own_bits, itself = centres
    squared_chords, scale, half, starts, chances, angles, shares = cylinders
    spans = np.empty((MAX_SPANS, 2), np.int64)
    by_assignment = np.empty((len(chances), len(words)))
    for row in rows:
        x = own_direction[row, 0] * own_distance[row]
        y = own_direction[row, 1] * own_distance[row]
        z = own_direction[row, 2] * own_distance[row]
        widest = longest = 0.0
        for c in range(len(half)):
            widest = max(widest, squared_chords[row, c, 1])
            longest = max(longest, half[c])
        for k in range(len(chances)):
            for t in range(len(words)):
                by_assignment[k, t] = chances[k] > 0
        for span in range(find_spans(index, x, y, reach, z - reach, z + reach, spans)):
            for j in range(spans[span, 0], spans[span, 1]):
                along, apart = abs(distance[j] - own_distance[row]), 0.0
                for axis in range(3):
                    apart += (direction[j, axis] - own_direction[row, axis]) ** 2
                if apart > widest or along >= longest or source[j] == itself[row]:
                    continue
                alone = together = 0.0
                for word in range(bits.shape[1]):
                    alone += set_bits(own_bits[row, word])
                    together += set_bits(own_bits[row, word] & bits[j, word])
                icp = alone / max(together, 1) * weight[j] * interpolate(np.sqrt(apart), angles, shares)
                for c in range(len(half)):
                    if along < half[c] and squared_chords[row, c, 0] <= apart <= squared_chords[row, c, 1]:
                        for k in range(starts[c], starts[c + 1]):
                            # Below -1, a few rare pairs would make nearly all of the variance.
                            factor = max(1 - chances[k] * icp * scale[row, c], -1.0)
                            term = 0.0 if chances[k] else icp * scale[row, c]
                            for t in range(len(words)):
                                if bits[j, words[t]] & masks[t]:
                                    by_assignment[k, t] = by_assignment[k, t] * factor + term
        observed = 0
        for t in range(len(words)):
            if own_bits[row, words[t]] & masks[t]:
                observed += 1
                for k in range(len(chances)):
                    results[row, k] += by_assignment[k, t]
        for k in range(len(chances)):
            results[row, k] /= observed
