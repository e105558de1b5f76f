"""All the statistics of galaxies in a periodic box, in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cicflow.catalogs.halos.simulation import MAX_VELOCITY, cube_side, wrapped
from cicflow.cosmology import DEFAULT_COSMOLOGY, Cosmology
from cicflow.errors import InputError, check_range
from cicflow.measurement.assembly import joined
from cicflow.measurement.result import Measurement
from cicflow.progress import progress
from cicflow.samples.box import BoxSample
from cicflow.statistics import SETTINGS, StatisticSet

# Jackknife regions are cubes of about this side in Mpc/h; and the fewest and the most along an axis.
REGION_SIDE, SIDES = 70.0, (3, 8)
MAX_SIDES = 10


def measure_box(
    position: Any,
    box_size: float,
    *,
    velocity: Any = None,
    redshift: float | None = None,
    cosmology: Any = DEFAULT_COSMOLOGY,
    regions: int | None = None,
    seed: int = 0,
    statistics: Sequence[str] | None = None,
    synthetic: bool = False,
    **settings: Any,
) -> Measurement:
    """Measure galaxies in a periodic box, with a jackknife. The line of sight is z.

    Parameters
    ----------
    position : array, shape (N, 3)
        Comoving Mpc/h.
    box_size : float
        The cube's side, comoving Mpc/h.
    velocity : array, shape (N, 3) or (N,), optional
        Peculiar velocities in km/s, or their z components. Without them, ``position`` is taken to be in
        redshift space already.
    redshift : float, optional
        Of the box. It is needed with ``velocity``.
    cosmology : str, dict or astropy cosmology
    regions : int, optional
        The jackknife's cubes: 8, 27, 64 and so on up to 1000. By default they are about 70 Mpc/h a side,
        but 27 to 512.
    seed : int
        For random centres, and for the jackknife's randoms.
    statistics : list of str, optional
        By default, all that the settings ask for.
    synthetic : bool
        Whether to label the result as of synthetic galaxies.
    **settings
        Any key of the config's `statistics`, as for `cicflow.measure`.

    Returns
    -------
    Measurement
    """
    if unknown := set(settings) - set(SETTINGS):
        raise TypeError(f"measure_box() got unexpected keyword arguments {sorted(unknown)}")
    chosen, box_size = StatisticSet.of(settings, statistics), cube_side(box_size)
    chosen.check_box(box_size)
    sides = round(np.cbrt(regions) if regions else np.clip(box_size / REGION_SIDE, *SIDES))
    if regions and not (sides**3 == regions and 2 <= sides <= MAX_SIDES):
        raise InputError(
            f"In a box, regions must be a cube from 8 to {MAX_SIDES**3}, such as 125; got {regions}."
        )
    position = _checked_position(position, box_size)
    if velocity is not None:
        if redshift is None:
            raise InputError("Give the box's `redshift`, which turns velocities into distances.")
        velocity = np.asarray(velocity, float)
        if velocity.shape not in (position.shape, position.shape[:1]):
            raise InputError(f"velocity has shape {velocity.shape}, and position {position.shape}.")
        check_range("The box", "velocity", velocity, -MAX_VELOCITY, MAX_VELOCITY, "in km/s")
        position[:, 2] += (
            Cosmology(cosmology).shift_per_velocity(redshift) * velocity.reshape(len(position), -1)[:, -1]
        )
    box = BoxSample(wrapped(position, box_size), box_size, sides, seed)
    return joined(
        chosen,
        {each.name: each.code("box").count(each, box) for each in progress("Measuring", chosen.members)},
        z_range=None if redshift is None else [float(redshift)] * 2,
        mag_max=None,
        area=None,
        volume=box_size**3,
        galaxies=len(position),
        mean_fibre_probability=1.0,
        synthetic=synthetic,
    )


def _checked_position(position: Any, box_size: float) -> np.ndarray:
    """A copy, if the galaxies fill the box."""
    position = np.array(position, float, order="C")
    if position.ndim != 2 or position.shape[1] != 3 or len(position) < 2:
        raise InputError(f"position must have the shape (galaxies, 3); got {position.shape}.")
    # Boxes may be centred on 0, and redshift space moves a few galaxies outside.
    check_range(
        "The box", "position", position, -0.51 * box_size - 50, box_size + 50, "comoving Mpc/h, in the box"
    )
    span = np.ptp(position, axis=0)
    if np.any(span < (1 - 20 / len(position)) * box_size - 5) or np.any(span[:2] > 1.01 * box_size + 5):
        raise InputError(
            f"The galaxies span {span.round(1).tolist()} along x, y and z, in a box of {box_size:g} Mpc/h. "
            "Check `box_size`, and that positions are in comoving Mpc/h."
        )
    return position
