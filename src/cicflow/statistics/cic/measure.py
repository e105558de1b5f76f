"""Counts-in-cylinders on the sky, as in sections 3.1-3.3 of Pearl et al. (2024)."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cicflow.catalogs.surveys.survey import Survey
from cicflow.errors import InputError
from cicflow.randomness import GOLDEN_RATIO, stream
from cicflow.samples.jackknife import resample, resample_sum
from cicflow.samples.observing import Estimate, Observing
from cicflow.samples.radial import flat_selection
from cicflow.samples.sample import Sample
from cicflow.samples.visibility import Visibility
from cicflow.sky import SQUARE_DEGREE
from cicflow.statistics.cic import CountsInCylinders, pmf_moments
from cicflow.statistics.cic.cylinder import Cylinder, by_centres, random_centres_wanted
from cicflow.statistics.cic.neighbours import Centres, weighted_neighbours
from cicflow.statistics.statistic import Counts
from cicflow.threads import thread_count

MIN_F_RAND = 0.9
# Small holes only thin the counts further. One pass of DESI covers about 0.85 of the sky within its tiles.
THINNED_MIN_F_RAND = 0.7
# With fewer, the cut keeps mostly upward fluctuations of f_rand and N comes out over 0.7% low.
MIN_RANDOMS_PER_CYLINDER = 200.0
COMPLETENESS_RANDOMS, MIN_COMPLETENESS = 32, 0.05


class Counted(NamedTuple):
    """One shape of cylinder. But for ``values``, the arrays have a row for each centre."""

    values: np.ndarray  # (1 + regions, ...) P(N), or the mean of (1 - u)^N
    each: np.ndarray  # (centres, 1) N, or (centres, chances) the estimate of (1 - u)^N; NaN unless kept
    f_rand: np.ndarray  # NaN where the catalogue's redshift limits cut the cylinder
    kept: np.ndarray


def estimator(
    statistic: CountsInCylinders,
    observing: Observing,
    *,
    min_f_rand: float = MIN_F_RAND,
    thinned_min_f_rand: float = THINNED_MIN_F_RAND,
    min_randoms_per_cylinder: float = MIN_RANDOMS_PER_CYLINDER,
) -> Estimate:
    """The function that measures P(N) in a sample; `cicflow.measure` describes the options."""
    counter = cylinder_counter(
        observing, statistic.shapes, min_f_rand, thinned_min_f_rand, min_randoms_per_cylinder
    )

    def estimate(sample: Sample, visibility: Visibility | None) -> Counts:
        (pmf, count, f_rand, kept), *thinned = counter(sample, visibility)
        cut_off = int(np.isnan(f_rand).sum())
        return Counts(
            {"cic_pmf": pmf, "cic_moments": pmf_moments(pmf, statistic.moments)}
            | ({"cic_thinned": thinned[0].values} if thinned else {}),
            {
                "cylinders": int(kept.sum()),
                "cut_by_redshift_limits": cut_off,
                "cut_by_f_rand": int(np.sum(~kept)) - cut_off,
            },
            {"count": count[:, 0], "f_rand": f_rand, "kept": kept},
        )

    return estimate


class Placed(NamedTuple):
    """Cylinders in the footprint. But for ``centres``, the arrays are (centres, shapes, ...)."""

    centres: Centres
    chords: np.ndarray  # of the inner and outer edge
    f_rand: np.ndarray
    scale: np.ndarray  # on each neighbour, for the part that lies outside; 0 for a cylinder that is cut


def cylinder_counter(
    observing: Observing, shapes: Sequence[Cylinder], *cuts: float
) -> Callable[[Sample, Visibility | None], list[Counted]]:
    """The function that counts each shape in a sample. ``cuts`` are the options of `estimator`, in order."""
    groups = by_centres(shapes)

    @cache
    def at_random() -> Placed:
        return _place(observing, _random_centres(observing, groups["random"]), groups["random"], *cuts)

    def counter(sample: Sample, visibility: Visibility | None) -> list[Counted]:
        counted: dict[Cylinder, Counted] = {}
        for kind, own in groups.items():
            placed = at_random() if kind == "random" else _place(observing, _members(sample), own, *cuts)
            # Real galaxies have lost their close pairs already, and mocks must lose the same share.
            lost = visibility if observing.for_mocks and kind == "galaxies" else None
            counted |= zip(own, _count(sample, placed, own, lost), strict=True)
        return [counted[shape] for shape in shapes]

    return counter


def _members(sample: Sample) -> Centres:
    rows = np.flatnonzero(sample.is_member)
    members = sample.galaxies[rows]
    return Centres(members.direction, sample.distance[rows], members.total_weight, members.region, rows)


def _random_centres(observing: Observing, shapes: Sequence[Cylinder]) -> Centres:
    """Some of the survey's randoms, spread evenly through the sample's volume whatever its n(z)."""
    geometry, rng = observing.sample.geometry, stream(observing.seed, "random centres")
    steps = np.arange(random_centres_wanted(shapes, geometry.region_volume.sum()))
    randoms = observing.survey.randoms
    chosen = randoms[((steps + rng.random()) * len(randoms) / len(steps)).astype(int)]
    distance = flat_selection(geometry.distance_range).distance((rng.random() + GOLDEN_RATIO * steps) % 1)
    return Centres(chosen.direction, distance, np.ones(len(steps)), chosen.region, np.full(len(steps), -1))


def _place(
    observing: Observing,
    centres: Centres,
    shapes: Sequence[Cylinder],
    min_f_rand: float,
    thinned_min_f_rand: float,
    min_randoms: float,
) -> Placed:
    survey, distance = observing.survey, centres.distance
    near, far = observing.sample.geometry.catalogue_distances
    chords = np.stack([cone_chords(distance, shape) for shape in shapes], axis=1)

    @cache
    def randoms_within(radius: float, half: float) -> np.ndarray | int:
        edge = cone_chords(distance, Cylinder("", radius, half))[:, 1]
        # A random centre is one of the randoms, and must not count itself.
        return survey.randoms.index.count(centres.direction, edge) - (centres.row < 0) if radius else 0

    f_rand, scale = np.empty(chords.shape[:2]), np.zeros(chords.shape[:2])
    for number, shape in enumerate(shapes):
        half, least = shape.half_length, thinned_min_f_rand if shape.thinning else min_f_rand
        whole = (distance - half >= near) & (distance + half <= far)
        if not whole.any():
            raise InputError(
                f"Every cylinder is cut off by the catalogue's redshift limits {survey.z_limits}. "
                "If the survey reaches further than its galaxies do, set `z_limits`."
            )
        expected = survey.random_density / SQUARE_DEGREE * np.pi * np.diff(chords[:, number] ** 2)[:, 0]
        typical = float(np.median(expected[whole]))
        _check_enough_randoms(typical, survey.random_density, 0 if observing.for_mocks else min_randoms)
        found = randoms_within(shape.radius, half) - randoms_within(shape.inner_radius, half)
        f_rand[:, number] = share = np.where(whole, found / expected, np.nan)
        kept = (share >= least) & (share > 0)
        if not kept.any():
            raise InputError(
                f"No cylinder has f_rand >= {least} (the highest is {np.nanmax(share):.2f}). "
                "The footprint is too narrow or too full of holes for the cylinder; or lower `min_f_rand`."
            )
        scale[kept, number] = 1 / (share[kept] * _completeness(survey, centres.direction[kept], typical))
    return Placed(centres, chords, f_rand, scale)


def _count(
    sample: Sample, placed: Placed, shapes: Sequence[Cylinder], lost: Visibility | None
) -> list[Counted]:
    """Leaving a region out removes its centres, but not its neighbours."""
    (*_, weight, region, _), chords, f_rand, scale = placed
    counts, counted = weighted_neighbours(sample, placed.centres, shapes, chords, scale, lost), []
    for shape, count, share, kept in zip(shapes, counts, f_rand.T, scale.T > 0, strict=True):
        centres = (weight[kept], region[kept], sample.regions)
        values = (
            resampled_mean(count[kept], *centres)
            if shape.thinning
            else resampled_pmf(count[kept, 0], *centres, shape.pmf_length)
        )
        counted.append(Counted(values, np.where(kept[:, None], count, np.nan), share, kept))
    return counted


def cone_chords(distance: np.ndarray, shape: Cylinder) -> np.ndarray:
    """The inner and outer edges, (N, 2), of the truncated cone that has the cylinder's volume."""
    return np.outer((distance**2 + shape.half_length**2 / 3) ** -0.5, [shape.inner_radius, shape.radius])


