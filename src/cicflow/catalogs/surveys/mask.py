"""Uniform randoms within an angular mask that is given as a list of cells in RA and Dec."""

import logging
from pathlib import Path

import numpy as np
from astropy.table import Table

from cicflow.catalogs.surveys.columns import RANGES, USUAL_NAMES
from cicflow.catalogs.tables import open_table
from cicflow.errors import InputError, check_limit, check_range
from cicflow.randomness import stream
from cicflow.storage import atomic

log = logging.getLogger(__name__)

MAX_RANDOM_COUNT = 2e8
# Allowed rounding of a printed corner, as a fraction of the cell size.
GRID_TOLERANCE = 0.01


def read_mask(path: str | Path, cell_size: float) -> np.ndarray:
    """Read the lower corners of a mask's cells.

    Parameters
    ----------
    path : path
        A table with the columns RA and DEC in degrees, and a row for each cell.
    cell_size : float
        The side of a cell in both coordinates, degrees.

    Returns
    -------
    ndarray, shape (cells, 2)
        RA and Dec in degrees, sorted and without duplicates.
    """
    table = open_table(path, *USUAL_NAMES["ra"], *USUAL_NAMES["dec"])
    names = [table.find(*USUAL_NAMES[role]) or "" for role in ("ra", "dec")]
    if not all(names):
        raise InputError(f"{path} needs the columns RA and DEC; it has {', '.join(table.names[:60])}.")
    columns = table.read(names)
    check_range(path, names[0], columns[names[0]], *RANGES["ra"])
    check_range(path, names[1], columns[names[1]], -90, 90 - cell_size / 2, "a cell's lowest Dec in degrees")
    corners = np.column_stack([columns[names[0]] % 360, columns[names[1]]])
    grid_index = np.rint(corners / cell_size).astype(np.int64)
    is_off_grid = np.any(np.abs(corners / cell_size - grid_index) > GRID_TOLERANCE, axis=1)
    if is_off_grid.any():
        raise InputError(
            f"{path} has a cell at {corners[is_off_grid][0].tolist()}, which is not a multiple of "
            f"`survey.mask.cell_size`, {cell_size:g}. List each cell's lower corner, in degrees."
        )
    grid_index = np.unique(grid_index, axis=0)
    grid_step = np.gcd.reduce(grid_index - grid_index[0], axis=None)
    if grid_step > 1:
        raise InputError(
            f"The cells of {path} are {grid_step * cell_size:g} degrees apart, but `survey.mask.cell_size` "
            f"is {cell_size:g}."
        )
    return cell_size * grid_index.astype(float)


def write_mask_randoms(
    output_path: str | Path, path: str | Path, cell_size: float, random_density: float, seed: int
) -> None:
    """Write a FITS table of RA and DEC, uniform within the mask at ``path``.

    ``random_density`` is per deg²; `read_mask` describes ``path`` and ``cell_size``.
    """
    ra, dec = read_mask(path, cell_size).T
    min_sine = np.sin(np.radians(dec))
    max_sine = np.sin(np.radians(dec + cell_size))
    cell_area = cell_size * np.degrees(max_sine - min_sine)
    random_count = round(random_density * cell_area.sum())
    check_limit("`survey.random_density` times the mask's area", random_count, MAX_RANDOM_COUNT)
    rng = stream(seed, "mask randoms")
    cell = np.repeat(np.arange(len(ra)), rng.multinomial(random_count, cell_area / cell_area.sum()))
    randoms = {
        "RA": ra[cell] + cell_size * rng.random(random_count),
        "DEC": np.degrees(np.arcsin(rng.uniform(min_sine[cell], max_sine[cell]))),
    }
    with atomic(output_path) as scratch:
        Table(randoms, copy=False).write(scratch, format="fits")
    log.info("%d randoms over %.1f deg²", random_count, cell_area.sum())
