"""A toy fibre assignment: each fibre takes one target a pass from its own patch of sky."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from cicflow.sky import tangent_basis

WORDS = 2
ASSIGNMENTS = 1 + 64 * WORDS


@dataclass(frozen=True)
class Fibres:
    """``density`` fibres per deg², over ``passes`` that are each offset at random.

    Without ``dither`` every assignment has the same offsets, as in DESI's main survey, so that
    some close pairs can never be observed together.
    """

    density: float = 700.0
    passes: int = 3
    dither: bool = True


def assign_fibres(
    direction: np.ndarray, centre: np.ndarray, fibres: Fibres, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For targets (N, 3) in a field about ``centre``: which were observed, and bitweights (N, 2)."""
    patch = np.degrees(direction @ tangent_basis(centre)[:2].T) * np.sqrt(fibres.density)
    patch -= patch.min(axis=0, initial=0)
    offsets = rng.random((ASSIGNMENTS if fibres.dither else 1, fibres.passes, 2))
    priority = rng.random((ASSIGNMENTS, len(patch)), np.float32)
    assigned = _assign(patch, offsets, priority, int(patch.max(initial=0)) + 2)
    bits = np.packbits(assigned[:, 1:], axis=1, bitorder="little")
    return assigned[:, 0], np.ascontiguousarray(bits).view(np.uint64)


@njit(cache=True, nogil=True)
def _assign(patch: np.ndarray, offsets: np.ndarray, priority: np.ndarray, side: int) -> np.ndarray:
    assigned = np.zeros((len(patch), len(priority)), np.bool_)
    chosen = np.full(side * side, -1, np.int32)
    fibre, waiting = np.empty(len(patch), np.int32), np.empty(len(patch), np.int32)
    for trial in range(len(priority)):
        left = len(patch)
        for k in range(left):
            waiting[k] = k
        for number in range(offsets.shape[1]):
            x = offsets[trial % len(offsets), number, 0]
            y = offsets[trial % len(offsets), number, 1]
            for k in range(left):
                i = waiting[k]
                fibre[k] = int(patch[i, 0] + x) * side + int(patch[i, 1] + y)
                rival = chosen[fibre[k]]
                if rival < 0 or priority[trial, i] > priority[trial, rival]:
                    chosen[fibre[k]] = i
            still = 0
            for k in range(left):
                if chosen[fibre[k]] == waiting[k]:
                    assigned[waiting[k], trial] = True
                    chosen[fibre[k]] = -1
                else:
                    waiting[still] = waiting[k]
                    still += 1
            left = still
    return assigned
