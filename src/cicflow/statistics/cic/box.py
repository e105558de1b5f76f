"""Counts-in-cylinders in a periodic box."""

from collections.abc import Sequence

import numpy as np

from cicflow.samples.box import BoxSample
from cicflow.spatial import space_filling_order
from cicflow.statistics.cic import CountsInCylinders, pmf_moments
from cicflow.statistics.cic.cylinder import Cylinder, by_centres, random_centres_wanted
from cicflow.statistics.cic.measure import resampled_mean, resampled_pmf
from cicflow.statistics.cic.tabulate.neighbours import NeighbourSearch
from cicflow.statistics.statistic import Counts
from cicflow.threads import even_slices, map_threads

CENTRES_AT_ONCE = 4096


def count(statistic: CountsInCylinders, box: BoxSample) -> Counts:
    """P(N), its moments and its thinned counts."""
    pmf, *thinned = count_cylinders(statistic.shapes, box)
    values = {"cic_pmf": pmf, "cic_moments": pmf_moments(pmf, statistic.moments)}
    return Counts(values | ({"cic_thinned": thinned[0]} if thinned else {}), {"cylinders": len(box.position)})


def count_cylinders(shapes: Sequence[Cylinder], box: BoxSample) -> list[np.ndarray]:
    """For each shape, the resampled P(N) or mean of (1 - u)^N. A region takes its centres with it."""
    values = {}
    for centres, own in by_centres(shapes).items():
        wanted = random_centres_wanted(own, box.box_size**3)
        points = box.position if centres == "galaxies" else box.random_points(wanted, "random centres")
        weighted = (np.ones(len(points)), box.region_of(points), box.regions)
        for shape, counts in zip(own, _neighbours(own, points, box), strict=True):
            # A galaxy is not its own neighbour.
            counts = counts - (centres == "galaxies" and not shape.inner_radius)
            values[shape] = (
                resampled_mean((1 - np.array(shape.thinning)) ** counts[:, None], *weighted)
                if shape.thinning
                else resampled_pmf(counts, *weighted, shape.pmf_length)
            )
    return [values[shape] for shape in shapes]


def _neighbours(shapes: Sequence[Cylinder], points: np.ndarray, box: BoxSample) -> np.ndarray:
    """The galaxies in each shape about each point, (shapes, points)."""
    radius, half = np.max([(shape.radius, shape.half_length) for shape in shapes], axis=0)
    ones = np.ones(len(box.position))
    search = NeighbourSearch(box.position, radius * ones, half * ones, box.box_size)
    order = space_filling_order(points, 0, box.box_size)

    def count_about(rows: slice) -> list[np.ndarray]:
        row, _, across, along = search.find(points[order[rows]])
        inside = (
            (across >= s.inner_radius) & (across < s.radius) & (abs(along) < s.half_length) for s in shapes
        )
        return [np.bincount(row[each], minlength=rows.stop - rows.start) for each in inside]

    parts = map_threads(count_about, even_slices(len(points), 1 + len(points) // CENTRES_AT_ONCE))
    return np.hstack(list(parts))[:, np.argsort(order)]
