"""Drawing cylinder centres, and finding what each halo puts in their cylinders."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from scipy.stats import qmc

from cicflow.device import map_blocks, single
from cicflow.model.hosts import Hosts, Placeholders, sample_placeholders
from cicflow.model.profile import SHELLS, Shells, build_shells, cylinder_shares
from cicflow.model.table_plan import TablePlan
from cicflow.randomness import capped_rates, stream
from cicflow.spatial import space_filling_order
from cicflow.statistics.cic.cylinder import Cylinder
from cicflow.statistics.cic.predict.exact import Cylinders
from cicflow.statistics.cic.tabulate.neighbours import NeighbourSearch
from cicflow.threads import even_slices, map_threads

# A halo's satellites are followed to this many of its highest velocity dispersion.
REACH_IN_DISPERSIONS = 3.8
CENTRES_AT_ONCE = 8192


def search_cylinders(
    shapes: Sequence[Cylinder],
    plan: TablePlan,
    count: int,
    only: np.ndarray | None = None,
    shells: int = SHELLS,
) -> list[Cylinders]:
    """For each shape, the same ``count`` or so centres: galaxies drawn by importance, or random points.

    With ``only``, which is sorted, just those rows of them are searched and returned.
    """
    hosts, importance, axes, seed, grid = plan.hosts, plan.importance, plan.axes, plan.seed, plan.hosts.grid
    # Satellites of rich halos make the tail of P(N) and the high moments.
    richness = importance[1] / importance[0].max()
    importance = importance * [np.ones_like(richness), (1 + richness) ** 0.25]
    rates = capped_rates(importance, count / len(axes), np.array([[1.0], [np.inf]]), grid.cell_halos)
    solids = {
        (radius, each.half_length) for each in shapes for radius in (each.radius, each.inner_radius) if radius
    }
    quadrature = {solid: build_shells(hosts.profiles, hosts.radius.max(), *solid, shells) for solid in solids}
    by_cell = np.argsort(hosts.cell, kind="stable")
    centres, parts = [], []
    for axis in axes:
        rng = stream(seed, "centres", axis)
        if shapes[0].centres == "random":
            drawn = _at_random(hosts.box_size, count // len(axes), rng)
            centres.append(np.full(len(drawn.halo), rates.size))
        else:
            drawn = sample_placeholders(hosts, rates, by_cell, axis, rng)
            # In the halos' order, nearby centres are searched together.
            drawn = Placeholders(*(column[np.argsort(drawn.halo, kind="stable")] for column in drawn))
            centres.append(drawn.kind * rates.shape[1] + hosts.cell[drawn.halo])
        if only is not None:
            is_wanted = np.isin(sum(map(len, centres[:-1])) + np.arange(len(drawn.halo)), only)
            drawn = Placeholders(*(column[is_wanted] for column in drawn))
        parts += fill_cylinders(hosts, drawn, axis, shapes, quadrature)
    centre = np.concatenate(centres)[slice(None) if only is None else only]
    weight = 1 / (len(axes) * np.append(rates, count // len(axes))[centre])
    return [
        Cylinders(weight, centre, *map(np.concatenate, zip(*(part.pop(0) for part in parts), strict=True)))
        for _ in shapes
    ]


def _at_random(box_size: float, count: int, rng: np.random.Generator) -> Placeholders:
    """Points that belong to no halo, spread more evenly than independent ones would be."""
    position = box_size * qmc.Halton(3, rng=rng).random(count)
    return Placeholders(
        np.full(count, -1), np.ones(count, int), position[space_filling_order(position, 0, box_size)]
    )


def fill_cylinders(
    hosts: Hosts,
    centres: Placeholders,
    axis: int,
    shapes: Sequence[Cylinder],
    quadrature: Mapping[tuple[float, float], Shells],
) -> list[list[tuple[np.ndarray, np.ndarray]]]:
    """By run of centres and by shape: the neighbouring centrals and the satellite shares, (centres, classes).

    ``quadrature`` is by the radius and half-length of a solid cylinder; a ring is the difference of two.
    """
    search = _halo_search(hosts, axis, *np.max(list(quadrature), axis=0))
    classes = len(hosts.grid.class_halos)

    def fill(rows: slice) -> list[tuple[np.ndarray, np.ndarray]]:
        size = rows.stop - rows.start
        row, halo, across, along = search.find(centres.position[rows])
        entry, halo_radius = row * classes + hosts.halo_class[halo], hosts.radius[halo]
        # A central is not its own neighbour. A satellite keeps its halo's central and, satellites
        # being a Poisson process, its halo's whole satellite rate.
        itself = np.where(centres.kind[rows] == 0, centres.halo[rows], -1)[row] == halo
        depth = np.where(itself, np.inf, np.abs(along + hosts.central_shift[halo]))

        @cache
        def solid(radius: float, half: float) -> np.ndarray:
            if not radius:
                return np.zeros((2, size, classes))
            near = np.flatnonzero(across < radius + halo_radius)
            own = halo[near]
            properties = (hosts.profile[own], halo_radius[near], hosts.speed[own], across[near], along[near])
            share = map_blocks(cylinder_shares, quadrature[radius, half], *properties)
            shares = np.bincount(entry[near], share * hosts.mass_over_class_mean[own], size * classes)
            centrals = np.bincount(entry[(across < radius) & (depth < half)], minlength=size * classes)
            return np.reshape([centrals, shares], (2, size, classes))

        rings = (solid(s.radius, s.half_length) - solid(s.inner_radius, s.half_length) for s in shapes)
        return [(centrals.astype(np.uint16), single(shares.clip(min=0))) for centrals, shares in rings]

    count = len(centres.halo)
    return list(map_threads(fill, even_slices(count, 1 + count // CENTRES_AT_ONCE)))


def _halo_search(hosts: Hosts, axis: int, radius: float, half_length: float) -> NeighbourSearch:
    """For the halos that can put a galaxy in a cylinder of that size, Mpc/h."""
    spread = hosts.speed * hosts.profiles.dispersion.max(axis=1)[hosts.profile]
    spread = np.sqrt(spread**2 + hosts.radius**2 + hosts.profiles.redshift_error**2)
    return NeighbourSearch(
        hosts.in_redshift_space(np.arange(len(hosts)), axis, np.zeros(3)),
        across=radius + hosts.radius.astype(float),
        along=half_length + np.maximum(REACH_IN_DISPERSIONS * spread, np.abs(hosts.central_shift)),
        period=hosts.box_size,
    )
