"""The parameter points at which a table is planned and calibrated."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from cicflow.model.grid import Grid, Occupancy, occupancies
from cicflow.model.hod import HOD, Bounds

POINTS, CANDIDATES = 128, 1024
# Beyond the usual range, only points whose n is near the fiducial's can ever fit data.
OUTER_SHARE, OUTER_DENSITY_RATIO = 1 / 3, 2.0


def calibration_points(
    grid: Grid,
    hod: HOD,
    bounds: Bounds,
    fiducial: Mapping[str, float],
    count: int,
    rng: np.random.Generator,
) -> Occupancy:
    """Occupancy at ``count`` points: most in the built-in range, the rest where ``bounds`` exceed it."""
    core = hod.usual_range(fiducial, bounds)
    outer = 0 if core == bounds else int(OUTER_SHARE * count)
    inner, candidates = (
        _spread(hod, core, fiducial, count - outer, rng),
        _spread(hod, bounds, fiducial, CANDIDATES, rng),
    )
    centre = hod.complete(fiducial)
    points = {name: np.concatenate([[centre[name]], inner[name], candidates[name]]) for name in bounds}
    everywhere = occupancies(grid, hod, points)
    totals = np.log(everywhere.total.astype(float) + 1e-30)
    miss = np.maximum(np.abs(totals[-CANDIDATES:] - totals[0]), np.log(OUTER_DENSITY_RATIO))
    chosen = np.lexsort([rng.random(CANDIDATES), miss])[:outer]
    rows = np.concatenate([1 + np.arange(count - outer), 1 + count - outer + chosen])
    return Occupancy(*(values[rows] for values in everywhere))


def _spread(
    hod: HOD, bounds: Bounds, fiducial: Mapping[str, float], count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Points over the whole range: the first near the fiducial, the last out at the edges."""
    fiducial = hod.complete(fiducial)
    stretch = np.linspace(0.2, 2.2, count)
    points = {}
    for name, (low, high) in bounds.items():
        # One point in each slice of each parameter: a Latin hypercube.
        drawn = low + (high - low) * (rng.permutation(count) + rng.random(count)) / count
        # A parameter whose range is its whole prior may lie anywhere, whatever the fiducial.
        anywhere = hod[name].prior in (None, (low, high))
        centre = (low + high) / 2 if anywhere else fiducial[name]
        points[name] = np.clip(centre + np.maximum(stretch, anywhere) * (drawn - centre), low, high)
    for name in [name for name in bounds if hod[name].sharpens]:
        # A sharp threshold is the hardest case, and a match at one mass says little of the next.
        low, sigmas = bounds[name][0], points[name][::3]
        sigmas[:] = low + (sigmas - low) * 0.3 * rng.random(len(sigmas)) ** 2
    return points


def corner_points(bounds: Bounds, rng: np.random.Generator, most: int = 512) -> dict[str, np.ndarray]:
    """The corners of the range; a random ``most`` of them where there are more."""
    if 2 ** len(bounds) <= most:
        sides = np.array(list(product((0, 1), repeat=len(bounds))))
    else:
        sides = rng.integers(2, size=(most, len(bounds)))
    return {name: np.array(bounds[name])[side] for name, side in zip(bounds, sides.T, strict=True)}
