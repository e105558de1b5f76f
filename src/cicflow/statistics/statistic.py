"""What a statistic is: its settings, and the blocks that it adds to a data vector.

Each statistic is a folder, which docs/architecture.md describes. Its `__init__.py` holds a `Statistic`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from inspect import signature
from typing import Any, ClassVar, NamedTuple

import numpy as np

from cicflow.errors import InputError, check_limit
from cicflow.storage import Product, stored

MAX_BINS = 200


class Merged(NamedTuple):
    """A block in fewer entries: ``sums`` (kept, entries), each divided by the sum ``divisor``
    (entries,) if given.
    """

    sums: np.ndarray
    description: str
    divisor: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Block:
    """A run of entries in a data vector. These methods suit a function measured in bins.

    Attributes
    ----------
    name : str
        The key of its values in a measurement or a prediction.
    positions : ndarray, shape (entries,)
        Where each entry lies, such as its r_p in Mpc/h.
    """

    name: str
    positions: np.ndarray
    # Of its entries and of its positions.
    unit: ClassVar[str] = ""
    position_unit: ClassVar[str] = ""
    # Whether inverse fibre weights leave a bias in it, which mocks must take out.
    is_fibre_biased: ClassVar[bool] = False
    # Whether that bias is so small that mocks with fibres can take it out of a very incomplete survey.
    is_fibre_robust: ClassVar[bool] = False
    sums_to_one: ClassVar[bool] = False

    def __len__(self) -> int:
        return len(self.positions)

    def entries(self, values: Any) -> Any:
        """The entries (..., entries) from measured or predicted values, in NumPy or JAX."""
        return values

    def cut(self, rows: np.ndarray) -> "Block":
        """With only these entries, which follow one another, for a scale cut."""
        return replace(self, positions=self.positions[rows])

    def merge(self, expected: np.ndarray, covariance: np.ndarray, most: int) -> Merged:
        """At most ``most`` sums of entries with nearly Gaussian errors, given the entries' mean and
        covariance.
        """
        kept = min(most, len(self))
        sums = (np.arange(len(self)) * kept // len(self) == np.arange(kept)[:, None]) * self.positions
        return Merged(sums, f"{self.name} in {kept} bins" if len(self) > 1 else self.name)

    def correction(
        self, entries: np.ndarray, errors: np.ndarray, notes: Mapping[str, Any]
    ) -> tuple[Any, Any, str]:
        """Before a fit: a shift of the measured entries, a factor on their errors, and any reason to
        refuse them.
        """
        return 0.0, 1.0, ""

    def fibre_probes(self, expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Sums of entries (probes, entries) by whose shift the bias from fibres is judged."""
        return np.zeros((0, len(self)))

    def fault(self, entries: np.ndarray, errors: np.ndarray) -> str:
        """What is wrong with entries and errors that a user has supplied, if anything."""
        return "has entries with no variance, which a fit would ignore" if np.any(errors == 0) else ""


@dataclass(frozen=True)
class Statistic:
    """A statistic's definition.

    Its fields are keywords of `measure` and `tabulate`, and keys under `statistics`.
    """

    name: ClassVar[str]
    # A costly statistic is interpolated while sampling on a CPU.
    is_costly: ClassVar[bool] = False
    # The section of the config that holds its estimator's options, if not the one of its own name.
    section: ClassVar[str] = ""
    # Whether its estimator takes angular `upweights`, where a survey has a parent catalogue.
    takes_upweights: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        stored(cls)

    @property
    def blocks(self) -> list[Block]:
        """The forms in which it can be fitted. The first is the default, and is the one drawn."""
        raise NotImplementedError

    @property
    def block_names(self) -> list[str]:
        """In order."""
        return [block.name for block in self.blocks]

    @property
    def parts(self) -> list["Statistic"]:
        """Where it stands for several that are fitted side by side, each of them alone."""
        return [self]

    def disagreement(self, tabulated: Any) -> str:
        """How its settings, as measured, differ from a table's; empty if they do not."""
        for name, value in vars(self).items():
            own = getattr(tabulated, name)
            if np.shape(own) != np.shape(value) or not np.allclose(own, value):
                return f"The data have {name} = {value}, and the table {own}; they must agree."
        return ""

    @property
    def is_wanted(self) -> bool:
        """Whether its settings ask for it. The paper's statistics always are."""
        return True

    @property
    def reach(self) -> float:
        """The farthest that it looks from a galaxy along any one axis, Mpc/h."""
        return 0.0

    @property
    def margin(self) -> float:
        """How far beyond a sample's redshift range it takes neighbours, Mpc/h."""
        return 0.0

    @classmethod
    def code(cls, stage: str) -> Any:
        """Its module for a stage: "measure", "box", "tabulate", "predict" or "draw".

        Each is imported only when needed.
        """
        return import_module(f"{cls.__module__}.{stage}")


@dataclass(frozen=True)
class Counts(Product):
    """What measuring one statistic gives."""

    values: dict[str, np.ndarray]  # by block, (1 + regions, ...): the whole sample, then each region left out
    notes: dict[str, Any] = field(default_factory=dict)  # a few numbers, which stay with the measurement
    by_galaxy: dict[str, np.ndarray] = field(default_factory=dict)  # for figures


def options_for(function: Callable[..., Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of ``settings`` that are a function's keyword-only arguments."""
    names = [name for name, each in signature(function).parameters.items() if each.kind is each.KEYWORD_ONLY]
    return {name: settings[name] for name in names if name in settings}


def checked_edges(name: str, edges: Any, most: float) -> tuple[float, ...]:
    """Bin edges as a tuple, if they rise and stay within the limits of size."""
    edges = tuple(float(edge) for edge in edges)
    if len(edges) < 2 or not np.all(np.diff(edges) > 0):
        raise InputError(f"{name} must be two or more increasing numbers; got {edges}.")
    check_limit(name, edges[-1], most)
    check_limit(f"The number of bins of {name}", len(edges) - 1, MAX_BINS)
    return edges


def check_length(name: str, length: float, most: float) -> None:
    """Refuse a length in Mpc/h that is not positive, or is past its limit."""
    if not length > 0:
        raise InputError(f"{name} must be positive; got {length}.")
    check_limit(name, length, most)
