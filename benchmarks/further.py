"""What goes beyond the paper: multipoles against peers, and the cost of more cylinders or parameters."""

from pathlib import Path
from typing import Any

import numpy as np
from measuring import count, has_pycorr, load, peer_randoms
from predicting import MULTIPOLES, TABCORR_PATIENCE, tabcorr_seconds
from timing import alone, show, timed

import cicflow
from cicflow.model.hod.zheng import DECORATED, published_hod
from cicflow.statistics import StatisticSet
from cicflow.validation.mimics import SATELLITES

FIDUCIAL = published_hod(-20.5)
# The paper's comes first. Each differs from the rest in its radius or its length.
SHAPES = [(2, 10, 0), (1, 10, 0), (3, 10, 0), (2, 4, 0), (2, 20, 0), (4, 10, 2)]


def measuring(results: Path, name: str, settings: dict[str, Any], by_pycorr: bool = False) -> float:
    """Seconds for the first call, jackknife included, at M_r < -20."""
    survey, sample = load(results)
    options = {"engine": "pycorr", "randoms_per_galaxy": peer_randoms(survey, sample)} if by_pycorr else {}
    return timed(count, StatisticSet.of(settings)[name], survey, sample, **options).seconds


def tabulating(results: Path, settings: dict[str, Any], path: Path | None = None) -> float:
    """Seconds, compilation included."""
    table, seconds, _ = timed(
        cicflow.tabulate, cicflow.load(results / "inputs/hosts.h5"), FIDUCIAL, **settings
    )
    if path:
        table.save(path)
    return seconds


def fitting(sample: Path, table: Path) -> tuple[float, bool]:
    """Seconds from a cold start, and whether it converged."""
    model, stats, errors = map(cicflow.load, (table, sample / "measurement.h5", sample / "errors.h5"))
    fit, seconds, _ = timed(cicflow.fit, model, stats, errors=errors)
    return seconds, fit.converged


def of_multipoles(results: Path) -> None:
    """Each code in a process of its own, one after the other."""
    ours = alone(tabulating, results, MULTIPOLES | {"statistics": ["multipoles"]})
    theirs, finished = tabcorr_seconds(results / "inputs/hosts.h5", "multipoles", TABCORR_PATIENCE * ours)
    over = "" if finished else "over "
    show(
        "Tabulating multipoles",
        f"TabCorr, {over}{theirs:.0f} s",
        f"{ours:.0f} s",
        f"{over}{theirs / ours:.1f}",
    )
    ours, work = alone(measuring, results, "multipoles", MULTIPOLES), "Multipoles and their jackknife"
    if not has_pycorr():
        show(work, "pycorr is not installed", f"{ours:.1f} s")
        return
    theirs = alone(measuring, results, "multipoles", MULTIPOLES, True)
    show(work, f"pycorr, {theirs:.0f} s", f"{ours:.1f} s", f"{theirs / ours:.0f}")


def of_cylinders(results: Path) -> None:
    """Six against one. A table has n and w_p too, as any that is fitted does."""
    shapes = [dict(zip(("radius", "half_length", "inner_radius"), each, strict=True)) for each in SHAPES]
    cases = [{"cylinders": {f"c{k}": each for k, each in enumerate(own)}} for own in (shapes[:1], shapes)]
    for work, (one, six) in {
        "Measuring": (alone(measuring, results, "cylinders", case) for case in cases),
        "Tabulating": (
            alone(tabulating, results, case | {"statistics": ["n", "wp", "cylinders"]}) for case in cases
        ),
    }.items():
        show(f"{work} six cylinders", f"one, {one:.1f} s", f"{six:.1f} s", f"{six / one:.1f} times the cost")


def of_satellites(results: Path) -> None:
    """With two of their settings free, against the same with them fixed."""
    table, costs = results.parent / "satellites.h5", []
    for free in ({}, SATELLITES):
        seconds = alone(tabulating, results, {"range": DECORATED.wide_range(FIDUCIAL) | free}, table)
        fit_seconds, converged = alone(fitting, results / "Mr20.5_z0.1-0.2", table)
        if not converged:
            raise SystemExit("A fit did not converge.")
        costs.append((seconds, fit_seconds))
    table.unlink()
    for work, (fixed, free) in zip(("A table", "A fit"), np.transpose(costs), strict=True):
        show(
            f"{work} with free satellites",
            f"fixed, {fixed:.0f} s",
            f"{free:.0f} s",
            f"{free / fixed:.1f} times the cost",
        )
