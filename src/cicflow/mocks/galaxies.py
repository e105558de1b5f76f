"""Synthetic galaxies in a box of halos, from a known HOD."""

from typing import NamedTuple

import numpy as np

from cicflow.model.hosts import Hosts


class BoxGalaxies(NamedTuple):
    """Galaxies in a periodic box. Velocities are given as redshift-space shifts, Mpc/h."""

    position: np.ndarray  # (N, 3) real space
    halo_shift: np.ndarray  # (N, 3)
    own_shift: np.ndarray  # about the halo, along whatever the line of sight is
    cell: np.ndarray  # kind x cells + the halo's cell


def draw_hosts(
    hosts: Hosts, occupation: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The halo of each Bernoulli central and Poisson satellite, at the mean ``occupation`` (2, cells)."""
    centrals = np.flatnonzero(rng.random(len(hosts), np.float32) < occupation[0, hosts.cell])
    # A Poisson total dealt out among the halos is a Poisson number in each, and far quicker.
    running = np.cumsum(occupation[1, hosts.cell], dtype=float)
    dealt = np.sort(rng.uniform(0, running[-1], rng.poisson(running[-1])))
    return centrals, np.searchsorted(running, dealt, side="right")


def populate(hosts: Hosts, occupation: np.ndarray, rng: np.random.Generator) -> BoxGalaxies:
    """Galaxies with the mean ``occupation`` (2, cells), to be seen from any side."""
    centrals, satellites = draw_hosts(hosts, occupation, rng)
    offsets = np.zeros((len(centrals) + len(satellites), 4))
    offsets[: len(centrals), 3] = hosts.central_scatter[centrals] * rng.standard_normal(len(centrals))
    offsets[len(centrals) :] = hosts.draw_satellites(satellites, rng.random((len(satellites), 4)))
    halo = np.concatenate([centrals, satellites])
    kind = np.arange(len(halo)) >= len(centrals)
    return BoxGalaxies(
        position=(hosts.position.take(halo, axis=0) + offsets[:, :3]) % hosts.box_size,
        halo_shift=hosts.shift.take(halo, axis=0).astype(float),
        own_shift=offsets[:, 3],
        cell=kind * occupation.shape[1] + hosts.cell[halo],
    )
