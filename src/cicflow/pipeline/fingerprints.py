"""What Snakemake cannot see change: imported code, and files replaced by older ones."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

from cicflow import HOMES
from cicflow.storage import write_text

PACKAGE = Path(__file__).parents[1]
DOWNLOADED = "as downloaded"
# Snakemake touches a job's outputs once it has finished.
SECONDS_TO_TOUCH = 120


def code_digest(script: Path, statistic: str = "*") -> str:
    """A digest of a script and of the cicflow modules that it can reach, and of no others.

    Where it calls ``code(stage)``, that stage is followed for the ``statistic`` named, or for all.
    """
    reached, pending = set(), [script]
    while pending:
        path = pending.pop()
        if path not in reached:
            reached.add(path)
            _, modules, stages = _read(path)
            folders = PACKAGE.glob(f"statistics/{statistic}/") if stages else ()
            pending += modules + _files(
                [f"cicflow.statistics.{each.name}.{stage}" for each in folders for stage in stages]
            )
    return hashlib.sha256("".join(sorted(_read(path)[0] for path in reached)).encode()).hexdigest()[:16]


@cache
def _read(path: Path) -> tuple[str, list[Path], list[str]]:
    """A digest of a file's code, less comments, docstrings and layout; the modules and the stages that
    it uses.
    """
    tree, modules, stages = ast.parse(path.read_bytes()), [], []
    for node in ast.walk(tree):
        match node:
            case ast.Expr(value=ast.Constant() as docstring):
                docstring.value = None
            case ast.ImportFrom(module="cicflow"):
                modules += [HOMES[name.name] for name in node.names if name.name in HOMES]
            case ast.ImportFrom(module=str(module)) if module.startswith("cicflow."):
                modules += [module, *(f"{module}.{name.name}" for name in node.names)]
            case ast.Call(func=ast.Attribute(attr="code"), args=[ast.Constant(value=str(stage))]):
                stages.append(stage)
    # The plumbing of a job changes no result.
    files = _files([module for module in modules if not module.startswith("cicflow.pipeline")])
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), files, stages


def _files(modules: list[str]) -> list[Path]:
    places = [PACKAGE.joinpath(*module.split(".")[1:]) for module in modules]
    return [
        file
        for place in places
        for file in (place.with_suffix(".py"), place / "__init__.py")
        if file.is_file()
    ]


def file_fingerprint(path: str | Path) -> str:
    """Size and time of change; but one value for a file before and after its download."""
    path = Path(path)
    if not path.exists():
        return DOWNLOADED
    status, receipt = path.stat(), _receipt(path)
    if receipt.exists():
        size, fetched = json.loads(receipt.read_text())
        if size == status.st_size and 0 <= status.st_mtime - fetched < SECONDS_TO_TOUCH:
            return DOWNLOADED
    return json.dumps([status.st_size, status.st_mtime_ns])


def mark_downloaded(path: Path) -> None:
    """Record that the file is as it was fetched."""
    status = path.stat()
    write_text(_receipt(path), json.dumps([status.st_size, status.st_mtime]))


def _receipt(path: Path) -> Path:
    return path.with_name(f".{path.name}.downloaded")


def file_digest(path: str | Path) -> str:
    """SHA-256 of a file's contents."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
