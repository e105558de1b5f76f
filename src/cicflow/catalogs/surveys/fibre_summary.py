"""How targets fared with fibres, by their tiles, their crowding and their separation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cicflow.storage import stored

# The last class has that many tiles or more.
NTILE_CLASSES = 4
ANGLES = np.array([0, 15, 30, 45, 60, 80, 100, 125, 150, 180, 240])  # arcseconds
# Of the other targets within the widest of those angles.
CROWDING = np.array([0, 6, 9, 12, 16, 22, 32, 48, 72, 120, np.inf])
# Pairs are counted among targets less crowded than this. The few richest clusters would otherwise hold most
# of them, and no mock has the same ones.
MAX_PAIR_CROWDING = 32
# No lattice matches a real focal plane better than this, in a share of targets or pairs.
FLOOR = 0.005


@stored
class FibreSummary(NamedTuple):
    """Each array is (2, NTILE_CLASSES, bins): those that got fibres, and then all."""

    by_crowding: np.ndarray  # targets
    by_angle: np.ndarray  # pairs, in the class of whichever has fewer tiles

    @property
    def completeness(self) -> float:
        """The share of all targets that got a fibre."""
        return float(self.by_crowding[0].sum() / self.by_crowding[1].sum())


@stored
@dataclass(frozen=True)
class FibreCalibration:
    """The focal plane that was found, and how targets fare under it and in the survey."""

    plane: dict[str, float]
    mock: FibreSummary
    survey: FibreSummary

    @property
    def mismatch(self) -> float:
        """The r.m.s. difference of the shares observed, over targets and over pairs alike."""
        squares = [
            np.average(
                share_differences(mock, real)[0] ** 2, weights=np.minimum(mock[1], real[1]).ravel() + 1e-9
            )
            for mock, real in zip(self.mock, self.survey, strict=True)
        ]
        return float(np.sqrt(np.mean(squares)))


def share_differences(mock: np.ndarray, real: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the shares observed in each cell of a summary, and their errors."""
    shares = [(each[0] + 0.5) / (each[1] + 1) for each in (mock, real)]
    variance = sum(0.25 / (each[1] + 1e-3) for each in (mock, real))
    return (shares[0] - shares[1]).ravel(), np.sqrt(variance + FLOOR**2).ravel()
