"""A posterior as samplers and optimisers call it: on NumPy arrays of the free parameters."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Any

import jax
import numpy as np
from scipy.optimize import least_squares

from cicflow.device import get_posterior_batch_size, in_batches, single
from cicflow.inference.emulator import Emulator, Examples
from cicflow.inference.likelihood import Likelihood
from cicflow.inference.posterior import Posterior
from cicflow.inference.prior import Prior
from cicflow.model.derived import tabulate_cell_properties
from cicflow.prediction.predictor import Predictor
from cicflow.prediction.table import Table
from cicflow.statistics import Statistics

# Of a parameter's range: wide enough that single-precision noise does not show in the differences.
DIFFERENCE_STEP = 5e-4


@dataclass(frozen=True)
class Target:
    """Points are arrays (count, free parameters), and are evaluated ``batch`` at a time."""

    table: Table
    likelihood: Likelihood
    prior: Prior
    batch: int = field(default_factory=get_posterior_batch_size)
    emulator: Emulator | None = None

    @cached_property
    def posterior(self) -> Posterior:
        """On the device."""
        predictor = self._cheap if self.emulator else self.table.predictor.only(self.likelihood.statistics)
        cell_properties = tabulate_cell_properties(self.table.grid, self.table.halo_bias)
        host_arrays = (self.emulator, self.likelihood.arrays, self.prior.arrays, cell_properties)
        arrays = jax.device_put(jax.tree.map(single, host_arrays))
        return Posterior(predictor, *arrays, self.prior.coordinates)  # type: ignore[call-arg]

    @property
    def is_costly(self) -> bool:
        """Whether the table's own predictions are too slow to explore with, as they are on a CPU."""
        statistics = self.table.statistics.only(self.likelihood.statistics)
        return jax.default_backend() == "cpu" and any(member.is_costly for member in statistics.members)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The log posterior, up to a constant."""
        return self.evaluate(points, "log_posterior")

    def evaluate(self, points: np.ndarray, *names: str) -> Any:
        """Return the fields of an `Evaluation` that are named; only those are copied from the device."""
        get_fields = attrgetter(*names)
        values = in_batches(
            lambda batch: get_fields(self.posterior.evaluate(batch)), self.with_fixed(points), self.batch
        )
        return jax.tree.map(lambda array: array.astype(float), values)

    def with_fixed(self, points: np.ndarray) -> np.ndarray:
        """Points (count, coordinates), as `Posterior.evaluate` takes them."""
        whole = np.tile(single(self.prior.arrays.low), (len(points), 1))
        whole[:, self.prior.is_free] = points
        return whole

    def optimise(self, start: np.ndarray, use_priors: bool = True) -> np.ndarray:
        """Return the best fit within bounds that is nearest to ``start``; shape (free,)."""
        low, high = self.prior.bounds
        width, used = high - low, slice(None if use_priors else -len(self.prior.coordinates))

        # A point shares one batch with its finite differences.
        @lru_cache(maxsize=1)
        def linearise(point: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
            steps = np.diag(DIFFERENCE_STEP * width)
            upper = np.minimum(point + steps, high)
            lower = np.maximum(point - steps, low)
            residuals = self.evaluate(np.vstack([point, upper, lower]), "residuals")[:, used]
            above, below = np.split(residuals[1:], 2)
            return residuals[0], (above - below).T / np.diag(upper - lower)

        result = least_squares(
            lambda point: linearise(tuple(point))[0],
            np.clip(start, low + 1e-3 * width, high - 1e-3 * width),
            lambda point: linearise(tuple(point))[1],
            bounds=(low, high),
            x_scale=width,
            ftol=2e-5,
            max_nfev=100,
        )
        return result.x

    def predict(self, points: np.ndarray) -> Statistics:
        """Every statistic of the table itself, in NumPy."""
        predicted = self.table.evaluate(self.table.predictor, Predictor.values, self.prior.params(points))
        return Statistics({name: np.asarray(values, float) for name, values in predicted.items()})

    def summaries(self, points: np.ndarray) -> np.ndarray:
        """What an emulator works from."""
        return self.evaluate(points, "summaries")

    def examples(self, points: np.ndarray) -> Examples:
        """The table's own predictions, at each of its nodes."""
        predictor = self.table.predictor.only(self.likelihood.statistics)
        vectors = self.table.evaluate(predictor, Predictor.vectors_by_node, self.prior.params(points))
        return Examples(self.summaries(points), np.asarray(vectors, float))

    def emulator_errors(self, points: np.ndarray, examples: Examples) -> np.ndarray:
        """The table's ln L less the emulator's, from the ``examples`` at these points."""
        assert self.emulator is not None
        exact, emulated = (
            self.likelihood.log_likelihood(self.table.nodes.mix(vectors, self.prior.params(points)))
            for vectors in (examples.vectors, self.emulator.vectors(examples.summaries))
        )
        return exact - emulated

    def trained(self, examples: Examples | None) -> "Target":
        """With an emulator that has learnt from the examples; without any, it only gives `summaries`."""
        statistics, fitted = self.table.statistics, self.likelihood.statistics
        rows = [statistics.rows(names, statistics.blocks) for names in (self._cheap.names, fitted)]
        placement = np.kron(np.eye(len(self.table.nodes), dtype=bool), np.equal.outer(*rows))
        if examples is None:
            return replace(
                self, emulator=Emulator.create_untrained(placement, len(self.table.grid.class_halos))
            )
        return replace(self, emulator=Emulator.train(examples, placement))

    @property
    def _cheap(self) -> Predictor:
        blocks = self.table.statistics.blocks
        return self.table.predictor.only(
            tuple(name for name in blocks if not self.table.statistics[name].is_costly)
        )
