"""Running JAX: choice of device, the compilation cache, and arrays of any length."""

import os
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import numpy as np

from cicflow.errors import InputError
from cicflow.threads import thread_count

BLOCK = 32_768
# Parameter points in a batch. With more, the arrays of a tile of cylinders outgrow a core's cache.
POINTS_AT_ONCE = 8
# Points in one call of the log posterior, by backend. One size serves a whole fit, so it compiles once.
POSTERIOR_BATCH_SIZES = {"cpu": 64, "gpu": 128}
GPU_COMPILER_FLAGS = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"


def start_jax(device: str, cache: str | Path) -> str:
    """Before JAX's first use: pin it to "cpu" or "gpu" and to this job's threads. Returns the model."""
    os.environ["PJRT_NPROC"] = str(thread_count())
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if device == "gpu":
        # Autotuning compiles many candidates, and its choice can change the rounding between runs.
        os.environ["XLA_FLAGS"] = f"{GPU_COMPILER_FLAGS} {os.environ.get('XLA_FLAGS', '')}"
    # Naming the platform stops JAX from dropping to the CPU with only a warning.
    jax.config.update("jax_platforms", "cuda,cpu" if device == "gpu" else "cpu")
    jax.config.update("jax_compilation_cache_dir", os.environ.get("JAX_COMPILATION_CACHE_DIR", str(cache)))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    try:
        return jax.devices(device)[0].device_kind
    except RuntimeError as error:
        raise InputError(
            f"`device` is {device}, but JAX finds none. Install the `cuda` extra "
            f"(scripts/setup envs/cuda.txt) and run on a GPU node, or set `device: cpu`. ({error})"
        ) from error


def get_posterior_batch_size() -> int:
    """Return the number of points in one call of the log posterior on the default device."""
    return POSTERIOR_BATCH_SIZES.get(jax.default_backend(), POSTERIOR_BATCH_SIZES["gpu"])


def map_blocks(function: Callable[..., Any], shared: Any, *columns: np.ndarray) -> np.ndarray:
    """Call a jitted ``function(shared, *columns)`` on blocks of one size, so that it compiles once."""
    length, results = len(columns[0]), []
    for start in range(0, max(length, 1), BLOCK):
        block = [column[start : start + BLOCK] for column in columns]
        results.append(function(shared, *(pad_rows(column, BLOCK) for column in block)))
    return np.concatenate(results)[:length]


def in_batches(function: Callable[[Any], Any], points: Any, size: int) -> Any:
    """Call a function on batches of one ``size``, so that it compiles once.

    Takes and gives trees of NumPy arrays.
    """
    count = len(jax.tree.leaves(points)[0])
    batches = np.resize(np.arange(count), (-(-count // size), size))
    results = [function(jax.tree.map(itemgetter(rows), points)) for rows in batches]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def runs_in_pieces(array: Any) -> bool:
    """Whether work on this array is best split up by Python, into pieces that fit a core's cache.

    That is so on a CPU, unless a caller is tracing. Otherwise all of it goes to XLA at once.
    """
    return not isinstance(array, jax.core.Tracer) and jax.default_backend() == "cpu"


def pad_rows(array: np.ndarray, length: int, fill: int = 0) -> np.ndarray:
    """Lengthen the first axis."""
    if len(array) == length:
        return array
    padding = np.full((length - len(array), *array.shape[1:]), fill, array.dtype)
    return np.concatenate([array, padding])


def single(array: Any) -> np.ndarray:
    """Single precision, in which tables are stored and evaluated."""
    return np.asarray(array, np.float32)
