"""Halos made ready for tabulation, and placeholder galaxies drawn in them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cicflow.catalogs.halos.environment import neighbouring_mass
from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import NEWTON, Cosmology
from cicflow.device import map_blocks, single
from cicflow.model.grid import Grid, bin_of, build_grid
from cicflow.model.profile import PhaseSpace, Profiles, satellite_offsets, tabulate_profiles
from cicflow.randomness import stream, systematic_counts
from cicflow.spatial import space_filling_order


@dataclass(frozen=True)
class Hosts:
    """Halos in space-filling order. Lengths, and velocities as redshift-space shifts, in Mpc/h.

    Columns are as narrow as they can be, since there may be a hundred million rows.
    """

    row: np.ndarray  # among the halos as they were given
    position: np.ndarray  # (N, 3)
    shift: np.ndarray  # (N, 3) along each axis, when that is the line of sight
    central_draw: np.ndarray  # a standard normal number
    radius: np.ndarray
    speed: np.ndarray  # V_vir
    profile: np.ndarray  # row of `profiles`
    cell: np.ndarray
    halo_class: np.ndarray
    mass_over_class_mean: np.ndarray  # which the number of satellites nearly follows
    grid: Grid
    phase_space: PhaseSpace
    shift_per_velocity: float  # Mpc/h per km/s
    box_size: float

    def __len__(self) -> int:
        return len(self.cell)

    @cached_property
    def profiles(self) -> Profiles:
        """Of the satellites."""
        return tabulate_profiles(self.phase_space, self.shift_per_velocity)

    @cached_property
    def central_scatter(self) -> np.ndarray:
        """The centrals' dispersion about their halo."""
        return np.hypot(
            self.phase_space.central_velocity_bias / 2**0.5 * self.speed, self.profiles.redshift_error
        )

    @cached_property
    def central_shift(self) -> np.ndarray:
        """One draw from that dispersion."""
        return self.central_scatter * self.central_draw

    def in_redshift_space(self, rows: np.ndarray, axis: int, offsets: np.ndarray) -> np.ndarray:
        """Halo positions plus ``offsets`` (N, 3), with the line of sight ``axis`` last."""
        position = np.empty((len(rows), 3))
        for column in range(3):
            values = self.position[rows, (axis + 1 + column) % 3] + offsets[..., column].astype(float)
            values += self.shift[rows, axis] if column == 2 else 0
            position[:, column] = values - self.box_size * np.floor(values / self.box_size)
        return position

    def draw_satellites(self, rows: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """A satellite for each halo listed, from four uniform numbers; see `satellite_offsets`."""
        columns = (self.profile[rows], self.radius[rows], self.speed[rows], single(uniform))
        return map_blocks(satellite_offsets, self.profiles, *columns)


def percentile_at_fixed_mass(
    mass: np.ndarray, secondary: np.ndarray, group: np.ndarray | int = 0
) -> np.ndarray:
    """Each halo's rank in (0, 1] by the secondary property, within halotools' bins of about 0.05 dex in mass.

    Halos of each numbered ``group`` are ranked apart.
    """
    log_mass = np.log10(mass)
    low, high = log_mass.min() - 0.001, log_mass.max() + 0.001
    edges = np.linspace(low, high, max(int((high - low) / 0.05) + 1, 2))
    bins = (np.digitize(log_mass, edges) + len(edges) * group).astype(np.int16)
    # Ties are broken at random: in the halos' own order, they would tie the property to position.
    order = stream(0, "ties").permutation(len(mass))
    order = order[np.argsort(secondary[order])]
    order, counts, rank = (
        order[np.argsort(bins[order], kind="stable")],
        np.bincount(bins),
        np.empty(len(mass)),
    )
    rank[order] = np.arange(1, len(mass) + 1)
    return (rank - (np.cumsum(counts) - counts)[bins]) / counts[bins]


def prepare_hosts(
    halos: Halos,
    settings: PhaseSpace,
    cosmology: Cosmology,
    bins: int = 2,
    seed: int = 0,
    by_environment: bool = False,
) -> Hosts:
    """Grid the halos, with the secondary property cut into ``bins`` as halotools ranks it.

    With ``by_environment``, each of those is halved again at its median environment.
    """
    order = space_filling_order(halos.position, 0, halos.box_size)
    mass, ranked = halos.mass[order], halos.concentration if halos.secondary is None else halos.secondary
    secondary, environment = bin_of(percentile_at_fixed_mass(mass, ranked[order]), bins), None
    if by_environment:
        around = neighbouring_mass(halos.position, halos.mass, halos.box_size)[order]
        environment = bin_of(percentile_at_fixed_mass(mass, around, secondary), 2)
    grid, cell = build_grid(np.log10(mass), secondary, bins, halos.box_size**3, environment)
    halo_class = grid.class_of(cell)
    class_mass = np.bincount(halo_class, mass) / np.bincount(halo_class).clip(min=1)

    per_velocity, scale = cosmology.shift_per_velocity(halos.redshift), 1 / (1 + halos.redshift)
    physical_radius = scale * cosmology.halo_radius(mass, halos.redshift, halos.mass_definition)
    profile = np.searchsorted(settings.concentration_bins[:-1], halos.concentration[order]).astype(np.int32)
    return Hosts(
        row=order.astype(np.uint32),
        position=single(halos.position)[order],
        shift=per_velocity * single(halos.velocity)[order],
        central_draw=single(stream(seed, "central shifts").standard_normal(len(mass))),
        radius=single(halos.radius)[order],
        speed=single(per_velocity * np.sqrt(NEWTON * mass / physical_radius)),
        profile=profile,
        cell=cell,
        halo_class=halo_class,
        mass_over_class_mean=single(mass / class_mass[halo_class]),
        grid=grid,
        phase_space=settings,
        shift_per_velocity=per_velocity,
        box_size=halos.box_size,
    )


class Placeholders(NamedTuple):
    """Stand-ins for galaxies: the centrals, then the satellites."""

    halo: np.ndarray
    kind: np.ndarray  # 0 for a central, 1 for a satellite
    position: np.ndarray  # (N, 3) in redshift space, the line of sight last


def place(
    hosts: Hosts, centrals: np.ndarray, satellites: np.ndarray, axis: int, rng: np.random.Generator
) -> Placeholders:
    """A placeholder for each entry of the two lists of halos."""
    halo = np.concatenate([centrals, satellites])
    offsets = np.zeros((len(halo), 3))
    offsets[: len(centrals), 2] = hosts.central_shift[centrals]
    drawn = hosts.draw_satellites(satellites, rng.random((len(satellites), 4), np.float32))
    offsets[len(centrals) :] = drawn[:, :3]
    offsets[len(centrals) :, 2] += drawn[:, 3]
    kind = np.repeat([0, 1], [len(centrals), len(satellites)])
    return Placeholders(halo, kind, hosts.in_redshift_space(halo, axis, offsets))


def sample_placeholders(
    hosts: Hosts, rates: np.ndarray, order: np.ndarray, axis: int, rng: np.random.Generator
) -> Placeholders:
    """``rates`` (2, cells) placeholders per halo on average, stratified along the halos' ``order``."""
    cells = hosts.cell[order]
    centrals, satellites = (np.repeat(order, systematic_counts(rate[cells], rng)) for rate in rates)
    return place(hosts, centrals, satellites, axis, rng)
