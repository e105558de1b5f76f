"""Halo files of any format to Halos, streamed."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cicflow.catalogs.halos.abacus import AbacusFile
from cicflow.catalogs.halos.columns import VECTORS, locate_columns, usual_names, with_elements
from cicflow.catalogs.halos.concentration import from_relation, from_vmax
from cicflow.catalogs.halos.gadget import GroupFiles, is_group_file
from cicflow.catalogs.halos.simulation import Halos, check_mass_definition, cube_side
from cicflow.catalogs.halos.units import unit_factor
from cicflow.catalogs.paths import Paths, as_paths
from cicflow.catalogs.tables import Chunk, TableFile, explained, open_table
from cicflow.cosmology import DEFAULT_COSMOLOGY, Cosmology
from cicflow.errors import InputError, check_range

log = logging.getLogger(__name__)

SYNTHETIC_MARK = "Synthetic halos made by cicflow"
NUMBER = r"(\d*\.?\d+(?:[eE][-+]?\d+)?)\.?"


def read_halos(
    path: Paths,
    *,
    box_size: float | Sequence[float] | None = None,
    redshift: float | None = None,
    min_mass: float = 0.0,
    secondary: str = "concentration",
    columns: Mapping[str, str | None] | None = None,
    concentration: str | None = None,
    mass_unit: str = "Msun/h",
    position_unit: str = "Mpc/h",
    radius_unit: str | None = None,
    velocity_unit: str = "km/s",
    mass_definition: str | None = None,
    cosmology: Any = DEFAULT_COSMOLOGY,
    skip_checks: Sequence[str] = (),
) -> Halos:
    """Read the host halos of one snapshot.

    Parameters
    ----------
    path : path or list of paths
        The file, or the files that together make the snapshot.
    box_size, redshift : float, optional
        Needed where the file does not say. The box's side is in Mpc/h.
    min_mass : float
        Lighter halos are dropped as the file streams by; Msun/h.
    secondary : str
        "concentration", "age" (an earlier half-mass scale is older), "environment" or any column.
    columns : dict, optional
        Column names by role, where they are not Rockstar's or halotools'. A ``parent`` of None
        declares that every row is a host, and a ``radius`` of None takes radii from the masses.
        ``position`` and ``velocity`` name columns of vectors.
    concentration : str, optional
        Where not from a column: "vmax", or the name of a relation in colossus, such as "diemer19".
    mass_unit, position_unit, radius_unit, velocity_unit : str
        Such as "1e10 Msun/h", "Msun", "kpc/h" or "physical kpc". Radii are by default in kpc/h in a file with
        a column named rvir, and otherwise in Mpc/h.
    mass_definition : str, optional
        Of the mass and radius columns: "vir", or such as "200c" or "200m". By default "vir", or Abacus' own.
    cosmology : str, dict or astropy cosmology
        For units without h, and for radii and concentrations that come from the masses.
    skip_checks : list of str
        Checks of the simulation that `tabulate` and `fit` are not to make; see docs/own_survey.md.

    Returns
    -------
    Halos
    """
    columns, universe = with_elements(columns or {}), Cosmology(cosmology)
    tables = _open(as_paths(path), columns.get("x") or "x", mass_definition or "vir")
    first = tables[0]
    stated = first.attributes.get("mass_definition")
    if stated and mass_definition not in (None, stated):
        raise InputError(f"{first.path} has masses of the definition {stated}; leave out `mass_definition`.")
    mass_definition = mass_definition or stated or "vir"
    check_mass_definition(mass_definition)
    usual = usual_names(mass_definition)
    if unknown := set(columns) - set(usual):
        raise InputError(f"Unknown halo columns {sorted(unknown)}; use {[*usual, *VECTORS]}.")
    columns = first.attributes.get("roles", {}) | columns
    concentration = concentration or first.attributes.get("concentration")
    if concentration not in (None, "vmax") and secondary == "concentration":
        raise InputError(
            "Concentrations from a relation follow the mass alone, so assembly bias cannot follow them. Set "
            "`secondary` to environment, or to a column."
        )
    located = [locate_columns(table, columns, usual, secondary, concentration) for table in tables]
    names = located[0]
    if any(other.keys() != names.keys() for other in located):
        raise InputError(f"The files of one snapshot must have the same columns; they have {located}.")
    is_rockstar = first.find("rvir") and names.get("radius", "rvir").lower() == "rvir"
    radius_unit = radius_unit or ("kpc/h" if is_rockstar else "Mpc/h")
    box_size = _settle(
        tables, "box_size", None if box_size is None else cube_side(box_size), map(_stated_box_size, tables)
    )

    h = float(universe.astropy.h)
    hosts = _read_hosts(tables, located, min_mass, unit_factor("mass_unit", mass_unit, "Msun/h", h, 0))
    redshift = _settle(
        tables, "redshift", redshift, [_stated_redshift(t, hosts.get("scale")) for t in tables]
    )
    per_radius, per_speed = (
        unit_factor("radius_unit", radius_unit, "Mpc/h", h, redshift),
        unit_factor("velocity_unit", velocity_unit, "km/s", h, 0),
    )
    position, velocity = (np.column_stack([hosts.pop(role) for role in roles]) for roles in VECTORS.values())
    position *= unit_factor("position_unit", position_unit, "Mpc/h", h, redshift)
    velocity *= per_speed
    if (matter_density := _stated_matter_density(first)) and "mass_definition" in first.attributes:
        universe = Cosmology({"H0": 100 * h, "Om0": matter_density})
    mass = hosts["mass"]
    radius = (
        per_radius * hosts["radius"]
        if "radius" in hosts
        else universe.halo_radius(mass, redshift, mass_definition)
    )
    if secondary.lower() == "age" and names["secondary"].lower().endswith("halfmass_scale"):
        hosts["secondary"] = -hosts["secondary"]
    try:
        if not velocity.any():
            raise InputError("Every velocity is 0, and redshift space needs them, in km/s.")
        if concentration == "vmax":
            hosts["concentration"] = from_vmax(per_speed * hosts["vmax"], mass, radius / (1 + redshift))
        elif concentration:
            hosts["concentration"] = from_relation(concentration, mass, redshift, mass_definition, universe)
        elif "scale_radius" in hosts:
            with np.errstate(divide="ignore"):
                hosts["concentration"] = radius / per_radius / hosts["scale_radius"]
        halos = Halos(
            mass=mass,
            concentration=hosts["concentration"],
            radius=radius,
            position=position,
            velocity=velocity,
            box_size=box_size,
            redshift=redshift,
            secondary=hosts.get("secondary"),
            secondary_name=secondary,
            synthetic=SYNTHETIC_MARK in first.comments,
            mass_definition=mass_definition,
            matter_density=matter_density,
            skip_checks=skip_checks,  # type: ignore[arg-type]
        )
    except InputError as error:
        used = ", ".join(f"{role} = {name}" for role, name in names.items())
        raise InputError(f"{first.path}: {error} (Read with {used}; radius_unit = {radius_unit}.)") from error
    log.info("%d host halos in a %g Mpc/h box at z = %.4f", len(halos), box_size, redshift)
    return halos.by_environment() if secondary == "environment" and halos.secondary is None else halos


def _open(paths: Sequence[Path], key: str, mass_definition: str) -> list[TableFile]:
    """``key`` is a column by which the header of a text file is known."""
    for path in paths:
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
    with explained(paths[0]):
        if paths[0].suffix.lower() == ".asdf":
            return [AbacusFile(path) for path in paths]
        if is_group_file(paths[0]):
            return [GroupFiles(paths, mass_definition)]
    return [open_table(path, key, "halo_x") for path in paths]


def _read_hosts(
    tables: Sequence[TableFile], located: Sequence[Mapping[str, str]], min_mass: float, per_mass: float
) -> Chunk:
    kept = []
    heaviest = 0.0
    files = zip(tables, located, strict=True)
    for table, names, chunk in ((t, n, chunk) for t, n in files for chunk in t.chunks(list(n.values()))):
        for name, values in chunk.items():
            check_range(table.path, name, values, -np.inf, np.inf, "given in every row")
        mass = per_mass * chunk[names["mass"]]
        heaviest = max(heaviest, mass.max(initial=0))
        # Rockstar leaves a few halos without bound mass.
        keep = (mass >= min_mass) & (mass > 0)
        if "parent" in names:
            keep &= chunk[names["parent"]] == -1
        kept.append({role: chunk[name][keep] for role, name in names.items()} | {"mass": mass[keep]})
    if not any(len(part["mass"]) for part in kept):
        raise InputError(
            f"{tables[0].path} has no host (parent -1) above min_mass = {min_mass:g}. Column "
            f"{located[0]['mass']} reaches {heaviest:g}; it must be in Msun/h or `mass_unit`, "
            "and no logarithm."
        )
    return {role: np.concatenate([part.pop(role) for part in kept]) for role in located[0]}


def _stated_box_size(table: TableFile) -> float | None:
    if "Lbox" in table.attributes:
        return cube_side(table.attributes["Lbox"])
    match = re.search(rf"box size\s*[=:]\s*{NUMBER}\s*Mpc/h", table.comments, re.IGNORECASE)
    return float(match[1]) if match else None


def _stated_redshift(table: TableFile, scale: np.ndarray | None) -> float | None:
    if "redshift" in table.attributes:
        return float(table.attributes["redshift"])
    if scale is not None:
        if np.ptp(scale) > 1e-4:
            raise InputError(
                f"{table.path} mixes snapshots (scale {scale.min():g} to {scale.max():g}); keep one."
            )
        return 1 / float(scale[0]) - 1
    match = re.search(rf"^#\s*a\s*=\s*{NUMBER}", table.comments, re.MULTILINE)
    return 1 / float(match[1]) - 1 if match else None


def _stated_matter_density(table: TableFile) -> float | None:
    header = "\n".join([table.comments, *(f"{key} = {value}" for key, value in table.attributes.items())])
    match = re.search(rf"\b(?:Om0?|Omega_?M|Omega0)\s*=\s*{NUMBER}", header, re.IGNORECASE)
    return float(match[1]) if match else None


def _settle(
    tables: Sequence[TableFile], key: str, given: float | None, stated: Iterable[float | None]
) -> float:
    """The value that the files state, which must agree with each other and with any that is given."""
    value, source = given, "is set to"
    for table, own in zip(tables, stated, strict=True):
        if own is not None:
            if value is not None and not np.isclose(value, own, rtol=1e-3, atol=0.01):
                raise InputError(f"{key} {source} {value:g}, but {table.path} says {own:g}.")
            value, source = own, f"in {table.path} is"
    if value is None:
        raise InputError(f"{tables[0].path} does not give its {key}; set `{key}`.")
    return value
