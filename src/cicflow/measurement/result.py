"""A sample's measured statistics, with their jackknife."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cicflow.samples.jackknife import jackknife_covariance, jackknife_error
from cicflow.samples.radial import RadialSelection
from cicflow.statistics import Statistics, StatisticSet
from cicflow.storage import Product


@dataclass(frozen=True)
class Measurement(Product):
    """What `measure` and `measure_box` return. Each statistic is there as ``stats.wp`` or ``stats["wp"]``.

    Attributes
    ----------
    values, jackknife : Statistics
        For the whole sample; and with each region left out, along a first axis.
    statistics : StatisticSet
        What was measured, with the bins.
    notes : dict
        What the estimators counted, such as ``cylinders``; the ``engine`` that counted the pairs, and the
        ``dd_engine`` that counted DD. These are attributes too.
    area, volume : float
        In deg² and (Mpc/h)^3. A periodic box has no area.
    selection : RadialSelection
        The n(z) that the randoms followed.
    """

    values: Statistics
    jackknife: Statistics
    statistics: StatisticSet
    notes: dict[str, Any]
    z_range: list[float] | None
    mag_max: float | None
    area: float | None
    volume: float
    galaxies: int
    mean_fibre_probability: float
    synthetic: bool
    selection: RadialSelection | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # of the estimators, which mocks take too
    where: str | None = None  # any further selection of the galaxies

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def __getattr__(self, name: str) -> Any:
        known = {**vars(self).get("values", {}), **vars(self).get("notes", {})}
        if name not in known:
            raise AttributeError(f"The measurement has no {name!r}; it has {list(known)}.")
        return known[name]

    @property
    def radial_selection(self) -> str:
        """Whether the randoms were "uniform" in volume, or followed a curve "fitted" to n(z)."""
        return "fitted" if self.selection and self.selection.degree else "uniform"

    @property
    def errors(self) -> Statistics:
        """Jackknife errors about the full-sample values, by name."""
        return Statistics({name: jackknife_error(self[name], self.jackknife[name]) for name in self.values})

    def data_vector(self, *names: str) -> np.ndarray:
        """The blocks named, joined; by default each statistic's first.

        "pmf", "moments" and "none" are short for n, w_p and that form of counts-in-cylinders.
        """
        return self.statistics.vector(self.values, self.statistics.resolve(names or None))

    def covariance(self, *names: str) -> np.ndarray:
        """The jackknife covariance of `data_vector`, about the mean of the leave-one-out values."""
        return jackknife_covariance(
            self.statistics.vector(self.jackknife, self.statistics.resolve(names or None))
        )
