"""A survey's footprint as HEALPix pixels, so that mock galaxies can be cut to it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from astropy_healpix import HEALPix

from cicflow.catalogs.surveys.survey import Randoms, Survey
from cicflow.mocks.light_cone import TiledBox
from cicflow.sky import SQUARE_DEGREE

# Pixels are as small as leaves them this many randoms, so that half-full ones mark the edge.
MIN_RANDOMS_PER_PIXEL = 24
RANDOMS_AT_ONCE = 8e6


class Seen(NamedTuple):
    """The galaxies of a box that fall in a footprint."""

    rows: np.ndarray  # in the box
    direction: np.ndarray
    distance: np.ndarray  # in redshift space, Mpc/h
    region: np.ndarray


class Footprint:
    """The pixels that are at least half covered, each with its region and mean completeness."""

    def __init__(self, survey: Survey) -> None:
        whole_sky = 4 * np.pi / SQUARE_DEGREE * survey.random_density
        level = max(0, int(np.log2(whole_sky / 12 / MIN_RANDOMS_PER_PIXEL) / 2))
        self.healpix = HEALPix(2**level, order="nested")
        self.per_pixel = whole_sky / self.healpix.npix
        randoms = survey.randoms
        pixels, first, rows, counts = np.unique(
            self._pixel_of(randoms.direction), return_index=True, return_inverse=True, return_counts=True
        )
        covered = counts >= self.per_pixel / 2
        self.pixels, self.region = pixels[covered], randoms.region[first[covered]]
        self.completeness = (np.bincount(rows, randoms.weight) / counts)[covered]
        self.coverage = counts[covered] / self.per_pixel

    @property
    def directions(self) -> np.ndarray:
        """Of the pixels' centres, (pixels, 3)."""
        return np.column_stack(self.healpix.healpix_to_xyz(self.pixels))

    def randoms(self, rng: np.random.Generator, kept: Callable[[Randoms], Randoms]) -> Randoms:
        """New randoms at the survey's density, which fit the pixels exactly; of them, those ``kept``."""
        by_region, parts = np.argsort(self.region, kind="stable"), []
        for own in np.array_split(by_region, 1 + int(len(by_region) * self.per_pixel / RANDOMS_AT_ONCE)):
            rows = np.repeat(own, rng.poisson(self.per_pixel, len(own)))
            direction = np.column_stack(
                self.healpix.healpix_to_xyz(self.pixels[rows], *rng.random((2, len(rows))))
            )
            parts.append(vars(kept(Randoms(direction, self.completeness[rows], self.region[rows]))).values())
        return Randoms(*map(np.concatenate, zip(*parts, strict=True)))

    def cut(
        self,
        box: TiledBox,
        observer: np.ndarray,
        turn: np.ndarray,
        distances: Sequence[float],
        rng: np.random.Generator,
    ) -> Seen:
        """What an observer sees between two ``distances``; `TiledBox.cone` describes the rest."""
        parts = []
        for region, cap in self.caps.items():
            found = box.cone(observer, turn, *cap, distances)
            seen = self.observes(found[1], region, rng)
            parts.append([*(column[seen] for column in found), np.full(seen.sum(), region, np.int32)])
        return Seen(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def caps(self) -> dict[int, tuple[np.ndarray, float]]:
        """By region, the centre and the radius in radians of a cap that holds it."""
        directions, caps = self.directions, {}
        margin = 1.1 * self.healpix.pixel_resolution.to_value("radian")
        for region in np.unique(self.region).tolist():
            own = directions[self.region == region]
            centre = own.sum(axis=0) + 1e-6 * own[0]
            centre /= np.linalg.norm(centre)
            caps[region] = centre, min(np.arccos(np.clip(np.min(own @ centre), -1, 1)) + margin, np.pi)
        return caps

    def observes(self, direction: np.ndarray, region: int, rng: np.random.Generator) -> np.ndarray:
        """Which of the directions (N, 3) lie in a region, and survive its completeness."""
        pixels = self._pixel_of(direction)
        row = np.minimum(np.searchsorted(self.pixels, pixels), len(self.pixels) - 1)
        covered = self.pixels[row] == pixels
        return covered & (self.region[row] == region) & (rng.random(len(row)) < self.completeness[row])

    def _pixel_of(self, direction: np.ndarray) -> np.ndarray:
        return self.healpix.xyz_to_healpix(*direction.T)
