"""Points on the sky, split by jackknife region so that pairs are sought only between nearby regions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cicflow.statistics.pairs import PairBins


@dataclass(frozen=True)
class Points:
    """Weighted directions, with comoving distances in Mpc/h where pairs are counted in space."""

    direction: np.ndarray
    weight: np.ndarray
    region: np.ndarray
    distance: np.ndarray | None = None

    def __getitem__(self, rows: Any) -> "Points":
        distance = None if self.distance is None else self.distance[rows]
        return Points(self.direction[rows], self.weight[rows], self.region[rows], distance)


class Patches:
    """Points with distances, sorted by region, and a spherical cap that contains each region's."""

    def __init__(self, points: Points, region_count: int) -> None:
        is_sorted = np.all(points.region[1:] >= points.region[:-1])
        self.points = points if is_sorted else points[np.argsort(points.region, kind="stable")]
        self.starts = np.searchsorted(self.points.region, np.arange(region_count + 1))
        self.centres = np.zeros((region_count, 3))
        self.radii = np.zeros(region_count)
        for region in range(region_count):
            direction = self.points.direction[self.get_rows(region)]
            direction_sum = np.ones(len(direction)) @ direction
            self.centres[region] = direction_sum / max(float(np.linalg.norm(direction_sum)), 1e-30)
            self.radii[region] = np.arccos(max((direction @ self.centres[region]).min(initial=1), -1))
        self.min_distance = np.asarray(points.distance).min(initial=np.inf)

    def get_rows(self, region: int) -> slice:
        """Return the rows of ``points`` that lie in a region."""
        return slice(self.starts[region], self.starts[region + 1])

    def find_near(self, other: "Patches", region: int, bins: PairBins) -> np.ndarray:
        """Return the rows of ``points`` that can pair with a point in that region of ``other``."""
        centre = other.centres[region]
        nearest = min(self.min_distance, other.min_distance)
        max_angle = other.radii[region] + _compute_max_angle(nearest, bins)
        angles = np.arccos(np.clip(self.centres @ centre, -1, 1))
        near_rows = [np.empty(0, int)]
        for near_region in np.flatnonzero(angles <= self.radii + max_angle).tolist():
            rows = self.get_rows(near_region)
            points = self.points[rows]
            # Two distances never differ by more than the bins' depth.
            nearest_partner = np.maximum(np.asarray(points.distance) - bins.depth, nearest)
            radius = other.radii[region] + _compute_max_angle(nearest_partner, bins)
            is_near = np.arccos(np.clip(points.direction @ centre, -1, 1)) <= radius
            near_rows.append(rows.start + np.flatnonzero(is_near))
        return np.concatenate(near_rows)


def _compute_max_angle(min_distance: Any, bins: PairBins) -> np.ndarray:
    """Return the widest angle in radians of a pair in the bins, if both points are beyond that distance."""
    # Beyond the reach, a pair's angle is below 90 degrees, and r_p >= min_distance x its sine.
    sine = bins.edges[-1] / np.maximum(min_distance, bins.reach)
    return np.where(min_distance > bins.reach, np.arcsin(sine), np.pi) + 1e-6
