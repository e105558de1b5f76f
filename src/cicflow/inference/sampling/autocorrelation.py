"""The integrated autocorrelation time of an ensemble of walkers."""

import numpy as np


def estimate_autocorrelation_time(positions: np.ndarray) -> np.ndarray:
    """Return the autocorrelation time in steps, from the autocovariance about the mean of all walkers.

    emcee's estimate normalises each walker separately and truncates at five times, so it misses a walker
    that is stuck in a tail. This is Stan's multi-chain estimate, with Geyer's initial monotone sequence.

    Parameters
    ----------
    positions : ndarray, shape (steps, walkers, ...)

    Returns
    -------
    ndarray, shape (...)
        At least 1; the chain's length for a quantity that never changes.
    """
    # Imported here, since it takes 0.4 s and most jobs that load a Fit do not need it.
    from numpyro.diagnostics import effective_sample_size

    step_count, walker_count = positions.shape[:2]
    with np.errstate(invalid="ignore", divide="ignore"):
        effective_count = effective_sample_size(np.swapaxes(positions, 0, 1).astype(float))
    times = step_count * walker_count / effective_count
    return np.maximum(np.nan_to_num(times, nan=step_count), 1)
