"""Measurements, covariances, chains and mock catalogues as plain tables, with their units."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from astropy.table import Table

from cicflow.catalogs.halos.simulation import Halos
from cicflow.catalogs.surveys.files import SYNTHETIC_KEYWORD
from cicflow.errors import InputError
from cicflow.inference.result import Fit
from cicflow.measurement.observed import Observed
from cicflow.measurement.result import Measurement
from cicflow.report.results import origin
from cicflow.storage import atomic

LOG_MASS = "log10(Msun/h)"


def export(result: Measurement | Observed | Fit, path: str | Path) -> list[Path]:
    """Write a measurement with its covariance, or a fit's chain, as CSV or ECSV.

    Parameters
    ----------
    result : Measurement, Observed or Fit
        A measurement gives a row for each entry of every statistic, with its units in columns. Its covariance
        goes beside it, with `_covariance` added to the name. A fit gives a row for each of ``fit.samples()``,
        with the derived quantities, and the units of masses in their columns' names or descriptions.
    path : path
        Ending in .csv or .ecsv.

    Returns
    -------
    list of Path
        What was written.
    """
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".ecsv"):
        raise InputError(f"{path} must end in .csv or .ecsv.")
    if isinstance(result, Fit):
        tables = {path: _chain(result, path.suffix.lower() == ".csv")}
    elif isinstance(result, Measurement | Observed):
        tables = dict(zip((path, path.with_stem(f"{path.stem}_covariance")), _data(result), strict=True))
    else:
        raise InputError(
            f"A measurement, a data vector or a fit can be exported; got a {type(result).__name__}."
        )
    for place, table in tables.items():
        with atomic(place) as scratch:
            table.write(scratch, format=f"ascii{path.suffix.lower()}")
    return list(tables)


def _data(stats: Measurement | Observed) -> tuple[Table, Table]:
    if isinstance(stats, Measurement):
        names = list(stats.statistics.blocks)
        vector, covariance = stats.data_vector(*names), stats.covariance(*names)
    else:
        names, vector, covariance = stats.names, stats.vector, stats.covariance
    blocks = [stats.statistics.blocks[name] for name in names]
    rows = [
        (b.name, i, float(place), b.position_unit, b.unit)
        for b in blocks
        for i, place in enumerate(b.positions)
    ]
    values = Table(rows=rows, names=["statistic", "bin", "position", "position_unit", "unit"])
    values.add_columns([vector, np.sqrt(np.diag(covariance))], [4, 4], ["value", "error"])
    labels = [f"{name}_{number}" for name, number, *_ in rows]
    matrix = Table([labels, *covariance.T], names=["entry", *labels])
    matrix.meta["unit"] = "The product of its two entries' units."
    for table in (values, matrix):
        table["origin"] = origin(stats.synthetic, False) or "observed"
    return values, matrix


def _chain(fit: Fit, units_in_names: bool) -> Table:
    walker, step = np.indices(fit.chain[fit.burn_in :].shape[1::-1]).reshape(2, -1)
    columns = (
        {"walker": walker, "step": step + fit.burn_in}
        | fit.samples()
        | (fit.derived() if fit.derived_chain else {})
    )
    table = Table(columns | {"log_posterior": fit.log_probability[fit.burn_in :].T.ravel()})
    for name in table.colnames[2:]:
        table[name] = table[name].astype(np.float32)
        if name.startswith("logM") or name == "log_mean_halo_mass":
            table[name].description = LOG_MASS
            table.rename_column(name, f"{name} [{LOG_MASS}]" if units_in_names else name)
    table.meta = {name: getattr(fit, name) for name in ("likelihood", "fitted", "converged", "rejected")}
    table["origin"] = origin(fit.synthetic, fit.synthetic_halos) or "observed"
    return table


def write_mock(path: str | Path, galaxies: pd.DataFrame, halos: Halos, params: Mapping[str, Any]) -> None:
    """A FITS table of what `cicflow.populate` gives, marked as synthetic, with its box and its HOD."""
    table = Table.from_pandas(galaxies)
    table.meta = {SYNTHETIC_KEYWORD: True, "BOXSIZE": halos.box_size, "REDSHIFT": halos.redshift}
    table.meta["comments"] = [
        "Synthetic galaxies, drawn by cicflow from the HOD below.",
        "x, y, z: comoving Mpc/h, real space. vx, vy, vz: km/s. halo_mass: Msun/h.",
        *(f"{name} = {value:.6g}" for name, value in params.items()),
    ]
    with atomic(path) as scratch:
        table.write(scratch, format="fits")
