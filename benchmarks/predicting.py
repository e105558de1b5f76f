"""Tabulation, prediction and sampling, against galtab and TabCorr. galtab needs 15 GB at M_r < -20."""

import multiprocessing
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
import psutil
from emcee.moves import StretchMove
from measuring import has_pycorr
from timing import Run, alone, show, timed

import cicflow
from cicflow.cosmology import Cosmology
from cicflow.inference.fit import build_target
from cicflow.inference.sampling.chain import run_chain, start_chain
from cicflow.inference.sampling.moves import draw
from cicflow.inference.sampling.settings import Sampling
from cicflow.model.hod.zheng import DECORATED, LOG_M0_ERRORS, published_hod
from cicflow.statistics import StatisticSet
from cicflow.threads import thread_count
from cicflow.validation.halotools_mocks import halotools_catalogue, halotools_hod, set_parameters

THRESHOLDS = (-21.0, -20.5, -20.0)
POINTS, BATCH = 4, 32
PAPER = StatisticSet.of({})
ERRORS = {each.name: each.errors for each in DECORATED.parameters} | {"logM0": LOG_M0_ERRORS}
PAPER_WALKERS = 20
MULTIPOLES = {"multipoles": {}}
# TabCorr is stopped once it has taken this many times as long as cicflow.
TABCORR_PATIENCE = 5.5


def points_about(threshold: float) -> list[dict[str, float]]:
    """The fiducial without assembly bias, then points within the published errors of it."""
    fiducial, rng = published_hod(threshold) | {"A_cen": 0.0, "A_sat": 0.0}, np.random.default_rng(0)
    return [fiducial] + [
        {name: value + rng.uniform(-ERRORS[name][0], ERRORS[name][1]) for name, value in fiducial.items()}
        for _ in range(POINTS)
    ]


def with_galtab(halo_file: Path, threshold: float) -> tuple[float, list[Run]]:
    """Seconds to tabulate, and each warm P(N)."""
    import galtab

    halos, (fiducial, *points) = cicflow.load(halo_file), points_about(threshold)
    catalogue, hod = (
        halotools_catalogue(halos, Cosmology()),
        halotools_hod(fiducial, halos.redshift, Cosmology()),
    )

    def tabulate() -> Any:
        placeholders = galtab.GalaxyTabulator(catalogue, hod, num_ptcl_requirement=0, seed=0)
        cylinder = {"proj_search_radius": 2.0, "cylinder_half_length": 10.0}
        return galtab.CICTabulator(
            placeholders, **cylinder, bin_edges=np.array(PAPER["cic"].cic_edges), seed=0
        )

    table, runs = timed(tabulate), []
    for params in (fiducial, *points):
        set_parameters(hod, params)
        runs.append(timed(lambda: np.asarray(table.result.predict(hod))))
    return table.seconds, runs[1:]


def with_cicflow(halo_file: Path, threshold: float) -> tuple[float, Run, float]:
    """Seconds to tabulate, compilation included; a warm batch of every statistic; and seconds for one
    point alone.
    """
    fiducial, *points = points_about(threshold)
    table, seconds, _ = timed(cicflow.tabulate, cicflow.load(halo_file), fiducial)
    batch = {name: np.resize([point[name] for point in points], BATCH) for name in fiducial}

    def median_run(params: dict[str, Any]) -> Run:
        runs = [
            timed(lambda: PAPER.blocks["cic_pmf"].entries(jax.device_get(table.predict(params)).cic_pmf))
            for _ in range(11)
        ]
        return sorted(runs, key=lambda run: run.seconds)[5]

    alone_seconds = median_run(points[0]).seconds
    return seconds, median_run(batch), alone_seconds


def with_tabcorr(halo_file: Path, name: str, started: Any) -> None:
    """w_p or xi(s, mu), through its Corrfunc wrappers, in 100 mass bins by 2 and along three axes."""
    from tabcorr import TabCorr, corrfunc

    catalogue, binning = (
        halotools_catalogue(cicflow.load(halo_file), Cosmology()),
        StatisticSet.of(MULTIPOLES)[name].bins,
    )
    function, depth = (
        (corrfunc.wp, binning.pi_max) if name == "wp" else (corrfunc.s_mu_tpcf, np.linspace(0, 1, 41))
    )

    def contiguous(sample1: Any, *arguments: Any, sample2: Any = None, **options: Any) -> Any:
        # DESI's fork of Corrfunc, which pycorr installs, takes no other columns.
        other = None if sample2 is None else np.asfortranarray(sample2)
        return function(np.asfortranarray(sample1), *arguments, sample2=other, **options)

    bins = {
        "prim_haloprop_bins": 100,
        "sec_haloprop_percentile_bins": 0.5,
        "project_xyz": True,
        "num_threads": thread_count(),
    }
    # Its workers read their parent's memory.
    multiprocessing.set_start_method("fork", force=True)
    started.set()
    TabCorr.tabulate(catalogue, contiguous, np.array(binning.edges), depth, Num_ptcl_requirement=0, **bins)


