"""P(N) and its moments from the occupations, by the exact predictor or by the paper's."""

from typing import Any, NamedTuple

from cicflow.device import single
from cicflow.model.grid import Occupancy
from cicflow.statistics.cic import CountsInCylinders, pmf_moments


class CountsOnDevice(NamedTuple):
    """Either predictor's cylinders, and the matrix of `RadialSelection.thinning` if n(z) is not flat."""

    cylinders: Any
    thinning: Any

    def predict(
        self, statistic: CountsInCylinders, occupancy: Occupancy, names: tuple[str, ...]
    ) -> dict[str, Any]:
        """Those that are named of P(N), its moments and its thinned counts; each leads with the points."""
        values, shape = {}, statistic.cylinder
        if self.thinning is not None:
            values["cic_pmf"] = self.cylinders.pmf(occupancy, shape.pmf_length) @ self.thinning
            values["cic_moments"] = pmf_moments(values["cic_pmf"], statistic.moments)
        else:
            if {"cic_pmf", "cic_thinned"} & set(names):
                values["cic_pmf"] = self.cylinders.pmf(occupancy, shape.pmf_length)
            if "cic_moments" in names:
                values["cic_moments"] = self.cylinders.moments(occupancy, statistic.moments)
        if "cic_thinned" in names:
            values["cic_thinned"] = values["cic_pmf"] @ single(shape.powers())
        return values
