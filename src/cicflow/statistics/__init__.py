"""The statistics by name, and data vectors made of their blocks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from cicflow.errors import InputError
from cicflow.statistics.statistic import Block, Statistic
from cicflow.storage import stored

# Every statistic, as its folder and class, in the order of a data vector. A new one adds its line here.
REGISTERED = (
    "n.NumberDensity",
    "wp.ProjectedClustering",
    "multipoles.Multipoles",
    "cic.CountsInCylinders",
    "cylinders.NamedCylinders",
)
KINDS = [
    getattr(import_module(f"{__name__}.{line.split('.')[0]}"), line.split(".")[1]) for line in REGISTERED
]
SETTINGS = [field.name for kind in KINDS for field in fields(kind)]
# The short names of `fit.cic`, each for n, w_p and that form of counts-in-cylinders.
CIC_FORMS = {
    "auto": ["cic"],
    "pmf": ["cic_pmf"],
    "moments": ["cic_moments"],
    "thinned": ["cic_thinned"],
    "none": [],
}


@stored
class Statistics(dict[str, Any]):
    """Values by name, as ``values["wp"]`` or ``values.wp``. Leading axes may batch.

    ``n`` is in (h/Mpc)^3 and ``wp`` in Mpc/h. ``cic_pmf[k]`` is P(N = k), and ``cic_moments`` are the
    mean, the standard deviation and then the standardised central moments of N. ``cic_thinned`` is the mean
    of (1 - u)^N at each chance u.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no statistic {name!r}; there are {list(self)}.")
        return self[name]


@stored
@dataclass(frozen=True)
class StatisticSet:
    """The statistics of one analysis, each with its settings."""

    members: tuple[Statistic, ...]

    @classmethod
    def of(cls, settings: Mapping[str, Any], names: Iterable[str] | None = None) -> "StatisticSet":
        """The statistics that ``settings`` ask for, or of those only the ones named.

        Other keys are ignored.
        """
        made = [
            kind(**{f.name: settings[f.name] for f in fields(kind) if f.name in settings}) for kind in KINDS
        ]
        wanted = cls(tuple(each for each in made if each.is_wanted))
        return wanted if names is None else wanted.only(names)

    def __getitem__(self, name: str) -> Any:
        """The statistic of that name, or the one that owns the block of that name."""
        for member in self.members:
            if name == member.name or name in member.block_names:
                return member
        raise InputError(
            f"There is no statistic {name!r} here; there are {list(self.blocks)}. Measure and tabulate with "
            "the same settings."
        )

    @cached_property
    def blocks(self) -> dict[str, Block]:
        """Every block by name, in order."""
        return {block.name: block for member in self.members for block in member.blocks}

    @property
    def settings(self) -> dict[str, Any]:
        """Every member's fields, as `of` takes them."""
        return {f.name: getattr(member, f.name) for member in self.members for f in fields(member)}

    def only(self, names: Iterable[str]) -> "StatisticSet":
        """The members that these statistics or blocks belong to."""
        owners = [self[name] for name in names]
        return StatisticSet(tuple(member for member in self.members if member in owners))

    def resolve(self, names: Iterable[str] | None = None) -> tuple[str, ...]:
        """Names of blocks, in order. A statistic stands for its parts' first blocks; by default, all do."""
        names = (
            [names]
            if isinstance(names, str)
            else list([m.name for m in self.members] if names is None else names)
        )
        if names and set(names) <= CIC_FORMS.keys():
            names = ["n", "wp", *(name for form in names for name in CIC_FORMS[form])]
        parts = [part for name in names if name not in self.blocks for part in self[name].parts]
        chosen = {*names, *(part.blocks[0].name for part in parts)}
        return tuple(name for name in self.blocks if name in chosen)

    def check_box(self, box_size: float) -> None:
        """Refuse a periodic box, of that side in Mpc/h, that is too small for them."""
        widest = max(self.members, key=lambda member: member.reach)
        if box_size < 2 * widest.reach:
            raise InputError(
                f"The box is {box_size:g} Mpc/h, under twice the {widest.reach:g} Mpc/h that {widest.name} "
                "reaches, so pairs would count twice. Use a larger box, or smaller bins under `statistics`."
            )

    def rows(self, names: Iterable[str], among: Iterable[str]) -> np.ndarray:
        """Where the blocks ``names`` lie in a data vector of the blocks ``among``."""
        owner = np.concatenate([[name] * len(self.blocks[name]) for name in among])
        if missing := set(names) - set(owner):
            raise InputError(
                f"The fit needs {' and '.join(sorted(missing))}, which the data vector does not hold."
            )
        return np.flatnonzero(np.isin(owner, list(names)))

    def vector(self, values: Mapping[str, Any], names: Iterable[str]) -> Any:
        """The blocks named, joined along the last axis. Takes NumPy or JAX."""
        parts = [self.blocks[name].entries(values[name]) for name in names]
        return parts[0].__array_namespace__().concat(parts, axis=-1)
