"""What made each result, so that one copied without Snakemake's own records is still known to be stale."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cicflow.errors import InputError
from cicflow.storage import read_provenance, write_text


def recipe(output: str, params: Mapping[str, Any]) -> str:
    """A digest of a job's settings, code and input files, whatever its run's folder is called."""
    folder = "/".join(Path(output).parts[:2])
    text = json.dumps({key: params[key] for key in params.keys() - {"jax"}}, sort_keys=True)
    return hashlib.sha256(text.replace(f"{folder}/", "").encode()).hexdigest()[:16]


def record_recipe(output: str, digest: str) -> None:
    """Note the recipe beside a file that, unlike an HDF5 product, cannot hold it."""
    if not output.endswith(".h5"):
        write_text(_note(output), digest)


def is_stale(output: str, params: Mapping[str, Any]) -> bool:
    """Whether the file is there, but was not made with these params."""
    try:
        made = read_provenance(output).get("recipe") if output.endswith(".h5") else _note(output).read_text()
    except (InputError, FileNotFoundError):
        return Path(output).exists()
    return made != recipe(output, params)


def _note(output: str) -> Path:
    return Path(output).with_name(f".{Path(output).name}.recipe")
