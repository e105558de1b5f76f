"""The occupation function that is named in a config."""

import importlib.util
from pathlib import Path

from cicflow.errors import InputError
from cicflow.model.hod import BUILT_IN, Occupation


def import_occupation(reference: str) -> Occupation:
    """The function that "file.py:name" refers to, or a built-in HOD's by its name."""
    if reference in BUILT_IN:
        return BUILT_IN[reference].occupation
    file, name = reference.rsplit(":", 1)
    spec = importlib.util.spec_from_file_location(Path(file).stem, file)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not callable(getattr(module, name, None)):
        raise InputError(f"`model.occupation` names {name}, but {file} defines no such function.")
    return getattr(module, name)
