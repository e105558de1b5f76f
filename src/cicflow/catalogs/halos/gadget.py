"""The group catalogues of IllustrisTNG and Gadget-4: HDF5 files that together make one snapshot."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from cicflow.catalogs.tables import TableFile
from cicflow.errors import InputError

DEFINITIONS = {"vir": "TopHat200", "200c": "Crit200", "200m": "Mean200", "500c": "Crit500"}
# The code's units, where a file states none: kpc/h, 1e10 Msun/h and km/s.
USUAL_UNITS = {"UnitLength_in_cm": 3.085678e21, "UnitMass_in_g": 1.989e43, "UnitVelocity_in_cm_per_s": 1e5}


def is_group_file(path: Path) -> bool:
    """Whether it has Gadget's header, and groups."""
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path) as file:
        return (
            "Header" in file
            and "BoxSize" in file["Header"].attrs
            and ("Group" in file or "Ngroups_Total" in file["Header"].attrs)
        )


class GroupFiles(TableFile):
    """The friends-of-friends groups, under the usual names and in the usual units.

    Their own columns are there too, and those of each group's first subhalo.
    """

    def __init__(self, paths: Sequence[Path], mass_definition: str) -> None:
        # Subhalos are numbered across the files, which end in .0.hdf5, .1.hdf5 and so on.
        self.paths = sorted(paths, key=lambda path: (len(path.name), path.name))
        self.path = self.paths[0]
        self.places: dict[str, str] = {}
        for path in self.paths:
            with h5py.File(path) as file:
                header = dict(file["Header"].attrs)
                stated = USUAL_UNITS | header | dict(file["Parameters"].attrs if "Parameters" in file else {})
                self.places |= {name: kind for kind in ("Group", "Subhalo") for name in file.get(kind, ())}
        if header.get("NumFiles", len(paths)) != len(paths):
            raise InputError(
                f"{self.path} is one of {header['NumFiles']} files, and {len(paths)} are listed."
            )
        if mass_definition not in DEFINITIONS:
            raise InputError(f"{self.path} has masses of the definitions {list(DEFINITIONS)} only.")
        length, mass, speed = (stated[name] / usual for name, usual in USUAL_UNITS.items())
        redshift, ending = max(float(header["Redshift"]), 0), DEFINITIONS[mass_definition]
        made_from = {
            "mass": (f"Group_M_{ending}", ..., 1e10 * mass),
            "radius": (f"Group_R_{ending}", ..., 1e-3 * length),
            "vmax": ("SubhaloVmax", ..., speed),
            **{axis: ("GroupPos", i, 1e-3 * length) for i, axis in enumerate("xyz")},
            # These are stored as a times the peculiar velocity.
            **{f"v{axis}": ("GroupVel", i, speed * (1 + redshift)) for i, axis in enumerate("xyz")},
        }
        if "GroupFirstSub" not in self.places:
            self.places = {name: kind for name, kind in self.places.items() if kind == "Group"}
        self.made_from = {name: source for name, source in made_from.items() if source[0] in self.places}
        self.names = [*self.made_from, *self.places]
        self.attributes = {
            "Lbox": 1e-3 * length * header["BoxSize"],
            "redshift": redshift,
            "concentration": "vmax",
            "roles": {"parent": None},
        } | {name: stated[name] for name in stated.keys() & {"Omega0"}}

    def _chunks(self, floats: list[str], integers: list[str]) -> Iterator[Any]:
        chunk = {}
        for name in floats + integers:
            source, element, factor = self.made_from.get(name, (name, ..., 1))
            values = self._joined(source, element)
            if self.places[source] == "Subhalo":
                first = self._joined("GroupFirstSub", ...).astype(np.int64)
                # A group with no subhalo has no bound mass to speak of.
                values = values.take(first, axis=0, mode="clip")
                values[(first < 0) | (first == 2**32 - 1)] = 0
            chunk[name] = values.astype(float) * factor
        yield chunk

    def _joined(self, name: str, element: Any) -> np.ndarray:
        parts, place = [], f"{self.places[name]}/{name}"
        for path in self.paths:
            with h5py.File(path) as file:
                # A file that holds no groups has no datasets for them.
                parts += [file[place][:, element]] if place in file else []
        return np.concatenate(parts)
