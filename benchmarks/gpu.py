"""The whole of full_scale.yaml, a table and a cold fit on a GPU, each checked against the CPU."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from timing import alone, show, timed

import cicflow
from cicflow.storage import read_provenance
from workflow import run_config

SAMPLE = "Mr20.5_z0.1-0.2"
REPEATS = 5
COMPARED_POINTS = 8
# Of the log posterior, in single precision.
MAX_LOG_POSTERIOR_DIFFERENCE = 0.05
# Between two tables' predictions, in the data's errors. Rounding changes which cylinders are drawn.
MAX_TABLE_CHI_SQUARED = 0.25


def compare(results: Path, sample: Path | None, device: str) -> None:
    """With a ``sample`` directory of saved results, only fit that. The device "cpu" only tries the script."""
    if sample is None:
        run = run_config(results.parents[1], "full_scale", "--config", f"device={device}")
        show(f"The whole of `full_scale` with `device: {device}`", "", run.description)
        sample = results / SAMPLE
        check_table(sample, device)
    description, points, values = alone(_fit, sample, device)
    difference = np.abs(values - alone(_evaluate_on_cpu, sample, points)).max()
    show("A cold fit", "", f"{description}; the log posterior is within {difference:.3f} of the CPU's")
    if not difference < MAX_LOG_POSTERIOR_DIFFERENCE:
        raise SystemExit("The devices disagree on the log posterior.")


def check_table(sample: Path, device: str) -> None:
    """Time the sample's table on the device and on the CPU, and compare their predictions."""
    seconds, memory, residuals = alone(_tabulate, sample, device)
    cpu_seconds, _, cpu_residuals = alone(_tabulate, sample, "cpu")
    chi_squared = np.sum((residuals - cpu_residuals) ** 2, axis=1).mean()
    description = f"{seconds:.0f} s{memory}; predictions differ by chi² {chi_squared:.3f}"
    show("A table", f"on the CPU, {cpu_seconds:.0f} s", description, f"{cpu_seconds / seconds:.1f}")
    if not chi_squared < MAX_TABLE_CHI_SQUARED:
        raise SystemExit("The devices disagree on the table.")


def _start(device: str, cache: str) -> str:
    from cicflow.device import start_jax

    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    return start_jax(device, cache)


def _describe_memory() -> str:
    import jax

    statistics = jax.devices()[0].memory_stats()
    return f", {statistics['peak_bytes_in_use'] / 1e9:.1f} GB on the device" if statistics else ""


def _load_data(sample: Path) -> tuple[Any, Any]:
    # A box or a supplied vector has no errors from mocks.
    errors = cicflow.load(sample / "errors.h5") if (sample / "errors.h5").exists() else None
    return cicflow.load(sample / "data_vector.h5"), errors


def _build_target(table: Any, sample: Path) -> Any:
    from cicflow.inference.fit import build_target

    return build_target(table, *_load_data(sample), {}, {}, "calibrated", 0.1, None)


def _tabulate(sample: Path, device: str) -> tuple[float, str, np.ndarray]:
    with tempfile.TemporaryDirectory() as cache:
        _start(device, cache)
        settings = read_provenance(sample / "table.h5")["settings"]
        settings["range"] = cicflow.load(sample / "table.h5").range
        table, seconds, _ = timed(
            cicflow.tabulate, cicflow.load(sample.parent / "inputs/hosts.h5"), **settings
        )
        memory = _describe_memory()
        target = _build_target(table, sample)
        points = cicflow.load(sample / "fit_fiducial_calibrated.h5").chain[-1]
        vectors = np.asarray(table.data_vector(target.prior.params(points)), float)
        return seconds, memory, target.likelihood.arrays.residuals(vectors)


def _fit(sample: Path, device: str) -> tuple[str, np.ndarray, np.ndarray]:
    with tempfile.TemporaryDirectory() as cache:
        model = _start(device, cache)
        table = cicflow.load(sample / "table.h5")
        stats, errors = _load_data(sample)
        fit, seconds, _ = timed(cicflow.fit, table, stats, errors=errors)
        samples = np.concatenate(fit.chain[fit.burn_in :])
        effective_count = len(samples) / fit.autocorrelation.max()
        target = _build_target(table, sample)
        point_count = 8 * target.batch if device == "gpu" else target.batch
        runs = [timed(target, samples[:point_count]) for _ in range(REPEATS)]
        microseconds = 1e6 * np.median([run.seconds for run in runs]) / point_count
        description = (
            f"{seconds:.0f} s on {model}{_describe_memory()}, {effective_count:.0f} effective samples, "
            f"{microseconds:.0f} µs a point"
        )
        return description, samples[:COMPARED_POINTS], runs[0].result[:COMPARED_POINTS]


def _evaluate_on_cpu(sample: Path, points: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as cache:
        _start("cpu", cache)
        return _build_target(cicflow.load(sample / "table.h5"), sample)(points)
