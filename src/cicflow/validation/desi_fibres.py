"""Fibres on DESI's own tiles and positioners. It tests the mock fibres, and shares no code with them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from cicflow.errors import InputError
from cicflow.sky import tangent_basis, unit_vectors

DEAD = 0.14
# Two arms collide if they come within this many degrees: about 2 mm on the focal plane.
KEEP_OUT = 0.008
# Each petal keeps so many positioners for skies and standard stars.
RESERVED = 50
TILE_RADIUS = 1.65  # degrees


class Options(NamedTuple):
    """For one tile: each way to put a positioner on a target, sorted by target and then by distance."""

    targets: np.ndarray  # the rows of those within reach
    starts: np.ndarray  # (targets + 1,) where each one's options begin
    positioner: np.ndarray
    clash_starts: np.ndarray  # (options + 1,)
    clashes: np.ndarray  # the options that each rules out, since the arms would touch


class Instrument:
    """Tiles, observed in the order of their passes with one set of dead positioners.

    ``tiles`` has PASS, RA and DEC. ``positioners`` has PETAL, and X, Y and PATROL in degrees.
    """

    def __init__(self, tiles: pd.DataFrame, positioners: pd.DataFrame, rng: np.random.Generator) -> None:
        tiles, live = (
            tiles.sort_values("PASS", kind="stable"),
            positioners[rng.random(len(positioners)) > DEAD],
        )
        self.centres = unit_vectors(tiles.RA.to_numpy(), tiles.DEC.to_numpy())
        self.places, self.patrol, self.petal = (
            live[["X", "Y"]].to_numpy(),
            live.PATROL.to_numpy(),
            live.PETAL.to_numpy(),
        )
        self._tree = KDTree(self.places)

    def ntile(self, direction: np.ndarray) -> np.ndarray:
        """On how many tiles a live positioner reaches each direction (N, 3)."""
        ntile = np.zeros(len(direction), int)
        for rows, offsets in self._on_tiles(direction):
            gap, nearest = self._tree.query(offsets, distance_upper_bound=self.patrol.max())
            ntile[rows] += gap < np.append(self.patrol, 0)[nearest]
        return ntile

    def assign(self, direction: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Bits (N, 3) uint64: whether each of 129 assignments, with priorities of its own, gives a fibre."""
        tiles = [self._options(*each) for each in self._on_tiles(direction)]
        words, room = np.zeros((3, len(direction)), np.uint64), np.bincount(self.petal) - RESERVED
        for number in range(129):
            priority, done = rng.random(len(direction), np.float32), np.zeros(len(direction), bool)
            for tile in tiles:
                _fill_tile(tile, np.argsort(priority[tile.targets]), self.petal, room.copy(), done)
            words[number // 64] |= done * np.uint64(1 << number % 64)
        return words.T.copy()

    def _on_tiles(self, direction: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each tile with any: the rows that fall on it, and where, in degrees from its centre."""
        tree = KDTree(direction, balanced_tree=False)
        for centre in self.centres:
            if len(rows := np.array(tree.query_ball_point(centre, np.radians(TILE_RADIUS)), int)):
                local = direction[rows] @ tangent_basis(centre).T
                yield rows, np.degrees(local[:, :2] / local[:, 2:])

    def _options(self, rows: np.ndarray, offsets: np.ndarray) -> Options:
        gap, nearest = self._tree.query(offsets, 3, distance_upper_bound=self.patrol.max())
        is_within = gap < np.append(self.patrol, 0)[nearest]
        positioner, tip = nearest[is_within], offsets[np.nonzero(is_within)[0]] @ [1, 1j]
        base, patrol = self.places[positioner] @ [1, 1j], self.patrol[positioner]
        # Two arms of half the patrol radius each. The outer one, from the elbow to the fibre, can collide.
        elbow = base + patrol / 2 * np.exp(1j * (np.angle(tip - base) - np.arccos(gap[is_within] / patrol)))
        arm = np.linspace(elbow, tip, 3).T.ravel()
        touching = (
            KDTree(np.column_stack([arm.real, arm.imag])).query_pairs(KEEP_OUT, output_type="ndarray") // 3
        )
        both = np.vstack([touching, touching[:, ::-1]]).T
        clashes = csr_array((np.ones(both.shape[1], bool), tuple(both)), (len(tip),) * 2)
        each = is_within.sum(axis=1)
        starts = np.append(0, np.cumsum(each[each > 0]))
        return Options(
            rows[each > 0], starts, positioner, clashes.indptr.astype(int), clashes.indices.astype(int)
        )


def read_instrument_table(path: str | Path, *columns: str) -> pd.DataFrame:
    """A CSV file of tiles or positioners."""
    table = pd.read_csv(path)
    if missing := set(columns) - set(table):
        raise InputError(f"{path} lacks the columns {sorted(missing)}.")
    return table


@njit(cache=True, nogil=True)
def _fill_tile(
    tile: Options, order: np.ndarray, petal: np.ndarray, room: np.ndarray, done: np.ndarray
) -> None:
    """Targets take their turns, while their petal has room."""
    is_used, is_blocked = np.zeros(len(petal), np.bool_), np.zeros(len(tile.positioner), np.bool_)
    for t in order:
        for option in range(tile.starts[t], tile.starts[t + 1]):
            positioner = tile.positioner[option]
            if not (
                done[tile.targets[t]]
                or is_used[positioner]
                or is_blocked[option]
                or room[petal[positioner]] < 1
            ):
                done[tile.targets[t]] = is_used[positioner] = True
                room[petal[positioner]] -= 1
                for clash in range(tile.clash_starts[option], tile.clash_starts[option + 1]):
                    is_blocked[tile.clashes[clash]] = True
