"""A data vector and covariance that were measured elsewhere, read as they were published."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from cicflow.catalogs.numbers import read_numbers
from cicflow.errors import InputError
from cicflow.measurement.observed import Observed
from cicflow.statistics import SETTINGS, StatisticSet


def read_data_vector(
    vector: str | Path,
    covariance: str | Path | None,
    statistics: Sequence[str],
    *,
    column: int | None = None,
    error_column: int | None = None,
    n: Mapping[str, float] | None = None,
    realisations: int | None = None,
    volume: float | None = None,
    z_range: list[float] | None = None,
    **settings: Any,
) -> Observed:
    """Read a user's own data vector and covariance, to fit in place of a measurement.

    Parameters
    ----------
    vector, covariance : path
        Plain numbers in text, or .npy; of shapes (entries,) and (entries, entries).
    statistics : list of str
        What the vector holds, such as ``["wp"]`` or ``["n", "wp", "cic_moments"]``. Their order is always
        n, w_p, the multipoles, the paper's cylinder and then any others by name.
    column : int, optional
        Where ``vector`` is a table, the column that holds it, counted from 1.
    error_column : int, optional
        A column of errors there, to be taken as independent, in place of a ``covariance``.
    n : dict, optional
        The ``value`` and ``error`` of a number density that is given apart, in (h/Mpc)^3.
    realisations : int, optional
        The regions or mocks behind the covariance.
    volume : float, optional
        The survey's, in (Mpc/h)^3.
    z_range : (float, float), optional
        The sample's, to check the halos' redshift against.
    **settings
        Its bins, as for `cicflow.measure`.

    Returns
    -------
    Observed
    """
    if unknown := set(settings) - set(SETTINGS):
        raise TypeError(f"read_data_vector() got unexpected keyword arguments {sorted(unknown)}")
    if (covariance is None) == (error_column is None):
        raise InputError("Give the errors as one of `covariance` and `error_column`.")
    known, table = StatisticSet.of(settings), read_numbers(vector)
    names = list(known.resolve(statistics))
    if [name for each in np.ravel(statistics).tolist() for name in known.resolve([each])] != names:
        raise InputError(
            f"The data's statistics are listed as {statistics}; they must be in the order {names}."
        )
    sizes = {name: len(known.blocks[name]) for name in names}
    size, values = sum(sizes.values()), _column(vector, table, column)
    matrix = read_numbers(covariance) if covariance else np.diag(_column(vector, table, error_column) ** 2)
    # Published matrices are often printed a few numbers to a line.
    matrix = matrix.reshape(size, size) if matrix.size == size**2 else matrix
    for path, array, shape in ((vector, values, (size,)), (covariance or vector, matrix, (size, size))):
        if array.shape != shape:
            raise InputError(
                f"{path} has shape {array.shape}, and must have the shape {shape}: entries {sizes}. Set "
                "`statistics` to its bins, `data.statistics` to what it holds, and `data.column` "
                "if it is a table."
            )
        if not np.isfinite(array).all():
            row = 1 + np.argwhere(~np.isfinite(array))[0, 0]
            raise InputError(f"{path} lacks a finite number in row {row} of its values.")
    errors = np.sqrt(np.abs(np.diag(matrix)))
    correlation = matrix / np.outer(*[np.where(errors > 0, errors, 1)] * 2)
    eigenvalues = np.linalg.eigvalsh(correlation)
    if np.abs(correlation - correlation.T).max() > 1e-3 or eigenvalues[0] < -1e-3 * eigenvalues[-1]:
        raise InputError(f"{covariance} is no covariance: it must be symmetric, with no negative mode.")
    if column and np.allclose(values, errors, rtol=0.05):
        raise InputError(
            f"Column {column} of {vector} holds the errors, not the values. Columns count from 1."
        )
    if n is not None:
        if "n" in names or set(n) != {"value", "error"}:
            raise InputError(
                "`n` takes a `value` and an `error`, and only where the vector holds no n itself."
            )
        names, values, errors = ["n", *names], np.append(n["value"], values), np.append(n["error"], errors)
        matrix = block_diag(n["error"] ** 2, matrix)
    for name in names:
        rows = known.rows([name], names)
        if fault := known.blocks[name].fault(values[rows], errors[rows]):
            raise InputError(f"In the data of {vector}, {name} {fault}.")
    return Observed(
        values, (matrix + matrix.T) / 2, names, known.only(names), False, realisations, volume, z_range
    )


def _column(path: str | Path, table: np.ndarray, number: int | None) -> np.ndarray:
    if number is None:
        return np.atleast_1d(np.squeeze(table))
    if table.ndim != 2 or not 1 <= number <= table.shape[1]:
        raise InputError(
            f"{path} has no column {number}: its shape is {table.shape}, and columns count from 1."
        )
    return table[:, number - 1]
