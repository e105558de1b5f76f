"""The data vector to fit and its covariance: measured here, or supplied by the user."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cicflow.errors import InputError
from cicflow.measurement.result import Measurement
from cicflow.samples.radial import RadialSelection
from cicflow.statistics import StatisticSet
from cicflow.storage import Product


@dataclass(frozen=True)
class Observed(Product):
    """The blocks ``names`` of ``statistics``, joined into a vector, with their joint covariance."""

    vector: np.ndarray
    covariance: np.ndarray
    names: list[str]
    statistics: StatisticSet
    synthetic: bool = False
    realisations: int | None = None  # the regions or mocks behind the covariance
    volume: float | None = None  # of the survey, (Mpc/h)^3
    z_range: list[float] | None = None
    selection: RadialSelection | None = None
    mean_fibre_probability: float = 1.0
    refusals: dict[str, str] = field(default_factory=dict)  # by block, why it cannot be fitted

    @classmethod
    def of(cls, stats: "Measurement | Observed") -> "Observed":
        """Every block of a measurement, corrected as a fit needs it, with the jackknife covariance."""
        if isinstance(stats, Observed):
            return stats
        names = list(stats.statistics.blocks)
        vector, covariance = stats.data_vector(*names), stats.covariance(*names)
        factor, refusals = np.ones(len(vector)), {}
        for name, block in stats.statistics.blocks.items():
            rows = stats.statistics.rows([name], names)
            errors = np.sqrt(np.diag(covariance))[rows]
            shift, factor[rows], refusals[name] = block.correction(vector[rows], errors, stats.notes)
            vector[rows] += shift
        shared = ("statistics", "synthetic", "volume", "z_range", "selection", "mean_fibre_probability")
        return cls(
            vector,
            covariance * np.outer(factor, factor),
            names,
            realisations=len(stats.jackknife[names[0]]),
            refusals=refusals,
            **{name: getattr(stats, name) for name in shared},
        )

    def resolve(self, statistics: Sequence[str] | None) -> tuple[str, ...]:
        """The blocks that ``statistics`` name; by default, the first that the vector holds of each
        statistic.
        """
        if statistics is None:
            parts = [part for member in self.statistics.members for part in member.parts]
            held = [[block.name for block in part.blocks if block.name in self.names] for part in parts]
            statistics = [names[0] for names in held if names]
        if not (names := self.statistics.resolve(statistics)):
            raise InputError(f"Name at least one statistic to fit, of {self.names}.")
        return names

    def rows(self, names: Sequence[str]) -> np.ndarray:
        """Where the blocks named lie in the vector."""
        return self.statistics.rows(names, self.names)

    def select(self, names: Sequence[str], is_kept: Any = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The vector and covariance of the blocks named, or of some of their entries, if fit to use."""
        rows = self.rows(names)[is_kept]
        undefined = rows[~np.isfinite(self.vector + np.diag(self.covariance))[rows]]
        for name in names:
            if len(bad := np.flatnonzero(np.isin(self.rows([name]), undefined))):
                raise InputError(
                    f"Entries {bad.tolist()} of {name} or their errors are "
                    f"undefined. The footprint may be too "
                    "small for its widest bins, or one jackknife region may hold the whole sample."
                )
            if self.refusals.get(name):
                raise InputError(self.refusals[name])
        return self.vector[rows], self.covariance[np.ix_(rows, rows)]
