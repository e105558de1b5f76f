"""The Legendre multipoles xi_0, xi_2 and xi_4 of the correlation function in redshift space."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cicflow.errors import InputError
from cicflow.statistics.pairs import PairBins
from cicflow.statistics.statistic import Block, Statistic, check_length, checked_edges

S_EDGES = tuple(np.logspace(-0.2, 1.4, 9).tolist())
ORDERS = (0, 2, 4)


class MultipoleBlock(Block):
    """One order, in each bin of s. Pairs that fibres lose lie along the line of sight, at every s."""

    position_unit = "Mpc/h"
    is_fibre_biased = is_fibre_robust = True

    def fibre_probes(self, expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return np.eye(len(self))


@dataclass(frozen=True)
class Multipoles(Statistic):
    """xi(s, mu) projected on Legendre polynomials, with mu to the line of sight through a pair's midpoint.

    Attributes
    ----------
    multipoles : dict
        ``s_edges`` in comoving Mpc/h, and ``orders`` among 0, 2 and 4. Both are kept, as a pair of tuples.
    """

    name = "multipoles"
    section = "wp"
    takes_upweights = True
    multipoles: Any = None

    def __post_init__(self) -> None:
        given, keys = self.multipoles, ("s_edges", "orders")
        if given is None:
            return
        if isinstance(given, list | tuple) and [np.ndim(each) for each in given] == [1, 1]:
            given = dict(zip(keys, given, strict=True))
        if not isinstance(given, Mapping) or given.keys() - set(keys):
            raise InputError(f"`multipoles` must be a dict with any of s_edges and orders; got {given}.")
        given = {key: value for key, value in given.items() if value is not None}
        edges = checked_edges("multipoles.s_edges", given.get("s_edges", S_EDGES), 100)
        check_length("multipoles.s_edges", edges[0], 100)
        orders = set(np.ravel(given.get("orders", ORDERS)).tolist())
        if not orders or orders - set(ORDERS):
            raise InputError(f"multipoles.orders must be some of {ORDERS}; got {given['orders']}.")
        object.__setattr__(self, "multipoles", (edges, tuple(sorted(map(int, orders)))))

    @property
    def is_wanted(self) -> bool:
        return self.multipoles is not None

    @property
    def bins(self) -> PairBins:
        """How its pairs are counted."""
        return PairBins(self.multipoles[0], orders=self.multipoles[1])

    @property
    def blocks(self) -> list[Block]:
        edges = np.array(self.bins.edges)
        return [MultipoleBlock(f"xi_{order}", np.sqrt(edges[1:] * edges[:-1])) for order in self.bins.orders]

    @property
    def parts(self) -> list[Statistic]:
        return [Multipoles((self.bins.edges, (order,))) for order in self.bins.orders]

    @property
    def reach(self) -> float:
        return self.bins.reach

    def disagreement(self, tabulated: Any) -> str:
        """A table may hold more orders than were measured."""
        own, other = self.bins, tabulated.bins
        agrees = (
            len(own) == len(other)
            and np.allclose(own.edges, other.edges)
            and {*own.orders} <= {*other.orders}
        )
        return (
            "" if agrees else f"The data have multipoles in {own}, and the table in {other}; they must agree."
        )
