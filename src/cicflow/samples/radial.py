"""A sample's density against distance: flat, or a smooth fit where the galaxies show that it is not."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy.special import chdtrc, gammaln

from cicflow.storage import stored

SHELLS = 64
MAX_DEGREE = 8
# Waves along the line of sight: the longest are tested, and the rest show the sample variance.
TESTED_WAVES, WAVES = 8, 24
# The chances below which n(z) is not flat, and below which a fit to it needs another term.
NOT_FLAT, POOR_FIT = 3e-4, 0.02
MIN_GALAXIES = 100


@stored
@dataclass(frozen=True)
class RadialSelection:
    """n(z) over its mean in the sample's volume.

    Attributes
    ----------
    distance_range : [float, float]
        The sample's near and far edge, comoving Mpc/h.
    coefficients : list of float
        ln n(z) as a Legendre series in distance, up to a constant. A single term means flat.
    """

    distance_range: list[float]
    coefficients: list[float]

    @property
    def degree(self) -> int:
        """0 where n(z) is taken as flat."""
        return len(self.coefficients) - 1

    def density(self, distance: Any) -> np.ndarray:
        """n over its mean at distances in Mpc/h. Beyond an edge it keeps its value there."""
        edges, volume = self._shells(16 * SHELLS)
        return self._shape(distance) / (self._shape((edges[1:] + edges[:-1]) / 2) @ volume)

    def completeness(self, distance: Any) -> np.ndarray:
        """n over its peak: the chance that a galaxy of the HOD is in the sample."""
        return np.minimum(self._shape(distance) / self._shape(self._shells(SHELLS)[0]).max(), 1)

    def share_nearer(self, distance: np.ndarray) -> np.ndarray:
        """The share of the sample that is expected within each distance."""
        cubes, shares = self._running_shares()
        return np.interp(distance**3, cubes, shares)

    def distance(self, share_nearer: np.ndarray) -> np.ndarray:
        """The inverse of `share_nearer`, which turns uniform numbers into distances."""
        cubes, shares = self._running_shares()
        return np.cbrt(np.interp(share_nearer, shares, cubes))

    @property
    def mean_completeness(self) -> float:
        """Over the sample's volume: the factor on a complete sample's n."""
        edges, volume = self._shells(SHELLS)
        return float(self.completeness((edges[1:] + edges[:-1]) / 2) @ volume)

    def thinning(self, length: int, about_galaxies: bool = True) -> np.ndarray:
        """The chance that a centre with N neighbours (row) is seen with k (column); (length, length)."""
        edges, volume = self._shells(SHELLS)
        kept = self.completeness((edges[1:] + edges[:-1]) / 2).clip(1e-9, 1 - 1e-9)
        true, seen = np.indices((length, length))
        # The binomial coefficient, which is 0 for k > N, where the second gamma function has a pole.
        log_ways = gammaln(true + 1) - gammaln(np.maximum(true - seen + 1, 0)) - gammaln(seen + 1)
        shells = zip(kept, volume * (kept / self.mean_completeness if about_galaxies else 1), strict=True)
        return np.asarray(
            sum(w * np.exp(log_ways + seen * np.log(p) + (true - seen) * np.log1p(-p)) for p, w in shells)
        )

    def refitted(self, distance: np.ndarray, weight: np.ndarray, degree: int) -> "RadialSelection":
        """The maximum-likelihood series of that degree, for weighted galaxies at distances in Mpc/h."""
        edges, volume = self._shells(SHELLS)
        counts = np.histogram(distance, edges, weights=weight / weight.mean())[0]
        # One galaxy more, spread evenly, keeps the logarithm finite where a stretch is empty.
        counts += volume
        basis = legendre.legvander(self._scaled((edges[1:] + edges[:-1]) / 2), degree)
        flat = counts.sum() * volume
        expected = (counts + flat) / 2
        for _ in range(30):
            root, target = np.sqrt(expected), np.log(expected / flat) + counts / expected - 1
            series = np.linalg.lstsq(basis * root[:, None], target * root)[0]
            expected = flat * np.exp(np.clip(basis @ series, -20, 20))
        return RadialSelection(self.distance_range, series.tolist())

    def _scaled(self, distance: Any) -> np.ndarray:
        return np.interp(distance, self.distance_range, [-1, 1])

    def _shape(self, distance: Any) -> np.ndarray:
        return np.exp(legendre.legval(self._scaled(distance), self.coefficients))

    def _shells(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Edges evenly spaced in distance, and each shell's share of the volume."""
        edges = np.linspace(self.distance_range[0], self.distance_range[1], count + 1)
        return edges, np.diff(edges**3) / np.ptp(edges**3)

    def _running_shares(self) -> tuple[np.ndarray, np.ndarray]:
        edges, volume = self._shells(16 * SHELLS if self.degree else 1)
        running = np.cumsum(volume * self._shape((edges[1:] + edges[:-1]) / 2))
        return edges**3, np.append(0, running / running[-1])


def flat_selection(distance_range: list[float]) -> RadialSelection:
    """The same density everywhere between two distances in Mpc/h."""
    return RadialSelection(distance_range, [0.0])


def fit_selection(
    distance: np.ndarray, weight: np.ndarray, patch: np.ndarray, distance_range: list[float], force: bool
) -> RadialSelection:
    """The simplest n(z) that leaves no more structure than sample variance and noise explain.

    Parameters
    ----------
    distance, weight, patch : ndarray, shape (N,)
        Each galaxy's distance in Mpc/h, its weight, and the number of its patch of sky.
    distance_range : [float, float]
        The sample's edges, Mpc/h.
    force : bool
        Whether to fit a curve even where n(z) could be flat.
    """
    selection = flat_selection(distance_range)
    if not force and (len(distance) < MIN_GALAXIES or _chance(selection, distance, weight, patch) > NOT_FLAT):
        return selection
    for degree in range(2, MAX_DEGREE + 1):
        selection = selection.refitted(distance, weight, degree)
        if _chance(selection, distance, weight, patch) > POOR_FIT:
            break
    return selection


def _chance(selection: RadialSelection, distance: np.ndarray, weight: np.ndarray, patch: np.ndarray) -> float:
    """That galaxies which follow ``selection`` would depart from it this much."""
    phase, weight = np.pi * selection.share_nearer(distance), weight / weight.sum()
    by_patch = np.sqrt(2) * np.array(
        [np.bincount(patch, weight * np.cos(k * phase)) for k in range(1, WAVES + 1)]
    )
    amplitude, share = by_patch.sum(axis=1), np.bincount(patch, weight)
    # Patches of a wide survey differ by its sample variance. In a narrow one they share their
    # structures, but there short waves vary as much as long ones.
    spread = (by_patch - np.outer(amplitude, share))[: TESTED_WAVES // 2] ** 2
    between_patches = spread.sum(axis=1).mean() / max(1 - share @ share, 0.5)
    variance = max(between_patches, np.mean(amplitude[TESTED_WAVES:] ** 2), weight @ weight)
    waves = np.array([1, 2, 4, TESTED_WAVES])
    return float(chdtrc(waves, np.cumsum(amplitude**2)[waves - 1] / variance).min())
