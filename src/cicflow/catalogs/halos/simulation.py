"""Host halos in a periodic box."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cicflow.errors import Checks, InputError, check_range
from cicflow.storage import Product

HALO_CHECKS = ("filling", "abundance", "overlap", "radius", "cosmology", "redshift")
MAX_VELOCITY = 2e4
# Halos move at about 300 km/s along each axis, and their concentrations are 3 to 15.
MIN_VELOCITY_SCATTER, MEDIAN_CONCENTRATION = 20.0, (1.0, 50.0)
# From 2500 times the critical density to 100 times the mean, in any plausible cosmology.
RADIUS_OF_1E12 = (0.04, 0.5)


@dataclass(frozen=True, eq=False)
class Halos(Product):
    """Host halos. Msun/h, comoving Mpc/h and km/s; ``position`` and ``velocity`` are (N, 3).

    ``secondary`` is the property that assembly bias follows; by default the concentration.
    ``mass_definition`` is that of mass, radius and concentration: "vir", or such as "200c" or "200m".
    ``matter_density`` is the simulation's Omega_m, if known. ``skip_checks`` names any of HALO_CHECKS.
    """

    mass: np.ndarray
    concentration: np.ndarray
    radius: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    box_size: float
    redshift: float
    secondary: np.ndarray | None = None
    secondary_name: str = "concentration"
    synthetic: bool = field(default=False, kw_only=True)
    mass_definition: str = field(default="vir", kw_only=True)
    matter_density: float | None = field(default=None, kw_only=True)
    skip_checks: list[str] = field(default_factory=list, kw_only=True)

    def __post_init__(self) -> None:
        for name in ("mass", "concentration", "radius", "position", "velocity", "secondary"):
            if getattr(self, name) is not None:
                values = np.ascontiguousarray(getattr(self, name), dtype=np.float64)
                object.__setattr__(self, name, values)
                shape = (len(self), 3) if name in ("position", "velocity") else (len(self),)
                if values.shape != shape:
                    raise InputError(f"Halos: {name} has shape {values.shape}, not {shape}.")
        object.__setattr__(self, "box_size", cube_side(self.box_size))
        object.__setattr__(self, "redshift", float(self.redshift))
        object.__setattr__(self, "skip_checks", Checks("halos", HALO_CHECKS, self.skip_checks).skipped)
        check_halo_values(self)
        if self.position.min() < 0 or self.position.max() >= self.box_size:
            object.__setattr__(self, "position", wrapped(self.position, self.box_size))

    def __len__(self) -> int:
        return len(self.mass)

    def by_environment(self) -> "Halos":
        """The same halos, with the mass of the other hosts within 5 Mpc/h as their secondary property."""
        from cicflow.catalogs.halos.environment import neighbouring_mass

        around = neighbouring_mass(self.position, self.mass, self.box_size)
        return replace(self, secondary=around, secondary_name="environment")

    def cropped(self, box_size: float) -> "Halos":
        """The halos in one corner, as a periodic box of their own: for tests of method, not for physics."""
        inside = np.all(self.position < box_size, axis=1)
        columns: dict[str, Any] = {
            name: values[inside] for name, values in vars(self).items() if isinstance(values, np.ndarray)
        }
        return replace(self, box_size=min(box_size, self.box_size), **columns)


def cube_side(box_size: Any) -> float:
    """The side of a box, from one length or from three equal ones."""
    sides = np.ravel(box_size).astype(float)
    if len(sides) not in (1, 3) or np.ptp(sides) > 0:
        raise InputError(f"The box has sides {sides.tolist()}; halos must fill a periodic cube.")
    return float(sides[0])


def wrapped(position: np.ndarray, box_size: float) -> np.ndarray:
    """Positions brought into a periodic box, from 0 to just under ``box_size``."""
    # The second pass catches a tiny negative number that the first rounds up to the box size.
    return position % box_size % box_size


def check_mass_definition(definition: str) -> None:
    """Refuse anything but "vir", or an overdensity such as "200c" or "200m"."""
    if not re.fullmatch(r"vir|[1-9]\d{2,3}[cm]", definition):
        raise InputError(f"mass_definition must be vir, or such as 200c or 200m; got {definition!r}.")


def check_halo_values(halos: Halos) -> None:
    """Refuse values that can only be in the wrong unit."""
    if not len(halos):
        raise InputError("There are no host halos; check `min_mass` and the host column.")
    if not (halos.box_size > 0 and halos.redshift >= -0.01):
        raise InputError(f"Halos: box_size {halos.box_size} or redshift {halos.redshift} is invalid.")
    check_mass_definition(halos.mass_definition)
    box = halos.box_size
    check_range("Halos", "mass", halos.mass, 1e5, 1e17, "in Msun/h, not a logarithm")
    check_range("Halos", "radius", halos.radius, 1e-5, 10, "in comoving Mpc/h")
    check_range("Halos", "concentration", halos.concentration, 1e-6, np.inf, "rvir / rs")
    check_range("Halos", "position", halos.position, -0.51 * box, 1.01 * box, "comoving Mpc/h, in the box")
    check_range("Halos", "velocity", halos.velocity, -MAX_VELOCITY, MAX_VELOCITY, "in km/s")
    if halos.secondary is not None:
        check_range("Halos", halos.secondary_name, halos.secondary, -np.inf, np.inf, "a number")
    typical = np.median(halos.radius / np.cbrt(halos.mass / 1e12))
    if not RADIUS_OF_1E12[0] < typical < RADIUS_OF_1E12[1]:
        raise InputError(
            f"Halos: columns mass and radius disagree: 1e12 Msun/h has a radius of {typical:.3g}, "
            "where about 0.2 is right. They must be in Msun/h and comoving Mpc/h."
        )
    typical = np.median(halos.concentration)
    if not MEDIAN_CONCENTRATION[0] <= typical <= MEDIAN_CONCENTRATION[1]:
        raise InputError(
            f"Halos: the median concentration is {typical:.4g}, where 3 to 15 is right. "
            "The scale radius must be in the same unit as the radius."
        )
    # Halos exactly at rest are how one asks for real space.
    if 0 < (scatter := np.sqrt(np.mean(halos.velocity**2))) < MIN_VELOCITY_SCATTER:
        raise InputError(
            f"Halos: the rms velocity is {scatter:.3g}, where about 300 is right. It must be in km/s."
        )
