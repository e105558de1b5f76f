"""A halo's environment: the mass of the other hosts around it, much as AbacusHOD takes it."""

import numpy as np

from cicflow.spatial import MAX_SPANS, CellIndex, build_index, find_spans, search_kernel
from cicflow.threads import even_slices, map_threads

RADIUS = 5.0  # comoving Mpc/h


def neighbouring_mass(position: np.ndarray, mass: np.ndarray, box_size: float) -> np.ndarray:
    """For each of the halos at ``position`` (N, 3), the summed ``mass`` of the others within RADIUS."""
    index, totals = build_index(position, RADIUS, RADIUS, box_size), np.zeros(len(mass))
    indexed = mass[index.source]
    # Images outside the box count only as neighbours.
    rows = np.flatnonzero(np.all((index.position >= 0) & (index.position < box_size), axis=1))
    list(map_threads(lambda part: _add(index, indexed, rows[part], totals), even_slices(len(rows))))
    return totals


@search_kernel()
def _add(index: CellIndex, mass: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> None:
    spans, position = np.empty((MAX_SPANS, 2), np.int64), index.position
    for i in rows:
        x, y, z, total = position[i, 0], position[i, 1], position[i, 2], 0.0
        for span in range(find_spans(index, x, y, RADIUS, z - RADIUS, z + RADIUS, spans)):
            for j in range(spans[span, 0], spans[span, 1]):
                apart = (position[j, 0] - x) ** 2 + (position[j, 1] - y) ** 2 + (position[j, 2] - z) ** 2
                total += mass[j] * ((apart < RADIUS**2) & (j != i))
        totals[index.source[i]] = total
