"""Where satellites lie in redshift space: halotools' isotropic NFW phase space, in JAX."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erf, ndtri

from cicflow.device import single
from cicflow.errors import InputError
from cicflow.storage import stored

QUANTILES = 129
SHELLS = 9
OVERLAP_SHAPE = (128, 1024)
# halotools rounds each concentration up to one of these, and the paper inherits that.
HALOTOOLS_CONCENTRATIONS = tuple(np.linspace(2, 20, 18).tolist())


@stored
@dataclass(frozen=True)
class PhaseSpace:
    """How galaxies trace their halos.

    Attributes:
        concentration_bias: the satellites' concentration over their halo's.
        velocity_bias: the satellites' velocity dispersion over the Jeans solution.
        central_velocity_bias: the centrals' dispersion about their halo, over V_vir / sqrt(2).
        redshift_error: Gaussian error of every galaxy's line-of-sight velocity, km/s.
        concentration_bins: the concentrations at which profiles are tabulated.
    """

    concentration_bias: float = 1.0
    velocity_bias: float = 1.0
    central_velocity_bias: float = 0.0
    redshift_error: float = 0.0
    concentration_bins: tuple[float, ...] = HALOTOOLS_CONCENTRATIONS

    def __post_init__(self) -> None:
        object.__setattr__(self, "concentration_bins", tuple(sorted(self.concentration_bins)))
        for name in ("velocity_bias", "central_velocity_bias", "redshift_error"):
            if not getattr(self, name) >= 0:
                raise InputError(f"{name} cannot be negative; got {getattr(self, name)}.")
        if not (self.concentration_bias > 0 and min(self.concentration_bins, default=0) > 0):
            raise InputError("concentration_bias and concentration_bins must be positive.")

    def at(self, params: Mapping[str, Any]) -> "PhaseSpace":
        """With any of its fields that are among ``params`` set to their values there."""
        return replace(self, **{each.name: params[each.name] for each in fields(self) if each.name in params})


class Profiles(NamedTuple):
    """By concentration bin (rows), against the square root of the enclosed share of satellites."""

    radius: Any  # over R_vir
    dispersion: Any  # along any one axis, over V_vir
    redshift_error: Any  # Mpc/h


def tabulate_profiles(settings: PhaseSpace, shift_per_velocity: float) -> Profiles:
    """Radius and velocity dispersion, as in halotools' BiasedNFWPhaseSpace."""
    radius, dispersion = _nfw_tables(settings.concentration_bins, settings.concentration_bias)
    error = settings.redshift_error * shift_per_velocity
    return Profiles(single(radius), single(settings.velocity_bias * dispersion), single(error))


def _nfw_tables(concentrations: tuple[float, ...], bias: float) -> tuple[np.ndarray, np.ndarray]:
    """Satellites follow an NFW profile of ``bias`` times the concentration, in their halo's own potential."""
    # Radii over R_vir, out to where the Jeans integral has converged.
    x = np.geomspace(1e-5, 1e3, 4001)
    inside, radii, dispersions = x <= 1 + 1e-9, [], []

    def enclosed(concentration: float) -> np.ndarray:
        mass = np.log1p(concentration * x) - concentration * x / (1 + concentration * x)
        return mass / mass[inside][-1]

    for concentration in concentrations:
        root_share = np.sqrt(enclosed(bias * concentration)[inside])
        radii.append(np.interp(np.linspace(0, 1, QUANTILES), root_share, x[inside]).clip(min=1e-4))
        density = 1 / (x * (1 + bias * concentration * x) ** 2)
        steps = density * enclosed(concentration) / x * np.log(x[1] / x[0])
        pressure = np.cumsum(steps[::-1])[::-1] - steps / 2
        dispersions.append(np.interp(radii[-1].clip(min=1e-3), x, np.sqrt(pressure / density)))
    return np.array(radii), np.array(dispersions)


def _look_up(table: Array, profile: Array, root_share: Array) -> Array:
    place = root_share * (QUANTILES - 1)
    below = jnp.minimum(place.astype(jnp.int32), QUANTILES - 2)
    part = place - below
    return table[profile, below] * (1 - part) + table[profile, below + 1] * part


