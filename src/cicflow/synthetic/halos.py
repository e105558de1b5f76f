"""Synthetic halos with N-body-like abundance, clustering and assembly bias, made in seconds.

Peaks of a linear field collapse, and a coarse particle-mesh simulation of that field moves them. Those that
end inside a heavier halo are subhalos. The rest take masses by rank from the mass function of Tinker et al.
(2008). The reaches, the weight of a peak's surroundings and the ties of concentration were set against
mocks of M_r < -20 on Bolshoi-Planck; docs/validation.md gives the comparison.
"""

import numpy as np
from numba import njit

from cicflow.catalogs.halos.simulation import Halos, wrapped
from cicflow.cosmology import Cosmology
from cicflow.errors import InputError
from cicflow.randomness import stream
from cicflow.synthetic.gravity import LinearField
from cicflow.synthetic.protohalos import find_protohalos

HEAVIEST = 15.6
# Patches for each host that is wanted, since some become subhalos.
PATCHES_PER_HOST = 1.15
# A real patch is ragged, and keeps others further off than a sphere of its mass would: by this factor.
PATCH_REACH = 1.18
# The mesh leaves a halo puffed up, so what ends within so many virial radii would really be inside it.
SUBHALO_REACH = 1.25
# A patch moves with the mean of tracers in its inner part: one for each so many Msun/h, up to a limit.
TRACER_MASS, MAX_TRACERS, INNER_PART = 1e12, 32, 0.7
CONCENTRATION_SCATTER = 0.15  # dex
# A halo that has passed through a heavier one has stopped growing, which leaves it concentrated. This is
# the rise, in units of the scatter, against the distance from that halo in units of its SUBHALO_REACH.
TIDAL_BOOST = ([1.0, 2.17], [2.75, 0.0])
# Without such tides, a dense place feeds a halo late, and lowers its concentration: the correlation with
# the linear density within so many Mpc/h, against log10 mass.
SURROUNDINGS, LATE_GROWTH = 5.0, ([12.0, 14.0], [-0.14, -0.2])


def synthetic_halos(
    box_size: float = 250.0, redshift: float = 0.2, min_mass: float = 1e11, seed: int = 0
) -> Halos:
    """Make synthetic host halos in the Planck13 cosmology.

    They try the machinery, and say nothing of physics.

    Parameters
    ----------
    box_size : float
        The side of the periodic box, 20 to 1000 Mpc/h.
    redshift : float
        From 0 to 3.
    min_mass : float
        The lightest virial mass, 1e10 to 1e14 Msun/h.
    seed : int

    Returns
    -------
    Halos
        Marked as synthetic, as is all that is made from them.
    """
    for name, value, low, high in (
        ("box_size", box_size, 20, 1000),
        ("redshift", redshift, 0, 3),
        ("min_mass", min_mass, 1e10, 1e14),
    ):
        if not low <= value <= high:
            raise InputError(f"For synthetic halos, {name} must be from {low:g} to {high:g}; got {value:g}.")
    from colossus.cosmology import cosmology as colossus_cosmology

    colossus = colossus_cosmology.setCosmology("planck13", persistence="")
    cosmology = Cosmology("Planck13")
    wavenumbers = np.geomspace(1e-3, 20, 1000)
    power = colossus.matterPowerSpectrum(wavenumbers, redshift)
    field = LinearField(box_size, wavenumbers, power, stream(seed, "density field"))
    rng = stream(seed, "halo properties")
    mass = _draw_masses(box_size, redshift, min_mass, rng)
    if not len(mass):
        raise InputError(
            f"A box of {box_size:g} Mpc/h has no halo above {min_mass:g} Msun/h; lower min_mass."
        )

    patch_mass = np.interp(np.arange(PATCHES_PER_HOST * len(mass)), np.arange(len(mass)), mass)
    size = PATCH_REACH * np.cbrt(3 * patch_mass / (4e9 * np.pi * colossus.rho_m(0)))
    start = find_protohalos(field, size, stream(seed, "halo sites"))
    moved, rate = _move(field, start, patch_mass[: len(start)], size[: len(start)], rng)
    position = wrapped(start + moved, box_size)
    radius = cosmology.halo_radius(mass, redshift)
    rows, distance = _hosts(position, SUBHALO_REACH * radius, box_size, TIDAL_BOOST[0][-1])

    cells = 2 * int(box_size / SURROUNDINGS)
    density = field.smoothed(SURROUNDINGS, cells)
    height = density[tuple(np.rint(start[rows].T * cells / box_size).astype(int) % cells)] / density.std()
    mass, growth_rate = mass[: len(rows)], cosmology.astropy.Om(redshift) ** 0.55
    return Halos(
        mass=mass,
        concentration=_concentrations(np.log10(mass), distance, height, redshift, rng),
        radius=radius[: len(rows)],
        position=position[rows],
        velocity=growth_rate * rate[rows] / cosmology.shift_per_velocity(redshift),
        box_size=box_size,
        redshift=redshift,
        synthetic=True,
    )


