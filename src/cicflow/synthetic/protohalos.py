"""The patches of a linear field that collapse: its highest peaks first, each taking matter from the rest."""

import numpy as np
from numba import njit
from scipy import fft

from cicflow.synthetic.gravity import LinearField

MASS_STEP = 0.25  # dex
# Tides and shape make the overdensity that a patch needs scatter by this share of sigma(M).
BARRIER_SCATTER = 0.3
# A patch may have lost this share of its sphere to heavier ones.
MAX_OVERLAP = 0.3
# A peak that stands out collapses on its own, and one on a plateau merges. So the mean density within so
# many of its radii counts against it, with this weight.
SURROUNDINGS = (3.0, 0.3)
# The mesh on which peaks are sought has so many cells across a patch's radius, if the field has.
CELLS_PER_RADIUS = 1.5


def find_protohalos(field: LinearField, radius: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Centres (N, 3) for patches of the ``radius`` (N,) given, which falls; all in Mpc/h.

    Fewer come back if the matter runs out.
    """
    taken, spacing = np.zeros((field.cells,) * 3, bool), field.box_size / field.cells
    step, centres = (3 * np.log10(radius[0] / radius) / MASS_STEP).astype(int), []
    for own in np.split(radius, np.flatnonzero(np.diff(step)) + 1):
        size = float(np.median(own))
        cells = min(
            2 * fft.next_fast_len(int(CELLS_PER_RADIUS * field.box_size / size / 2) + 1, real=True),
            field.cells,
        )
        height = field.smoothed(size, cells, SURROUNDINGS).ravel()
        nearest = np.arange(cells) * field.cells // cells
        free = np.flatnonzero(~(taken if cells == field.cells else taken[np.ix_(nearest, nearest, nearest)]))
        noise = BARRIER_SCATTER * height[::7].std()
        depth = -height[free] - np.float32(noise) * rng.standard_normal(len(free), np.float32)
        # Most cells are never tried, so they are sorted a band at a time, each twice as large as the last.
        sample, share, floor = (
            depth[:: 1 + len(depth) // 1_000_000],
            min(4 * len(own) / len(free), 1),
            -np.inf,
        )
        while len(own) and share < 2:
            ceiling = np.quantile(sample, min(share, 1))
            rows = np.flatnonzero((depth > floor) & (depth <= ceiling))
            centres.append(
                spacing * _claim(taken, free[rows[np.argsort(depth[rows])]], cells, own / spacing, rng)
            )
            own, share, floor = own[len(centres[-1]) :], 2 * share, ceiling
    return np.concatenate(centres)


@njit(cache=True, nogil=True)
def _claim(
    taken: np.ndarray, sites: np.ndarray, cells: int, radius: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Go down the ``sites`` of a mesh of ``cells``, and give each that is still free the next radius."""
    centres, found, side = np.empty((len(radius), 3)), 0, len(taken)
    for site in sites:
        x, y, z = (
            (site // cells**2 + rng.random() - 0.5) * side / cells,
            (site // cells % cells + rng.random() - 0.5) * side / cells,
            (site % cells + rng.random() - 0.5) * side / cells,
        )
        if taken[round(x) % side, round(y) % side, round(z) % side]:
            continue
        r, inside, lost = radius[found], 0, 0
        for claiming in (False, True):
            for i in range(int(np.ceil(x - r)), int(np.floor(x + r)) + 1):
                for j in range(int(np.ceil(y - r)), int(np.floor(y + r)) + 1):
                    for k in range(int(np.ceil(z - r)), int(np.floor(z + r)) + 1):
                        if (i - x) ** 2 + (j - y) ** 2 + (k - z) ** 2 < r**2:
                            inside += 1
                            lost += taken[i % side, j % side, k % side]
                            taken[i % side, j % side, k % side] |= claiming
            if claiming:
                centres[found, 0], centres[found, 1], centres[found, 2] = x, y, z
                found += 1
            elif lost > MAX_OVERLAP * inside:
                break
        if found == len(radius):
            break
    return centres[:found]
