"""The one writer: atomic rename, format version and provenance."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import h5py
import numpy as np

from cicflow.errors import InputError, WriteError
from cicflow.migration import MIGRATIONS

FORMAT_VERSION = 3
UNSTORED = {"stored": False}
Kind = TypeVar("Kind", bound=type)
_KINDS: dict[str, Any] = {"dict": dict, "tuple": lambda **items: tuple(items.values())}


def stored(kind: Kind) -> Kind:
    """Let a dataclass, named tuple or dict be part of a product. Files know it by its name alone."""
    _KINDS[kind.__name__] = kind
    return kind


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes ``path`` only if the block finishes."""
    path = Path(path)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise WriteError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: str | Path, text: str) -> None:
    """Write a UTF-8 file whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


class Product:
    """A dataclass that saves to HDF5: arrays as datasets, nested dataclasses as groups, the rest as JSON."""

    def __init_subclass__(cls) -> None:
        stored(cls)

    def save(self, path: str | Path, provenance: Mapping[str, Any] | None = None) -> None:
        """Write to ``path``, whole or not at all."""
        # Built in memory, since HDF5 can crash the process when a write to disk fails.
        image = io.BytesIO()
        with h5py.File(image, "w", track_order=True) as file:
            file.attrs["format_version"] = FORMAT_VERSION
            file.attrs["provenance"] = _to_json(provenance or {})
            _write_fields(file, self)
        with atomic(path) as scratch:
            scratch.write_bytes(image.getbuffer())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote, in this or any earlier version."""
        with _open(path) as file:
            if file.attrs["kind"] != cls.__name__:
                raise InputError(f"{path} holds a {file.attrs['kind']}, not a {cls.__name__}.")
            version, tree = file.attrs["format_version"], _read_tree(file)
        del tree["format_version"], tree["provenance"]
        for migrate in MIGRATIONS[version - 1 :]:
            tree = migrate(tree)
        return _build(tree)


def product_kind(path: str | Path) -> str:
    """The name of the class that wrote a file."""
    with _open(path) as file:
        return file.attrs["kind"]


def read_provenance(path: str | Path) -> dict[str, Any]:
    """The settings, input digests, versions and device recorded with a product."""
    with _open(path) as file:
        return json.loads(file.attrs["provenance"])


@contextmanager
def _open(path: str | Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r") as file:
            version = file.attrs.get("format_version")
            if version is None:
                raise InputError(f"{path} was not written by cicflow.")
            if version > FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}; upgrade cicflow to read it.")
            yield file
    except OSError as error:
        raise InputError(f"{path} is missing or damaged, and must be made again: {error}") from error


def _to_json(value: Any) -> str:
    return json.dumps(value, default=lambda item: np.asarray(item).tolist())


def _is_group(value: Any) -> bool:
    """Whether it holds arrays or records, which JSON would not give back as they were."""
    if type(value) in (dict, tuple):
        return any(hasattr(item, "shape") or _is_group(item) for item in _fields(value).values())
    return type(value).__name__ in _KINDS


def _fields(record: Any) -> Mapping[str, Any]:
    if is_dataclass(record):
        return {f.name: getattr(record, f.name) for f in fields(record) if f.metadata.get("stored", True)}
    if isinstance(record, tuple):
        return dict(zip(getattr(record, "_fields", map(str, range(len(record)))), record, strict=True))
    return record


def _write_fields(group: h5py.Group, record: Any) -> None:
    group.attrs["kind"] = type(record).__name__
    for name, value in _fields(record).items():
        if _is_group(value):
            _write_fields(group.create_group(name, track_order=True), value)
        elif hasattr(value, "shape"):
            value = np.asarray(value)
            group.create_dataset(name, data=value, fletcher32=value.size > 1 or None)
        else:
            group.attrs[name] = _to_json(value)


def _read_tree(group: h5py.Group) -> dict[str, Any]:
    """Nested dicts, in which each record has its class's name as "kind"."""
    tree = {k: v if k in ("kind", "format_version") else json.loads(v) for k, v in group.attrs.items()}
    return tree | {k: _read_tree(v) if isinstance(v, h5py.Group) else v[()] for k, v in group.items()}


def _build(tree: Any) -> Any:
    if not (isinstance(tree, dict) and "kind" in tree):
        return tree
    return _KINDS[tree["kind"]](**{name: _build(value) for name, value in tree.items() if name != "kind"})
