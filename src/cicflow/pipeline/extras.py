"""Optional dependencies, installed when a target first needs them."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from cicflow.errors import InputError
from cicflow.pipeline.command import workflow_root


def require_extra(name: str) -> None:
    """Install the extra ``name``, whose module has the same name, if it is missing.

    Only the checkout's own .venv is modified. In any other environment this raises an InputError.
    """
    if find_spec(name):
        return
    root = workflow_root()
    if Path(sys.prefix).resolve() != (root / ".venv").resolve():
        raise InputError(
            f"This target needs {name}. Install cicflow with that extra: "
            f"pip install '/path/to/checkout[{name}]'."
        )
    if subprocess.run([root / "scripts/setup", f"envs/{name}.txt"]).returncode:
        raise InputError(f"This target needs {name}, and `scripts/setup envs/{name}.txt` failed; see above.")
