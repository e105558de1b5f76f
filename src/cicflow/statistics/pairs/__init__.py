"""Pair counts, which w_p and the multipoles share: how pairs are binned, and what is made of the bins."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.polynomial import legendre

# Even in sqrt(1 - mu), so that they are finest along the line of sight, where fingers of God lie.
MU_SLICES = 50


@dataclass(frozen=True)
class PairBins:
    """Rings of r_p that are summed along the line of sight, or shells of s that are split into multipoles.

    Values are flat along their last axis: each order in turn, with an entry for each bin.

    Attributes
    ----------
    edges : tuple of float
        Of r_p or of s, comoving Mpc/h.
    pi_max : float
        For rings only, Mpc/h.
    orders : tuple of int
        For shells only: the even Legendre orders.
    """

    edges: tuple[float, ...]
    pi_max: float = 0.0
    orders: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.edges) - 1

    def between(self, first: int, last: int) -> "PairBins":
        """The bins from one edge to another."""
        return replace(self, edges=self.edges[first : last + 1])

    @property
    def depth(self) -> float:
        """The farthest separation along the line of sight, Mpc/h."""
        return float(self.edges[-1] if self.orders else self.pi_max)

    @property
    def reach(self) -> float:
        """The farthest separation in space, Mpc/h."""
        return float(np.hypot(self.edges[-1], self.pi_max))

    @property
    def for_kernels(self) -> tuple[np.ndarray, float, float]:
        """The squared edges; the depth; and 1 if pi counts towards the binned separation, or else 0."""
        return np.array(self.edges, float) ** 2, self.depth, float(bool(self.orders))

    @property
    def slices(self) -> int:
        """Into which a survey's bins are cut, since its random pairs are uneven: in mu, or 1 Mpc/h of pi."""
        return MU_SLICES if self.orders else max(int(self.pi_max), 1)

    @property
    def slice_edges(self) -> np.ndarray:
        """Of pi, rising; or of mu, falling from 1."""
        steps = np.linspace(0, 1, self.slices + 1)
        return 1 - steps**2 if self.orders else self.pi_max * steps

    def project(self, xi: np.ndarray, slice_edges: np.ndarray) -> np.ndarray:
        """From xi (..., bins, slices), even about 0, to the values."""
        integrals = [legendre.Legendre.basis(order).integ()(slice_edges) for order in self.orders]
        signs = np.sign(np.diff(slice_edges))
        weights = [
            (2 * order + 1) * np.diff(each) for order, each in zip(self.orders, integrals, strict=True)
        ]
        return np.concatenate(
            [xi @ (signs * each) for each in weights or [2 * np.diff(slice_edges)]], axis=-1
        )

    @property
    def polynomials(self) -> np.ndarray:
        """A pair's weight in each order, as coefficients of 1, mu², mu⁴ and so on; (orders, powers)."""
        identity = np.eye(max(self.orders, default=0) + 1)
        rows = [(2 * order + 1) * legendre.leg2poly(identity[order])[::2] for order in self.orders or (0,)]
        return np.array([np.pad(row, (0, len(identity) // 2 + 1 - len(row))) for row in rows])

    @property
    def sizes(self) -> np.ndarray:
        """Each ring's area, or each shell's volume. Pairs over this and the density give the values."""
        return np.pi * np.diff(4 / 3 * np.power(self.edges, 3) if self.orders else np.square(self.edges))

    @property
    def unclustered(self) -> np.ndarray:
        """What that ratio is for points at random, by order."""
        return np.equal(self.orders, 0).astype(float) if self.orders else np.array([2 * self.pi_max])

    def nodes(self, across: int, along: int) -> tuple[Any, Any, Any]:
        """Gauss-Legendre r_p, pi and volume, which broadcast to (bins, slices, across, along)."""
        radius, radial_weight = (a[:, None, :, None] for a in gauss_nodes(np.array(self.edges), across))
        place, weight = (a[None, :, None, :] for a in gauss_nodes(self.slice_edges, along))
        volume = 4 * np.pi * radius * radial_weight * np.abs(weight)
        if self.orders:
            return radius * np.sqrt(1 - place**2), radius * place, radius * volume
        return radius, place, volume


def gauss_nodes(edges: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre nodes and weights in each bin, both (bins, order)."""
    nodes, weights = legendre.leggauss(order)
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + nodes), half * weights
