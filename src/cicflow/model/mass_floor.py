"""The galaxies that an HOD would put in halos lighter than any in the catalogue."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from cicflow.model.grid import NODE_WIDTH, Grid
from cicflow.model.hod import HOD

# The mass function is continued this far below the floor, from its slope this far above.
DEX_BELOW, DEX_ABOVE = 3.0, 0.5
STEP = 0.025  # dex


def share_below_floor(grid: Grid, hod: HOD, params: Mapping[str, Any], held: Any) -> Any:
    """At one point, where the catalogue's own halos hold ``held`` galaxies in all.

    The missing halos' abundance is the power law that continues the catalogue's lightest.
    """
    span = DEX_ABOVE / 2
    nodes = round(span / NODE_WIDTH)
    lighter, heavier = grid.halos[:nodes].sum().clip(min=1), grid.halos[nodes : 2 * nodes].sum().clip(min=1)
    # Kept within what mass functions do, should the catalogue's edge be ragged.
    slope = jnp.clip(jnp.log10(lighter / heavier) / span, 0.7, 1.5)
    below = np.arange(-DEX_BELOW, 0, STEP) + STEP / 2
    halos = lighter * 10 ** (-slope * below) * slope * np.log(10) * STEP / (1 - 10 ** (-slope * span))
    missing = grid._replace(
        log_mass=grid.log_mass[0] + below, halos=jnp.ones((len(below), len(grid.percentile)))
    )
    lost = jnp.add(*missing.at_nodes(hod, params)).mean(axis=0) @ halos
    return lost / jnp.maximum(lost + held, 1e-15)
