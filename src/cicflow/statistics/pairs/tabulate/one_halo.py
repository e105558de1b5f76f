"""Pairs of galaxies within one halo."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtr, ndtri
from scipy.stats import qmc

from cicflow.device import map_blocks, single
from cicflow.model.hosts import Hosts
from cicflow.model.profile import Profiles, satellite_offsets, satellite_places
from cicflow.randomness import stream
from cicflow.statistics.pairs import PairBins

DRAWS = 2048


def one_halo_pairs(hosts: Hosts, bins: PairBins, seed: int) -> np.ndarray:
    """Ordered pairs at unit occupation, (order, bin, 2, cells): central-satellite, then two satellites."""
    halos = hosts.grid.cell_halos.astype(np.int64)
    filled = np.flatnonzero(halos)
    uniform = qmc.Sobol(10, rng=stream(seed, "one-halo points")).random(DRAWS)
    uniform = (uniform + stream(seed, "one-halo shifts").random((len(filled), 1, 10))) % 1
    by_cell = np.argsort(
        hosts.cell.astype(np.int32) * len(hosts.profiles.radius) + hosts.profile, kind="stable"
    )
    rank = (uniform[..., 8] * halos[filled, None]).astype(np.int64)
    rows = by_cell[(np.cumsum(halos) - halos)[filled, None] + rank].ravel()
    shared = (hosts.profiles, single(bins.edges), single(bins.polynomials if bins.orders else bins.pi_max))
    columns = (
        hosts.profile[rows],
        hosts.radius[rows],
        hosts.speed[rows],
        single(hosts.central_scatter[rows]),
    )
    chances = map_blocks(
        _in_shells if bins.orders else _in_rings, shared, *columns, single(uniform.reshape(-1, 10))
    )
    pairs = np.zeros((len(halos), *chances.shape[1:]))
    pairs[filled] = chances.reshape(len(filled), DRAWS, *chances.shape[1:]).mean(axis=1, dtype=float)
    return pairs.T * halos * np.array([[2], [1]])


@jax.jit
def _in_rings(
    shared: tuple[Profiles, Array, Array],
    profile: Array,
    radius: Array,
    speed: Array,
    scatter: Array,
    uniform: Array,
) -> Array:
    """That a drawn pair of each kind is in each ring, (draws, 2, bins, 1), with one angle integrated out."""
    profiles, edges, pi_max = shared
    first, second = (
        satellite_offsets(profiles, profile, radius, speed, u) for u in (uniform[:, :4], uniform[:, 4:8])
    )
    distance = jnp.linalg.norm(first[:, :3], axis=1, keepdims=True)
    with_central = 1 - jnp.sqrt(jnp.maximum(1 - (edges / (distance + 1e-9)) ** 2, 0))
    one, other = (jnp.linalg.norm(offset[:, :2], axis=1, keepdims=True) + 1e-9 for offset in (first, second))
    with_satellite = jnp.arccos(jnp.clip((one**2 + other**2 - edges**2) / (2 * one * other), -1, 1)) / jnp.pi
    depths = (scatter * ndtri(jnp.clip(uniform[:, 9], 1e-7, 1 - 1e-7)), second[:, 2] + second[:, 3])
    within = pi_max > jnp.abs(first[:, 2] + first[:, 3] - jnp.stack(depths)).T
    return (jnp.diff(jnp.stack([with_central, with_satellite], axis=1)) * within[..., None])[..., None]


@jax.jit
def _in_shells(
    shared: tuple[Profiles, Array, Array],
    profile: Array,
    radius: Array,
    speed: Array,
    scatter: Array,
    uniform: Array,
) -> Array:
    """A drawn pair's weight in each shell, (draws, 2, bins, orders), with its velocities integrated out."""
    profiles, edges, polynomials = shared
    first, second = (
        satellite_places(profiles, profile, radius, speed, u) for u in (uniform[:, :3], uniform[:, 4:7])
    )
    apart = jnp.stack([first[:, :3], first[:, :3] - second[:, :3]], axis=1)[..., None, None]
    spread = jnp.hypot(first[:, 3:], jnp.column_stack([scatter, second[:, 3]]))[..., None, None] + 1e-6
    across = apart[:, :, 0] ** 2 + apart[:, :, 1] ** 2
    # A shell is met twice along the line of sight: (draws, 2, sides, edges).
    middle = apart[:, :, 2] * np.array([[1], [-1]])
    ends = jnp.sqrt(jnp.maximum(edges**2 - across, 0))
    below = ndtr((ends - middle) / spread)
    # Only mu is drawn, from the pairs that fall in the shell.
    chance = jnp.diff(below)
    quantile = jnp.clip(below[..., :-1] + uniform[:, 9, None, None, None] * chance, 1e-7, 1 - 1e-7)
    along = jnp.clip(middle + spread * ndtri(quantile), ends[..., :-1], ends[..., 1:]) ** 2
    squared_mu = along / (along + across + 1e-12)
    powers = jnp.stack([(chance * squared_mu**k).sum(axis=2) for k in range(polynomials.shape[1])], axis=-1)
    return (powers[..., None, :] * polynomials).sum(axis=-1)
