"""Synthetic halos written in Rockstar's layout."""

from pathlib import Path

import numpy as np

from cicflow.catalogs.halos.files import SYNTHETIC_MARK
from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import NEWTON, Cosmology
from cicflow.randomness import stream
from cicflow.storage import atomic

SUBHALO_SHARE = 0.05
ROWS_AT_ONCE = 20_000


def rockstar_columns(halos: Halos, seed: int) -> dict[str, np.ndarray]:
    """The columns of an hlist, with a few subhalos after the hosts for readers to leave out."""
    rng = stream(seed, "hlist")
    hosts = len(halos)
    parents = rng.choice(hosts, int(SUBHALO_SHARE * hosts), p=halos.mass / halos.mass.sum())
    row = np.concatenate([np.arange(hosts), parents])
    parent_id = np.concatenate([np.full(hosts, -1), parents])
    mass = np.where(parent_id < 0, halos.mass[row], halos.mass.min())
    radius, concentration = (Cosmology().halo_radius(mass, halos.redshift), halos.concentration[row])
    nfw_mass = np.log1p(concentration) - concentration / (1 + concentration)
    scale = 1 / (1 + halos.redshift)
    return {
        "scale": np.full(len(row), scale),
        "id": np.arange(len(row)),
        "pid": parent_id,
        "upid": parent_id,
        "mvir": mass,
        "rvir": 1e3 * radius,
        "rs": 1e3 * radius / concentration,
        "vmax": np.sqrt(0.216 * concentration / nfw_mass * NEWTON * mass / (scale * radius)),
        **dict(zip("xyz", halos.position[row].T, strict=True)),
        **dict(zip(("vx", "vy", "vz"), halos.velocity[row].T, strict=True)),
        "Spin": rng.lognormal(np.log(0.035), 0.55, len(row)),
        "Halfmass_Scale": scale * np.minimum(4 / concentration * rng.lognormal(0, 0.2, len(row)), 1),
    }


def write_hlist(path: Path, halos: Halos, seed: int) -> None:
    """A Rockstar and Consistent Trees halo list."""
    columns = rockstar_columns(halos, seed)
    cosmology = Cosmology().astropy
    header = [
        " ".join(f"{name}({number})" for number, name in enumerate(columns)),
        f"Omega_M = {cosmology.Om0:.6f}; Omega_L = {1 - cosmology.Om0:.6f}; h0 = {cosmology.h:.6f}",
        f"Full box size = {halos.box_size:.6f} Mpc/h",
        f"{SYNTHETIC_MARK}; not an N-body simulation.",
    ]
    formats = ["%d" if values.dtype.kind == "i" else "%.7g" for values in columns.values()]
    rows = np.column_stack(list(columns.values()))
    with atomic(path) as scratch, scratch.open("w") as file:
        file.writelines(f"#{line}\n" for line in header)
        # One format call a block is several times quicker than numpy.savetxt's one a row.
        for start in range(0, len(rows), ROWS_AT_ONCE):
            block = rows[start : start + ROWS_AT_ONCE]
            file.write((" ".join(formats) + "\n") * len(block) % tuple(block.ravel().tolist()))
