"""Counting millions of randoms in cones, without visiting most of them."""

import numpy as np
from numba import njit

from cicflow.kernels import bisect_left
from cicflow.spatial import search_kernel, space_filling_order
from cicflow.threads import even_slices, map_threads

# A strip is this many mean spacings high. Lower ones have fewer points at a cone's edge, but more of
# them cross it.
STRIP_SPACINGS = 5.0


class SkyIndex:
    """Directions (N, 3) in strips of declination, each sorted by right ascension."""

    def __init__(self, direction: np.ndarray) -> None:
        # Rows that follow each other are neighbours on the sky, as a survey's randoms are.
        spacing = np.median(np.linalg.norm(np.diff(direction[:10_000], axis=0), axis=1))
        self.height = float(np.clip(STRIP_SPACINGS * spacing, 1e-5, 0.1))
        strip = ((np.arcsin(direction[:, 2].clip(-1, 1)) + np.pi / 2) / self.height).astype(np.int32)
        ra = np.arctan2(direction[:, 1], direction[:, 0])
        # Only points at a cone's edge are looked up, so the directions need no sorted copy.
        self.direction, self.order = direction, np.argsort(7.0 * strip + ra).astype(np.uint32)
        self.ra = ra[self.order]
        self.starts = np.append(0, np.cumsum(np.bincount(strip, minlength=int(np.pi / self.height) + 1)))
        edges = np.minimum(self.height * np.arange(len(self.starts)), np.pi) - np.pi / 2
        self.edge_sines = np.sin(edges)
        self.edge_cosines = np.cos(edges)

    def count(self, centres: np.ndarray, chords: np.ndarray) -> np.ndarray:
        """How many directions lie within each chord (N,) of each centre (N, 3)."""
        index = (
            self.direction,
            self.order,
            self.ra,
            self.starts,
            self.edge_sines,
            self.edge_cosines,
            self.height,
        )
        # Cones that follow each other then read the same directions, which are still in the cache.
        order = space_filling_order(centres, -1, 1)
        rows = (order[part] for part in even_slices(len(order), 4))
        parts = map_threads(lambda own: _count(*index, centres[own], chords[own]), rows)
        return np.concatenate(list(parts))[np.argsort(order)]


@search_kernel(error_model="numpy")
def _count(
    direction: np.ndarray,
    order: np.ndarray,
    ra: np.ndarray,
    starts: np.ndarray,
    edge_sines: np.ndarray,
    edge_cosines: np.ndarray,
    height: float,
    centres: np.ndarray,
    chords: np.ndarray,
) -> np.ndarray:
    counts = np.zeros(len(chords), np.int64)
    for i in range(len(chords)):
        x = centres[i, 0]
        y = centres[i, 1]
        z = centres[i, 2]
        squared_chord = chords[i] ** 2
        cosine = max(1 - squared_chord / 2, -1.0)
        radius = np.arccos(cosine)
        dec = np.arcsin(z)
        middle = np.arctan2(y, x)
        widest_sine = min(max(z / cosine, -1.0), 1.0)
        lowest = max(int((dec - radius + np.pi / 2) / height), 0)
        above = _half_width(edge_sines[lowest], edge_cosines[lowest], z, cosine)
        count = 0
        for strip in range(lowest, min(int((dec + radius + np.pi / 2) / height) + 1, len(starts) - 1)):
            below = above
            above = _half_width(edge_sines[strip + 1], edge_cosines[strip + 1], z, cosine)
            # Within `inner` of the centre's RA the whole strip is in the cone; beyond `outer`, none is.
            inner = max(min(below, above) - 1e-7, 0.0)
            outer = max(below, above)
            if edge_sines[strip] < widest_sine < edge_sines[strip + 1]:
                outer = _half_width(widest_sine, np.sqrt(1 - widest_sine**2), z, cosine)
            if cosine <= 0:
                inner = 0.0
                outer = np.pi
            outer = min(outer + 1e-7, np.pi)
            first = starts[strip]
            last = starts[strip + 1]
            for lap in range(-1, 2):
                centre = middle + 2 * np.pi * lap
                if abs(centre) > np.pi + outer:
                    continue
                left = bisect_left(ra, centre - inner, first, last)
                right = bisect_left(ra, centre + inner, left, last)
                count += right - left
                for j, step in ((left - 1, -1), (right, 1)):
                    while first <= j < last and abs(ra[j] - centre) < outer:
                        row = order[j]
                        squared = (direction[row, 0] - x) ** 2 + (direction[row, 1] - y) ** 2
                        count += squared + (direction[row, 2] - z) ** 2 <= squared_chord
                        j += step
        counts[i] = count
    return counts


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _half_width(dec_sine: float, dec_cosine: float, centre_z: float, cosine: float) -> float:
    """In right ascension, of a cone at that declination."""
    ratio = (cosine - centre_z * dec_sine) / (np.sqrt(1 - centre_z**2) * dec_cosine + 1e-300)
    return np.arccos(min(max(ratio, -1.0), 1.0))
