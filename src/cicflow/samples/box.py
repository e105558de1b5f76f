"""Galaxies in a periodic box, and its jackknife regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import qmc

from cicflow.randomness import stream


@dataclass(frozen=True)
class BoxSample:
    """Positions (N, 3) are in redshift space, comoving Mpc/h, with z the line of sight.

    The regions are cubes, ``sides`` of them along each axis.
    """

    position: np.ndarray
    box_size: float
    sides: int
    seed: int

    @property
    def regions(self) -> int:
        """The number of jackknife regions."""
        return self.sides**3

    @cached_property
    def region(self) -> np.ndarray:
        """Of each galaxy."""
        return self.region_of(self.position)

    def region_of(self, position: np.ndarray) -> np.ndarray:
        """Of any points (N, 3) in the box."""
        steps = (position * (self.sides / self.box_size)).astype(int)
        return np.ravel_multi_index(tuple(steps.T), (self.sides,) * 3, mode="clip")

    def random_points(self, least: float, purpose: str) -> np.ndarray:
        """At least so many points (N, 3), spread more evenly than independent ones would be."""
        sequence = qmc.Sobol(3, rng=stream(self.seed, purpose))
        return self.box_size * sequence.random_base2(int(np.ceil(np.log2(least))))
