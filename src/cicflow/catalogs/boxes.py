"""A file of galaxies in a periodic box."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from cicflow.catalogs.expression import evaluate, unknown_column
from cicflow.catalogs.halos.columns import VECTORS, with_elements
from cicflow.catalogs.surveys.files import SYNTHETIC_KEYWORD
from cicflow.catalogs.tables import TableFile, open_table
from cicflow.errors import InputError


def read_box(path: str, columns: Mapping[str, str | None], where: str | None) -> dict[str, Any]:
    """``position``, ``velocity`` and ``synthetic``, as `cicflow.measure_box` takes them.

    The roles of ``columns`` are x, y, z and vz, or position and velocity. A vz of None declares that the
    positions are in redshift space already.
    """
    named = {role: role for role in (*VECTORS["position"], "vz")} | with_elements(columns)
    table = open_table(path, named["x"] or "x")
    if named["vz"] and not table.find(named["vz"]):
        raise InputError(
            f"{path} has no column {named['vz']}. Name the velocities along z as `box.columns.vz`; or "
            "set that to null, if the positions are in redshift space."
        )
    names = [
        table.require(role, named[role] or role)
        for role in ("x", "y", "z", "vz")
        if role != "vz" or named[role]
    ]
    data = table.read(names)
    values = np.column_stack([data[name] for name in names])
    if where:
        is_kept, is_unknown = evaluate(where, partial(_column_for_where, table))
        if is_unknown.any():
            raise InputError(f"{path}: {is_unknown.sum()} galaxies lack a value that `where` needs.")
        values = values[is_kept]
    return {
        "position": values[:, :3],
        "velocity": values[:, 3] if named["vz"] else None,
        "synthetic": bool(table.attributes.get(SYNTHETIC_KEYWORD)),
    }


def _column_for_where(table: TableFile, name: str) -> np.ndarray:
    if (found := table.find(name)) is None:
        raise unknown_column(name, str(table.path), table.names)
    return table.column(found)
