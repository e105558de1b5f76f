"""A small array of plain numbers, such as a published table or covariance matrix."""

import re
from pathlib import Path

import numpy as np

from cicflow.catalogs.tables import explained, open_file, split_line
from cicflow.errors import InputError

# A row starts with a number, after any empty cells. Titles, column names and units do not.
ROW = re.compile(r"[\s,;\"]*[-+\u2212]?(\.?\d[-+\d.eE]*|nan)(?![^\s,;\"])", re.IGNORECASE)
MISSING = ("", "-", "--", "...", "NA", "N/A")


def read_numbers(path: str | Path) -> np.ndarray:
    """From .npy, or from text split by semicolons, commas or spaces; NaN where a value is missing.

    Text gives the shape (rows, columns), or (values, 1) if its rows differ in length. Comments after a `#`,
    and any lines of words above the first row, are passed over.
    """
    path = Path(path)
    with explained(path):
        if path.suffix.lower() == ".npy":
            return np.load(path).astype(float)
        with open_file(path, "rt") as file:
            text = file.read()
    numbered = enumerate((line.partition("#")[0] for line in text.splitlines()), 1)
    lines = {number: line for number, line in numbered if line.strip(' \t,;"')}
    first = next((number for number, line in lines.items() if ROW.match(line)), None)
    if first is None:
        raise InputError(f"{path} has no rows of numbers.")
    lines = {number: line for number, line in lines.items() if number >= first}
    # With one separator for the whole file, a decimal comma cannot pass for another column.
    separator = next((each for each in ";," if any(each in line for line in lines.values())), None)
    rows = [
        [_number(cell.strip(), path, number) for cell in _cells(line, separator)]
        for number, line in lines.items()
    ]
    is_table = len(set(map(len, rows))) == 1
    return np.array(rows) if is_table else np.concatenate(rows)[:, None]


def _cells(line: str, separator: str | None) -> list[str]:
    return split_line(line.replace("\t", " ").strip().removesuffix(separator or ""), separator)


def _number(cell: str, path: Path, line: int) -> float:
    try:
        return np.nan if cell in MISSING else float(cell.replace("\u2212", "-"))
    except ValueError:
        raise InputError(
            f"{path} must hold only numbers, with a point for decimals; line {line} has {cell!r}."
        ) from None
