"""Mock fibres made to treat mock targets as a survey's own treated its targets."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import lsq_linear

from cicflow.catalogs.surveys.fibre_record import FibreRecord, Neighbourhood, some_patches
from cicflow.catalogs.surveys.fibre_summary import FLOOR, FibreCalibration, FibreSummary, share_differences
from cicflow.covariance.footprint import Footprint
from cicflow.mocks.focal_plane import MAX_PASSES, FocalPlane, Tiling

TARGETS = 250_000
# For each field of FocalPlane: a step that shows above the mocks' noise, and its bounds.
STEPS = np.array(FocalPlane(density=70, patrol=0.002, live=0.06, busy=0.05, collision=0.004))
BOUNDS = np.array([FocalPlane(200, 0.01, 0.3, 0, 0), FocalPlane(1000, 0.029, 1, 0.8, 0.02)])
ITERATIONS = 4
# The share of its sky that one pass reaches, where a survey has too few pixels of one pass to tell.
USUAL_COVERAGE, MIN_PIXELS = 0.87, 200


def calibrate(
    record: FibreRecord, footprint: Footprint, targets: np.ndarray, seed: int
) -> tuple[Tiling, FibreCalibration]:
    """Fit a focal plane by Gauss-Newton steps, on some of the mock ``targets`` (N, 3)."""
    once = footprint.coverage[record.mean_ntile[record.rows(footprint.directions)] == 1]
    # The middle half leaves out pixels at an edge, and those that a bright star masks.
    coverage = (
        min(np.quantile(once, np.linspace(0.3, 0.8, 11)).mean(), 1)
        if len(once) > MIN_PIXELS
        else USUAL_COVERAGE
    )
    passes, targets = _passes(record, coverage), targets[some_patches(targets, TARGETS)]
    neighbourhood, own_passes = Neighbourhood(targets), passes(targets)

    def trial(values: np.ndarray) -> tuple[np.ndarray, FibreSummary]:
        tiling = Tiling(FocalPlane(*values), lambda _: own_passes, seed)
        ntile = tiling.ntile(targets)
        summary = neighbourhood.summary(ntile, tiling.assign(targets, 1)[:, 2] > 0)
        parts = [np.divide(*share_differences(*both)) for both in zip(summary, record.summary, strict=True)]
        reached = (ntile.sum() / own_passes.sum() - coverage) / FLOOR
        # A weak pull settles what the summaries leave free.
        return np.concatenate([*parts, [3 * reached], (values - FocalPlane()) / STEPS / 2]), summary

    values = np.array(FocalPlane())
    for _ in range(ITERATIONS):
        residuals = trial(values)[0]
        signs = np.where(values + STEPS > BOUNDS[1], -1, 1)
        slopes = (
            np.column_stack([trial(values + step)[0] - residuals for step in np.diag(signs * STEPS)]) * signs
        )
        room = np.clip((BOUNDS - values) / STEPS, -3, 3)
        values = values + STEPS * lsq_linear(slopes, -residuals, room).x
    plane = FocalPlane(*values.tolist())
    return Tiling(plane, passes, seed), FibreCalibration(plane._asdict(), trial(values)[1], record.summary)


def _passes(record: FibreRecord, coverage: float) -> Callable[[np.ndarray], np.ndarray]:
    """The passes over any directions: so many as would give the randoms there their mean NTILE."""
    passes = np.arange(1, MAX_PASSES + 1)
    expected = passes * coverage / (1 - (1 - coverage) ** passes)
    by_pixel = np.rint(np.interp(record.mean_ntile, expected, passes)).astype(int)
    return lambda direction: by_pixel[record.rows(direction)]
