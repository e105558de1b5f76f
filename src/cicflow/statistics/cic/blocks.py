"""The forms in which counts are fitted: P(N), its moments, and the generating function of thinned counts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cicflow.statistics.statistic import Block, Merged

# A bin of P(N) is merged with its neighbours until it stands this many errors above 0.
WELL_FILLED = 4.0


@dataclass(frozen=True, eq=False)
class DistributionBlock(Block):
    """dP/dN: the probability in each bin over its width, normalised within the edges."""

    edges: np.ndarray
    is_fibre_biased = sums_to_one = True

    @property
    def membership(self) -> np.ndarray:
        """1 where the count N (row) lies in a bin (column), for every N below the last edge."""
        counts = np.arange(np.ceil(self.edges[-1]))[:, None]
        return ((counts >= self.edges[:-1]) & (counts < self.edges[1:])).astype(np.float32)

    def entries(self, values: Any) -> Any:
        membership = self.membership
        probability = values[..., : len(membership)] @ membership
        total = probability.sum(axis=-1, keepdims=True)
        return probability / (total + (total == 0)) / np.diff(self.edges)

    def cut(self, rows: np.ndarray) -> "Block":
        return replace(self, positions=self.positions[rows], edges=self.edges[rows[0] : rows[-1] + 2])

    def merge(self, expected: np.ndarray, covariance: np.ndarray, most: int) -> Merged:
        """Bins merge from the tail down. They sum to 1, so the fullest is dropped, and divides the rest."""
        widths, wanted = np.diff(self.edges), WELL_FILLED
        label = "P(N)" if self.name == "cic_pmf" else f"P(N) of {self.name}"
        while True:
            rows, row = [], np.zeros(len(widths))
            for place in reversed(range(len(widths))):
                row[place] = widths[place]
                variance = row @ covariance @ row
                if variance > 0 and row @ expected > wanted * np.sqrt(variance):
                    rows.append(row)
                    row = np.zeros(len(widths))
            merged = np.array([row + sum(rows[-1:]), *rows[-2::-1]])
            if len(merged) <= most + 1:
                fullest = np.argmax(merged @ expected)
                return Merged(
                    np.delete(merged, fullest, axis=0), f"{label} in {len(merged)} bins", merged[fullest]
                )
            wanted *= 1.03

    def fibre_probes(self, expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """P(N <= k) at the well-filled bins, since single bins would add much noise."""
        return (np.tri(len(self)) * np.diff(self.edges))[expected > WELL_FILLED * errors]

    def fault(self, entries: np.ndarray, errors: np.ndarray) -> str:
        total = entries @ np.diff(self.edges)
        # Where wide bins are nearly empty, probabilities per bin nearly integrate to 1 too.
        if abs(total - 1) > min(0.005, 1e-3 + 3 * abs(entries.sum() - 1)) or entries.min() < 0:
            return (
                f"integrates to {total:.4g} over `statistics.cic_edges`, not to 1. Give dP/dN: each bin's "
                "share of the cylinders, divided by its width"
            )
        return super().fault(entries, errors[entries > 0])


class MomentsBlock(Block):
    """The mean, the standard deviation, and then standardised central moments."""

    is_fibre_biased = True

    def merge(self, expected: np.ndarray, covariance: np.ndarray, most: int) -> Merged:
        """Moments cannot be merged, so the highest are dropped."""
        return Merged(
            np.eye(len(self))[:most], f"CiC moments {self.positions[0]} to {self.positions[:most][-1]}"
        )


class ThinnedBlock(Block):
    """The mean of (1 - u)^N: the chance that no neighbour is left, if each is kept with the chance u."""

    is_fibre_biased = is_fibre_robust = True

    def merge(self, expected: np.ndarray, covariance: np.ndarray, most: int) -> Merged:
        """The curve is smooth, so some of its points stand for it as well as sums would."""
        label = "thinned counts" if self.name == "cic_thinned" else f"thinned counts of {self.name}"
        rows = np.unique(np.linspace(0, len(self) - 1, min(most, len(self))).round().astype(int))
        return Merged(np.eye(len(self))[rows], f"{label} at {len(rows)} values of u")

    def fibre_probes(self, expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return np.eye(len(self))
