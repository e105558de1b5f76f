"""A linear density field, and a few particle-mesh steps that carry it through collapse."""

import numpy as np
from numba import njit
from scipy import fft

from cicflow.threads import even_slices, map_threads, thread_count

# The mesh's spacing in Mpc/h. The matter has a particle in every second cell along each axis.
CELL = 1.0
STEPS = 4


class LinearField:
    """A Gaussian field on a periodic mesh, with the ``power`` at ``wavenumbers`` in h/Mpc."""

    def __init__(
        self, box_size: float, wavenumbers: np.ndarray, power: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.box_size = box_size
        self.cells = 2 * fft.next_fast_len(round(box_size / CELL / 2), real=True)
        noise = rng.standard_normal((self.cells,) * 3, np.float32)
        self.modes = fft.rfftn(noise, norm="forward", workers=thread_count())
        amplitude = np.sqrt(power * (self.cells / box_size) ** 3)
        self.modes *= self._by_wavenumber(self.cells, wavenumbers, amplitude)
        self.modes[0, 0, 0] = 0

    def smoothed(self, radius: float, cells: int, surroundings: tuple[float, float] = (1, 0)) -> np.ndarray:
        """Averaged over spheres of ``radius`` Mpc/h, on a mesh with an even number of ``cells`` a side.

        ``surroundings`` takes away the average over spheres so many times as wide, with so much weight.
        """
        rows = np.r_[: cells // 2, -cells // 2 : 0]
        x = np.geomspace(1e-2, 1e3, 4000)
        sphere, (wider, share) = 3 * (np.sin(x) - x * np.cos(x)) / x**3, surroundings
        window = self._by_wavenumber(cells, x / radius, sphere - share * np.interp(wider * x, x, sphere))
        modes = self.modes[:, :, : cells // 2 + 1][np.ix_(rows, rows)] * window
        return fft.irfftn(modes, (cells,) * 3, norm="forward", overwrite_x=True, workers=thread_count())

    def evolve(self, tracers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move massless tracers (N, 3) with the matter.

        Returns their displacements, and the rate of those with the logarithm of the growth factor; both
        in Mpc/h. Steps are even in the growth factor, with the kicks of Rampf et al. (2024), which keep
        large scales right to second order however few the steps are.
        """
        cells, per_cell = self.cells, self.cells / self.box_size
        lattice = 2 * np.indices((cells // 2,) * 3, np.float32).reshape(3, -1).T + 0.5
        position = np.vstack([lattice, tracers * per_cell], dtype=np.float32)
        matter, velocity = len(lattice), np.zeros_like(position)
        # The mesh's own Laplacian, which makes up for some of the force that interpolation smooths away.
        steps = (2 * np.sin(np.pi * fft.fftfreq(cells))).astype(np.float32) ** 2
        green = -1 / np.maximum(steps[:, None, None] + steps[:, None] + steps[: cells // 2 + 1], 1e-20)
        green[0, 0, 0] = 0

        def kick(modes: np.ndarray, kept: float, gain: float, drift: float) -> None:
            potential = fft.irfftn(
                modes * green, (cells,) * 3, norm="forward", overwrite_x=True, workers=thread_count()
            )
            parts = even_slices(len(position))
            list(
                map_threads(
                    lambda rows: _kick(potential, position[rows], velocity[rows], kept, gain, drift), parts
                )
            )

        kick(self.modes, 0.0, 1.0, 0.5 / STEPS)
        for n in range(STEPS):
            modes = fft.rfftn(_density(position[:matter], cells), norm="forward", workers=thread_count())
            kept = (4 * n * (4 * n + 1) - 5) / (4 * n * (4 * n + 7) + 7)
            kick(modes, kept, (1 - kept) * STEPS / (n + 0.5), (0.5 if n == STEPS - 1 else 1) / STEPS)
        return position[matter:] / per_cell - tracers, velocity[matter:] / per_cell

    def _by_wavenumber(self, cells: int, wavenumbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        # Squared wavenumbers are whole multiples of the fundamental's, so a short table holds them all.
        squares = np.rint(fft.fftfreq(cells, 1 / cells)).astype(np.int32) ** 2
        every = 2 * np.pi / self.box_size * np.sqrt(np.arange(3 * squares.max() + 1))
        table = np.interp(every, wavenumbers, values).astype(np.float32)
        return table[squares[:, None, None] + squares[:, None] + squares[: cells // 2 + 1]]


@njit(cache=True, nogil=True, inline="always")
def _nodes(x: float, cells: int) -> tuple[tuple[int, int, int, int], tuple[float, float]]:
    """The two nodes either side of x, and the cloud-in-cell shares of the inner two."""
    below = np.floor(x)
    first = int(below) % cells
    second = first + 1 if first + 1 < cells else 0
    nodes = (first - 1 if first else cells - 1, first, second, second + 1 if second + 1 < cells else 0)
    return nodes, (1.0 - (x - below), 0.0 + x - below)


@njit(cache=True, nogil=True)
def _density(position: np.ndarray, cells: int) -> np.ndarray:
    density, mass = np.zeros((cells, cells, cells), np.float32), cells**3 / len(position)
    for p in range(len(position)):
        (i, u), (j, v) = _nodes(position[p, 0], cells), _nodes(position[p, 1], cells)
        k, w = _nodes(position[p, 2], cells)
        for a in range(2):
            for b in range(2):
                for c in range(2):
                    density[i[a + 1], j[b + 1], k[c + 1]] += mass * u[a] * v[b] * w[c]
    return density


@njit(cache=True, nogil=True)
def _kick(
    potential: np.ndarray, position: np.ndarray, velocity: np.ndarray, kept: float, gain: float, drift: float
) -> None:
    """Keep some of each velocity, add ``gain`` times the force, and then drift."""
    cells = len(potential)
    for p in range(len(position)):
        (i, u), (j, v) = _nodes(position[p, 0], cells), _nodes(position[p, 1], cells)
        k, w = _nodes(position[p, 2], cells)
        x = y = z = 0.0
        for a in range(2):
            for b in range(2):
                for c in range(2):
                    share = u[a] * v[b] * w[c] / 2
                    x += share * (
                        potential[i[a], j[b + 1], k[c + 1]] - potential[i[a + 2], j[b + 1], k[c + 1]]
                    )
                    y += share * (
                        potential[i[a + 1], j[b], k[c + 1]] - potential[i[a + 1], j[b + 2], k[c + 1]]
                    )
                    z += share * (
                        potential[i[a + 1], j[b + 1], k[c]] - potential[i[a + 1], j[b + 1], k[c + 2]]
                    )
        for axis, force in enumerate((x, y, z)):
            velocity[p, axis] = kept * velocity[p, axis] + gain * force
            position[p, axis] += drift * velocity[p, axis]
