"""The share of close pairs that inverse fibre weights recover.

Pairs that can never be observed together are missing whatever the weights. Galaxies at different
redshifts are unrelated, so any lack of their pairs at small angles shows how many those are.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial import KDTree

from cicflow.catalogs.surveys.survey import Galaxies, assignment_probability

# Radians. The last bin, beyond a fibre's reach, gives the level for pairs that are all recovered.
EDGES = np.radians(np.array([0, 4, 6, 9, 13, 19, 27, 40, 60, 90, 130, 180, 260]) / 3600)
UNRELATED_REDSHIFTS = 0.015
ENOUGH_GALAXIES = 500_000
MIN_PAIRS = 2000


class Visibility(NamedTuple):
    """The share recovered, against the angle in radians; it is 1 beyond the last."""

    angles: np.ndarray
    shares: np.ndarray


def pair_visibility(galaxies: Galaxies) -> Visibility | None:
    """From all of a survey's galaxies; None if each always has a fibre, or pairs are too few to tell."""
    if np.all(assignment_probability(galaxies.bitweights) == 1):
        return None
    galaxies = galaxies[np.argsort(galaxies.region, kind="stable")[:ENOUGH_GALAXIES]]
    pairs = KDTree(galaxies.direction).query_pairs(EDGES[-1], output_type="ndarray")
    pairs = pairs[np.ptp(galaxies.redshift[pairs], axis=1) > UNRELATED_REDSHIFTS]
    if len(pairs) < MIN_PAIRS:
        return None
    first, second = (galaxies[rows] for rows in pairs.T)
    angle = np.linalg.norm(first.direction - second.direction, axis=1)
    weight = 1 / assignment_probability(first.bitweights & second.bitweights)
    areas = np.diff(EDGES**2)
    density = np.histogram(angle, EDGES, weights=weight)[0] / areas
    rising = isotonic_regression(density, weights=areas).x
    return Visibility(np.sqrt((EDGES[1:] ** 2 + EDGES[:-1] ** 2) / 2), rising / rising[-1])
