"""Two-halo pairs at wide separations, from every halo at once on a mesh.

Sampled pairs would be too noisy there, where halos are only a few per cent more likely to pair
than random points are. The mesh blurs each bin's edges, which adds noise only for rare, rich halos.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.fft import next_fast_len

from cicflow.device import single
from cicflow.model.hosts import Hosts
from cicflow.statistics.pairs import PairBins

# The narrowest separation, and pi_max, each span at least this many cells.
CELLS_PER_REACH = 4
SUBCELLS = 8


def mesh_two_halo(hosts: Hosts, bins: PairBins, axis: int) -> np.ndarray:
    """`PairTable.two_halo` seen along ``axis``, by (order, bin, label, label)."""
    box_size = hosts.box_size
    class_count = len(hosts.grid.class_halos)
    transverse_cells = next_fast_len(int(CELLS_PER_REACH * box_size / bins.edges[0]), real=True)
    parallel_cells = next_fast_len(
        int(CELLS_PER_REACH * box_size / (bins.pi_max or bins.edges[0])), real=True
    )
    position = hosts.in_redshift_space(np.arange(len(hosts)), axis, np.zeros(3))
    x, y, z = (
        (values * (cells / box_size)).astype(np.int32) % cells
        for values, cells in zip(
            position.T, (transverse_cells, transverse_cells, parallel_cells), strict=True
        )
    )
    del position
    plane_index = (hosts.halo_class.astype(np.int32) * transverse_cells + x) * transverse_cells + y

    mode = np.arange(parallel_cells // 2 + 1)
    phases = np.exp(2j * np.pi * np.outer(mode, np.arange(parallel_cells)) / parallel_cells)
    kernel = _kernel(bins, box_size / transverse_cells, box_size / parallel_cells)
    kernel_by_mode = np.moveaxis(kernel @ _cosines(parallel_cells, kernel.shape[-1])[mode].T, -1, 0)
    arguments = (
        plane_index,
        z,
        phases.astype(np.complex64),
        single(kernel_by_mode),
        single(_cosines(transverse_cells, kernel.shape[1])),
    )
    power = jax.device_get(compute_class_power(*jax.device_put(arguments), class_count))

    damping = np.exp(-np.outer((2 * np.pi * mode / box_size) ** 2, _line_of_sight_variance(hosts)) / 2)
    # Each mode but the first, and an even length's last, stands for its conjugate too.
    multiplicity = 1 + ((mode > 0) & (2 * mode < parallel_cells))
    two_halo = np.einsum(
        "meab,ma,mb->eab", np.tile(power, (1, 1, 2, 2)), multiplicity[:, None] * damping, damping
    )
    return two_halo.reshape(-1, len(bins), 2 * class_count, 2 * class_count)


@partial(jax.jit, static_argnames="class_count")
@jax.default_matmul_precision("highest")
def compute_class_power(
    plane_index: Array, depth_index: Array, phases: Array, kernels: Array, cosines: Array, class_count: int
) -> Array:
    """Sum the cross power of every two halo classes over the transverse modes, with each bin's window.

    It takes one line-of-sight mode at a time, so that its memory follows the box's face and not its volume.

    Parameters
    ----------
    plane_index, depth_index : Array, shape (halos,)
        Each halo's flat index in (class, x, y), and its cell along the line of sight.
    phases : Array, shape (modes, parallel cells)
    kernels : Array, shape (modes, entries, lags, lags)
    cosines : Array, shape (transverse cells, lags)
    class_count : int

    Returns
    -------
    Array, shape (modes, entries, classes, classes)
    """
    cell_count = len(cosines)

    def compute_mode(phase: Array, kernel: Array, is_constant: Array) -> Array:
        plane = jnp.zeros(class_count * cell_count**2, jnp.complex64)
        plane = plane.at[plane_index].add(phase[depth_index], mode="promise_in_bounds")
        modes = jnp.fft.fft2(plane.reshape(class_count, cell_count, cell_count)).reshape(class_count, -1)
        parts = jnp.hstack([modes.real, modes.imag])

        def compute_entry(entry_kernel: Array) -> Array:
            # The mean density is not clustering.
            window = (cosines @ entry_kernel @ cosines.T).at[0, 0].multiply(~is_constant)
            return (parts * jnp.tile(window.ravel(), 2)) @ parts.T

        return jax.lax.map(compute_entry, kernel)

    return jax.lax.map(lambda mode: compute_mode(*mode), (phases, kernels, jnp.arange(len(phases)) == 0))


def _kernel(bins: PairBins, width: float, length: float) -> np.ndarray:
    """What xi adds to each entry at each lag from 0 up, on cells of that size; (entries, x, y, z)."""
    within = (np.arange(SUBCELLS) + 0.5) / SUBCELLS - 0.5
    squared_edges, depth, is_polar = bins.for_kernels
    lag = width * (np.arange(int(bins.edges[-1] / width + 1.5))[:, None] + within)
    across = (lag[:, None, :, None] ** 2 + lag[None, :, None, :] ** 2).reshape(-1, SUBCELLS**2, 1)
    layers = []
    for along in (length * (np.arange(int(depth / length + 1.5))[:, None] + within)) ** 2:
        binned = across + is_polar * along
        slot = np.searchsorted(squared_edges, binned) * len(across) + np.arange(len(across))[:, None, None]
        sums = [
            np.bincount(
                slot.ravel(),
                ((along < depth**2) * (along / binned) ** power).ravel(),
                (len(bins) + 2) * len(across),
            )
            for power in range(bins.polynomials.shape[1])
        ]
        layers.append(
            (bins.polynomials @ sums).reshape(-1, len(bins) + 2, len(across))[:, 1:-1] / bins.sizes[:, None]
        )
    return (
        np.stack(layers, axis=-1).reshape(-1, len(lag), len(lag), len(layers))
        * width**2
        * length
        / SUBCELLS**3
    )


def _cosines(cells: int, lags: int) -> np.ndarray:
    """Transforms a function that is even about 0; (waves, lags).

    It also undoes, to second order, the blur of putting both the halos and the bin on cells.
    """
    wave, lag = 2 * np.pi * np.arange(cells)[:, None] / cells, np.arange(lags)
    return (1 + (lag > 0)) * np.cos(wave * lag) * (1 + (1 - np.cos(wave)) / 4)


def _line_of_sight_variance(hosts: Hosts) -> np.ndarray:
    """How far each class's centrals, then its satellites, scatter about their halos; (Mpc/h)^2."""
    profiles, halos = hosts.profiles, hosts.grid.class_halos
    share = np.linspace(0, 1, profiles.dispersion.shape[1])
    squared = np.average(profiles.dispersion**2, axis=1, weights=share)
    kinds = (hosts.central_scatter**2, hosts.speed**2 * squared[hosts.profile] + profiles.redshift_error**2)
    return np.concatenate([np.bincount(hosts.halo_class, v, len(halos)) / halos.clip(min=1) for v in kinds])
