"""Distances and expansion, in h = 1 units."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from cicflow.errors import InputError

DEFAULT_COSMOLOGY = "Planck13"
MAX_REDSHIFT = 10.0
NEWTON = 4.300917e-9  # Mpc (km/s)^2 / Msun
# For a cosmology that does not give its own.
SIGMA_8 = 0.82


class Cosmology:
    """An astropy cosmology, the name of one of its realisations, or FlatLambdaCDM's arguments and sigma8."""

    def __init__(self, definition: Any = DEFAULT_COSMOLOGY) -> None:
        # Here, since these take a second to import and most jobs need no cosmology.
        import astropy.cosmology
        from scipy.interpolate import CubicSpline

        if isinstance(definition, str):
            if definition not in astropy.cosmology.available:
                known = ", ".join(astropy.cosmology.available)
                raise InputError(f"Unknown cosmology {definition!r}; choose one of {known}.")
            definition = getattr(astropy.cosmology, definition)
        elif isinstance(definition, Mapping):
            given = dict(definition)
            meta = {"sigma8": given.pop("sigma8", SIGMA_8)}
            definition = astropy.cosmology.FlatLambdaCDM(**given, meta=meta)
        self.astropy = definition
        redshifts = np.expm1(np.linspace(0, np.log1p(MAX_REDSHIFT), 2048))
        hubble_distance = definition.hubble_distance.value * definition.h
        slope = hubble_distance * definition.inv_efunc(redshifts)
        self._distance = CubicSpline(redshifts, slope).antiderivative()
        self._redshift = CubicSpline(self._distance(redshifts), redshifts)

    def distance(self, redshift: Any) -> np.ndarray:
        """Comoving distance, Mpc/h."""
        return self._distance(redshift)

    def redshift(self, distance: Any) -> np.ndarray:
        """The redshift at a comoving distance in Mpc/h."""
        return self._redshift(distance)

    def distance_modulus(self, redshift: Any) -> np.ndarray:
        """m - M before any k-correction, for h = 1."""
        return 5 * np.log10((1 + redshift) * self.distance(redshift)) + 25

    def shift_per_velocity(self, redshift: float) -> float:
        """Comoving Mpc/h of redshift-space displacement per km/s of peculiar velocity."""
        return float((1 + redshift) / (100 * self.astropy.efunc(redshift)))

    def halo_radius(self, mass: np.ndarray, redshift: float, definition: str = "vir") -> np.ndarray:
        """Comoving Mpc/h for masses in Msun/h.

        ``definition`` is "vir", the overdensity of Bryan and Norman (1998), or a multiple of the
        critical or the mean density, such as "500c" or "200m".
        """
        matter = self.astropy.Om(redshift)
        if definition == "vir":
            overdensity = 18 * np.pi**2 + 82 * (matter - 1) - 39 * (matter - 1) ** 2
        else:
            overdensity = float(definition[:-1]) * (matter if definition.endswith("m") else 1)
        critical = self.astropy.critical_density(redshift).to_value("Msun/Mpc3") / self.astropy.h**2
        return (1 + redshift) * np.cbrt(3 * mass / (4 * np.pi * overdensity * critical))

    @contextmanager
    def in_colossus(self) -> Iterator[None]:
        """Make it colossus' current cosmology for a while, with Planck 2013's baryons and tilt."""
        from colossus.cosmology import cosmology as colossus

        own = {
            "H0": self.astropy.H0.value,
            "Om0": self.astropy.Om0,
            "sigma8": self.astropy.meta.get("sigma8", SIGMA_8),
        }
        previous = colossus.current_cosmo
        try:
            colossus.setCosmology("cicflow", colossus.cosmologies["planck13"] | own, persistence="")
            yield
        finally:
            colossus.setCurrent(previous)
