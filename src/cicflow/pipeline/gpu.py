"""The GPU memory that a workstation's jobs divide among themselves."""

import os
import subprocess

from cicflow.pipeline.config import Config

# A job's reservation: for CUDA itself, and for each cylinder that is searched or that a fit evaluates.
BASE_MEMORY_MB = 2500
MB_PER_SEARCHED_CYLINDER = 0.003
MB_PER_KEPT_CYLINDER = 0.1
QUERY_TIMEOUT = 30  # seconds


def estimate_job_memory_mb(model: Config) -> int:
    """Return the GPU memory that a job reserves, from the config's `model`."""
    tabulating = MB_PER_SEARCHED_CYLINDER * model["cylinders_searched"]
    fitting = MB_PER_KEPT_CYLINDER * model["cylinders_kept"]
    return round(BASE_MEMORY_MB + max(tabulating, fitting))


def get_free_gpu_memory_mb() -> int:
    """Return the free memory of the GPU that JAX will use; or 1, which allows one job, if it is unknown."""
    device = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    command = ["nvidia-smi", f"--id={device}", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    try:
        return max(int(subprocess.check_output(command, timeout=QUERY_TIMEOUT)), 1)
    except (OSError, ValueError, subprocess.SubprocessError):
        return 1
