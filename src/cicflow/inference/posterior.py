"""The log posterior: one pure JAX function, over a table or its emulator."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from cicflow.inference.emulator import Emulator, summaries
from cicflow.inference.likelihood import LikelihoodArrays
from cicflow.inference.prior import FLOOR_WIDTH, PriorArrays
from cicflow.model.derived import compute_derived
from cicflow.model.grid import occupancy_at
from cicflow.model.hod.definition import is_within
from cicflow.model.mass_floor import share_below_floor
from cicflow.prediction.predictor import Predictor


class Evaluation(NamedTuple):
    """At each point. The logarithms are up to a constant, and are -inf outside the prior's bounds."""

    log_posterior: Any
    log_prior: Any  # with its fall at the mass floor
    chi_squared: Any
    share_below_floor: Any
    residuals: Any  # (points, ...) of the data, the mass floor, and then each parameter's prior
    derived: dict[str, Any]  # see `Fit.derived`
    summaries: Any  # (points, ...) the emulator's inputs; None without an emulator


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Posterior:
    """A tree of arrays. With an ``emulator``, the predictor gives only the cheap statistics."""

    predictor: Predictor
    emulator: Emulator | None
    likelihood: LikelihoodArrays
    prior: PriorArrays
    cell_properties: dict[str, Any]
    coordinates: tuple[str, ...] = field(metadata={"static": True})

    @jax.jit
    def evaluate(self, points: Any) -> Evaluation:
        """At ``points`` (count, coordinates).

        It works under ``jit``, ``vmap`` and ``grad``, on any device.
        """
        prior, grid, hod = self.prior, self.predictor.grid, self.predictor.hod
        in_bounds = (points >= prior.low) & (points <= prior.high)
        # Beyond its bounds a parameter could make NaN, which would reach the gradient.
        points = jnp.where(in_bounds, points, (prior.low + prior.high) / 2)
        params = hod.complete(dict(zip(self.coordinates, points.T, strict=True)))
        is_allowed = in_bounds.all(axis=1) & is_within(params, dict(zip(hod.names, prior.range, strict=True)))
        with jax.default_matmul_precision("highest"):
            occupancy = occupancy_at(grid, hod, params)
            if self.emulator is None:
                emulator_inputs = None
                vectors = self.predictor.vectors(occupancy, params)
            else:
                emulator_inputs = summaries(self.predictor, occupancy)
                vectors = self.predictor.nodes.mix(self.emulator.vectors(emulator_inputs), params)
            derived = compute_derived(grid, self.cell_properties, occupancy)
            residuals = self.likelihood.residuals(vectors)
            share = jax.vmap(lambda point, held: share_below_floor(grid, hod, point, held))(
                params, occupancy.total
            )
        past_floor = jnp.maximum(share - prior.most_below_floor, 0) / FLOOR_WIDTH
        pulls = jnp.column_stack([past_floor, (points - prior.mean) * prior.precision])
        log_prior = jnp.where(is_allowed, -jnp.sum(pulls**2, axis=1) / 2, -jnp.inf)
        chi_squared = jnp.sum(residuals**2, axis=1)
        log_posterior = log_prior + self.likelihood.log_likelihood(chi_squared)
        residuals = jnp.hstack([residuals, pulls])
        return Evaluation(log_posterior, log_prior, chi_squared, share, residuals, derived, emulator_inputs)
