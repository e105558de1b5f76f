"""A synthetic survey on DESI's real tiles, with the catalogues that DR1 has."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from cicflow.catalogs.surveys.fibre_record import FibreRecord, record_fibres
from cicflow.catalogs.surveys.regions import cut_regions
from cicflow.catalogs.surveys.survey import Galaxies, Randoms, Survey, always_assigned
from cicflow.cosmology import Cosmology
from cicflow.mocks.light_cone import TiledBox
from cicflow.model.hosts import Hosts
from cicflow.randomness import stream
from cicflow.sky import SQUARE_DEGREE, tangent_basis, unit_vectors
from cicflow.spatial import space_filling_order
from cicflow.synthetic.survey import above_flux_limit, populate_with_magnitudes
from cicflow.validation.desi_fibres import Instrument, read_instrument_table

TARGET_DENSITY, RANDOM_DENSITY = 860.0, 5000.0  # as in DR1's bright survey, per deg²
# Jackknife regions: their area in deg², and the fewest and the most.
REGIONS = (25, 20, 100)
Z_LIMITS = (0.03, 0.42)
# Which tiles, as a pandas query, and the RA and Dec of the cap that is observed. They leave about 64% and
# 80% of the targets with fibres.
TILINGS = {"dr1": ("IN_DR1 == 1 and DEC > 8", 190.0, 45.0), "three_passes": ("PASS < 3", 190.0, 30.0)}


class Parent(NamedTuple):
    """Every target within reach of a fibre. The first have redshifts and magnitudes, and are ``galaxies``."""

    direction: np.ndarray
    ntile: np.ndarray
    bits: np.ndarray  # (targets, 3) as `Instrument.assign` gives them; the last assignment is the real one
    galaxies: Galaxies

    @property
    def observed(self) -> tuple[np.ndarray, np.ndarray]:
        """Which targets have fibres, and their bitweights."""
        return self.bits[:, 2] > 0, self.bits[:, :2].copy()


class TiledSurvey:
    """A footprint and its randoms, in which any number of universes can be observed.

    ``tiles`` and ``positioners`` are CSV files, ``tiling`` is one of TILINGS, and ``radius`` is in degrees.
    """

    def __init__(
        self, tiles: str, positioners: str, tiling: str, radius: float, cosmology: Any, seed: int
    ) -> None:
        rng, self.cosmology = stream(seed, "tiled survey"), Cosmology(cosmology)
        query, *centre = TILINGS[tiling]
        table = read_instrument_table(tiles, "PASS", "RA", "DEC", "IN_DR1").query(query)
        self.instrument = Instrument(
            table, read_instrument_table(positioners, "PETAL", "X", "Y", "PATROL"), rng
        )
        self.centre, self.radius = unit_vectors(*np.array(centre)), float(np.radians(radius))
        self.cap_area = 2 * np.pi * (1 - np.cos(self.radius)) / SQUARE_DEGREE
        count = round(RANDOM_DENSITY * self.cap_area)
        height, turn = rng.uniform(np.cos(self.radius), 1, count), rng.uniform(0, 2 * np.pi, count)
        width = np.sqrt(1 - height**2)
        direction = np.column_stack([width * np.cos(turn), width * np.sin(turn), height]) @ tangent_basis(
            self.centre
        )
        direction = direction[space_filling_order(direction, -1, 1)]
        ntile = self.instrument.ntile(direction)
        direction, ntile = direction[ntile > 0], ntile[ntile > 0]
        self._sparse = direction[:: 1 + len(direction) // 200_000]
        self.regions = int(np.clip(len(direction) / RANDOM_DENSITY / REGIONS[0], *REGIONS[1:]))
        region = cut_regions(self._sparse, direction, self.regions)[1]
        order = np.argsort(region, kind="stable")
        self.randoms, self.random_ntile = (
            Randoms(direction, np.ones(len(region)), region)[order],
            ntile[order],
        )

    def parent(self, hosts: Hosts, hod: Mapping[str, float], rng: np.random.Generator) -> Parent:
        """Populate the halos with ``hod`` (the one at M_r < -20.5), cut a light cone and assign fibres."""
        galaxies, magnitudes = populate_with_magnitudes(hosts, hod, rng)
        box, distances = TiledBox(galaxies, hosts.box_size), self.cosmology.distance(Z_LIMITS).tolist()

        def light_cone() -> list[np.ndarray]:
            observer, turn = rng.uniform(0, hosts.box_size, 3), Rotation.random(rng=rng).as_matrix()
            cone = box.cone(observer, turn, self.centre, self.radius, distances)
            return above_flux_limit(cone, magnitudes, self.cosmology)

        # Whatever the HOD, the survey has DR1's density. Too many targets lose their faintest. Too few take
        # another observer's, which stand for those fainter than the box holds and those farther away.
        (*seen, flux), others = light_cone(), light_cone()[0]
        total = round(TARGET_DENSITY * self.cap_area)
        direction, redshift, magnitude = (column[np.sort(np.argsort(-flux)[:total])] for column in seen)
        wanted = total - len(direction)
        everything = np.vstack([direction, others[rng.random(len(others)) < wanted / len(others)]])
        ntile = self.instrument.ntile(everything)
        rows = np.flatnonzero(ntile[: len(direction)])
        rows = rows[np.argsort(redshift[rows])]
        region = cut_regions(self._sparse, direction[rows], self.regions)[1]
        own = (
            direction[rows],
            redshift[rows],
            magnitude[rows],
            always_assigned(len(rows)),
            np.ones(len(rows)),
        )
        rows = np.append(rows, len(direction) + np.flatnonzero(ntile[len(direction) :]))
        return Parent(
            everything[rows],
            ntile[rows],
            self.instrument.assign(everything[rows], rng),
            Galaxies(*own, region),
        )

    def survey(self, parent: Parent) -> Survey:
        """The galaxies that are observed."""
        fibred, bitweights = (column[: len(parent.galaxies)] for column in parent.observed)
        galaxies = replace(parent.galaxies, bitweights=bitweights)[fibred]
        return Survey(
            galaxies, self.randoms, RANDOM_DENSITY, list(range(self.regions)), list(Z_LIMITS), {}, True
        )

    def fibres(self, parent: Parent) -> FibreRecord:
        """As `cicflow.read_fibres` would read it."""
        return record_fibres(
            parent.direction, parent.ntile, parent.observed[0], self.randoms.direction, self.random_ntile
        )
