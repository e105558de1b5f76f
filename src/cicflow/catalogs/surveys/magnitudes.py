"""Absolute magnitudes: from fastspecfit, and in the right h."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cicflow.catalogs.tables import FitsFile, fits_tables
from cicflow.cosmology import Cosmology
from cicflow.errors import InputError

log = logging.getLogger(__name__)

# Both are k-corrected to z = 0.1. The older name was published with h = 0.7 and with h = 1.
OLD_FASTSPECFIT_COLUMN = "ABSMAG_SDSS_R"
FASTSPECFIT_COLUMNS = ("ABSMAG01_SDSS_R", OLD_FASTSPECFIT_COLUMN)
# DESI's `full` catalogues carry fastspecfit's magnitudes in their own HDU, LSS.
FASTSPECFIT_HDUS = ("SPECPHOT", "FASTSPEC", "FASTPHOT", "LSS")
OLD_FASTSPECFIT_H = 0.7
PLAUSIBLE = (-27.0, -5.0)
# Below z = 0.25 the median r-band k-correction is within 0.2 mag of 0, and h = 0.7 is 0.77 away.
NEARBY = 0.25
OFFSET_TOLERANCE = 0.39
# Repeats of a target with no redshift to choose by are averaged if they lie this close.
REPEATS_AGREE = 0.1


def join_fastspecfit(
    paths: Sequence[str | Path], target_id: np.ndarray, redshift: np.ndarray
) -> tuple[np.ndarray, str, dict[str, int]]:
    """Magnitudes by TARGETID (NaN where lost), their column's name, and counts of what went wrong.

    Of a repeated TARGETID, the row whose redshift is nearest the galaxy's is taken; where the
    file gives no redshifts, repeats that disagree count as lost.
    """
    parts = [_read_fastspecfit(Path(path), *FASTSPECFIT_COLUMNS) for path in paths]
    for path in (path for path, part in zip(paths, parts, strict=True) if not part):
        raise InputError(
            f"{path} has no column {' or '.join(FASTSPECFIT_COLUMNS)} in an HDU named "
            f"{' or '.join(FASTSPECFIT_HDUS)}; is it a fastspecfit catalogue?"
        )
    columns = {part[0] for part in parts}
    if len(columns) > 1:
        raise InputError(f"The fastspecfit files mix versions (columns {sorted(columns)}); use one.")
    joined, matches = _join(parts, target_id, redshift)
    lost = int(np.sum(matches == 0))
    if lost > len(target_id) / 10:
        raise InputError(
            f"{lost} of {len(target_id)} galaxies have no TARGETID in {', '.join(map(str, paths))}. "
            "Use the fastspecfit catalogue of the same release, survey and program."
        )
    log.info("fastspecfit: %d galaxies lost in the join, %d repeated", lost, np.sum(matches > 1))
    return np.ma.filled(joined.astype(float), np.nan), columns.pop(), {"not in fastspecfit": lost}


def fastspecfit_column(paths: Sequence[Path], name: str, target_id: np.ndarray, redshift: np.ndarray) -> Any:
    """Any column by TARGETID, masked where it is lost; or None if a file lacks it."""
    parts = [_read_fastspecfit(path, name) for path in paths]
    return _join(parts, np.asarray(target_id), redshift)[0] if all(parts) else None


def _join(parts: Sequence[tuple], target_id: np.ndarray, redshift: np.ndarray) -> tuple[Any, np.ndarray]:
    """Each galaxy's value, and how many rows it matches."""
    ids, redshifts = (np.concatenate([part[i] for part in parts]) for i in (1, 3))
    order = np.argsort(ids, kind="stable")
    ids, values, redshifts = (
        ids[order],
        np.ma.concatenate([part[2] for part in parts])[order],
        redshifts[order],
    )
    first, last = np.searchsorted(ids, target_id), np.searchsorted(ids, target_id, side="right")
    joined = np.ma.masked_where(last == first, values[np.minimum(first, len(ids) - 1)])
    for row in np.flatnonzero(last - first > 1):
        own, miss = values[first[row] : last[row]], np.abs(redshifts[first[row] : last[row]] - redshift[row])
        if np.isfinite(miss).all():
            joined[row] = own[np.lexsort([own.data, miss])[0]]
        elif own.dtype.kind == "f" and np.ptp(own.data) < REPEATS_AGREE:
            joined[row] = own.mean()
        elif np.any(own != own[0]):
            joined[row] = np.ma.masked
    return joined, last - first


