"""What papers quote beside an HOD's parameters: the satellite fraction, mean halo mass and linear bias."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np
from jax import Array

from cicflow.cosmology import Cosmology
from cicflow.device import single
from cicflow.model.grid import Grid, Occupancy


def halo_bias(grid: Grid, cosmology: Cosmology, redshift: float, mass_definition: str) -> np.ndarray:
    """The linear bias of each cell's halos, from their mass alone (Tinker et al. 2010)."""
    from colossus.lss.bias import haloBias

    with cosmology.in_colossus():
        return single(
            haloBias(
                10 ** grid.cell_log_mass.astype(float), max(redshift, 0), mass_definition, model="tinker10"
            )
        )


def tabulate_cell_properties(grid: Grid, bias: np.ndarray | None) -> dict[str, np.ndarray]:
    """Return each cell's summed halo mass in 1e12 Msun/h, and its summed ``bias`` if that is known."""
    properties = {"mass": single(grid.cell_halos * 10 ** (grid.cell_log_mass - 12))}
    return properties if bias is None else properties | {"bias": single(grid.cell_halos * bias)}


def compute_derived(grid: Grid, properties: Mapping[str, Array], occupancy: Occupancy) -> dict[str, Array]:
    """Return means over the galaxies, each (points,); ``properties`` is from `tabulate_cell_properties`."""
    fractions = occupancy.cells / jnp.maximum(occupancy.total, 1e-20)[:, None, None]
    means = {name: fractions.sum(axis=1) @ totals for name, totals in properties.items()}
    values = {
        "f_sat": fractions[:, 1] @ grid.cell_halos,
        "log_mean_halo_mass": 12 + jnp.log10(jnp.maximum(means["mass"], 1e-20)),
    }
    return values | {"linear_bias": means["bias"]} if "bias" in means else values
