"""A fiducial point that has a sample's number density."""

from collections.abc import Mapping

import numpy as np

from cicflow.catalogs.halos.simulation import Halos
from cicflow.errors import InputError
from cicflow.model.grid import build_grid, occupancies
from cicflow.model.hod import Occupation, hod_for, typical_values

SHIFTS = np.linspace(-2, 3.5, 111)  # dex


def matched_fiducial(
    halos: Halos, n: float, occupation: Occupation | str = "zheng", start: Mapping[str, float] | None = None
) -> dict[str, float]:
    """Parameters that give a number density, found by moving all of an HOD's masses together.

    Parameters
    ----------
    halos : Halos
    n : float
        In (h/Mpc)^3.
    occupation : {"zheng", "lrg", "elg"} or callable
    start : dict, optional
        Where to move from; those whose names start with logM are the masses. A built-in HOD's
        other parameters take values that are typical of published fits.

    Returns
    -------
    dict
        For `cicflow.tabulate` and `cicflow.populate`.
    """
    hod = hod_for(occupation, start or {})
    if unknown := set(start or {}) - set(hod.names):
        raise InputError(f"start names {sorted(unknown)}, but the parameters are {hod.names}.")
    given = typical_values(hod) | dict(start or {})
    points = {name: given[name] + SHIFTS * name.startswith("logM") for name in hod.names}
    grid, _ = build_grid(np.log10(halos.mass), np.zeros(len(halos), int), 1, halos.box_size**3)
    density = occupancies(grid, hod, points).total.astype(float) / grid.volume
    # Past its peak only: a narrow HOD that slides off the lightest halos loses galaxies again.
    falling = slice(density.argmax(), None)
    if not density[-1] < n <= density.max():
        raise InputError(
            f"No mass of this HOD gives n = {n:.3g} (h/Mpc)^3; these halos give {density[-1]:.2g} to "
            f"{density.max():.2g}. Lower `halos.min_mass`, or change the other parameters of `fiducial`."
        )
    place = -np.log(density[falling] + 1e-30)
    return {
        name: round(float(np.interp(-np.log(n), place, values[falling])), 4)
        for name, values in points.items()
    }
