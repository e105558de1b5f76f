"""NFW concentrations, for catalogues that give none."""

import numpy as np

from cicflow.cosmology import NEWTON, Cosmology
from cicflow.errors import InputError

# In scale radii, where an NFW halo's circular velocity peaks.
PEAK = 2.163
CONCENTRATIONS = np.geomspace(0.01, 1e4, 2000)


def _enclosed(radius: np.ndarray | float) -> np.ndarray:
    return np.log1p(radius) - radius / (1 + radius)


def from_vmax(vmax: np.ndarray, mass: np.ndarray, physical_radius: np.ndarray) -> np.ndarray:
    """From Vmax over the circular velocity at the radius (Prada et al. 2012); km/s, Msun/h and Mpc/h."""
    ratio = vmax / np.sqrt(NEWTON * mass / physical_radius)
    if not 0.8 < np.median(ratio) < 2.5:
        raise InputError(
            f"Vmax is {np.median(ratio):.3g} times the circular velocity at the halos' radii, where about "
            "1.2 is right. It must be in km/s; or take `concentration` from a relation, such as diemer19."
        )
    known = CONCENTRATIONS[CONCENTRATIONS > PEAK]
    ratios = np.sqrt(_enclosed(PEAK) / PEAK * known / _enclosed(known))
    # No NFW halo has a ratio under 1. Those that do stay in order, below every other.
    return np.interp(ratio, [0, *ratios], [1, *known])


def from_mass_radii(inner: np.ndarray, outer: np.ndarray, shares: float) -> np.ndarray:
    """From two radii, of which the ``inner`` holds that share of the mass within the ``outer``."""
    fine = np.geomspace(1e-3, 1e4, 4000)
    ratios = CONCENTRATIONS / np.interp(shares * _enclosed(CONCENTRATIONS), _enclosed(fine), fine)
    return np.interp(outer / inner, ratios, CONCENTRATIONS)


def from_relation(
    name: str, mass: np.ndarray, redshift: float, mass_definition: str, cosmology: Cosmology
) -> np.ndarray:
    """The median at each mass in Msun/h, by one of colossus' models."""
    from colossus.halo import concentration

    if name not in concentration.models:
        raise InputError(
            f"concentration must be vmax, or one of {', '.join(concentration.models)}; got {name!r}."
        )
    nodes = np.geomspace(mass.min(), 1.01 * mass.max(), 64)
    with cosmology.in_colossus():
        return np.interp(
            mass, nodes, concentration.concentration(nodes, mass_definition, max(redshift, 0), name)
        )
