"""Clocks and memory gauges."""

import multiprocessing
import resource
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil


class Run(NamedTuple):
    """What a piece of work returned, and what it cost."""

    result: Any
    seconds: float
    gigabytes: float


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Run:
    """The memory is the peak of this whole process so far."""
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    seconds = time.perf_counter() - started
    return Run(result, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call in a new process, so that nothing is compiled or allocated beforehand."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed_command(command: Sequence[str], folder: Path, environment: Any = None) -> Run:
    """The memory is the peak of the sum over its processes. Its output goes to a log in ``folder``."""
    started, peak = time.perf_counter(), 0
    with (folder / "commands.log").open("a") as log:
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
                )
            time.sleep(0.25)
    if process.returncode:
        raise SystemExit(f"{command} failed; see {log.name}.")
    return Run(None, time.perf_counter() - started, peak / 1e9)


def show(work: str, peer: str, ours: str, ratio: str = "") -> None:
    """A row of the Markdown table."""
    print(f"| {work} | {peer} | {ours} | {ratio} |", flush=True)