def _draw_masses(box_size: float, redshift: float, min_mass: float, rng: np.random.Generator) -> np.ndarray:
    """Of all the box's hosts, heaviest first."""
    from colossus.lss.mass_function import massFunction

    fine = np.arange(np.log10(min_mass), HEAVIEST, 0.002)
    per_log = massFunction(10**fine, redshift, mdef="vir", model="tinker08", q_out="dndlnM")
    running = np.cumsum(per_log) * 0.002 * np.log(10) * box_size**3
    drawn = np.sort(rng.uniform(running[0], running[-1], rng.poisson(np.ptp(running))))
    return 10 ** np.interp(drawn[::-1], running, fine)


def _move(
    field: LinearField, start: np.ndarray, mass: np.ndarray, size: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Each patch's displacement and its rate, as `LinearField.evolve` gives them."""
    tracers = np.clip(mass / TRACER_MASS, 1, MAX_TRACERS).astype(int)
    patch, first = np.repeat(np.arange(len(start)), tracers), np.cumsum(tracers) - tracers
    # A Gaussian with the r.m.s. radius of a uniform sphere.
    offsets = INNER_PART * size[patch, None] / np.sqrt(5) * rng.standard_normal((len(patch), 3))
    offsets -= (np.add.reduceat(offsets, first) / tracers[:, None])[patch]
    return [np.add.reduceat(each, first) / tracers[:, None] for each in field.evolve(start[patch] + offsets)]


@njit(cache=True, nogil=True)
def _hosts(
    position: np.ndarray, radius: np.ndarray, box_size: float, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Go down the patches, and give the next ``radius`` to each that is not inside a host already.

    Returns their rows, and each one's least distance from a heavier host in that host's radii, up to
    ``reach``.
    """
    cells = int(box_size / 2)
    per_cell, nearest = cells / box_size, np.full(len(position), reach)
    # Each cell's patches, as linked lists.
    head, following = np.full((cells, cells, cells), -1, np.int32), np.empty(len(position), np.int32)
    for p in range(len(position)):
        i, j, k = [int(x * per_cell) % cells for x in position[p]]
        following[p], head[i, j, k] = head[i, j, k], p
    rows, found = np.empty(len(radius), np.int64), 0
    for p in range(len(position)):
        if nearest[p] < 1 or found == len(radius):
            continue
        low = np.floor((position[p] - reach * radius[found]) * per_cell).astype(np.int64)
        high = np.floor((position[p] + reach * radius[found]) * per_cell).astype(np.int64) + 1
        for i, j, k in np.ndindex((high[0] - low[0], high[1] - low[1], high[2] - low[2])):
            other = head[(low[0] + i) % cells, (low[1] + j) % cells, (low[2] + k) % cells]
            while other > p:
                squared = 0.0
                for axis in range(3):
                    gap = abs(position[other, axis] - position[p, axis])
                    squared += min(gap, box_size - gap) ** 2
                nearest[other] = min(nearest[other], np.sqrt(squared) / radius[found])
                other = following[other]
        rows[found] = p
        found += 1
    return rows[:found], nearest[rows[:found]]


def _concentrations(
    log_mass: np.ndarray, distance: np.ndarray, height: np.ndarray, redshift: float, rng: np.random.Generator
) -> np.ndarray:
    """Lognormal about the relation of Dutton and Maccio (2014), and tied to a halo's surroundings."""
    slope = -0.097 + 0.024 * redshift
    median = 0.537 + 0.488 * np.exp(-0.718 * redshift**1.08) + slope * (log_mass - 12)
    tied = np.interp(distance, *TIDAL_BOOST) + np.interp(log_mass, *LATE_GROWTH) * height
    step = (10 * (log_mass - log_mass.min())).astype(int)
    tied -= (np.bincount(step, tied) / np.maximum(np.bincount(step), 1))[step]
    deviate = (tied + rng.standard_normal(len(tied))) / np.sqrt(1 + tied.var())
    return 10 ** (median + CONCENTRATION_SCATTER * deviate)
