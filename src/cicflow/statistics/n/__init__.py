"""Number density, in (h/Mpc)^3."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cicflow.statistics.statistic import Block, Statistic


class DensityBlock(Block):
    """A single entry."""

    unit = "(h/Mpc)^3"

    def entries(self, values: Any) -> Any:
        return values[..., None]

    def fault(self, entries: np.ndarray, errors: np.ndarray) -> str:
        if not 0 < entries[0] < 1:
            return f"must be in (h/Mpc)^3, and is {entries[0]:g}"
        if errors[0] >= entries[0]:
            return f"has an error of {errors[0]:g}; give a covariance, not a correlation matrix or an inverse"
        return super().fault(entries, errors)


@dataclass(frozen=True)
class NumberDensity(Statistic):
    """The mean over the sample's volume."""

    name = "n"

    @property
    def blocks(self) -> list[Block]:
        return [DensityBlock("n", np.ones(1))]
