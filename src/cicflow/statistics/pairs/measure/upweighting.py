"""Angular upweighting, for close pairs that no fibre assignment observes together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cicflow.catalogs.paths import Paths
from cicflow.catalogs.surveys.checks import check_bitweights
from cicflow.catalogs.surveys.columns import open_catalogues, parent_columns, read_roles
from cicflow.catalogs.surveys.survey import Galaxies, always_assigned
from cicflow.randomness import stream
from cicflow.sky import chord
from cicflow.spatial import space_filling_order
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.pairs.measure.cross_counts import angular_fractions
from cicflow.statistics.pairs.measure.galaxy_pairs import galaxy_pair_fractions
from cicflow.statistics.pairs.measure.patches import Points
from cicflow.statistics.pairs.measure.random_pairs import octave_tiers, spread_subsample
from cicflow.storage import Product
from cicflow.threads import PARTS

EDGES = np.radians(np.logspace(-4, 0.5, 41))
PAIRS_PER_TIER = 2e8
MIN_PAIRS = 10
# About three times a positioner's reach. Wider pairs are lost only where both targets seldom get a fibre.
CLOSE = EDGES[26]


@dataclass(frozen=True)
class Upweights(Product):
    """Parent over fibre-weighted pair counts by angle (radians), for DD and for DR."""

    angles: np.ndarray
    galaxy_pairs: np.ndarray
    random_pairs: np.ndarray


# For complete mocks of a survey that is upweighted, which have no pairs to restore or to lose.
UNIT_UPWEIGHTS = Upweights(*np.ones((3, 1)))


def read_upweights(
    parent: Paths, parent_randoms: Paths, columns: Mapping[str, Any] | None = None, seed: int = 0
) -> Upweights:
    """Measure angular upweights from DESI's `full` catalogues.

    Parameters
    ----------
    parent, parent_randoms : path or list of paths
        All targets, with or without a fibre; and their randoms.
    columns : dict, optional
        Column names by role, as for `cicflow.read_survey`.
    seed : int

    Returns
    -------
    Upweights
        For ``cicflow.measure(..., upweights=)``.
    """
    named = parent_columns(columns)
    targets = read_roles(open_catalogues(parent, named), named, required=["bitweights", "fibred"])
    randoms = read_roles(open_catalogues(parent_randoms, named), named)["direction"]
    # A target without bitweights counts as one without a fibre.
    fibred = (targets["fibred"] > 0) & np.isfinite(targets["weight"])
    check_bitweights(targets["bitweights"][fibred])
    return measure_upweights(targets["direction"], targets["bitweights"], fibred, randoms, seed)


def measure_upweights(
    direction: np.ndarray, bitweights: np.ndarray, fibred: np.ndarray, randoms: np.ndarray, seed: int
) -> Upweights:
    """The weights from all targets (``fibred`` marks those observed) and random directions."""
    ones = np.ones(len(direction))
    targets = Galaxies(direction, ones, None, bitweights, ones, np.zeros(len(ones), int))
    randoms = randoms[space_filling_order(randoms, -1, 1)]
    return upweights_of(targets, fibred, randoms, PAIRS_PER_TIER, stream(seed, "upweighting"))


def upweights_of(
    targets: Galaxies,
    fibred: np.ndarray,
    randoms: np.ndarray | None,
    wide_pairs: float,
    rng: np.random.Generator,
) -> Upweights:
    """Each span of angles beyond CLOSE is counted on about ``wide_pairs``, and at 0 not at all.

    Without ``randoms``, which run along a space-filling curve, DR takes no weight.
    """
    order = space_filling_order(targets.direction, -1, 1)
    targets, fibred, count = targets[order], fibred[order], len(order)
    # Neighbours along the curve are about a mean spacing apart, which gives the density.
    density = 1 / np.median(np.sum(np.diff(targets.direction, axis=0) ** 2, axis=1))
    tiers = octave_tiers(EDGES[0], CLOSE, count, density, PAIRS_PER_TIER)
    tiers += octave_tiers(CLOSE, EDGES[-1], count, density, wide_pairs) if wide_pairs else []
    # Wide angles are counted on a subset. Taking it evenly over the sky from each band of weight keeps
    # its weights' sum close to its size everywhere, which a plain draw would not.
    by_weight = np.argsort(np.rint(4 * np.log(targets.total_weight)) * fibred - ~fibred, kind="stable")
    ratios = np.ones((2, len(EDGES) - 1))
    for low, high, stride in tiers:
        bins = np.flatnonzero((EDGES[1:] > low) & (EDGES[1:] <= high))
        kept = np.sort(by_weight[spread_subsample(count, stride, rng)])
        own = (targets[kept], fibred[kept], EDGES[bins[0] : bins[-1] + 2])
        ratios[0, bins] = _parent_over_fibred(_galaxy_pairs, len(kept) / 2, *own)
        if randoms is not None:
            thinned = randoms[spread_subsample(len(randoms), max(len(randoms) // len(kept), 1), rng)]
            ratios[1, bins] = _parent_over_fibred(partial(_random_pairs, thinned), len(thinned), *own)
    # DESI applies no weight beyond the last edge.
    angles = np.append(np.sqrt(EDGES[1:] * EDGES[:-1]), EDGES[-1])
    return Upweights(angles, *np.pad(ratios, ((0, 0), (0, 1)), constant_values=1))


def _galaxy_pairs(galaxies: Galaxies, edges: np.ndarray) -> np.ndarray:
    # At one distance every pair has pi = 0, and r_p is the chord.
    bins = PairBins(tuple(chord(edges)), edges[0])
    return galaxy_pair_fractions(galaxies, np.ones(len(galaxies)), bins, 1)[0, :, 0]


def _random_pairs(randoms: np.ndarray, galaxies: Galaxies, edges: np.ndarray) -> np.ndarray:
    points = Points(galaxies.direction, galaxies.total_weight, np.zeros(len(galaxies), int))
    # Runs along the randoms' space-filling curve serve as regions, which are counted in parallel.
    region = np.arange(len(randoms)) * PARTS // len(randoms)
    return angular_fractions(points, Points(randoms, np.ones(len(randoms)), region), edges, PARTS)[0]


def _parent_over_fibred(
    shares: Callable[..., np.ndarray],
    partners: float,
    targets: Galaxies,
    fibred: np.ndarray,
    edges: np.ndarray,
) -> np.ndarray:
    """``shares`` gives the share of pairs in each bin, of which each target has ``partners`` in all."""
    parent = replace(targets, bitweights=always_assigned(len(targets)), assignments=None)
    whole, seen = shares(parent, edges), shares(targets[fibred], edges)
    is_measured = (whole * len(parent) * partners >= MIN_PAIRS) & (seen > 0)
    return np.divide(whole, seen, out=np.ones_like(whole), where=is_measured)
