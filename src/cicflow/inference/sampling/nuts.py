"""NumPyro's No-U-Turn sampler as an emcee move, so that it converges and resumes as emcee does."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from emcee.moves import Move
from numpyro.infer.hmc import hmc
from scipy.special import expit, logit

from cicflow.inference.posterior import Posterior
from cicflow.inference.target import Target

CHAINS = 4
WARM_UP = 150
MAX_DOUBLINGS = 8


class NutsMove(Move):
    """One trajectory for each walker, along the gradients of the full table.

    It moves in coordinates that stretch the bounds to infinity. ``samples`` (count, free) are rough
    ones, which set the mass matrix.
    """

    def __init__(self, target: Target, samples: np.ndarray, rng: np.random.Generator) -> None:
        self.target, posterior, (low, high) = target, target.posterior, target.prior.bounds
        self.low, self.width = low, high - low
        stretched = self._stretch(samples)
        start, self.kernel = hmc(potential_fn_gen=self._potential, algo="NUTS")
        self.state = start(
            jnp.asarray(np.median(stretched, axis=0)),
            WARM_UP,
            step_size=0.2,
            inverse_mass_matrix=jnp.asarray(np.atleast_2d(np.cov(stretched.T))),
            adapt_mass_matrix=False,
            dense_mass=True,
            max_tree_depth=MAX_DOUBLINGS,
            model_args=(posterior,),
            rng_key=jax.random.PRNGKey(rng.integers(2**31)),
        )
        self.advance = jax.jit(self._advance)
        for _ in range(WARM_UP):
            self.state = self.advance(self.state, self.state.z, self.state.rng_key, posterior)

    def propose(self, model: Any, state: Any) -> tuple[Any, np.ndarray]:
        """emcee's interface: the ensemble one step on, and which walkers moved."""
        ends = [
            self.advance(self.state, start, jax.random.PRNGKey(seed), self.target.posterior).z
            for start, seed in zip(
                self._stretch(state.coords), model.random.randint(2**31, size=len(state.coords)), strict=True
            )
        ]
        state.coords = self.low + self.width * expit(np.array(ends, float))
        state.log_prob = model.compute_log_prob_fn(state.coords)[0]
        return state, np.ones(len(ends), bool)

    def _advance(self, state: Any, start: Any, key: Any, posterior: Posterior) -> Any:
        energy, slope = jax.value_and_grad(self._potential(posterior))(start)
        state = state._replace(z=start, z_grad=slope, potential_energy=energy, rng_key=key)
        return self.kernel(state, model_args=(posterior,))

    def _potential(self, posterior: Posterior) -> Callable[[Any], Any]:
        def potential(stretched: Any) -> Any:
            point = self.low + self.width * jax.nn.sigmoid(stretched)
            volume = jnp.sum(jax.nn.log_sigmoid(stretched) + jax.nn.log_sigmoid(-stretched))
            whole = jnp.asarray(posterior.prior.low).at[np.flatnonzero(self.target.prior.is_free)].set(point)
            return -posterior.evaluate(whole[None]).log_posterior[0] - volume

        return potential

    def _stretch(self, points: np.ndarray) -> np.ndarray:
        return logit(np.clip((points - self.low) / self.width, 1e-6, 1 - 1e-6)).astype(np.float32)
