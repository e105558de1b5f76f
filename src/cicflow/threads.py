"""How many threads a job may use, and work spread over them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Fixed, so that sums are added in the same order on any number of cores.
PARTS = 16


def thread_count() -> int:
    """OMP_NUM_THREADS, which Snakemake sets to a rule's threads, or else every core that is allowed."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or allowed or 1)


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Apply a function that releases the GIL to each item; results keep the items' order."""
    with ThreadPoolExecutor(thread_count()) as pool:
        # Executor.map would draw every item at once, however large they are.
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * thread_count():
                yield running.popleft().result()
        yield from (future.result() for future in running)


def even_slices(length: int, parts: int = PARTS) -> list[slice]:
    """Consecutive slices of nearly equal length that cover range(length)."""
    return [slice(length * i // parts, length * (i + 1) // parts) for i in range(parts)]
