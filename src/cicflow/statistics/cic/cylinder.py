"""One shape of cylinder, about each galaxy or about random points, and what is made of its counts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cicflow.errors import InputError, check_limit
from cicflow.statistics.cic.blocks import DistributionBlock

CIC_EDGES = tuple(
    count - 0.5
    for count in (*range(11), 12, 13, 15, 18, 20, 24, 27, 31, 36, 42, 48, 55, 64, 74, 85, 98, 113, 130, 150)
)
SHORTEST_PMF = 256
# A P(N) is long enough for (1 - u)^N to fall by so many e-folds, at the least u.
THINNED_FOLDS = 6
# Below this chance, (1 - u)^N says no more than the mean of N does.
MIN_CHANCE = 0.005
CENTRES = ("galaxies", "random")
# Random cylinders that cover each place, which then add little noise; and the fewest and most in all.
RANDOM_COVER, RANDOM_CENTRES = 8, (50_000, 500_000)


class Cylinder(NamedTuple):
    """Lengths are comoving Mpc/h.

    Attributes
    ----------
    name : str
        Of its block in a data vector.
    radius, half_length : float
        Across and along the line of sight.
    inner_radius : float
        Neighbours nearer than this across the line of sight are not counted.
    edges : tuple of float
        The bins of N in which P(N) is fitted.
    thinning : tuple of float
        If any, the chances u at which the mean of (1 - u)^N is taken, in place of P(N).
    centres : {"galaxies", "random"}
    """

    name: str
    radius: float
    half_length: float = 10.0
    inner_radius: float = 0.0
    edges: tuple[float, ...] = CIC_EDGES
    thinning: tuple[float, ...] = ()
    centres: str = "galaxies"

    @property
    def distribution(self) -> DistributionBlock:
        """The block of binned P(N)."""
        edges = np.array(self.edges)
        return DistributionBlock(self.name, (edges[1:] + edges[:-1]) / 2, edges)

    @property
    def pmf_length(self) -> int:
        """The length of a predicted P(N), and the least length of a measured one."""
        return int(np.ceil(max(SHORTEST_PMF, self.edges[-1], THINNED_FOLDS / min(self.thinning, default=1))))

    def powers(self) -> np.ndarray:
        """(1 - u)^N by count (row) and chance (column), which takes P(N) to thinned counts."""
        return (1 - np.array(self.thinning)) ** np.arange(self.pmf_length)[:, None]


def by_centres(shapes: Sequence[Cylinder]) -> dict[str, list[Cylinder]]:
    """The shapes that share each kind of centre, and so one search for neighbours."""
    return {kind: own for kind in CENTRES if (own := [shape for shape in shapes if shape.centres == kind])}


def random_centres_wanted(shapes: Sequence[Cylinder], volume: float) -> int:
    """How many to place in a sample of so many (Mpc/h)^3."""
    smallest = min(2 * np.pi * (each.radius**2 - each.inner_radius**2) * each.half_length for each in shapes)
    return int(np.clip(RANDOM_COVER * volume / smallest, *RANDOM_CENTRES))


def knn_cdf(pmf: Any) -> Any:
    """The k-nearest-neighbour distributions, from the P(N) of cylinders about random centres.

    Parameters
    ----------
    pmf : array, shape (..., counts)
        Measured or predicted, in NumPy or JAX. Its first entry is the void probability.

    Returns
    -------
    array, shape (..., counts)
        At index k, the chance P(N >= k) that the k-th nearest galaxy lies within the cylinder.
    """
    return 1 - pmf.cumsum(axis=-1) + pmf


def checked_chances(name: str, chances: Any) -> tuple[float, ...]:
    """Chances of keeping a neighbour, in order, if they are usable."""
    ordered = tuple(np.unique(np.array(chances, float)).tolist())
    if not all(MIN_CHANCE <= chance <= 1 for chance in ordered):
        raise InputError(f"{name} must be chances from {MIN_CHANCE} to 1; got {chances}.")
    check_limit(f"The number of chances in {name}", len(ordered), 20)
    return ordered