def _read_fastspecfit(path: Path, *names: str) -> tuple:
    """The column's name, TARGETID, its values and the redshifts; or nothing, if the file lacks it."""
    tables = fits_tables(path)
    for hdu in [name for name in (*FASTSPECFIT_HDUS, "METADATA") if name in tables]:
        table = FitsFile(path, hdu)
        column = table.find(*names)
        if column is None:
            continue
        values = table.column(column)
        # The HDUs of one file match row for row, and not every one has TARGETID and Z.
        sources = [table] + [FitsFile(path, name) for name in tables if name == "METADATA"]
        keyed = next((source for source in sources if source.find("TARGETID")), table)
        id_column = keyed.require("target_id", "TARGETID")
        redshifts = np.full(len(values), np.nan)
        for source in sources:
            if z_column := source.find("Z"):
                redshifts = source.read([z_column])[z_column]
        return (
            column,
            np.ma.filled(keyed.read([], [id_column])[id_column].astype(np.int64), -1),
            values,
            redshifts,
        )
    return ()


def scale_to_unit_h(
    magnitude: np.ndarray,
    column: str,
    stated_h: float | None,
    flux: np.ndarray | None,
    redshift: np.ndarray,
    cosmology: Cosmology,
) -> tuple[np.ndarray, bool]:
    """M - 5 log h; and whether h was stated, or checked against the r-band ``flux`` (nanomaggies)."""
    offset = None if flux is None else _offset_from_unit_h(magnitude, flux, redshift, cosmology)
    h = 1.0 if stated_h is None else stated_h
    if stated_h is None and column.upper() == OLD_FASTSPECFIT_COLUMN:
        if offset is None:
            raise InputError(
                f"Column {column} was published with h = 0.7 (fuji v1.0) and with h = 1, and the "
                "galaxies have no FLUX_R_DERED to tell which. Set `magnitude_h`."
            )
        h = min((1.0, OLD_FASTSPECFIT_H), key=lambda h: abs(offset - 5 * np.log10(h)))
        log.info("The fluxes show that %s is for h = %g", column, h)
    if offset is not None and abs(offset - 5 * np.log10(h)) > OFFSET_TOLERANCE:
        raise InputError(
            f"Column {column} is {offset:+.2f} mag from apparent magnitude minus distance modulus "
            f"for h = 1, which means h is near {10 ** (offset / 5):.2f}, not {h:g}. "
            "Set `magnitude_h` to the h that the column was made with."
        )
    return magnitude - 5 * np.log10(h), stated_h is not None or offset is not None


def is_plausible(magnitude: np.ndarray) -> np.ndarray:
    """False for the NaN, infinite and placeholder values of failed fits."""
    return (magnitude > PLAUSIBLE[0]) & (magnitude < PLAUSIBLE[1])


def _offset_from_unit_h(
    magnitude: np.ndarray, flux: np.ndarray, redshift: np.ndarray, cosmology: Cosmology
) -> float | None:
    usable = is_plausible(magnitude) & (flux > 0) & (redshift > 0.01) & (redshift < NEARBY)
    if not usable.any():
        return None
    apparent = 22.5 - 2.5 * np.log10(flux[usable])
    return float(np.median(magnitude[usable] - apparent + cosmology.distance_modulus(redshift[usable])))
