"""The files that a run reads: the user's own, those to download, and the synthetic ones."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import bracex

from cicflow.errors import InputError
from cicflow.pipeline.config import Config
from cicflow.pipeline.fingerprints import file_fingerprint
from cicflow.synthetic.layout import CAPS, REALISATION_DENSITY, galaxy_file, random_file

FILE_KEYS = ("galaxies", "randoms", "fastspecfit", "parent", "parent_randoms")
MAX_FILES = 1000
NOT_IN_PATHS = "{}"


class Inputs:
    """Survey files by key, and halo snapshots by name. Synthetic ones are made in ``folder``."""

    def __init__(self, config: Config, folder: str) -> None:
        self.folder, self.synthetic = folder, config["synthetic"]
        self.downloads = {Path(place).expanduser(): url for place, url in config["downloads"].items()}
        self.survey = config["survey"] | {key: _expand(config["survey"][key]) for key in FILE_KEYS}
        snapshots = config["halos"]["snapshots"]
        if bool(snapshots) == (self.synthetic["halos"] is not None):
            raise InputError("Give the halos as one of `halos.snapshots` and `synthetic.halos`.")
        if self.synthetic["halos"] is not None:
            scale = 1 / (1 + self.synthetic["halos"]["redshift"])
            snapshots = [{"path": [f"{folder}/hlist_{scale:.5f}.list"]}]
        if len(snapshots) > 1 and any(snapshot["redshift"] is None for snapshot in snapshots):
            raise InputError("With several `halos.snapshots`, give each its `redshift`.")
        snapshots = [snapshot | {"path": _expand(snapshot["path"])} for snapshot in snapshots]
        self.snapshots = {
            "hosts" if len(snapshots) == 1 else f"hosts_z{snapshot['redshift']:g}": snapshot
            for snapshot in snapshots
        }
        if len(self.snapshots) < len(snapshots):
            raise InputError("Two of `halos.snapshots` have the same `redshift`; keep one.")
        if self.synthetic["survey"] is not None:
            self._name_synthetic_survey()
        self.mask = self.survey.pop("mask")
        self.mask_randoms = f"{folder}/randoms.fits"
        if self.mask:
            if self.survey["randoms"]:
                raise InputError("Give the footprint as one of `survey.randoms` and `survey.mask`.")
            self.mask = self.mask | {"path": _usable(self.mask["path"])}
            self.survey["randoms"] = [self.mask_randoms]
        if bool(self.survey["parent"]) != bool(self.survey["parent_randoms"]):
            raise InputError("Angular upweighting needs both `survey.parent` and `survey.parent_randoms`.")

    def _name_synthetic_survey(self) -> None:
        if any(self.survey[key] for key in FILE_KEYS):
            raise InputError("Give the galaxies as one of `survey` and `synthetic.survey`.")
        count = self.synthetic["survey"]["random_files"]
        self.survey["galaxies"] = [f"{self.folder}/{galaxy_file(cap)}" for cap in CAPS]
        self.survey["randoms"] = [
            f"{self.folder}/{random_file(cap, n)}" for n in range(count) for cap in CAPS
        ]
        self.survey["random_density"] = count * REALISATION_DENSITY

    def check_survey(self) -> None:
        """Refuse a survey that is not fully named, or whose files are not to be had."""
        for key in ("galaxies", "randoms", "random_density"):
            if not self.survey[key]:
                raise InputError(f"Set `survey.{key}`, or give every sample its own `data`.")
        for key in FILE_KEYS:
            for path in self.survey[key]:
                self.require(path, f"survey.{key}")
        if self.mask:
            self.require(self.mask["path"], "survey.mask.path")

    def require(self, path: str, key: str, hint: str = "") -> str:
        """The path, if the file is there or will be."""
        path = _usable(path)
        if not (Path(path).is_file() or self._is_made(path) or self.url(path)):
            raise InputError(f"`{key}`: there is no file {path}. {hint}".strip())
        return path

    def halo_files(self, name: str) -> list[str]:
        """A snapshot's paths, or an error that says what to fetch for it and for any other missing."""
        snapshot = self.snapshots[name]
        hints = [
            f"\nFor {other['path'][0]}: {other['if_missing']}"
            for other in self.snapshots.values()
            if other.get("if_missing") and not all(Path(path).exists() for path in other["path"])
        ]
        return [self.require(path, "halos.snapshots", "".join(hints)) for path in snapshot["path"]]

    def nearest_snapshot(self, redshift: float) -> str:
        """The name of the snapshot nearest in redshift."""
        return min(
            self.snapshots, key=lambda name: abs((self.snapshots[name].get("redshift") or 0) - redshift)
        )

    def url(self, path: str) -> str | None:
        """Where a file is fetched from, if `downloads` names it or its directory."""
        if Path(path) in self.downloads:
            return self.downloads[Path(path)]
        base = self.downloads.get(Path(path).parent)
        return base and f"{base.rstrip('/')}/{quote(Path(path).name)}"

    def to_download(self) -> list[str]:
        """Only files that are missing, so that one already there is never touched."""
        paths = [path for key in FILE_KEYS for path in self.survey[key]]
        paths += [path for snapshot in self.snapshots.values() for path in snapshot["path"]]
        paths += [self.mask["path"]] if self.mask else []
        return [path for path in dict.fromkeys(paths) if self.url(path) and not Path(path).exists()]

    def fingerprints(self, paths: list[str]) -> list[str]:
        """For a rule's params, so that it reruns when a file is replaced by an older one."""
        return [file_fingerprint(path) for path in paths if not self._is_made(path)]

    def _is_made(self, path: str) -> bool:
        if self.mask and path == self.mask_randoms:
            return True
        return any(self.synthetic.values()) and Path(path).parent == Path(self.folder)


def _expand(patterns: Any) -> list[str]:
    """Paths, with {N,S} and {0..17} expanded as a shell would."""
    patterns = [patterns] if isinstance(patterns, str) else patterns or []
    try:
        return [_usable(path) for pattern in patterns for path in bracex.expand(pattern, limit=MAX_FILES)]
    except bracex.ExpansionLimitException:
        raise InputError(
            f"A pattern among {patterns} names more files than the limit of {MAX_FILES}."
        ) from None


def _usable(path: str) -> str:
    if set(path) & set(NOT_IN_PATHS):
        raise InputError(
            f"The path {path} has a brace, which Snakemake would take for a wildcard; rename it."
        )
    return str(Path(path).expanduser())
