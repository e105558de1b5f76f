"""What fibre assignment does to the statistics, once inverse weights have been applied."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from cicflow.catalogs.surveys.fibre_summary import FibreCalibration
from cicflow.catalogs.surveys.survey import Galaxies, always_assigned, assignment_probability
from cicflow.covariance.fibre_mock import FibreMock
from cicflow.covariance.replica import Replica
from cicflow.inference.error_model import MAX_FIBRE_BIAS, MIN_UNCORRECTED_PROBABILITY, too_biased
from cicflow.measurement.result import Measurement
from cicflow.samples.jackknife import jackknife_covariance
from cicflow.samples.visibility import Visibility
from cicflow.statistics import StatisticSet
from cicflow.statistics.statistic import Block

# A small sample is observed more often, since its shift is noisier: so many galaxies in all, and the
# fewest and the most assignments.
REOBSERVING, WITH_MOCK_FIBRES = (36_000, 4, 24), (100_000, 2, 24)
# What a correction may miss, over its size; docs/validation.md gives what each was seen to.
REOBSERVING_DOUBT, MOCK_FIBRES_DOUBT = 0.4, 0.3
# Thinned counts have been validated down to this completeness, with mock fibres that match so well.
MIN_COMPLETENESS, MAX_MISMATCH = 0.58, 0.03


class FibreEffect(NamedTuple):
    """On a data vector of every block."""

    shift: np.ndarray
    scatter: np.ndarray  # the covariance of one assignment about that shift
    noise: np.ndarray  # the covariance of the shift itself


def widening(galaxies: Galaxies, replica: Replica) -> FibreEffect:
    """The observed galaxies stand for a complete catalogue, and bits of their bitweights observe it again."""
    blocks = replica.statistics.blocks.values()
    is_biased = np.concatenate([[block.is_fibre_biased] * len(block) for block in blocks])
    if np.all(assignment_probability(galaxies.bitweights) == 1):
        return FibreEffect(np.zeros(len(is_biased)), *np.zeros((2, len(is_biased), len(is_biased))))
    complete = replica.measure(replace(galaxies, bitweights=always_assigned(len(galaxies))))
    bits = (np.uint64(1 << bit) for bit in range(_assignments(complete.galaxies, *REOBSERVING)))
    effect = _effect(
        _changes(complete, (replica.measure(galaxies[galaxies.bitweights[:, 0] & bit > 0]) for bit in bits))
    )
    return effect._replace(shift=np.where(is_biased, effect.shift, 0))


def with_mock_fibres(mock: FibreMock) -> tuple[FibreEffect, Measurement]:
    """From a mock whose every target is known. Also gives that mock, measured whole."""
    observed = mock.measurements(_assignments(mock.replica.sample.is_member.sum(), *WITH_MOCK_FIBRES))
    complete = mock.replica.measure(mock.complete)
    changes = _changes(complete, observed)
    # The mean of each count over the assignments says nothing of the distribution of counts.
    blocks = complete.statistics.blocks.values()
    is_distribution = np.concatenate([[b.is_fibre_biased and not b.is_fibre_robust] * len(b) for b in blocks])
    return _effect(changes[1:], np.where(is_distribution, changes[1:].mean(axis=0), changes[0])), complete


def _changes(complete: Measurement, observed: Iterable[Measurement]) -> np.ndarray:
    """Each less the complete one, (assignments, 1 + regions, entries)."""
    statistics = complete.statistics

    def resampled(each: Measurement) -> np.ndarray:
        return np.vstack(
            [statistics.vector(values, statistics.blocks) for values in (each.values, each.jackknife)]
        )

    return np.array([resampled(each) for each in observed]) - resampled(complete)


def _effect(changes: np.ndarray, mean: np.ndarray | None = None) -> FibreEffect:
    mean = changes.mean(axis=0) if mean is None else mean
    scatter = np.mean([jackknife_covariance(each[1:]) for each in changes], axis=0)
    return FibreEffect(mean[0], scatter, jackknife_covariance(mean[1:]))


def _assignments(members: int, galaxies: int, fewest: int, most: int) -> int:
    return int(np.clip(galaxies // members, fewest, most))


def doubt(statistics: StatisticSet, shift: np.ndarray, share: float) -> np.ndarray:
    """The covariance of a correction that may be out by ``share`` of itself.

    That share wanders along each block as a random walk does. A smoother curve would leave the fit free to
    trust the small differences between neighbouring entries, which mocks do not get right.
    """
    places = [np.linspace(0, 1, len(block)) for block in statistics.blocks.values()]
    correlation = block_diag(*(np.exp(-np.abs(np.subtract.outer(each, each))) for each in places))
    return share**2 * correlation * np.outer(shift, shift)


def refusals(
    statistics: StatisticSet,
    sizes: dict[str, float],
    probability: float,
    calibration: FibreCalibration | None,
) -> Iterator[tuple[str, str]]:
    """Each block that fibres bias too much, and why; from `shift_sizes` and the mean chance of a fibre."""
    for name, block in statistics.blocks.items():
        if not (block.is_fibre_robust and (calibration or probability < MIN_UNCORRECTED_PROBABILITY)):
            reason = too_biased(name, sizes[name]) if sizes[name] > MAX_FIBRE_BIAS else ""
        elif calibration is None:
            reason = (
                f"With a mean chance of a fibre of {probability:.2f}, {name} needs mocks with fibres. Give "
                "`survey.parent` and `survey.parent_randoms`; from Python, `estimate_errors(..., fibres=)`."
            )
        elif calibration.survey.completeness < MIN_COMPLETENESS:
            reason = (
                f"Only {calibration.survey.completeness:.0%} of the targets have fibres, and counts are "
                f"fitted from {MIN_COMPLETENESS:.0%}. Set `fit.cic: none`, or keep the part with more tiles."
            )
        else:
            reason = (calibration.mismatch > MAX_MISMATCH) * (
                f"The mock fibres miss the survey's shares observed by {calibration.mismatch:.3f}, "
                f"and over {MAX_MISMATCH} is too much to correct {name} with. Set `fit.cic: none`."
            )
        if reason:
            yield name, reason


def lost_pairs(mock: Galaxies, replica: Replica, visibility: Visibility | None) -> np.ndarray:
    """The shift of a data vector from pairs that are never observed together, in a complete ``mock``."""
    seen, whole = (
        replica.measure(mock, each).data_vector(*replica.statistics.blocks) for each in (visibility, None)
    )
    return seen - whole


def shift_sizes(
    statistics: StatisticSet, shift: np.ndarray, expected: np.ndarray, covariance: np.ndarray
) -> dict[str, float]:
    """By block, the most that a shift of the data vector moves its `fibre_probes`, in errors."""

    def size(block: Block) -> float | None:
        rows = statistics.rows([block.name], statistics.blocks)
        own = np.nan_to_num(covariance[np.ix_(rows, rows)])
        probes = block.fibre_probes(expected[rows], np.sqrt(np.diag(own)))
        errors = np.sqrt(np.einsum("ij,jk,ik->i", probes, own, probes).clip(min=1e-12))
        return float(np.max(np.abs(probes @ np.nan_to_num(shift[rows])) / errors)) if len(probes) else None

    # A block without probes is judged by its statistic's first.
    parts = [part for member in statistics.members for part in member.parts]
    return {block.name: size(block) or size(part.blocks[0]) or 0.0 for part in parts for block in part.blocks}
