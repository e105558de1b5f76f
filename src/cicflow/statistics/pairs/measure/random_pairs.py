"""RR from angular counts alone.

The randoms' distances follow a known curve, so they can be integrated over instead of drawn. That
removes most of RR's noise, and lets wide angles be counted on far fewer randoms than narrow ones.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from cicflow.samples.radial import RadialSelection
from cicflow.sky import SQUARE_DEGREE
from cicflow.statistics.pairs import PairBins, gauss_nodes
from cicflow.statistics.pairs.measure.cross_counts import angular_fractions
from cicflow.statistics.pairs.measure.patches import Points

BINS_PER_OCTAVE = 8
MIN_NEIGHBOURS = 2.0
# Even the narrowest angles have pairs to spare with so many randoms, at so many per deg².
ENOUGH_RANDOMS, ENOUGH_DENSITY = 400_000, 2500.0
KERNEL_ANGLES = 2048
# Below this share of a whole sky's pairs, a bin holds too few to divide by.
MIN_COVERAGE = 1e-5


@dataclass(frozen=True)
class Tier:
    """A span of angles (edges in radians), and the two sets of randoms that are crossed there."""

    edges: np.ndarray
    first: Points
    second: Points


def spread_subsample(length: int, stride: int, rng: np.random.Generator) -> np.ndarray:
    """One row at random from each run of ``stride``: far less shot noise than a plain draw."""
    rows = np.arange(0, length, stride)
    rows += rng.integers(stride, size=len(rows))
    return rows[rows < length]


def octave_tiers(
    narrowest: float, widest: float, points: int, density: float, budget: float
) -> list[tuple[float, float, int]]:
    """Spans of angle, narrowest first, each with the stride that keeps its pairs within budget.

    ``density`` is per steradian.
    """
    tiers = []
    while widest > narrowest:
        pairs = points * min(points, density * solid_angle(widest))
        stride = int(np.ceil(np.sqrt(pairs / budget)))
        low = narrowest if stride == 1 or widest < 2.5 * narrowest else widest / 2
        tiers.append((low, widest, stride))
        widest = low
    return tiers[::-1]


def plan_tiers(
    randoms: Points, density: float, widest: float, pairs: float, rng: np.random.Generator
) -> list[Tier]:
    """Thin the randoms (``density`` per deg²) for each span of angles out to ``widest`` radians, to so
    many ``pairs``.

    The two sets of a tier are drawn independently, so every pair is equally likely to be counted.
    """
    count = len(randoms.weight)
    spare = max(1, int(min(count / ENOUGH_RANDOMS, density / ENOUGH_DENSITY)))
    per_steradian = density / spare / SQUARE_DEGREE
    # One bin spans all the angles at which a random has hardly any neighbours.
    core = min(np.sqrt(MIN_NEIGHBOURS / (np.pi * per_steradian)), widest / 4)
    tiers: list[Tier] = []
    budget = max(pairs, 2 * MIN_NEIGHBOURS * count / spare)
    for low, high, stride in octave_tiers(core, widest, count // spare, per_steradian, budget):
        bins = int(np.ceil(np.log2(high / low) * (BINS_PER_OCTAVE if stride > 1 else 3)))
        edges = np.geomspace(low, high, bins + 1)
        if not tiers:
            # Not 0, which would count each random with itself.
            edges = np.insert(edges, 0, core / 100)
        stride *= spare
        thinned = [randoms[spread_subsample(count, stride, rng)] if stride > 1 else randoms for _ in "ab"]
        tiers.append(Tier(edges, *thinned))
    return tiers


def solid_angle(angle: np.ndarray | float) -> np.ndarray:
    """Steradians within ``angle`` radians of a direction."""
    return 4 * np.pi * np.sin(angle / 2) ** 2


class DistanceKernel:
    """How pairs at each angle spread over the bins when their distances follow ``selection``."""

    def __init__(self, bins: PairBins, selection: RadialSelection) -> None:
        near, far = selection.distance_range
        rp, pi, volume = (values[..., None] for values in bins.nodes(12, 2))
        # The pair's midpoint lies where both ends are between near and far. The first span, with
        # the observer between the two ends, is empty unless the sample starts very close by.
        inner = np.sqrt(np.maximum(near**2 - rp**2 / 4, 0))
        last = np.maximum(np.sqrt(np.maximum(far**2 - rp**2 / 4, 0)) - pi / 2, 0)
        spans = [(0 * last, np.clip(pi / 2 - inner, 0, last)), (np.minimum(pi / 2 + inner, last), last)]
        nodes = [[a[0] for a in gauss_nodes(np.array([0.0, 1.0]), n)] for n in (4, 64)]
        middle, middle_weight = (
            np.concatenate(parts, axis=-1)
            for parts in zip(
                *(
                    (low + (high - low) * x, (high - low) * w)
                    for (low, high), (x, w) in zip(spans, nodes, strict=True)
                ),
                strict=True,
            )
        )
        angle = np.arctan2(rp / 2, middle + pi / 2) + np.arctan2(rp / 2, middle - pi / 2)
        weight = middle**2 * middle_weight * volume
        weight /= ((far**3 - near**3) / 3) ** 2
        for end in (middle + pi / 2, middle - pi / 2) if selection.degree else ():
            weight *= selection.density(np.hypot(end, rp / 2))

        used = angle[weight > 0]
        if not len(used):
            used = np.array([np.pi / 2, np.pi])
        self.angles = np.geomspace(used.min(), min(used.max(), np.pi), KERNEL_ANGLES)
        step = np.log(self.angles[1] / self.angles[0])
        place = np.clip(np.rint(np.log(angle / self.angles[0]) / step), 0, KERNEL_ANGLES - 1)
        cells = np.arange(angle.shape[0] * angle.shape[1]).reshape(*angle.shape[:2], 1, 1, 1)
        flat = (cells * KERNEL_ANGLES + place.astype(int)).ravel()
        # Shape (bins, slices, angles).
        self.weights = np.bincount(flat, weight.ravel(), cells.size * KERNEL_ANGLES).reshape(
            *angle.shape[:2], KERNEL_ANGLES
        )

    def spread(self, per_steradian: np.ndarray) -> np.ndarray:
        """Pair shares per steradian at `angles`, (rows, angles), to shares by (rows, bins, slices)."""
        shares = np.moveaxis(self.weights @ per_steradian.T, -1, 0)
        whole_sky = per_steradian.max(axis=1)[:, None, None] * self.weights.sum(axis=-1)
        return np.where(shares > MIN_COVERAGE * whole_sky, shares, 0)


def angular_pair_density(tiers: list[Tier], angles: np.ndarray, regions: int) -> np.ndarray:
    """The resampled share of random pairs per steradian at ``angles``, (1 + regions, angles)."""
    shares = np.hstack([angular_fractions(t.first, t.second, t.edges, regions) for t in tiers])
    edges = np.concatenate([tiers[0].edges[:1], *(tier.edges[1:] for tier in tiers)])
    # The slope of a spline through the running total keeps each bin's count and has no steps.
    running = np.cumsum(np.insert(np.nan_to_num(shares), 0, 0, axis=1), axis=1)
    return CubicSpline(solid_angle(edges), running, axis=1)(solid_angle(angles), nu=1)
