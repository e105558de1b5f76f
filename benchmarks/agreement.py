"""How far the results of two runs of one config differ."""

from pathlib import Path

import numpy as np
from timing import show

import cicflow


def compare_results(current: Path, earlier: Path) -> None:
    """Show the differences between two runs' measurements, and between their posterior means."""
    measurement_shifts = []
    for path in sorted(current.glob("*/data_vector.h5")):
        new = cicflow.load(path)
        old = cicflow.load(earlier / path.relative_to(current))
        errors = np.sqrt(np.diag(old.covariance))
        measurement_shifts.append(np.abs(new.vector - old.vector)[errors > 0] / errors[errors > 0])
    show(
        "Largest change of a measurement",
        "",
        f"{np.concatenate(measurement_shifts).max():.2g} jackknife errors",
    )
    for likelihood in ("calibrated", "paper"):
        _compare_posteriors(current, earlier, likelihood)


def _compare_posteriors(current: Path, earlier: Path, likelihood: str) -> None:
    in_widths = []
    for path in sorted(current.glob(f"*/fit_*_{likelihood}.h5")):
        fits = [cicflow.load(path), cicflow.load(earlier / path.relative_to(current))]
        samples = [np.concatenate(fit.chain[fit.burn_in :]) for fit in fits]
        shift = np.abs(samples[0].mean(axis=0) - samples[1].mean(axis=0))
        in_widths.extend(shift / samples[1].std(axis=0))
    summary = (
        f"r.m.s. {np.sqrt(np.mean(np.square(in_widths))):.2f}, largest {max(in_widths):.2f} posterior widths"
    )
    show(f"Changes of {len(in_widths)} posterior means, {likelihood} likelihood", "", summary)