def resampled_pmf(
    count: np.ndarray, weight: np.ndarray, region: np.ndarray, regions: int, shortest: int
) -> np.ndarray:
    """P(N), (1 + regions, counts). Each count is shared by its two nearest integers, which keeps the mean."""
    length = max(shortest, int(count.max()) + 2)
    below, above_share = count.astype(np.int64) + region * length, weight * (count % 1)
    by_region = np.bincount(below, weight - above_share, regions * length)
    by_region += np.bincount(below + 1, above_share, regions * length)
    by_region = by_region.reshape(regions, length)
    histograms = resample(by_region.sum(axis=0), by_region)
    with np.errstate(invalid="ignore"):
        return histograms / histograms.sum(axis=1, keepdims=True)


def resampled_mean(values: np.ndarray, weight: np.ndarray, region: np.ndarray, regions: int) -> np.ndarray:
    """The weighted mean of each column, (1 + regions, columns)."""
    total, *sums = (resample_sum(region, weight * column, regions) for column in (1, *values.T))
    with np.errstate(invalid="ignore"):
        return np.column_stack(sums) / total[:, None]


def _completeness(survey: Survey, directions: np.ndarray, per_cylinder: float) -> np.ndarray | float:
    """The randoms' mean weight over about a cylinder's area around each direction."""
    if survey.randoms.is_complete:
        return 1.0
    thinned = survey.randoms[:: max(1, int(per_cylinder / COMPLETENESS_RANDOMS))]
    nearest = KDTree(thinned.direction).query(directions, COMPLETENESS_RANDOMS, workers=thread_count())[1]
    return np.maximum(thinned.weight[nearest].mean(axis=1), MIN_COMPLETENESS)


def _check_enough_randoms(typical: float, density: float, least: float) -> None:
    if typical < least:
        raise InputError(
            f"A typical cylinder holds {typical:.0f} randoms, so noise in f_rand would bias N_CiC "
            f"low. Give at least {np.ceil(density * least / typical):.0f} randoms per deg², not "
            f"{density:g}; or accept the bias by lowering `min_randoms_per_cylinder`."
        )
