"""A mock catalogue of galaxies in a box of halos."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cicflow.catalogs.halos.simulation import Halos, wrapped
from cicflow.cosmology import DEFAULT_COSMOLOGY, Cosmology
from cicflow.device import map_blocks
from cicflow.errors import InputError
from cicflow.mocks.galaxies import draw_hosts
from cicflow.model.grid import cell_occupations
from cicflow.model.hod import Occupation, hod_for
from cicflow.model.hod.extras import takes_environment
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace, satellite_places
from cicflow.randomness import stream

MAX_GALAXIES = 2e8


def populate(
    halos: Halos,
    params: Mapping[str, float],
    seed: int = 0,
    *,
    occupation: Occupation | str = "zheng",
    secondary_bins: int = 2,
    cosmology: Any = DEFAULT_COSMOLOGY,
    **phase_space: Any,
) -> pd.DataFrame:
    """Draw galaxies from an HOD, just as a table of these halos predicts them.

    Parameters
    ----------
    halos : Halos
    params : dict
        The HOD's, such as ``fit.best``. It may hold those of the satellites and of the environment too.
    seed : int
    occupation, secondary_bins, cosmology
        As for `cicflow.tabulate`.
    **phase_space
        Settings of the satellites that are not among ``params``, such as ``velocity_bias``.

    Returns
    -------
    DataFrame
        ``x``, ``y`` and ``z`` in comoving Mpc/h, in real space; ``vx``, ``vy`` and ``vz`` in km/s;
        ``is_central``; and ``halo_mass`` in Msun/h.
    """
    hod, rng = hod_for(occupation, params), stream(seed, "mock catalogue")
    hod.check(params)
    tracing = PhaseSpace(**phase_space).at({name: float(value) for name, value in params.items()})
    hosts = prepare_hosts(
        halos, tracing, Cosmology(cosmology), secondary_bins, by_environment=takes_environment(params)
    )
    means = cell_occupations(hosts.grid, hod, params)
    if not (
        means.min() > -1e-6
        and means[0].max() < 1.0001
        and means.sum(axis=0) @ hosts.grid.cell_halos < MAX_GALAXIES
    ):
        raise InputError(
            f"At {dict(params)} the occupations are negative, over 1 for centrals, or make over "
            f"{MAX_GALAXIES:g} galaxies. Masses are log10(Msun/h), and amplitudes lie from -1 to 1."
        )
    centrals, satellites = draw_hosts(hosts, means.clip(min=0), rng)
    columns = (hosts.profile[satellites], hosts.radius[satellites], hosts.speed[satellites])
    placed = map_blocks(
        satellite_places, hosts.profiles, *columns, rng.random((len(satellites), 3), np.float32)
    )
    halo = np.concatenate([centrals, satellites])
    position = hosts.position[halo] + np.pad(placed[:, :3].astype(float), ((len(centrals), 0), (0, 0)))
    spread = np.concatenate([hosts.central_scatter[centrals], placed[:, 3]])
    velocity = (
        hosts.shift[halo] + spread[:, None] * rng.standard_normal((len(halo), 3))
    ) / hosts.shift_per_velocity
    frame = pd.DataFrame(
        np.hstack([wrapped(position, hosts.box_size), velocity]), columns=["x", "y", "z", "vx", "vy", "vz"]
    )
    return frame.assign(
        is_central=np.arange(len(halo)) < len(centrals), halo_mass=halos.mass[hosts.row[halo]]
    )
