"""Counts-in-cylinders: the distribution of the number N of neighbours in a cylinder about each galaxy."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cicflow.errors import InputError
from cicflow.statistics.cic.blocks import MomentsBlock, ThinnedBlock
from cicflow.statistics.cic.cylinder import CIC_EDGES, Cylinder, checked_chances
from cicflow.statistics.statistic import Block, Statistic, check_length, checked_edges

MOMENTS = 5
# More chances would tell no more, and higher ones are biased too much by fibres.
CIC_THINNING = (0.025, 0.1, 0.25, 0.5)


@dataclass(frozen=True)
class CountsInCylinders(Statistic):
    """P(N), its moments, and its generating function for thinned counts.

    Attributes
    ----------
    cylinder_radius, cylinder_half_length : float
        Across and along the line of sight, comoving Mpc/h.
    cic_edges : sequence of float
        The bins of N in which P(N) is fitted.
    moments : int
        How many moments are given.
    cic_thinning : sequence of float
        The chances u at which the mean of (1 - u)^N is given.
    """

    name = "cic"
    is_costly = True
    cylinder_radius: float = 2.0
    cylinder_half_length: float = 10.0
    cic_edges: tuple[float, ...] = CIC_EDGES
    moments: int = MOMENTS
    cic_thinning: tuple[float, ...] = CIC_THINNING

    def __post_init__(self) -> None:
        object.__setattr__(self, "cic_edges", checked_edges("cic_edges", self.cic_edges, 2000))
        object.__setattr__(self, "cic_thinning", checked_chances("cic_thinning", self.cic_thinning))
        check_length("cylinder_radius", self.cylinder_radius, 20)
        check_length("cylinder_half_length", self.cylinder_half_length, 100)
        if not self.cylinder.distribution.membership.any(axis=0).all():
            raise InputError(f"Each bin of cic_edges must hold a count; got {self.cic_edges}.")

    @property
    def cylinder(self) -> Cylinder:
        """Its shape and bins."""
        return Cylinder(
            "cic_pmf",
            self.cylinder_radius,
            self.cylinder_half_length,
            edges=self.cic_edges,
            thinning=self.cic_thinning,
        )

    @property
    def shapes(self) -> list[Cylinder]:
        """What is counted: the cylinder for P(N), and again for any thinned counts."""
        return [self.cylinder._replace(thinning=()), *[self.cylinder] * bool(self.cic_thinning)]

    @property
    def blocks(self) -> list[Block]:
        blocks = [self.cylinder.distribution, MomentsBlock("cic_moments", np.arange(1, self.moments + 1))]
        return (
            [*blocks, ThinnedBlock("cic_thinned", np.array(self.cic_thinning))]
            if self.cic_thinning
            else blocks
        )

    def disagreement(self, tabulated: Any) -> str:
        """Data without thinned counts suit a table with any."""
        return super().disagreement(tabulated if self.cic_thinning else replace(tabulated, cic_thinning=()))

    @property
    def reach(self) -> float:
        return max(self.cylinder_radius, self.cylinder_half_length)

    @property
    def margin(self) -> float:
        return self.cylinder_half_length


def pmf_moments(pmf: Any, order: int = MOMENTS) -> Any:
    """Mean, standard deviation, then standardised central moments; (..., counts) to (..., order)."""
    xp = pmf.__array_namespace__()
    counts = np.arange(pmf.shape[-1])
    mean = pmf @ counts
    offset = counts - mean[..., None]
    width = xp.sqrt(xp.sum(pmf * offset**2, axis=-1))
    scaled = offset / xp.where(width > 0, width, 1)[..., None]
    higher = [xp.sum(pmf * scaled**k, axis=-1) for k in range(3, order + 1)]
    return xp.stack([mean, width, *higher], axis=-1)[..., :order]
