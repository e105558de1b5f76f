"""Which column of a galaxy or random file is which, and what values it may hold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cicflow.catalogs.paths import Paths, as_paths
from cicflow.catalogs.surveys.survey import NO_TARGET_ID
from cicflow.catalogs.tables import Chunk, TableFile, open_table
from cicflow.errors import InputError, check_range
from cicflow.sky import unit_vectors

USUAL_NAMES = {
    "ra": ("RA", "TARGET_RA"),
    "dec": ("DEC", "TARGET_DEC"),
    "z": ("Z", "REDSHIFT"),
    "magnitude": ("ABSMAG_R",),
    "flux": ("FLUX_R_DERED",),
    "region": ("ROSETTE_NUMBER", "REGION"),
    "target_id": ("TARGETID",),
    "bitweights": ("BITWEIGHTS",),
    "fibred": ("LOCATION_ASSIGNED",),
    "ntile": ("NTILE",),
    "observable": ("FRAC_TLOBS_TILES",),
}
WEIGHT_RANGES = {
    "weights": (0, 1e4, "a weight, finite and not negative"),
    "random_weights": (0, 1, "a completeness, such as FRAC_TLOBS_TILES, as it scales the volume"),
}
SYSTEMATIC_WEIGHTS = ("WEIGHT_SYS", "WEIGHT_ZFAIL")
RANGES = {
    "ra": (-360, 360, "right ascension in degrees"),
    "dec": (-90, 90, "declination in degrees"),
    "ntile": (0, 1000, "the number of tiles that reach a place"),
    "region": (-(2**31), 2**31, "a whole number for each region"),
}


def open_catalogues(paths: Paths, columns: Mapping[str, Any]) -> list[TableFile]:
    """Open files of galaxies or randoms, whose ``columns`` by role override the usual names."""
    unknown = set(columns) - {*USUAL_NAMES, *WEIGHT_RANGES}
    if unknown:
        raise InputError(f"Unknown columns {sorted(unknown)}; use {[*USUAL_NAMES, *WEIGHT_RANGES]}.")
    keys = [name for role in ("ra", "dec") for name in np.ravel(columns.get(role) or USUAL_NAMES[role])]
    return [open_table(path, *keys) for path in as_paths(paths)]


def read_roles(
    tables: Sequence[TableFile],
    columns: Mapping[str, Any],
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    weights: str | None = None,
) -> Chunk:
    """Join files into arrays by role, with ``direction`` for RA and Dec, and ``weight``.

    ``columns`` overrides the usual names; None there means to ignore the column. ``weights`` is the
    role, if any, whose columns multiply to ``weight``. That is NaN where a weight or a bitweight is missing.
    """
    parts = [_read_file(table, columns, required, optional, weights) for table in tables]
    for table, part in zip(tables, parts, strict=True):
        shapes = [{(role, values.shape[1:]) for role, values in each.items()} for each in (part, parts[0])]
        if differing := {role for role, _ in shapes[0] ^ shapes[1]}:
            raise InputError(f"{tables[0].path} and {table.path} differ in having {' and '.join(differing)}.")
    joined = {role: np.concatenate([part.pop(role) for part in parts]) for role in list(parts[0])}
    if "z" in joined:
        joined["row"] = np.arange(len(joined["z"]))
    is_observable = joined.pop("observable", np.ones(1)) != 0
    return joined if is_observable.all() else {role: joined.pop(role)[is_observable] for role in list(joined)}


def _read_file(
    table: TableFile,
    columns: Mapping[str, Any],
    required: Sequence[str],
    optional: Sequence[str],
    weights: str | None,
) -> Chunk:
    names: dict[str, list[str]] = {}
    for role in ("ra", "dec", *required, *optional):
        if found := _locate(table, role, columns, needed=role not in optional):
            names[role] = found
    weight_names = weight_columns(table, columns, weights)
    whole = [name for role in ("target_id", "bitweights") for name in names.get(role, [])]
    floats = [name for found in names.values() for name in found if name not in whole]
    data = table.read(floats + weight_names, whole)
    part = {role: data[found[0]] for role, found in names.items()}
    for role in part.keys() & RANGES.keys():
        check_range(table.path, names[role][0], part[role], *RANGES[role])
    part["direction"] = unit_vectors(part.pop("ra"), part.pop("dec"))
    part["weight"] = np.ones(len(part["direction"]))
    for name in weight_names:
        given = data[name][~np.isnan(data[name])] if weights == "weights" else data[name]
        check_range(table.path, name, given, *WEIGHT_RANGES[str(weights)])
        part["weight"] *= data[name]
    if "observable" in optional:
        part.setdefault("observable", np.ones(len(part["weight"]), bool))
    if "target_id" in part:
        part["target_id"] = np.ma.filled(part["target_id"].astype(np.int64), NO_TARGET_ID)
    if "bitweights" in part:
        words = np.ma.column_stack([data[name] for name in names["bitweights"]])
        part["weight"][np.ma.getmaskarray(words).any(axis=1)] = np.nan
        if words[0].nbytes % 8:
            raise InputError(
                f"{table.path}: {names['bitweights'][0]} has {8 * words[0].nbytes} bits for each galaxy; "
                "bitweights must fill whole 64-bit words."
            )
        part["bitweights"] = np.ascontiguousarray(words.data).view(np.uint64)
    return part


def _locate(table: TableFile, role: str, columns: Mapping[str, Any], needed: bool) -> list[str]:
    given = columns.get(role)
    if given is not None:
        return [table.require(role, name) for name in ([given] if isinstance(given, str) else given)]
    if role in columns and not needed:
        return []
    if role == "bitweights" and not table.find(*USUAL_NAMES[role]):
        # Text tables spread the words over BITWEIGHTS_0, BITWEIGHTS_1 or the like.
        words = sorted(name for name in table.names if name.upper().startswith("BITWEIGHT"))
        if words:
            return words
    name = table.require(role, *USUAL_NAMES[role]) if needed else table.find(*USUAL_NAMES[role])
    if name and role == "region" and not needed:
        # Words such as NGC and SGC name the parts of a survey, which are too few for a jackknife.
        try:
            next(table.chunks([name]), None)
        except InputError:
            return []
    return [name] if name else []


def weight_columns(table: TableFile, columns: Mapping[str, Any], role: str | None) -> list[str]:
    """The columns whose product is the weight of a galaxy ("weights") or a random ("random_weights")."""
    if role is None:
        return []
    has_bits = role == "weights" and _locate(table, "bitweights", columns, needed=False)
    if role in columns:
        names = _locate(table, role, columns, needed=False)
        if has_bits and (twice := {"WEIGHT", "WEIGHT_COMP"} & {name.upper() for name in names}):
            raise InputError(
                f"{table.path}: column {twice.pop()} already corrects for fibres, as the bitweights "
                "do. Leave it out of `columns.weights`, or set `columns.bitweights` to null."
            )
        return names
    if role == "random_weights":
        return []
    total = table.find("WEIGHT")
    if total and not has_bits and len(np.unique(table.read([total])[total])) > 1:
        raise InputError(
            f"{table.path} has a column {total} but no bitweights. Set `columns.weights` to "
            f"[{total}] to use it, or to [] to ignore it."
        )
    return [name for name in map(table.find, SYSTEMATIC_WEIGHTS) if name]


def parent_columns(columns: Mapping[str, Any] | None) -> dict[str, Any]:
    """Those of a user's column names that hold for a parent catalogue, which has no regions."""
    return {role: name for role, name in (columns or {}).items() if name and role != "region"}