def tabcorr_seconds(halo_file: Path, name: str, limit: float) -> tuple[float, bool]:
    """Its time, up to ``limit``, and whether it finished."""
    context = multiprocessing.get_context("spawn")
    started = context.Event()
    process = context.Process(target=with_tabcorr, args=(halo_file, name, started))
    process.start()
    started.wait(300)
    begun = time.perf_counter()
    process.join(limit)
    finished = not process.is_alive()
    if finished and process.exitcode:
        raise SystemExit("TabCorr failed.")
    if not finished:
        own = psutil.Process(process.pid)
        for each in (own, *own.children(recursive=True)):
            each.kill()
    return time.perf_counter() - begun, finished


def sampling(sample: Path) -> tuple[float, float]:
    """A cold fit's effective samples a second; and the calls that emcee's default move takes for each."""
    started, rng = time.perf_counter(), np.random.default_rng(0)
    table, stats, errors = (
        cicflow.load(sample / f"{name}.h5") for name in ("table", "measurement", "errors")
    )
    fit = cicflow.fit(table, stats, errors=errors)
    samples = np.concatenate(fit.chain[fit.burn_in :])
    rate = len(samples) / fit.autocorrelation.max() / (time.perf_counter() - started)

    target, calls = build_target(table, stats, errors, {}, {}, "calibrated", 0.1, None), []
    target = replace(
        target.trained(target.trained(None).examples(draw(samples, 700, rng))), batch=PAPER_WALKERS // 2
    )

    def counted(points: np.ndarray) -> np.ndarray:
        # A point outside the priors costs galtab nothing.
        calls.append(np.isfinite(values := target(points)).sum())
        return values

    walkers = draw(samples, PAPER_WALKERS, rng)
    chain = start_chain(walkers, counted(walkers), rng)
    chain = run_chain(
        counted, chain, StretchMove(), Sampling(PAPER_WALKERS, effective_samples=1, max_steps=30_000)
    )
    return rate, chain.autocorrelation.max() * sum(calls) / chain.log_probability.size


def compare(results: Path) -> None:
    """Predictions and memory, each code in a process of its own, one after the other."""
    for threshold in THRESHOLDS:
        cut, (_, theirs) = f"M_r < {threshold}", alone(with_galtab, results / "inputs/hosts.h5", threshold)
        _, ours, one = alone(with_cicflow, results / "inputs/hosts.h5", threshold)
        call, each = np.mean([run.seconds for run in theirs]), ours.seconds / BATCH
        gap = np.abs([run.result for run in theirs] - ours.result[:POINTS]).max()
        for work, seconds in ((f"in batches of {BATCH} (P(N) within {gap:.4f})", each), ("one point", one)):
            show(
                f"`predict`, {cut}, {work}",
                f"galtab, {call:.2f} s",
                f"{1e3 * seconds:.1f} ms",
                f"{call / seconds:.0f}",
            )
        peak = theirs[-1].gigabytes
        show(
            f"Peak memory, {cut}",
            f"galtab, {peak:.1f} GB",
            f"{ours.gigabytes:.1f} GB",
            f"{peak / ours.gigabytes:.1f}",
        )


def compare_sampling(results: Path) -> None:
    """galtab's rate is estimated from its time for a call."""
    call = np.mean([run.seconds for run in alone(with_galtab, results / "inputs/hosts.h5", -20.5)[1]])
    rate, calls = alone(sampling, results / "Mr20.5_z0.1-0.2")
    peer = f"galtab, {1 / (call * calls):.2g} ({calls:.0f} calls each)"
    show("Effective samples a second, M_r < -20.5", peer, f"{rate:.0f}", f"{rate * call * calls:.0f}")


def compare_tabulation(results: Path) -> None:
    """Add TabCorr's seconds to galtab's, since cicflow's table does the work of both."""
    if has_pycorr():
        show("Tabulation", "TabCorr's w_p does not run on DESI's fork of Corrfunc, which pycorr installs", "")
        return
    halo_file = results / "inputs/hosts.h5"
    theirs, ours = (alone(function, halo_file, -20.5)[0] for function in (with_galtab, with_cicflow))
    pairs, finished = tabcorr_seconds(halo_file, "wp", TABCORR_PATIENCE * ours - theirs)
    over = "" if finished else "over "
    peer = f"galtab, {theirs:.0f} s; TabCorr, {over}{pairs:.0f} s"
    show("Tabulation, M_r < -20.5", peer, f"{ours:.0f} s", f"{over}{(theirs + pairs) / ours:.1f}")
