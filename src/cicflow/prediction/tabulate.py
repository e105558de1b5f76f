"""Halos to a Table."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from cicflow.catalogs.halos.checks import check_simulation
from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import DEFAULT_COSMOLOGY, Cosmology
from cicflow.errors import InputError
from cicflow.model.derived import halo_bias
from cicflow.model.grid import NODES_PER_CELL, Grid, Occupancy, cell_occupations, occupancies
from cicflow.model.hod import HOD, Bounds, Occupation, hod_for
from cicflow.model.hod.extras import EXTRAS, takes_environment
from cicflow.model.hosts import prepare_hosts
from cicflow.model.nodes import Nodes
from cicflow.model.profile import PhaseSpace
from cicflow.model.table_plan import TablePlan
from cicflow.prediction.calibration import POINTS, calibration_points, corner_points
from cicflow.prediction.table import Table, name_of
from cicflow.progress import progress
from cicflow.randomness import stream
from cicflow.statistics import KINDS, SETTINGS, StatisticSet
from cicflow.statistics.statistic import Statistic, options_for

log = logging.getLogger(__name__)

# Every halo keeps this much of the top importance, so that no parameters find the table blind.
MIN_IMPORTANCE = 2e-3


def tabulate(
    halos: Halos,
    fiducial: Mapping[str, float],
    *,
    axes: str = "xyz",
    seed: int = 0,
    range: Mapping[str, Any] | None = None,
    occupation: Occupation | str = "zheng",
    secondary_bins: int = 2,
    cosmology: Any = DEFAULT_COSMOLOGY,
    statistics: Sequence[str] | None = None,
    placeholder_point: Mapping[str, float] | None = None,
    **settings: Any,
) -> Table:
    """Pretabulate halos, so that predictions take milliseconds.

    Parameters
    ----------
    halos : Halos
        The hosts of one periodic box.
    fiducial : dict
        The parameters at which the table is centred. Masses are log10(Msun/h).
    axes : str
        The lines of sight to average over. The paper's predictors count along the last.
    seed : int
    range : dict, optional
        Where the table must be accurate, by parameter: [low, high], or a distance either side of the
        fiducial. ``velocity_bias``, ``concentration_bias`` and ``central_velocity_bias`` become parameters
        when they have one. ``A_cen_env`` and ``A_sat_env``, here or in ``fiducial``, add assembly bias by
        environment.
    occupation : {"zheng", "lrg", "elg"} or callable
        A built-in HOD, or a JAX function like `cicflow.model.hod.decorated_hod`.
    secondary_bins : int
        Equal bins of the secondary property's percentile.
    cosmology : str, dict or astropy cosmology
    statistics : list of str, optional
        By default, all that the settings ask for.
    placeholder_point : dict, optional
        Where the paper's predictors set their placeholders, if not at the fiducial.
    **settings
        Any other key of the config's `statistics` and `model`: bins such as ``rp_edges`` and
        ``cylinder_radius`` in Mpc/h, sizes such as ``pairs`` and ``cylinders_kept``, the ``predictor``,
        and the fields of `PhaseSpace`.

    Returns
    -------
    Table
    """
    named = [name for name in EXTRAS if name in (range or {}) or name in fiducial]
    extras: dict[str, Any] = {name: settings.get(name, EXTRAS[name].typical) for name in named}
    fiducial = {name: float(value) for name, value in (extras | dict(fiducial)).items()}
    chosen, hod = StatisticSet.of(settings, statistics), hod_for(occupation, fiducial)
    phase_space = {field.name: settings[field.name] for field in fields(PhaseSpace) if field.name in settings}
    options = {kind.name: options_for(kind.code("tabulate").tabulate, settings) for kind in KINDS}
    if unknown := set(settings).difference(SETTINGS, phase_space, *options.values()):
        raise TypeError(f"tabulate() got unexpected keyword arguments {sorted(unknown)}")
    if not axes or len(set(axes)) < len(axes) or not set(axes) <= set("xyz"):
        raise InputError(f"axes must be some of the letters x, y and z; got {axes!r}.")
    chosen.check_box(halos.box_size)
    hod.check(fiducial)
    bounds, universe = hod.resolve_range(fiducial, range or {}), Cosmology(cosmology)
    nodes, tracing = Nodes.spanning(bounds), PhaseSpace(**phase_space).at(fiducial)
    check_simulation(halos, universe)
    hosts = prepare_hosts(halos, tracing, universe, secondary_bins, seed, takes_environment(fiducial))
    points, importance, ceiling = _survey_range(hosts.grid, hod, bounds, fiducial, seed)
    reference = cell_occupations(
        hosts.grid, hod, (extras | dict(placeholder_point)) if placeholder_point else fiducial
    )
    plan = TablePlan(hosts, ["xyz".index(axis) for axis in axes], importance, points, reference, seed, {})
    parts = []
    for node in progress("Tabulating", nodes.settings()):
        at_node = plan._replace(hosts=replace(hosts, phase_space=tracing.at(node)))
        parts.append({each.name: _tabulate_one(each, at_node, options[each.name]) for each in chosen.members})
    return Table(
        statistics=chosen,
        fiducial=fiducial,
        range=bounds,
        ceiling=ceiling,
        grid=hosts.grid,
        parts=parts[0],
        nodes=nodes,
        other_nodes=tuple(parts[1:]),
        phase_space=tracing,
        halo_bias=halo_bias(hosts.grid, universe, halos.redshift, halos.mass_definition),
        redshift=halos.redshift,
        matter_density=float(universe.astropy.Om0),
        secondary_name=halos.secondary_name,
        synthetic=halos.synthetic,
        occupation_name=name_of(hod.occupation),
        mass_definition=halos.mass_definition,
        skip_checks=halos.skip_checks,
        occupation=hod.occupation,
    )


def _tabulate_one(statistic: Statistic, plan: TablePlan, options: Mapping[str, Any]) -> Any:
    log.info("Tabulating %s among %d halos", statistic.name, len(plan.hosts))
    return statistic.code("tabulate").tabulate(statistic, plan, **options)


def _survey_range(
    grid: Grid, hod: HOD, bounds: Bounds, fiducial: Mapping[str, float], seed: int
) -> tuple[Occupancy, np.ndarray, np.ndarray]:
    """Occupancy at the calibration points, and each cell's importance and highest occupation."""
    rng = stream(seed, "range")
    points, scattered = (calibration_points(grid, hod, bounds, fiducial, n, rng) for n in (POINTS, 512))
    corners = occupancies(grid, hod, corner_points(bounds, rng))
    everywhere = np.concatenate([points.cells, scattered.cells, corners.cells])
    if not (np.isfinite(everywhere).all() and everywhere.min() > -1e-6 and everywhere[:, 0].max() < 1.0001):
        raise InputError(
            f"Over the range {bounds}, the occupation function must give finite means that are "
            "not negative, and at most 1 for centrals."
        )
    if np.median(scattered.total) < 1:
        raise InputError(
            f"The fiducial HOD puts no galaxy in these halos, of log10 mass {grid.log_mass[0]:.2f} "
            f"to {grid.log_mass[-1]:.2f}. Masses in parameters are log10(Msun/h)."
        )
    shares = scattered.cells / np.maximum(scattered.total, 1)[:, None, None]
    importance = np.mean(shares.astype(float) ** 3, axis=0) ** (1 / 3)
    by_mass = 10 ** (np.repeat(grid.log_mass[::NODES_PER_CELL], len(grid.percentile)) - 12.0)
    floor = MIN_IMPORTANCE * importance.max(axis=1)[0] * np.minimum(by_mass, 1) ** [[0.5], [1.0]]
    return points, np.maximum(importance, floor), np.maximum(everywhere.max(axis=0), 0)