@jax.jit
def satellite_places(
    profiles: Profiles, profile: Array, radius: Array, speed: Array, uniform: Array
) -> Array:
    """Satellites relative to their halos, (N, 4): x, y, z, and the dispersion there along any one axis.

    ``radius`` is R_vir and ``speed`` is V_vir as a shift, both Mpc/h; ``uniform`` is (N, 3).
    """
    root_share = jnp.sqrt(uniform[:, 0])
    distance = radius * _look_up(profiles.radius, profile, root_share)
    spread = jnp.hypot(speed * _look_up(profiles.dispersion, profile, root_share), profiles.redshift_error)
    cosine, azimuth = 2 * uniform[:, 1] - 1, 2 * jnp.pi * uniform[:, 2]
    across = distance * jnp.sqrt(1 - cosine**2)
    return jnp.stack(
        [across * jnp.cos(azimuth), across * jnp.sin(azimuth), distance * cosine, spread], axis=-1
    )


@jax.jit
def satellite_offsets(
    profiles: Profiles, profile: Array, radius: Array, speed: Array, uniform: Array
) -> Array:
    """As `satellite_places`, but ending with a shift along the line of sight; ``uniform`` is (N, 4)."""
    places = satellite_places(profiles, profile, radius, speed, uniform)
    return places.at[:, 3].multiply(ndtri(jnp.clip(uniform[:, 3], 1e-7, 1 - 1e-7)))


class Shells(NamedTuple):
    """A profile as Gauss-Legendre shells, with what it takes to cut them by one cylinder."""

    radius: Any  # (shells, profiles) over R_vir
    dispersion: Any  # (shells, profiles) over V_vir
    share: Any  # (shells,)
    redshift_error: Any
    overlap: Any  # OVERLAP_SHAPE
    widest: Any  # the largest R_vir, Mpc/h
    cylinder_radius: Any
    half_length: Any


def build_shells(
    profiles: Profiles, widest: float, radius: float, half_length: float, count: int = SHELLS
) -> Shells:
    """Quadrature for `cylinder_shares`, for halos with R_vir up to ``widest``."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    root_share = (1 + nodes) / 2
    quantiles = np.linspace(0, 1, QUANTILES)
    shell_radius, dispersion = (
        np.array([np.interp(root_share, quantiles, row) for row in table]).T
        for table in (profiles.radius, profiles.dispersion)
    )
    overlap = _overlap_table(single(widest / radius))
    values = (shell_radius, dispersion, root_share * weights, profiles.redshift_error, overlap)
    return Shells(*(jnp.asarray(single(value)) for value in (*values, widest, radius, half_length)))


@jax.jit
def _overlap_table(widest: Array) -> Array:
    """The share of a spherical shell that projects inside a unit circle.

    Rows step the shell's radius r from 0 to ``widest``. Columns step (d - 1) / r from -1 to 1, with
    d the distance between the centres, which keeps small shells well resolved.
    """
    size = (widest * (jnp.arange(OVERLAP_SHAPE[0]) + 0.5) / OVERLAP_SHAPE[0])[:, None]
    apart = jnp.abs(1 + size * jnp.linspace(-1, 1, OVERLAP_SHAPE[1])) + 1e-9
    rings = 64

    def add_ring(number: Array, total: Array) -> Array:
        ring = size * jnp.sqrt(1 - ((number + 0.5) / rings) ** 2)
        cosine = (ring**2 + (apart - 1) * (apart + 1)) / (2 * ring * apart)
        return total + jnp.arccos(jnp.clip(cosine, -1, 1)) / (jnp.pi * rings)

    return jax.lax.fori_loop(0, rings, add_ring, jnp.zeros_like(apart))


@jax.jit
def cylinder_shares(
    shells: Shells, profile: Array, radius: Array, speed: Array, across: Array, along: Array
) -> Array:
    """The share of each halo's satellites in a cylinder ``across`` and ``along`` Mpc/h from it.

    This is quadrature, not sampling, since noise in the shares would widen P(N).
    """
    size = radius * shells.radius[:, profile]
    row = jnp.minimum((size / shells.widest * OVERLAP_SHAPE[0]).astype(jnp.int32), OVERLAP_SHAPE[0] - 1)
    edge = jnp.clip((across - shells.cylinder_radius) / jnp.maximum(size, 1e-9), -1, 1)
    column = jnp.rint((edge + 1) / 2 * (OVERLAP_SHAPE[1] - 1)).astype(jnp.int32)
    # A shell's own depth is a small part of its spread, and joins the velocities as a Gaussian.
    variance = (speed * shells.dispersion[:, profile]) ** 2 + size**2 / 3 + shells.redshift_error**2
    scale = jax.lax.rsqrt(2 * variance + 1e-12)
    within = erf((shells.half_length - along) * scale) + erf((shells.half_length + along) * scale)
    return (
        jnp.sum(
            shells.share[:, None] * shells.overlap.ravel()[row * OVERLAP_SHAPE[1] + column] * within, axis=0
        )
        / 2
    )
