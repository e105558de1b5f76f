"""Spatial ordering and the cell index behind every compiled neighbour loop."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import njit

# Cells are a third of the search radius wide, so a search touches at most 8 x 8 columns.
CELLS_PER_REACH = 3
MAX_SPANS = 64
SLABS_PER_REACH = 12
MAX_CELLS = 2**24


class CellIndex(NamedTuple):
    """Points sorted into columns along z, cut into slabs, so that a search reads a few runs."""

    position: np.ndarray  # (points, 3), sorted by cell
    source: np.ndarray  # (points,) each point's row in the array that was indexed
    starts: np.ndarray  # (cells + 1,)
    origin: np.ndarray  # (3,)
    width: np.ndarray  # (3,)
    shape: np.ndarray  # (3,)


def search_kernel(**options: Any) -> Callable[[Any], Any]:
    """Numba's ``njit``, cached, for a loop in another file that calls `find_spans` or `cicflow.kernels`.

    Numba notices edits to a kernel's own file only, so those files' checksum goes into the cache's name.
    """

    def compile_(function: Any) -> Any:
        called = b"".join(
            Path(__file__).with_name(name).read_bytes() for name in ("spatial.py", "kernels.py")
        )
        function.__qualname__ += f"_{zlib.crc32(called):08x}"
        return njit(cache=True, nogil=True, **options)(function)

    return compile_


def build_index(position: np.ndarray, across: float, along: float, period: float | None = None) -> CellIndex:
    """Index points (N, 3) for searches that reach ``across`` in x-y and ``along`` in z.

    With a ``period``, images near the faces are added, so that searches need no wrapping.
    """
    source = np.arange(len(position))
    reach = np.array([across, across, along])
    if period is not None:
        position, source = _with_images(position, reach, period)
    origin = np.array([column.min() for column in position.T])
    extent = np.array([column.max() for column in position.T]) - origin
    width = reach / [CELLS_PER_REACH, CELLS_PER_REACH, SLABS_PER_REACH]
    # Cells far emptier than one point cost more to visit than they save.
    most_cells = min(MAX_CELLS, 2 * len(position))
    width *= max(1.0, np.cbrt(np.prod(extent / width + 1) / most_cells))
    shape = (extent / width).astype(np.int64) + 1
    order, starts = _sort_into_cells(position, origin, width, shape)
    return CellIndex(position.take(order, axis=0), source[order], starts, origin, width, shape)


def _with_images(position: np.ndarray, reach: np.ndarray, period: float) -> tuple[np.ndarray, np.ndarray]:
    source = np.arange(len(position))
    for axis in range(3):
        laps = int(np.ceil(reach[axis] / period))
        positions, sources = [position], [source]
        for lap in (*range(-laps, 0), *range(1, laps + 1)):
            shifted = position[:, axis] + lap * period
            near = np.flatnonzero((shifted >= -reach[axis]) & (shifted <= period + reach[axis]))
            positions.append(position.take(near, axis=0) + lap * period * np.eye(3)[axis])
            sources.append(source[near])
        position, source = np.concatenate(positions), np.concatenate(sources)
    return position, source


@njit(cache=True, nogil=True)
def _sort_into_cells(
    position: np.ndarray, origin: np.ndarray, width: np.ndarray, shape: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    cell = np.zeros(len(position), np.int64)
    starts = np.zeros(shape[0] * shape[1] * shape[2] + 2, np.int64)
    for i in range(len(position)):
        for axis in range(3):
            step = int((position[i, axis] - origin[axis]) / width[axis])
            cell[i] = cell[i] * shape[axis] + step
        starts[cell[i] + 2] += 1
    for c in range(2, len(starts)):
        starts[c] += starts[c - 1]
    order = np.empty(len(position), np.int64)
    for i in range(len(position)):
        order[starts[cell[i] + 1]] = i
        starts[cell[i] + 1] += 1
    return order, starts[:-1]


@njit(cache=True, nogil=True, inline="always")
def find_spans(
    index: CellIndex, x: float, y: float, across: float, z_low: float, z_high: float, spans: np.ndarray
) -> int:
    """Fill ``spans`` (MAX_SPANS, 2) with the runs of points that may lie in a cylinder; return how many."""
    x, y = x - index.origin[0], y - index.origin[1]
    side = index.width[0]
    low = max(int((z_low - index.origin[2]) / index.width[2]), 0)
    high = min(int((z_high - index.origin[2]) / index.width[2]) + 1, index.shape[2])
    found = 0
    if low >= high:
        return found
    for i in range(max(int((x - across) / side), 0), min(int((x + across) / side) + 1, index.shape[0])):
        gap = max(i * side - x, x - (i + 1) * side, 0.0)
        chord = np.sqrt(max(across**2 - gap**2, 0.0))
        last = min(int((y + chord) / side) + 1, index.shape[1])
        for j in range(max(int((y - chord) / side), 0), last):
            column = (i * index.shape[1] + j) * index.shape[2]
            spans[found, 0] = index.starts[column + low]
            spans[found, 1] = index.starts[column + high]
            found += 1
    return found


def space_filling_order(points: np.ndarray, low: float, high: float) -> np.ndarray:
    """Row order along a Z-order curve through points (N, 3) in [low, high]: neighbours stay close."""
    return np.argsort(_interleave_bits(points, low, high))


@njit(cache=True, nogil=True)
def _interleave_bits(points: np.ndarray, low: float, high: float) -> np.ndarray:
    bits = 21
    keys = np.zeros(len(points), np.int64)
    for i in range(len(points)):
        for axis in range(3):
            step = int((points[i, axis] - low) / (high - low) * (2**bits - 1))
            for bit in range(bits):
                keys[i] |= ((step >> bit) & 1) << (3 * bit + axis)
    return keys
