"""How fibres treated a survey's targets: what mock fibres are calibrated to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy_healpix import HEALPix
from scipy.spatial import KDTree

from cicflow.catalogs.paths import Paths
from cicflow.catalogs.surveys.columns import USUAL_NAMES, open_catalogues, parent_columns, read_roles
from cicflow.catalogs.surveys.fibre_summary import (
    ANGLES,
    CROWDING,
    MAX_PAIR_CROWDING,
    NTILE_CLASSES,
    FibreSummary,
)
from cicflow.errors import InputError
from cicflow.storage import Product

# Pixels of 7 arcminutes are wider than a positioner's reach, and far narrower than a tile.
PIXELS = HEALPix(512, order="nested")
# Summaries are taken over whole patches of sky, spread through the survey, that hold about so many targets.
PATCHES, SUMMARISED = HEALPix(32, order="nested"), 600_000


@dataclass(frozen=True)
class FibreRecord(Product):
    """What `cicflow.read_fibres` returns: a map of the tiling, and how targets fared."""

    pixels: np.ndarray  # those of PIXELS that hold randoms, in order
    mean_ntile: np.ndarray  # of each pixel's randoms
    targets: np.ndarray  # in each pixel
    summary: FibreSummary

    def rows(self, direction: np.ndarray) -> np.ndarray:
        """The row of the pixel at each direction (N, 3); off the map, that of a pixel close by."""
        return np.minimum(np.searchsorted(self.pixels, pixel_of(direction)), len(self.pixels) - 1)


@dataclass(frozen=True)
class NoFibreRecord(Product):
    """What the workflow stores for a parent catalogue that has no NTILE."""


def read_fibres(
    parent: Paths, parent_randoms: Paths, columns: Mapping[str, Any] | None = None
) -> FibreRecord:
    """Read what mock fibres are calibrated to, from DESI's `full` catalogues.

    Parameters
    ----------
    parent : path or list of paths
        All targets, with or without a fibre: RA, DEC, NTILE and LOCATION_ASSIGNED.
    parent_randoms : path or list of paths
        Their randoms: RA, DEC and NTILE.
    columns : dict, optional
        Column names by role, as for `cicflow.read_survey`.

    Returns
    -------
    FibreRecord
        For ``cicflow.estimate_errors(..., fibres=)``.
    """
    named = parent_columns(columns)
    targets = read_roles(open_catalogues(parent, named), named, required=["ntile", "fibred"])
    randoms = read_roles(open_catalogues(parent_randoms, named), named, required=["ntile"])
    return record_fibres(
        targets["direction"], targets["ntile"], targets["fibred"] > 0, randoms["direction"], randoms["ntile"]
    )


def has_tiles(parent: Paths, parent_randoms: Paths, columns: Mapping[str, Any]) -> bool:
    """Whether the files have the NTILE that `read_fibres` needs, and ``columns`` does not set it aside."""
    named = parent_columns(columns)
    tables = [table for paths in (parent, parent_randoms) for table in open_catalogues(paths, named)]
    return bool(columns.get("ntile", all(table.find(*USUAL_NAMES["ntile"]) for table in tables)))


def record_fibres(
    direction: np.ndarray,
    ntile: np.ndarray,
    fibred: np.ndarray,
    randoms: np.ndarray,
    random_ntile: np.ndarray,
) -> FibreRecord:
    """From the targets' directions (N, 3), tiles and fibres, and the randoms' directions and tiles."""
    is_reached = random_ntile > 0
    counts, tiles = (np.bincount(pixel_of(randoms), each, PIXELS.npix) for each in (is_reached, random_ntile))
    pixels, targets = (
        np.flatnonzero(counts),
        np.bincount(pixel_of(direction[ntile > 0]), minlength=PIXELS.npix),
    )
    if targets[pixels].sum() <= 0.9 * len(direction):
        raise InputError(
            f"Only {targets[pixels].sum()} of the parent catalogue's {len(direction)} targets have NTILE > 0 "
            "and lie among its randoms. Give `survey.parent_randoms` for the whole of `survey.parent`."
        )
    rows = some_patches(direction, SUMMARISED)
    summary = Neighbourhood(direction[rows]).summary(ntile[rows].astype(int), fibred[rows])
    return FibreRecord(pixels, tiles[pixels] / counts[pixels], targets[pixels], summary)


def pixel_of(direction: np.ndarray, pixels: HEALPix = PIXELS) -> np.ndarray:
    """For directions (N, 3)."""
    return pixels.xyz_to_healpix(*direction.T)


def some_patches(direction: np.ndarray, most: int) -> np.ndarray:
    """The rows of about ``most`` directions, which fill patches spread over them all."""
    chance = np.random.default_rng(0).random(PATCHES.npix)[pixel_of(direction, PATCHES)]
    return np.flatnonzero(chance <= np.quantile(chance, min(most / len(direction), 1)))


class Neighbourhood:
    """The close pairs among targets (N, 3), found once for any number of assignments."""

    def __init__(self, direction: np.ndarray) -> None:
        edges = np.radians(ANGLES / 3600)
        self.first, self.second = (
            KDTree(direction).query_pairs(edges[-1], output_type="ndarray").T.astype(np.int32)
        )
        apart = np.sqrt(sum((axis[self.first] - axis[self.second]) ** 2 for axis in direction.T))
        self.bin = np.searchsorted(edges[1:-1], apart).astype(np.int16)

    def summary(self, ntile: np.ndarray, fibred: np.ndarray) -> FibreSummary:
        """Targets that no tile reaches are left out, as they are from a parent catalogue."""
        kind = np.minimum(ntile, NTILE_CLASSES).astype(np.int16)
        pair_kind, ends = np.minimum(kind[self.first], kind[self.second]), (self.first, self.second)
        crowding = sum(np.bincount(end[pair_kind > 0], minlength=len(kind)) for end in ends)
        is_sparse = np.less(crowding, MAX_PAIR_CROWDING)
        pair_kind *= is_sparse[self.first] & is_sparse[self.second]
        return FibreSummary(
            _tally(kind, np.searchsorted(CROWDING[1:], crowding, "right"), fibred, len(CROWDING) - 1),
            _tally(pair_kind, self.bin, fibred[self.first] & fibred[self.second], len(ANGLES) - 1),
        )


def _tally(kind: np.ndarray, column: np.ndarray, fibred: np.ndarray, bins: int) -> np.ndarray:
    counts = np.bincount(2 * (kind * bins + column) + fibred, minlength=2 * (NTILE_CLASSES + 1) * bins)
    counts = counts.reshape(-1, bins, 2)[1:]
    return np.array([counts[..., 1], counts.sum(axis=-1)])
