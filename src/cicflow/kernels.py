"""Small helpers for compiled loops over pairs of galaxies."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, inline="always")
def set_bits(word: np.uint64) -> np.uint64:
    """How many of a word's bits are 1."""
    # LLVM turns this idiom into the processor's popcount instruction.
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@njit(cache=True, nogil=True, inline="always")
def bisect_left(values: np.ndarray, x: float, low: int, high: int) -> int:
    """np.searchsorted within values[low:high], without a slice or an unpredictable branch."""
    length = high - low
    while length > 1:
        half = length >> 1
        low += half * (values[np.uint64(low + half - 1)] < x)
        length -= half
    low += length == 1 and values[low] < x
    return low


@njit(cache=True, nogil=True, inline="always")
def interpolate(x: float, nodes: np.ndarray, values: np.ndarray) -> float:
    """np.interp for one number, which in compiled code would allocate on every call."""
    above = min(max(bisect_left(nodes, x, 0, len(nodes)), 1), len(nodes) - 1)
    part = min(max((x - nodes[above - 1]) / (nodes[above] - nodes[above - 1]), 0.0), 1.0)
    return values[above - 1] + part * (values[above] - values[above - 1])


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def split_separation(apart: float, first: float, second: float) -> tuple[float, float]:
    """r_p and pi about a pair's midpoint, from its separation and its two distances; all are squared."""
    along = (first - second) ** 2 / (2 * (first + second) - apart)
    return apart - along, along


@njit(cache=True, nogil=True, inline="always", error_model="numpy")
def slice_of(binned: float, along: float, depth: float, is_polar: float, slices: int) -> int:
    """A pair's slice of `PairBins.slice_edges`, from its binned separation and its pi; both are squared."""
    place = np.sqrt(max(1 - np.sqrt(along / binned), 0.0)) if is_polar else np.sqrt(along) / depth
    return min(int(place * slices), slices - 1)
