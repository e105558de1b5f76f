"""Each named cylinder's exact P(N), or the mean of (1 - u)^N that follows from it."""

from typing import Any, NamedTuple

import numpy as np

from cicflow.device import single
from cicflow.model.grid import Grid, Occupancy
from cicflow.samples.radial import RadialSelection
from cicflow.statistics.cic.cylinder import Cylinder
from cicflow.statistics.cylinders import NamedCylinders
from cicflow.storage import stored


@stored
class CylindersByName(NamedTuple):
    """The tabulated cylinders of each shape, in the statistic's order."""

    tables: tuple[Any, ...]

    def on_device(
        self, statistic: NamedCylinders, grid: Grid, selection: RadialSelection | None
    ) -> "CylindersByName":
        """Each is packed, and paired with the matrix that takes a complete sample's P(N) to its values."""
        pairs = zip(self.tables, statistic.cylinders, strict=True)
        return CylindersByName(
            tuple((table.packed()[0], _to_values(shape, selection)) for table, shape in pairs)
        )

    def predict(
        self, statistic: NamedCylinders, occupancy: Occupancy, names: tuple[str, ...]
    ) -> dict[str, Any]:
        """Those that are named: (points, counts), or (points, chances)."""
        return {
            shape.name: counts.pmf(occupancy, shape.pmf_length) @ matrix
            for (counts, matrix), shape in zip(self.tables, statistic.cylinders, strict=True)
            if shape.name in names
        }


def _to_values(shape: Cylinder, selection: RadialSelection | None) -> np.ndarray:
    length = shape.pmf_length
    seen = selection.thinning(length, shape.centres == "galaxies") if selection else np.eye(length)
    return single(seen @ shape.powers() if shape.thinning else seen)
