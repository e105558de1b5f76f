"""AbacusSummit's CompaSO halos, through the optional package abacusutils."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cicflow.catalogs.halos.concentration import from_mass_radii
from cicflow.catalogs.tables import TableFile
from cicflow.errors import InputError

log = logging.getLogger(__name__)

# The usual names, and the fields that they are made from. Each is about the centre of the largest subhalo.
MADE_FROM = {
    "mass": ["N"],
    "concentration": ["r25_L2com", "r98_L2com"],
    "vmax": ["vcirc_max_L2com"],
    **{axis: ["x_L2com"] for axis in "xyz"},
    **{f"v{axis}": ["v_L2com"] for axis in "xyz"},
}


class AbacusFile(TableFile):
    """One halo_info file, cleaned if a folder `cleaning` lies above it. All its halos are hosts."""

    def __init__(self, path: Path) -> None:
        try:
            from abacusnbody.data.compaso_halo_catalog import CompaSOHaloCatalog, user_dt
        except ImportError as error:
            raise InputError(
                f"{path} is an Abacus file, which needs abacusutils: run `scripts/setup envs/abacus.txt`, "
                "or `pip install abacusutils`."
            ) from error
        is_cleaned = any((folder / "cleaning").is_dir() for folder in path.absolute().parents[2:])
        log.info("%s: the halos are %s", path, "cleaned" if is_cleaned else "not cleaned")
        self.open = lambda fields: CompaSOHaloCatalog(path, cleaned=is_cleaned, fields=fields)
        header = self.open(["N"]).header
        self.path, self.particle_mass = path, header["ParticleMassHMsun"]
        self.names = [*MADE_FROM, *user_dt.names]
        self.attributes = {
            "Lbox": header["BoxSizeHMpc"],
            "redshift": header["Redshift"],
            "Om0": header["Omega_M"],
            "mass_definition": f"{round(header['SODensityL1'])}m",
            "roles": {"parent": None, "radius": None},
        }

    def _chunks(self, floats: list[str], integers: list[str]) -> Iterator[Any]:
        names = floats + integers
        halos = self.open(sorted({field for name in names for field in MADE_FROM.get(name, [name])})).halos

        def column(name: str) -> Any:
            values = [halos[field].data for field in MADE_FROM.get(name, [name])]
            if name == "concentration":
                # So the halos rank as by AbacusHOD's r98 / r25.
                return from_mass_radii(values[0].clip(min=1e-6), values[1], 25 / 98)
            if name in MADE_FROM and values[0].ndim == 2:
                return values[0][:, "xyz".index(name[-1])]
            return values[0] * (self.particle_mass if name == "mass" else 1)

        yield {name: column(name) for name in names}
