"""Whole runs from an empty folder, and each way in."""

import compileall
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from agreement import compare_results
from timing import show, timed_command

from cicflow.threads import thread_count

ROOT = Path(__file__).resolve().parents[1]
CICFLOW = [
    sys.executable,
    "-c",
    "from cicflow.pipeline.command import main; main()",
    "--cores",
    str(thread_count()),
]
CONFIGS = {"demo": [], "full_scale": ["--configfile", "full_scale.yaml"]}
FULL_SCALE = CONFIGS["full_scale"]


class WholeRun(NamedTuple):
    """The cost of one config's run, and a description of it."""

    seconds: float
    description: str


def run_config(directory: Path, name: str, *arguments: str, checkout: Path = ROOT) -> WholeRun:
    """Run one of CONFIGS in ``directory`` with the code of ``checkout``, after deleting its results."""
    directory.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(directory / "results" / name, ignore_errors=True)
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(directory / "numba"),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(checkout / "src"), os.environ.get("PYTHONPATH")])),
    }
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    _, seconds, gigabytes = timed_command([*CICFLOW, *CONFIGS[name], *arguments], directory, environment)
    rows = pd.read_csv(directory / "results" / name / "tables/constraints.csv")
    fits = rows.groupby(["sample", "variant", "likelihood"])
    converged = f"{fits.converged.all().sum()} of {len(fits)} converged"
    effective = f"{fits.ess.min().median():.0f} effective samples"
    return WholeRun(seconds, f"{seconds:.0f} s, {gigabytes:.1f} GB; {converged}, {effective}")


def export_commit(commit: str, checkout: Path) -> Path:
    """Write the files of ``commit`` to the new directory ``checkout``, and return that."""
    shutil.rmtree(checkout, ignore_errors=True)
    checkout.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=checkout, check=True)
    return checkout


def whole_runs(results: Path, baseline: str | None = None) -> None:
    """The demo and full_scale.yaml: every table and Figures 1-9, synthetic inputs included.

    With a ``baseline`` commit, each is run with that commit's code too, in the same environment.
    """
    directory = results.parents[1]
    baseline_directory = directory / "baseline"
    # The first run pays for compiling, as a user's would.
    for path in (directory / "numba", baseline_directory):
        shutil.rmtree(path, ignore_errors=True)
    if baseline:
        checkout = export_commit(baseline, baseline_directory / "checkout")
        compileall.compile_dir(checkout / "src", quiet=1)
    for name in CONFIGS:
        current = run_config(directory, name)
        if not baseline:
            show(f"The whole of `{name}`", "", current.description)
            continue
        earlier = run_config(baseline_directory, name, checkout=checkout)
        ratio = f"{earlier.seconds / current.seconds:.2f}"
        show(f"The whole of `{name}`", f"{baseline}, {earlier.description}", current.description, ratio)
        compare_results(directory / "results" / name, baseline_directory / "results" / name)


def time_setup(results: Path, baseline: str | None = None) -> None:
    """`scripts/setup` in a new copy of HEAD, and of any ``baseline`` commit, with an empty pip cache."""
    seconds = []
    for commit in filter(None, ["HEAD", baseline]):
        checkout = export_commit(commit, results.parents[1] / "setup")
        environment = os.environ | {"PIP_CACHE_DIR": str(checkout / "pip_cache")}
        seconds.append(timed_command(["scripts/setup"], checkout, environment).seconds)
        shutil.rmtree(checkout)
    earlier = f"{baseline}, {seconds[-1]:.0f} s" if baseline else ""
    show("Set-up", earlier, f"{seconds[0]:.0f} s", f"{seconds[-1] / seconds[0]:.2f}" if baseline else "")


def prepare(folder: Path) -> None:
    """What the other parts start from: the inputs, each sample's galaxies, and one sample's fits."""
    folder.mkdir(parents=True, exist_ok=True)
    timed_command([*CICFLOW, "samples", "fit-Mr20.5_z0.1-0.2", *FULL_SCALE], folder)


def starting(results: Path) -> None:
    """Each way in, from a new process: the command, one target, and Python."""
    folder, sample = results.parents[1], "Mr20.5_z0.1-0.2"
    table = f"import cicflow; t = cicflow.load('results/full_scale/{sample}/table.h5')"
    survey = "import cicflow; s = cicflow.load('results/full_scale/inputs/survey.h5')"
    again = ["--forcerun", "select_sample"]
    # The target comes last, since it leaves the sample's fits out of date.
    commands = {
        "`import cicflow`": [sys.executable, "-c", "import cicflow"],
        "Python: load a table, compile and predict": [
            sys.executable,
            "-c",
            f"{table}; t.predict(t.fiducial)",
        ],
        "Python: load the survey and measure": [
            sys.executable,
            "-c",
            f"{survey}; cicflow.measure(s, (0.1, 0.2), -20.5)",
        ],
        "`cicflow --dry-run`": [*CICFLOW, "--dry-run", *FULL_SCALE],
        f"`cicflow measure-{sample}`": [*CICFLOW, *again, *FULL_SCALE, "--", f"measure-{sample}"],
    }
    for work, command in commands.items():
        run = timed_command(command, folder)
        show(work, "", f"{run.seconds:.1f} s, {run.gigabytes:.1f} GB")
