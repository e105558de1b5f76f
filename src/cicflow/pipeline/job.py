"""What every workflow script does around its work: log, check memory, record provenance."""

import gc
import hashlib
import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from cicflow.errors import InputError
from cicflow.pipeline.fingerprints import file_digest
from cicflow.pipeline.recipes import recipe, record_recipe

log = logging.getLogger("cicflow")

RECORDED_PACKAGES = ("cicflow", "numpy", "scipy", "jax", "emcee")

# Imports create many objects and no garbage. Scripts import this module first, and `running` restores the
# threshold. That and `gc.freeze` save about a second in each job.
DEFAULT_GC_THRESHOLDS = gc.get_threshold()
gc.set_threshold(1_000_000)


@dataclass(frozen=True)
class Job:
    """A rule's settings, and the provenance to store with its products."""

    settings: dict[str, Any]
    provenance: dict[str, Any]

    @property
    def stamp(self) -> str:
        """A digest that changes with the job's inputs, settings, code, versions, device or threads."""
        return hashlib.sha256(json.dumps(self.provenance, sort_keys=True).encode()).hexdigest()


@contextmanager
def running(snakemake: Any, digest_inputs: bool = True) -> Iterator[Job]:
    """Run a script's body. An InputError ends the job with its message, not a traceback."""
    gc.freeze()
    gc.set_threshold(*DEFAULT_GC_THRESHOLDS)
    label = " ".join([snakemake.rule, *map(str, snakemake.wildcards)])
    log.setLevel(logging.INFO)
    log.propagate = False
    # A log on a full disk must not bury the one line that says so.
    logging.raiseExceptions = False
    try:
        _log_to(logging.StreamHandler(), label)
        _log_to(logging.FileHandler(snakemake.log[0], encoding="utf-8"), label)
        check_memory(snakemake.resources.get("mem_mb") or 0)
        device = "cpu"
        if jax_settings := snakemake.params.get("jax"):
            from cicflow.device import start_jax

            device = start_jax(**jax_settings)
        settings = snakemake.params.get("settings", {})
        digest = recipe(snakemake.output[0], dict(snakemake.params.items()))
        inputs = [path for path in snakemake.input if digest_inputs and path != snakemake.input.get("clock")]
        yield Job(
            settings,
            {
                "rule": snakemake.rule,
                "settings": settings,
                "inputs": {str(path): file_digest(path) for path in inputs},
                "recipe": digest,
                "code": snakemake.params.get("code"),
                "versions": {name: version(name) for name in RECORDED_PACKAGES},
                "device": device,
                "threads": snakemake.threads,
            },
        )
        if snakemake.params.get("code"):
            record_recipe(snakemake.output[0], digest)
    except (InputError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except Exception:
        log.exception("Failed")
        sys.exit(1)
    # The interpreter's last collection would otherwise visit every object.
    gc.freeze()


def _log_to(handler: logging.Handler, label: str) -> None:
    handler.setFormatter(
        logging.Formatter("[%(asctime)s %(job)s] %(message)s", "%X", defaults={"job": label})
    )
    log.addHandler(handler)


def check_memory(needed_mb: float) -> None:
    """Refuse at the start a job that would be killed on the way."""
    available = psutil.virtual_memory().total
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        available = min(available, int(limit))
    if needed_mb * 1e6 > available:
        raise InputError(
            f"This job needs about {needed_mb / 1e3:.1f} GB of memory, and this machine has "
            f"{available / 1e9:.1f} GB. Use a larger machine, fewer randoms or a higher "
            "`halos.min_mass`; or overrule the estimate with `--set-resources RULE:mem_mb=N`."
        )
