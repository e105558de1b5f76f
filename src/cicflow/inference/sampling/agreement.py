"""Checking a chain that was run on an emulator against the table itself."""

from typing import NamedTuple

import numpy as np

from cicflow.inference.sampling.moves import draw
from cicflow.inference.target import Target
from cicflow.statistics import Statistics

# What an interpolator misses is rough, so a scatter in ln L moves a posterior's moments by far less
# than itself. The shift measures by how much.
MAX_SCATTER = 1.0
MAX_SHIFT = 3.0  # in Monte Carlo errors of the chain asked for
# The check starts with MIN_POINTS, or a tenth of the chain's effective samples. The shift's standard error is
# the scatter over the square root of the points, so more are added until that is below a Monte Carlo error.
MIN_POINTS = 96
MAX_POINTS = 1000
POINTS_PER_VARIANCE = 2.0
# At the first so many points every statistic is predicted, for the posterior predictive bands.
PREDICTIVE_DRAWS = 64
WORST_COUNT = 32


class Agreement(NamedTuple):
    """Of the table's ln L with the emulator's, over the posterior."""

    predictive: Statistics  # the table's predictions at PREDICTIVE_DRAWS of the samples
    offset: float = 0.0  # the mean difference
    scatter: float = 0.0  # of the difference
    shift: float = 0.0  # the most that reweighting by it moves a mean or a width, in standard deviations
    worst_points: np.ndarray | None = None  # (WORST_COUNT, free) where the two differ most

    def suffices(self, effective_samples: float) -> bool:
        """Whether the emulator's errors are lost in a chain's own noise."""
        return self.scatter <= MAX_SCATTER and self.shift <= MAX_SHIFT / np.sqrt(
            min(effective_samples, 2 * MAX_POINTS)
        )


def check_against_table(
    target: Target, samples: np.ndarray, effective_samples: float, rng: np.random.Generator
) -> Agreement:
    """Compare at some of the ``samples`` (count, free), which the emulator has not seen."""
    # Each point costs a prediction at every node, so a table of many nodes is checked at fewer.
    max_count = max(MIN_POINTS, min(effective_samples / 2, MAX_POINTS / np.sqrt(len(target.table.nodes))))
    candidates = draw(samples, int(max_count), rng)
    predictive = target.predict(candidates[:PREDICTIVE_DRAWS])
    if target.emulator is None:
        return Agreement(predictive)
    names = target.likelihood.statistics

    def compare(points: np.ndarray, vectors: np.ndarray | None = None) -> np.ndarray:
        """Return the table's ln L less the emulator's, as the chain computes it."""
        if vectors is None:
            vectors = np.asarray(target.table.data_vector(target.prior.params(points), *names), float)
        emulated = target.likelihood.arrays.log_likelihood(target.evaluate(points, "chi_squared"))
        return target.likelihood.log_likelihood(vectors) - emulated

    first_count = int(np.clip(effective_samples / 10, MIN_POINTS, max_count))
    difference = np.append(
        compare(candidates[:PREDICTIVE_DRAWS], target.table.statistics.vector(predictive, names)),
        compare(candidates[PREDICTIVE_DRAWS:first_count]),
    )
    points = candidates[: max(first_count, int(POINTS_PER_VARIANCE * difference.var() * effective_samples))]
    if len(points) > first_count:
        difference = np.append(difference, compare(points[first_count:]))
    standard = (points - samples.mean(axis=0)) / samples.std(axis=0).clip(1e-12)
    shifts = (difference - difference.mean()) @ np.hstack([standard, (standard**2 - 1) / 2]) / len(points)
    return Agreement(
        predictive,
        offset=float(difference.mean()),
        scatter=float(difference.std()),
        shift=float(np.abs(shifts).max()),
        worst_points=points[np.argsort(np.abs(difference - difference.mean()))[-WORST_COUNT:]],
    )
