"""Leave-one-out values from counts made once, and their covariance.

Throughout, a "resampled" array has 1 + regions rows: the whole survey, then each region left out.
"""

import numpy as np


def resample(total: np.ndarray, touching: np.ndarray) -> np.ndarray:
    """Resampled counts, from the total and from what each region (first axis) takes with it."""
    remaining = total - touching
    # Where a region holds all of a count, the difference is rounding error.
    remaining = np.where(np.abs(remaining) <= 1e-12 * np.abs(total), 0, remaining)
    return np.concatenate([np.asarray(total)[None], remaining])


def resample_sum(region: np.ndarray, values: np.ndarray, regions: int) -> np.ndarray:
    """The resampled sum of a value per object."""
    by_region = np.bincount(region, values, regions)
    return resample(by_region.sum(), by_region)


def jackknife_covariance(left_out: np.ndarray) -> np.ndarray:
    """Covariance from leave-one-out vectors (regions, entries), about their own mean.

    Centring on the full-sample value instead would add a tiny spurious mode, which a
    pseudo-inverse amplifies.
    """
    spread = left_out - left_out.mean(axis=0)
    # An entry that never changes has no variance, whatever rounding does to its mean.
    spread[:, np.ptp(left_out, axis=0) == 0] = 0
    return (len(left_out) - 1) / len(left_out) * spread.T @ spread


def jackknife_error(whole: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """Standard errors about the full-sample value, as in the paper's Eq. 3; regions are the first axis."""
    return np.sqrt((len(left_out) - 1) * np.mean((left_out - whole) ** 2, axis=0))
