"""emcee's moves, and the walkers that they start from."""

from typing import Any

import numpy as np
from emcee.moves import DEMove, MHMove, Move

from cicflow.inference.sampling.mixture import Mixture

# Independent proposals are drawn and evaluated in multiples of this count.
PROPOSAL_BLOCK = 256
# The fractions of a chain's steps that are independent jumps and differential evolution; the rest are local.
JUMP_FRACTION = 0.88
DIFFERENTIAL_FRACTION = 0.01


class JumpMove(Move):
    """Metropolis-Hastings with independent proposals from a mixture.

    The proposals do not depend on the walkers, so they are evaluated ahead, in full batches.
    """

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self.random: Any = None
        # Columns are the log probability, the mixture's log density and the point.
        self.queue = np.empty((0, 2 + mixture.dimension))
        self.walkers = self.queue

    def propose(self, model: Any, state: Any) -> tuple[Any, np.ndarray]:
        """emcee's interface: return the ensemble one step on, and which walkers moved."""
        walker_count = len(state.coords)
        # Each sampler starts with an empty queue, so that a resumed chain equals an unbroken one.
        if model.random is not self.random:
            self.random = model.random
            self.queue = self.walkers = self.queue[:0]
        if (missing_count := walker_count - len(self.queue)) > 0:
            points = self.mixture.draw(-(-missing_count // PROPOSAL_BLOCK) * PROPOSAL_BLOCK, model.random)
            self.queue = np.vstack([self.queue, self._tabulate(points, model.compute_log_prob_fn(points)[0])])
        if not np.array_equal(state.coords, self.walkers[:, 2:]):
            self.walkers = self._tabulate(state.coords, state.log_prob)
        proposals = self.queue[:walker_count]
        self.queue = self.queue[walker_count:]
        log_ratio = (proposals[:, 0] - proposals[:, 1]) - (self.walkers[:, 0] - self.walkers[:, 1])
        is_accepted = np.log(model.random.random(walker_count)) < log_ratio
        self.walkers = np.where(is_accepted[:, None], proposals, self.walkers)
        state.coords = self.walkers[:, 2:].copy()
        state.log_prob = self.walkers[:, 0].copy()
        return state, is_accepted

    def _tabulate(self, points: np.ndarray, log_probability: np.ndarray) -> np.ndarray:
        return np.column_stack([log_probability, self.mixture.log_density(points), points])


def differential_moves(free: int) -> list[tuple[Any, float]]:
    """Differential evolution at its usual scale, at a finer one for curved ridges, and between modes."""
    usual = 2.38 / np.sqrt(2 * free)
    return [(DEMove(gamma0=usual), 0.35), (DEMove(gamma0=usual / 2.5), 0.6), (DEMove(gamma0=1.0), 0.05)]


def mixed_moves(mixture: Mixture) -> list[tuple[Any, float]]:
    """Independent jumps from ``mixture``, local steps shaped by it, and a little differential evolution."""
    differential = [
        (move, DIFFERENTIAL_FRACTION * weight) for move, weight in differential_moves(mixture.dimension)
    ]
    local_fraction = 1 - JUMP_FRACTION - DIFFERENTIAL_FRACTION
    return [(JumpMove(mixture), JUMP_FRACTION), (MHMove(mixture.step), local_fraction), *differential]


def draw(samples: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows at random, distinct if there are enough. A row's chance follows how often it is repeated."""
    distinct, repeats = np.unique(samples, axis=0, return_counts=True)
    return rng.choice(distinct, count, replace=len(distinct) < count, p=repeats / repeats.sum())


def draw_walkers(
    log_probability: Any, samples: np.ndarray, walkers: int, rng: np.random.Generator
) -> np.ndarray:
    """An ensemble from rough samples, leaving out those far down, where a walker could stick."""
    candidates = draw(samples, 2 * walkers, rng)
    values = log_probability(candidates)
    depth = np.maximum(values.max() - values, 2 + samples.shape[1])
    return candidates[np.argsort(depth, kind="stable")[:walkers]]
