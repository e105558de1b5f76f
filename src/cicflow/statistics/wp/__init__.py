"""The projected correlation function w_p(r_p), in Mpc/h."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cicflow.statistics.pairs import PairBins
from cicflow.statistics.statistic import Block, Statistic, check_length, checked_edges

RP_EDGES = tuple(np.logspace(-0.8, 1.6, 13).tolist())
# In errors. What the correction for lost pairs misses is about a seventh of its size.
MAX_CORRECTION = 3.0


@dataclass(frozen=True, eq=False)
class ProjectedBlock(Block):
    """w_p in each bin of r_p."""

    pi_max: float
    unit = position_unit = "Mpc/h"

    def correction(
        self, entries: np.ndarray, errors: np.ndarray, notes: Mapping[str, Any]
    ) -> tuple[Any, Any, str]:
        """Restore the pairs that no fibre assignment observes together."""
        factor = 1 / np.maximum(notes.get("wp_visibility", 1), 0.01)
        # Pair counts are proportional to w_p + 2 pi_max.
        shift = (factor - 1) * (entries + 2 * self.pi_max)
        size = np.nanmax(shift / (factor * errors).clip(1e-30), initial=0)
        refusal = (
            f"Close pairs that no fibre assignment observes together lower w_p by {size:.1f} times its "
            f"errors, and over {MAX_CORRECTION:g} cannot be made up for well enough. Give `survey.parent` "
            "and `survey.parent_randoms`, or start `statistics.rp_edges` further out."
        )
        return shift, factor, refusal if size > MAX_CORRECTION else ""


@dataclass(frozen=True)
class ProjectedClustering(Statistic):
    """xi integrated along the line of sight.

    Attributes
    ----------
    rp_edges : sequence of float
        Bins of projected separation, comoving Mpc/h.
    pi_max : float
        The farthest separation along the line of sight, comoving Mpc/h.
    """

    name = "wp"
    takes_upweights = True
    rp_edges: tuple[float, ...] = RP_EDGES
    pi_max: float = 40.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "rp_edges", checked_edges("rp_edges", self.rp_edges, 200))
        check_length("rp_edges", self.rp_edges[0], 200)
        check_length("pi_max", self.pi_max, 200)

    @property
    def rp_centres(self) -> np.ndarray:
        """Geometric centres of the r_p bins, Mpc/h."""
        edges = np.array(self.rp_edges)
        return np.sqrt(edges[1:] * edges[:-1])

    @property
    def bins(self) -> PairBins:
        """How its pairs are counted."""
        return PairBins(self.rp_edges, self.pi_max)

    @property
    def blocks(self) -> list[Block]:
        return [ProjectedBlock("wp", self.rp_centres, self.pi_max)]

    @property
    def reach(self) -> float:
        return max(self.pi_max, self.rp_edges[-1])
