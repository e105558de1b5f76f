"""A sample's mock galaxies among their rivals for fibres: every target of a flux-limited survey."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from cicflow.mocks.galaxies import BoxGalaxies, populate
from cicflow.mocks.light_cone import TiledBox
from cicflow.model.hosts import Hosts
from cicflow.sky import SQUARE_DEGREE

# Brighter and fainter galaxies have the sample's HOD, moved in mass by so many of the grid's 0.02 dex cells.
SHIFTS = np.arange(-75, 41, 5)
# Targets that the catalogue lacks are given a bright survey's density: exp(-(d / DEPTH)^1.5), in Mpc/h.
DEPTH, FARTHEST, STEP = 400.0, 1400.0, 50.0
SHELLS = 7


class FluxLimitedBox:
    """Galaxies of all brightnesses in the same halos, of which the sample's have the mean ``occupation``.

    Each has an abundance: the number density of those brighter, in (h/Mpc)^3.
    """

    def __init__(self, hosts: Hosts, occupation: np.ndarray, rng: np.random.Generator) -> None:
        by_mass = occupation.reshape(2, -1, len(hosts.grid.percentile))
        cells, own = np.arange(by_mass.shape[1]), int(np.searchsorted(SHIFTS, 0))
        # Cells without halos have no occupation of their own, so they take that of the nearest above.
        filled = np.flatnonzero(hosts.grid.cell_halos.reshape(len(cells), -1).all(axis=1))
        moved = filled[np.searchsorted(filled, cells + SHIFTS[:, None]).clip(max=len(filled) - 1)]
        means = np.moveaxis(by_mass[:, moved], 1, 0).reshape(len(SHIFTS), 2, -1)
        means[own] = occupation
        means[own:], means[own::-1] = (
            np.maximum.accumulate(means[own:]),
            np.minimum.accumulate(means[own::-1]),
        )
        totals = np.append(0, means.sum(axis=1) @ hosts.grid.cell_halos) / hosts.box_size**3
        self.galaxies, self.box_size = populate(hosts, means[-1], rng), hosts.box_size
        # One draw a galaxy decides every threshold, which makes the samples nest.
        cell, flat = self.galaxies.cell, means.reshape(len(SHIFTS), -1)
        draw = rng.random(len(cell)) * flat[-1, cell]
        level = sum(draw >= mean[cell] for mean in flat[:-1])
        self.abundance = totals[level] + rng.random(len(cell)) * np.diff(totals)[level]
        self.sample_density, self.most_density = totals[own + 1], totals[-1]

    def limit(
        self, distance: np.ndarray, per_area: np.ndarray, density: float, sample_range: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances, and the abundance that a survey of ``density`` targets per deg² reaches at each.

        It follows the catalogue's galaxies at ``distance``, each of which stands for ``per_area`` per deg².
        """
        edges = np.arange(0, max(FARTHEST, sample_range[1]) + STEP, STEP)
        middle, volume = edges[1:] - STEP / 2, SQUARE_DEGREE * np.diff(edges**3) / 3
        known = np.histogram(distance, edges, weights=per_area)[0] / volume
        amounts = np.append(0, np.geomspace(1e-5, 10, 200))[:, None] * np.exp(-((middle / DEPTH) ** 1.5))
        limits = np.minimum(known + amounts, self.most_density)
        chosen = np.interp(density, limits @ volume, np.arange(len(limits)))
        return middle, np.array([np.interp(chosen, np.arange(len(limits)), each) for each in limits.T])

    def shells(
        self, limit: tuple[np.ndarray, np.ndarray], sample_range: Sequence[float]
    ) -> Iterator[tuple[TiledBox, np.ndarray, list[float]]]:
        """Spans of distance, each with a box of no more galaxies than it needs, and their abundances."""
        for near, far in pairwise(np.linspace(1, limit[0][-1] + STEP / 2, SHELLS + 1)):
            most = np.interp(np.linspace(near, far, 50), *limit).max()
            has_sample = near < sample_range[1] and far > sample_range[0]
            rows = np.flatnonzero(self.abundance < max(most, has_sample * self.sample_density))
            box = TiledBox(BoxGalaxies(*(column[rows] for column in self.galaxies)), self.box_size)
            yield box, self.abundance[rows], [near, far]
