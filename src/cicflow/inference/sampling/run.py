"""The chain that a fit keeps: run on what the search found, and checked against the table."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cicflow.device import POINTS_AT_ONCE
from cicflow.inference.sampling.agreement import Agreement, check_against_table
from cicflow.inference.sampling.chain import (
    Chain,
    has_converged,
    kept_samples,
    run_chain,
    start_chain,
)
from cicflow.inference.sampling.moves import draw_walkers, mixed_moves
from cicflow.inference.sampling.search import Search
from cicflow.inference.sampling.settings import Sampling
from cicflow.inference.target import Target

log = logging.getLogger(__name__)

# For each attempt, the autocorrelation time in steps past which its chain is abandoned for better moves.
MAX_AUTOCORRELATION_TIMES = (40, 60, 120, np.inf, np.inf, np.inf)


class Sampled(NamedTuple):
    """A chain, and how well the search's emulator agrees with the table over it."""

    chain: Chain
    agreement: Agreement
    is_emulated: bool


def sample_posterior(search: Search, settings: Sampling, checkpoint_directory: Path | None) -> Sampled:
    """Run chains until one mixes well and agrees with the table. Each that fails refines the search."""
    is_on_table = settings.sampler == "nuts" or (search.target.is_costly and not settings.emulate)
    for attempt, max_time in enumerate(() if is_on_table else MAX_AUTOCORRELATION_TIMES):
        checkpoint = checkpoint_directory and checkpoint_directory / f"{attempt}.h5"
        chain = _run_chain(
            search.target, search, settings, checkpoint, np.inf if settings.steps else max_time
        )
        samples = kept_samples(chain, settings)
        if (
            not settings.steps
            and chain.autocorrelation.max() > max_time
            and not has_converged(chain, settings)
        ):
            log.info(
                "The autocorrelation time is %.0f steps; refitting the proposal and sampling again",
                chain.autocorrelation.max(),
            )
        else:
            agreement = check_against_table(search.target, samples, settings.effective_samples, search.rng)
            if agreement.suffices(settings.effective_samples):
                return Sampled(chain, agreement, search.target.is_costly)
            log.info(
                "The emulator is not yet good enough (scatter %.2f, shift %.2f); sampling again",
                agreement.scatter,
                agreement.shift,
            )
            assert agreement.worst_points is not None
            search.add_examples(search.target.examples(agreement.worst_points))
        search.refine(samples)
    if not is_on_table:
        log.warning("The emulator does not agree with the table; sampling the table itself")
    checkpoint = checkpoint_directory and checkpoint_directory / "table.h5"
    chain = _run_chain(replace(search.target, emulator=None), search, settings, checkpoint, np.inf)
    return Sampled(
        chain, check_against_table(search.target, kept_samples(chain, settings), 0, search.rng), False
    )


def _run_chain(
    target: Target,
    search: Search,
    settings: Sampling,
    checkpoint: Path | None,
    max_autocorrelation_time: float,
) -> Chain:
    samples = search.sampler.resample()
    moves: Any = mixed_moves(search.mixture)
    walker_count = settings.walkers
    if settings.sampler == "nuts":
        from cicflow.inference.sampling.nuts import CHAINS, NutsMove

        moves = NutsMove(target, samples, search.rng)
        walker_count = CHAINS
    if target.is_costly and target.emulator is None:
        # A padded batch of the table's own predictions would waste most of a step on a CPU.
        target = replace(target, batch=min(walker_count, POINTS_AT_ONCE))
    walkers = draw_walkers(target, samples, walker_count, search.rng)
    chain = start_chain(walkers, target(walkers), search.rng)
    return run_chain(target, chain, moves, settings, checkpoint, max_autocorrelation_time)
