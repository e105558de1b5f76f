"""One file or several."""

from collections.abc import Sequence
from pathlib import Path

from cicflow.errors import InputError

Paths = str | Path | Sequence[str | Path]


def as_paths(paths: Paths) -> list[Path]:
    """One path or several as a list, in which no file may come twice."""
    listed = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    if not listed or len({path.resolve() for path in listed}) < len(listed):
        raise InputError(f"List one or more files, each once; got {[str(p) for p in listed]}.")
    return listed
