"""A survey in memory: its galaxies, and the randoms that trace its footprint."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cicflow.storage import Product, stored

if TYPE_CHECKING:
    from cicflow.sky_index import SkyIndex

# Up to this share of galaxies may lack a value. The rest are weighted up, as if they were lost at random.
MAX_MISSING = 0.1
NO_TARGET_ID = np.iinfo(np.int64).min


class _Rows:
    """A dataclass of equally long columns, some of which may be None."""

    region: np.ndarray

    def __len__(self) -> int:
        return len(self.region)

    def __getitem__(self, rows: Any) -> Self:
        record: Any = self
        columns = {each.name: getattr(self, each.name) for each in fields(record)}
        arrays = {name: value for name, value in columns.items() if isinstance(value, np.ndarray)}
        return replace(record, **{name: value[rows] for name, value in arrays.items()})


@stored
@dataclass(frozen=True)
class Galaxies(_Rows):
    """Observed galaxies, a row each."""

    direction: np.ndarray  # (N, 3) unit vectors
    redshift: np.ndarray
    magnitude: np.ndarray | None  # absolute, for h = 1; NaN where unknown
    bitweights: np.ndarray  # (N, words) uint64: a bit for each simulated fibre assignment
    weight: np.ndarray  # systematic weights; fibre completeness is in the bits
    region: np.ndarray  # 0 .. regions - 1
    # For a complete mock: (N, words) uint64, the assignments that observe each. Statistics are then their
    # means over all those assignments, which inverse weights make cheap to find.
    assignments: np.ndarray | None = None
    row: np.ndarray | None = None  # in the survey's files, one after another

    @property
    def total_weight(self) -> np.ndarray:
        """Systematic weight times inverse individual probability (IIP)."""
        return self.weight / assignment_probability(self.bitweights)


@stored
@dataclass(frozen=True)
class Randoms(_Rows):
    """Random directions, sorted by region and then along a space-filling curve."""

    direction: np.ndarray  # (N, 3) unit vectors
    weight: np.ndarray  # completeness: the share of targets there that the galaxies' weights make up
    region: np.ndarray

    @cached_property
    def region_weight(self) -> np.ndarray:
        """The summed weight in each region, up to the last that has randoms."""
        return np.bincount(self.region, self.weight)

    @cached_property
    def is_complete(self) -> bool:
        """Whether every weight is 1."""
        return bool(np.all(self.weight == 1))

    @cached_property
    def index(self) -> "SkyIndex":
        """Of the directions; built once, however many samples or mocks are measured."""
        from cicflow.sky_index import SkyIndex

        return SkyIndex(self.direction)


@dataclass(frozen=True)
class Survey(Product):
    """Galaxies and randoms, with their jackknife regions."""

    galaxies: Galaxies
    randoms: Randoms
    random_density: float  # per deg², all files together
    region_labels: list[int]  # the catalogue's own number for each region
    z_limits: list[float]  # where the catalogue itself ends
    dropped: dict[str, int]  # rows by what they lack; those without a magnitude stay, until a cut needs it
    synthetic: bool = False
    is_h_known: bool = True  # false if the magnitudes' h was neither stated nor shown by fluxes
    # `galaxies`, `fastspecfit` and `columns` as they were read, from which `where` takes further columns.
    sources: dict[str, Any] = field(default_factory=dict)

    @property
    def area(self) -> float:
        """Deg²."""
        return len(self.randoms) / self.random_density


def always_assigned(count: int) -> np.ndarray:
    """The bitweights of galaxies that get a fibre in every assignment."""
    return np.full((count, 2), np.iinfo(np.uint64).max, np.uint64)


def assignment_probability(bitweights: np.ndarray) -> np.ndarray:
    """The share of assignments that give a fibre, the real one included; words on the last axis."""
    return (1 + np.bitwise_count(bitweights).sum(axis=-1, dtype=int)) / (1 + 64 * bitweights.shape[-1])
