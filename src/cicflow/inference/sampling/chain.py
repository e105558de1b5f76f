"""emcee, run until its chain has converged, and able to resume."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import emcee
import numpy as np

from cicflow.errors import InputError
from cicflow.inference.sampling.autocorrelation import estimate_autocorrelation_time
from cicflow.inference.sampling.settings import Sampling
from cicflow.progress import progress
from cicflow.storage import Product

log = logging.getLogger(__name__)

STEPS_AT_ONCE = 100
SECONDS_BETWEEN_CHECKPOINTS = 15.0
BURN_IN_TIMES = 3


@dataclass(frozen=True)
class Chain(Product):
    """An ensemble's walk so far, with what it takes to carry on."""

    positions: np.ndarray  # (steps, walkers, free)
    log_probability: np.ndarray  # (steps, walkers)
    random_state: list[Any]

    @cached_property
    def autocorrelation(self) -> np.ndarray:
        """Each parameter's integrated autocorrelation time in steps."""
        return estimate_autocorrelation_time(self.positions)


def burn_in(chain: Chain, settings: Sampling) -> int:
    """The steps to discard."""
    if settings.steps:
        return settings.burn_in
    return max(
        settings.burn_in, min(int(BURN_IN_TIMES * chain.autocorrelation.max()), len(chain.positions) // 2)
    )


def kept_samples(chain: Chain, settings: Sampling) -> np.ndarray:
    """Every walker's positions after burn-in, (count, free)."""
    return chain.positions[burn_in(chain, settings) :].reshape(-1, chain.positions.shape[2])


def steps_needed(chain: Chain, settings: Sampling) -> int:
    """The length at which the chain counts as converged."""
    multiple = max(settings.autocorrelation_times, settings.effective_samples / chain.positions.shape[1])
    return burn_in(chain, settings) + int(np.ceil(multiple * chain.autocorrelation.max()))


def has_converged(chain: Chain, settings: Sampling) -> bool:
    """Whether the chain is as long as it needs to be."""
    return len(chain.positions) >= steps_needed(chain, settings)


def walk(log_probability: Callable[[np.ndarray], np.ndarray], chain: Chain, steps: int, moves: Any) -> Chain:
    """The chain, ``steps`` longer."""
    _, walkers, free = chain.positions.shape
    sampler = emcee.EnsembleSampler(walkers, free, log_probability, moves=moves, vectorize=True)
    name, key, *rest = chain.random_state
    state = emcee.State(
        chain.positions[-1],
        log_prob=chain.log_probability[-1],
        random_state=(name, np.array(key, np.uint32), *rest),
        copy=True,
    )
    state = sampler.run_mcmc(state, steps, skip_initial_state_check=True)
    return Chain(
        np.concatenate([chain.positions, sampler.get_chain()]),
        np.concatenate([chain.log_probability, sampler.get_log_prob()]),
        list(state.random_state),
    )


def start_chain(walkers: np.ndarray, log_probability: np.ndarray, rng: np.random.Generator) -> Chain:
    """A chain of one step, from positions (walkers, free) and the log probability at each."""
    random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    return Chain(walkers[None], log_probability[None], list(random_state))


def run_chain(
    log_probability: Callable[[np.ndarray], np.ndarray],
    chain: Chain,
    moves: Any,
    settings: Sampling,
    checkpoint: Path | None = None,
    max_autocorrelation_time: float = np.inf,
) -> Chain:
    """Sample to the end, or until an autocorrelation time exceeds ``max_autocorrelation_time`` steps.

    It resumes from ``checkpoint`` if that has the same start as ``chain``, and the same log probability
    there.
    """
    saved = _resumable(checkpoint, chain)
    last_saved, bar = time.monotonic(), progress("Sampling")
    # Lengths are tested in the same sequence on resuming, so the chain ends where it would have.
    goal = settings.steps or min(settings.burn_in + 2 * STEPS_AT_ONCE, settings.max_steps)
    while True:
        if saved is not None:
            chain = Chain(saved.positions[:goal], saved.log_probability[:goal], saved.random_state)
        while len(chain.positions) < goal:
            saved, bar.total = None, goal
            chain = walk(log_probability, chain, min(STEPS_AT_ONCE, goal - len(chain.positions)), moves)
            bar.update(len(chain.positions) - bar.n)
            if time.monotonic() - last_saved > SECONDS_BETWEEN_CHECKPOINTS:
                log.info("step %d of at least %d", len(chain.positions), goal)
                last_saved = time.monotonic()
                if checkpoint:
                    chain.save(checkpoint)
        needed = steps_needed(chain, settings)
        if (
            settings.steps
            or goal >= min(needed, settings.max_steps)
            or chain.autocorrelation.max() > max_autocorrelation_time
        ):
            break
        goal = min(max(min(needed, 2 * goal), goal + goal // 20), settings.max_steps)
    bar.close()
    if checkpoint and saved is None:
        chain.save(checkpoint)
    return chain


def _resumable(checkpoint: Path | None, fresh: Chain) -> Chain | None:
    if checkpoint is None or not checkpoint.exists():
        return None
    try:
        saved = Chain.load(checkpoint)
    except InputError:
        log.warning("%s is damaged; starting afresh", checkpoint)
        return None
    if not all(
        np.array_equal(getattr(saved, k)[0], getattr(fresh, k)[0]) for k in ("positions", "log_probability")
    ):
        log.info("The inputs have changed since %s; starting afresh", checkpoint)
        return None
    log.info("Resuming at step %d", len(saved.positions))
    return saved
