"""n from the occupations."""

from typing import Any, NamedTuple

from cicflow.model.grid import Grid, Occupancy
from cicflow.samples.radial import RadialSelection
from cicflow.statistics.n import NumberDensity
from cicflow.storage import stored


@stored
class DensityTable(NamedTuple):
    """n for each galaxy in the box, (h/Mpc)^3. It is set when the table goes to the device."""

    per_galaxy: Any = None

    def on_device(
        self, statistic: NumberDensity, grid: Grid, selection: RadialSelection | None
    ) -> "DensityTable":
        """For a sample with that radial selection."""
        return DensityTable((selection.mean_completeness if selection else 1) / grid.volume)

    def predict(
        self, statistic: NumberDensity, occupancy: Occupancy, names: tuple[str, ...]
    ) -> dict[str, Any]:
        """n at each point."""
        return {"n": occupancy.total * self.per_galaxy}
