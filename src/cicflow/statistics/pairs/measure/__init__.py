"""Pair statistics by the Landy-Szalay estimator, with their leave-one-out values."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from cicflow.catalogs.surveys.survey import Survey, assignment_probability
from cicflow.errors import InputError
from cicflow.randomness import GOLDEN_RATIO, stream
from cicflow.samples.observing import Observing
from cicflow.samples.radial import RadialSelection
from cicflow.samples.sample import Sample
from cicflow.sky import chord
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.pairs.measure.corrfunc_engine import count_corrfunc_pairs
from cicflow.statistics.pairs.measure.cross_counts import count_cross_pairs, spatial_fractions
from cicflow.statistics.pairs.measure.galaxy_pairs import NO_UPWEIGHT, galaxy_pair_fractions
from cicflow.statistics.pairs.measure.patches import Points
from cicflow.statistics.pairs.measure.pycorr_engine import pycorr_values
from cicflow.statistics.pairs.measure.random_pairs import (
    DistanceKernel,
    Tier,
    angular_pair_density,
    plan_tiers,
    spread_subsample,
)
from cicflow.statistics.pairs.measure.upweighting import Upweights

ENGINES = ("builtin", "corrfunc", "pycorr")
RANDOMS_PER_GALAXY = 60.0
MIN_RANDOMS = 100_000
# Beyond this r_p (Mpc/h), DR has pairs to spare, and takes a share of the randoms.
NARROW_END, WIDE_SHARE = 4.0, 1 / 12
PAIRS_PER_TIER = 5e7  # of RR
# pycorr counts RR on the same randoms, so it takes this many times as many.
PYCORR_RANDOMS = 1.5
# For mocks: randoms per galaxy, the wide share and the least number.
# Fewer than the data get, which adds a few per cent to their variance at most.
FOR_MOCKS = (4, 1 / 3, 30_000)


@dataclass(frozen=True)
class DrawnRandoms:
    """Every random draw that an estimate needs, made once so that it adds no noise to the jackknife."""

    with_distances: list[tuple[PairBins, Points]]  # for DR: spans of the bins, each with its randoms
    tiers: list[Tier]
    kernel: DistanceKernel
    regions: int
    selection: RadialSelection

    def following(self, selection: RadialSelection, bins: PairBins) -> "DrawnRandoms":
        """The same randoms, moved along the line of sight to follow another n(z)."""
        moved = []
        for span, points in self.with_distances:
            assert points.distance is not None
            distance = selection.distance(self.selection.share_nearer(points.distance))
            moved.append((span, replace(points, distance=distance)))
        kernel = DistanceKernel(bins, selection)
        randoms = replace(self, with_distances=moved, kernel=kernel, selection=selection)
        vars(randoms)["pair_density"] = self.pair_density
        return randoms

    @cached_property
    def pair_density(self) -> np.ndarray:
        """Resampled random pairs by angle, counted once for all the galaxies that share these randoms."""
        return angular_pair_density(self.tiers, self.kernel.angles, self.regions)


def wanted_randoms(
    sample: Sample,
    per_galaxy: float = RANDOMS_PER_GALAXY,
    wide_share: float = WIDE_SHARE,
    least: float = MIN_RANDOMS,
) -> tuple[float, float]:
    """How many randoms to cross with the galaxies, in the narrow bins and in the wide."""
    narrow = max(least, per_galaxy * sample.is_member.sum())
    return narrow, max(least, wide_share * narrow)


def randoms_with_distances(
    survey: Survey, sample: Sample, wanted: float, rng: np.random.Generator, evenly: bool = False
) -> Points:
    """At least ``wanted`` randoms, if there are so many, at distances that follow the sample's selection.

    With ``evenly``, neighbours on the sky take turns along the line of sight. That fills the volume
    far better than independent distances do, but suits only DR, which pairs no random with another.
    """
    stride = max(1, int(len(survey.randoms) / wanted))
    chosen = survey.randoms[spread_subsample(len(survey.randoms), stride, rng)]
    count = len(chosen)
    share_nearer = (rng.random() + GOLDEN_RATIO * np.arange(count)) % 1 if evenly else rng.random(count)
    return Points(
        chosen.direction, chosen.weight, chosen.region, sample.geometry.selection.distance(share_nearer)
    )


def draw_randoms(
    survey: Survey,
    sample: Sample,
    bins: PairBins,
    seed: int,
    narrow: float,
    wide: float,
    pairs: float = PAIRS_PER_TIER,
) -> DrawnRandoms:
    """Thin the randoms for RR, and to about ``narrow`` and ``wide`` for those bins of DR."""
    rng = stream(seed, "randoms for DR")
    split = max(int(np.searchsorted(bins.edges, NARROW_END)) - 1, 0)
    # A second count costs about as much as half the randoms would save.
    is_worth_it = 2 * wide < min(narrow, len(survey.randoms))
    spans = [(bins.between(0, split), narrow), (bins.between(split, len(bins)), wide)]
    with_distances = [
        (span, randoms_with_distances(survey, sample, count, rng, evenly=True))
        for span, count in (spans if is_worth_it else [(bins, narrow)])
        if len(span)
    ]
    kernel = DistanceKernel(bins, sample.geometry.selection)
    on_sky = Points(survey.randoms.direction, survey.randoms.weight, survey.randoms.region)
    tiers = plan_tiers(
        on_sky, survey.random_density, kernel.angles[-1], pairs, stream(seed, "randoms for RR")
    )
    return DrawnRandoms(with_distances, tiers, kernel, sample.regions, sample.geometry.selection)


def select_dd_engine(engine: str, sample: Sample, upweights: Upweights | None) -> str:
    """Return the engine that counts DD. Corrfunc cannot apply PIP weights or angular upweights."""
    if engine != "corrfunc":
        return engine
    has_bitweights = np.any(assignment_probability(sample.galaxies.bitweights[sample.is_member]) < 1)
    return "builtin" if has_bitweights or upweights is not None else engine


def landy_szalay(
    sample: Sample,
    randoms: DrawnRandoms,
    bins: PairBins,
    upweights: Upweights | None = None,
    engine: str = "builtin",
) -> np.ndarray:
    """For the whole survey and without each region, (1 + regions, entries); NaN where no pair can fall.

    ``engine`` is "builtin" or "corrfunc". It counts DR, and DD as `select_dd_engine` decides.
    """
    if sample.geometry.selection != randoms.selection:
        randoms = randoms.following(sample.geometry.selection, bins)
    members, distance = sample.galaxies[sample.is_member], sample.distance[sample.is_member]
    weighted = Points(members.direction, members.total_weight, members.region, distance)
    count_pairs = count_corrfunc_pairs if engine == "corrfunc" else count_cross_pairs
    if select_dd_engine(engine, sample, upweights) == "corrfunc":
        dd = spatial_fractions(weighted, weighted, bins, sample.regions, count_pairs)
    else:
        by_angle = NO_UPWEIGHT if upweights is None else (chord(upweights.angles), upweights.galaxy_pairs)
        dd = galaxy_pair_fractions(members, distance, bins, sample.regions, by_angle)
    dr = np.hstack(
        [
            spatial_fractions(weighted, points, span, sample.regions, count_pairs)
            for span, points in randoms.with_distances
        ]
    )
    kernel = randoms.kernel
    density = randoms.pair_density
    rr = kernel.spread(density)
    with np.errstate(invalid="ignore", divide="ignore"):
        if upweights is not None:
            # These weights change slowly with angle, so each bin takes their mean over its pairs.
            weights = np.interp(kernel.angles, upweights.angles, upweights.random_pairs)
            dr *= kernel.spread(density * weights) / rr
        xi = np.where(rr > 0, (dd - 2 * dr + rr) / rr, np.nan)
    return bins.project(xi, bins.slice_edges)


def pair_counter(
    bins: PairBins, observing: Observing, engine: str, randoms_per_galaxy: float
) -> Callable[[Sample, Upweights | None], tuple[np.ndarray, dict[str, str]]]:
    """`landy_szalay` as a function of a sample and its upweights, with randoms that are drawn once.

    The function also returns the notes ``engine`` and ``dd_engine``. Mocks always use the built-in engine.
    """
    survey, first, seed, for_mocks = observing
    if engine not in ENGINES:
        raise InputError(f"The w_p engine must be one of {ENGINES}; got {engine!r}.")
    if for_mocks:
        engine = "builtin"

    @cache
    def own_randoms() -> DrawnRandoms:
        if for_mocks:
            return draw_randoms(
                survey, first, bins, seed, *wanted_randoms(first, *FOR_MOCKS), PAIRS_PER_TIER / 4
            )
        return draw_randoms(survey, first, bins, seed, *wanted_randoms(first, randoms_per_galaxy))

    def count(sample: Sample, upweights: Upweights | None) -> tuple[np.ndarray, dict[str, str]]:
        notes = {"engine": engine, "dd_engine": select_dd_engine(engine, sample, upweights)}
        if engine != "pycorr":
            return landy_szalay(sample, own_randoms(), bins, upweights, engine), notes
        wanted, _ = wanted_randoms(sample, PYCORR_RANDOMS * randoms_per_galaxy)
        randoms = randoms_with_distances(survey, sample, wanted, stream(seed, "randoms for pycorr"))
        return pycorr_values(sample, randoms, bins, upweights), notes

    return count
