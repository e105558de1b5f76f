"""Counts in further cylinders, each with a name: rings, other sizes, thinned counts and random centres."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cicflow.errors import InputError, check_limit
from cicflow.statistics.cic.blocks import ThinnedBlock
from cicflow.statistics.cic.cylinder import CENTRES, CIC_EDGES, Cylinder, checked_chances
from cicflow.statistics.statistic import Block, Statistic, check_length, checked_edges

MAX_CYLINDERS = 12
# Names that results and their files use for other things.
TAKEN = (
    "n",
    "wp",
    "cic",
    "cic_pmf",
    "cic_moments",
    "cic_thinned",
    "thinned",
    "cylinders",
    "pmf",
    "moments",
    "none",
    "auto",
    "kind",
    "multipoles",
    "xi_0",
    "xi_2",
    "xi_4",
)


@dataclass(frozen=True)
class NamedCylinders(Statistic):
    """Cylinders whose neighbours are sought once for each kind of centre.

    Attributes
    ----------
    cylinders : dict
        By name, the other fields of `Cylinder`. They are kept in the order of their names.
    """

    name = "cylinders"
    is_costly = True
    section = "cic"
    cylinders: Any = ()

    def __post_init__(self) -> None:
        given = self.cylinders or ()
        if not isinstance(given, Mapping):
            given = {name: dict(zip(Cylinder._fields[1:], rest, strict=False)) for name, *rest in given}
        check_limit("The number of `cylinders`", len(given), MAX_CYLINDERS)
        object.__setattr__(self, "cylinders", tuple(sorted(_checked(*item) for item in given.items())))

    @property
    def is_wanted(self) -> bool:
        return bool(self.cylinders)

    @property
    def blocks(self) -> list[Block]:
        return [
            ThinnedBlock(each.name, np.array(each.thinning)) if each.thinning else each.distribution
            for each in self.cylinders
        ]

    @property
    def parts(self) -> list[Statistic]:
        return [NamedCylinders([each]) for each in self.cylinders]

    @property
    def reach(self) -> float:
        return max(max(each.radius, each.half_length) for each in self.cylinders)

    @property
    def margin(self) -> float:
        return max(each.half_length for each in self.cylinders)

    def disagreement(self, tabulated: Any) -> str:
        """A table may hold more cylinders than were measured."""
        missing = set(self.cylinders) - set(tabulated.cylinders)
        return f"The data have {min(missing)}, and the table has not; tabulate it too." if missing else ""


def _checked(name: Any, given: Any) -> Cylinder:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)) or name in TAKEN:
        raise InputError(
            f"A cylinder cannot be named {name!r}: use letters, digits and _, and none of {TAKEN}."
        )
    where, keys = f"cylinders.{name}", Cylinder._fields[1:]
    if not isinstance(given, Mapping) or "radius" not in given or given.keys() - set(keys):
        raise InputError(f"{where} needs a radius, and takes only {', '.join(keys)}; got {given}.")
    shape = Cylinder(name, **{key: value for key, value in given.items() if value is not None})
    check_length(f"{where}.radius", shape.radius, 20)
    check_length(f"{where}.half_length", shape.half_length, 100)
    if not 0 <= shape.inner_radius < shape.radius:
        raise InputError(f"{where}.inner_radius must be from 0 up to its radius; got {shape.inner_radius}.")
    if shape.centres not in CENTRES:
        raise InputError(f"{where}.centres must be one of {CENTRES}; got {shape.centres!r}.")
    chances = checked_chances(f"{where}.thinning", shape.thinning)
    edges = _usual_edges(shape) if given.get("edges") is None else shape.edges
    lengths: Any = {key: float(getattr(shape, key)) for key in ("radius", "half_length", "inner_radius")}
    shape = shape._replace(**lengths, edges=checked_edges(f"{where}.edges", edges, 2000), thinning=chances)
    if not shape.distribution.membership.any(axis=0).all():
        raise InputError(f"Each bin of {where}.edges must hold a count; got {shape.edges}.")
    return shape


def _usual_edges(shape: Cylinder) -> list[float]:
    """The paper's, continued for a larger cylinder. Its highest counts grow as the root of its volume."""
    edges, volume = list(CIC_EDGES), shape.radius**2 * shape.half_length / (2**2 * 10)
    while edges[-1] < min(CIC_EDGES[-1] * np.sqrt(volume), 1700):
        edges.append(round(1.15 * edges[-1]) - 0.5)
    return edges
