"""Mock fibres: a lattice of positioners for each pass, laid wherever a map says that the survey made one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from astropy_healpix import HEALPix
from numba import njit

from cicflow.catalogs.surveys.fibre_record import pixel_of
from cicflow.randomness import stream
from cicflow.sky import tangent_basis
from cicflow.threads import map_threads

# Each field is flat enough for one lattice, and no point of it is over so many degrees from its centre.
FIELDS, FIELD_RADIUS = HEALPix(16, order="nested"), 4.5
MAX_PASSES = 16
ASSIGNMENTS = 129


class FocalPlane(NamedTuple):
    """The defaults are about DESI's, and are where a calibration starts."""

    density: float = 670.0  # positioners per deg²
    patrol: float = 0.0247  # the radius that each reaches, degrees
    live: float = 0.84  # the share that work
    busy: float = 0.05  # of those, the share that skies, standards and other targets take
    collision: float = 0.008  # the least distance between two fibres, degrees


@dataclass(frozen=True)
class Tiling:
    """A focal plane, and the number of ``passes`` that it makes over any directions (N, 3)."""

    plane: FocalPlane
    passes: Callable[[np.ndarray], np.ndarray]
    seed: int

    def ntile(self, direction: np.ndarray) -> np.ndarray:
        """In how many passes a live positioner reaches each direction."""
        ntile = np.zeros(len(direction), int)
        for rows, own in self._by_field(direction, lambda _, __, near: (near[:, :, 0] >= 0).sum(axis=0)):
            ntile[rows] = own
        return ntile

    def assign(self, direction: np.ndarray, assignments: int = ASSIGNMENTS) -> np.ndarray:
        """Bits (N, 3) uint64: the first two words are bitweights, and the last is 1 for a target observed.

        Only the targets' priorities differ between assignments, so some pairs are never observed together.
        """
        bits, plane = np.zeros((len(direction), 3), np.uint64), self.plane

        def assign_field(field: int, place: np.ndarray, near: np.ndarray) -> np.ndarray:
            rng = stream(self.seed, "priorities", field)
            return _assign(place, near, plane.busy, plane.collision, assignments, rng)

        for rows, own in self._by_field(direction, assign_field):
            bits[rows] = own
        return bits

    def _by_field(self, direction: np.ndarray, work: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows in each field, with ``work(field, places in degrees, nearby positioners)`` for them."""
        field, spacing = (
            pixel_of(direction, FIELDS).astype(np.int16),
            (self.plane.density * 0.75**0.5) ** -0.5,
        )
        order, passes = np.argsort(field, kind="stable"), np.minimum(self.passes(direction), MAX_PASSES)

        def in_field(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            number = int(field[rows[0]])
            place = np.degrees(direction[rows] @ tangent_basis(np.array(FIELDS.healpix_to_xyz(number)))[:2].T)
            lattices = stream(self.seed, "lattices", number).random((MAX_PASSES, 4))[: passes[rows].max()]
            scaled = (place / spacing, self.plane.patrol / spacing, int(2 * FIELD_RADIUS / spacing))
            return rows, work(number, place, _nearby(*scaled, passes[rows], lattices, self.plane.live))

        return map_threads(in_field, filter(len, np.split(order, np.flatnonzero(np.diff(field[order])) + 1)))


@njit(cache=True, nogil=True, inline="always")
def _chance(number: int, salt: float) -> float:
    """A uniform number that depends only on its arguments, by SplitMix64's mixing."""
    word = (np.uint64(number) + np.uint64(salt * 2.0**52)) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (word >> np.uint64(11)) / 2.0**53


@njit(cache=True, nogil=True)
def _nearby(
    place: np.ndarray, patrol: float, middle: int, passes: np.ndarray, lattices: np.ndarray, live: float
) -> np.ndarray:
    """By pass, the three positioners about each place, in units of their spacing; (passes, N, 3).

    Those that can take it come first, the nearest leading. The number of any other is inverted, and so
    negative.
    """
    near = np.full((len(lattices), len(place), 3), -1, np.int32)
    gaps = np.empty(3)
    for number, (turn, along, across, salt) in enumerate(lattices):
        cosine, sine = np.cos(turn * np.pi), np.sin(turn * np.pi)
        for t in np.flatnonzero(passes > number):
            x, y = cosine * place[t, 0] + sine * place[t, 1], cosine * place[t, 1] - sine * place[t, 0]
            # On axes 60 degrees apart, the positioners are at whole numbers.
            a, b = x - y / 3**0.5 + along + middle, 2 * y / 3**0.5 + across + middle
            far, own = int(a % 1 + b % 1 > 1), near[number, t]
            for corner, (i, j) in enumerate(((far, far), (1, 0), (0, 1))):
                positioner, u, v = (int(a) + i) * 2 * middle + int(b) + j, a % 1 - i, b % 1 - j
                gap = u * u + u * v + v * v
                if gap > patrol**2 or _chance(positioner, salt) > live:
                    positioner, gap = ~positioner, np.inf
                slot = corner
                while slot and gaps[slot - 1] > gap:
                    gaps[slot], own[slot] = gaps[slot - 1], own[slot - 1]
                    slot -= 1
                gaps[slot], own[slot] = gap, positioner
    return near


@njit(cache=True, nogil=True)
def _assign(
    place: np.ndarray,
    near: np.ndarray,
    busy: float,
    collision: float,
    assignments: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """In each pass, the targets still waiting take their turns at the nearest positioner that is free."""
    bits, order = np.zeros((len(place), 3), np.uint64), np.arange(len(place))
    holder = np.empty(np.abs(near).max() + 1, np.int32)
    for assignment in range(ASSIGNMENTS - assignments, ASSIGNMENTS):
        for k in range(1, len(order)):
            other = int(rng.random() * (k + 1))
            order[k], order[other] = order[other], order[k]
        waiting, left = order.copy(), len(order)
        for own in near:
            holder[:], salt, still = -1, rng.random(), 0
            for t in waiting[:left]:
                chosen = -1
                for corner in range(2, -1, -1):
                    if (
                        own[t, corner] >= 0
                        and holder[own[t, corner]] < 0
                        and _chance(own[t, corner], salt) >= busy
                    ):
                        chosen = own[t, corner]
                for corner in range(3 if chosen >= 0 else 0):
                    rival = holder[max(own[t, corner], ~own[t, corner])]
                    apart = (place[rival, 0] - place[t, 0]) ** 2 + (place[rival, 1] - place[t, 1]) ** 2
                    if rival >= 0 and apart < collision**2:
                        chosen = -1
                if chosen >= 0:
                    holder[chosen] = t
                    bits[t, assignment // 64] |= np.uint64(1) << np.uint64(assignment % 64)
                else:
                    waiting[still] = t
                    still += 1
            left = still
    return bits


def as_observed(bits: np.ndarray, assignment: int) -> tuple[np.ndarray, np.ndarray]:
    """Which targets are observed, and their bitweights, had that one of the 128 others been the real one."""
    word, bit = divmod(assignment, 64)
    mask, bitweights = np.uint64(1 << bit), bits[:, :2].copy()
    bitweights[:, word] = bitweights[:, word] & ~mask | bits[:, 2] * mask
    return bits[:, word] & mask > 0, bitweights
