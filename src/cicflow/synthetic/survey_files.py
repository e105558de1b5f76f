"""A synthetic survey written in DESI's layout."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Table

from cicflow.catalogs.surveys.files import SYNTHETIC_KEYWORD
from cicflow.catalogs.surveys.survey import assignment_probability
from cicflow.randomness import stream
from cicflow.sky import ra_dec
from cicflow.storage import atomic
from cicflow.synthetic import rosettes
from cicflow.synthetic.layout import CAPS, REALISATION_DENSITY, galaxy_file, random_file
from cicflow.synthetic.survey import Targets

FIRST_TARGET_ID = 39_627_000_000_000_001


def write_fits(path: Path, tables: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """Write tables, by HDU name, each marked as synthetic."""
    hdus = [fits.table_to_hdu(Table(dict(columns), copy=False)) for columns in tables.values()]
    for name, hdu in zip(tables, hdus, strict=True):
        hdu.name = name
        hdu.header[SYNTHETIC_KEYWORD] = (True, "made by cicflow; not an observation")
    with atomic(path) as scratch:
        fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(scratch)


def target_columns(targets: Targets) -> dict[str, np.ndarray]:
    """The columns of an EDR clustering catalogue, for every target."""
    ra, dec = ra_dec(targets.direction)
    probability = assignment_probability(targets.bitweights)
    return {
        "TARGETID": FIRST_TARGET_ID + np.arange(len(ra)),
        "RA": ra,
        "DEC": dec,
        "Z": targets.redshift,
        "ROSETTE_NUMBER": targets.rosette,
        "BITWEIGHTS": targets.bitweights.view(np.int64),
        "PROB_OBS": (129 * probability - 1) / 128,
        "WEIGHT": 1 / probability,
        "WEIGHT_ZFAIL": np.ones(len(ra)),
        "ABSMAG_R": targets.magnitude,
        "FLUX_R_DERED": targets.flux.astype(np.float32),
    }


def write_edr_files(folder: Path, targets: Targets, realisations: int, seed: int) -> None:
    """Clustering and random files for the north and the south."""
    columns = {name: values[targets.observed] for name, values in target_columns(targets).items()}
    _write_by_cap({cap: folder / galaxy_file(cap) for cap in CAPS}, columns)
    for number in range(realisations):
        rng = stream(seed, "random file", number)
        direction, rosette = rosettes.rosette_randoms(REALISATION_DENSITY, rng, targets.rosette.max() + 1)
        # As in DESI's files, each random copies some galaxy.
        copied = rng.integers(len(columns["Z"]), size=len(rosette))
        randoms = {
            "TARGETID": (number << 32) + np.arange(len(rosette)),
            **dict(zip(("RA", "DEC"), ra_dec(direction), strict=True)),
            "ROSETTE_NUMBER": rosette,
            **{name: columns[name][copied] for name in ("Z", "WEIGHT", "ABSMAG_R")},
        }
        _write_by_cap({cap: folder / random_file(cap, number) for cap in CAPS}, randoms)


def _write_by_cap(paths: Mapping[str, Path], columns: Mapping[str, np.ndarray]) -> None:
    for cap, path in paths.items():
        rows = rosettes.IS_NORTH[columns["ROSETTE_NUMBER"]] == (cap == "N")
        write_fits(path, {"LSS": {name: values[rows] for name, values in columns.items()}})
