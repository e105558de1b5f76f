"""Named columns from FITS, HDF5, ECSV, CSV and whitespace tables, a chunk of rows at a time."""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
import pandas as pd
from astropy.io import fits
from astropy.table import Table as AstropyTable

from cicflow.errors import InputError

CHUNK_ROWS = 200_000
NUMBER = re.compile(r"[-+]?\.?\d[-+\d.,:eE]*")
ELEMENT = re.compile(r"(.+)\[(\d+)\]")
Chunk = dict[str, np.ndarray]


class TableFile:
    """A table on disk. Columns are found in any letter case and come back in native byte order.

    One element of a column of vectors is named as ``POSITION[0]``.
    """

    path: Path
    names: list[str]
    comments: str = ""
    attributes: dict[str, Any]

    def find(self, *candidates: str) -> str | None:
        """The file's spelling of the first candidate that it has."""
        for candidate in candidates:
            matches = [name for name in self.names if name == candidate]
            matches = matches or [name for name in self.names if name.lower() == candidate.lower()]
            if len(matches) > 1:
                raise InputError(f"{self.path}: {matches} could each be {candidate}; keep or name one.")
            if matches:
                return matches[0]
            if (element := ELEMENT.fullmatch(candidate)) and (name := self.find(element[1])):
                return f"{name}[{element[2]}]"
        return None

    def require(self, role: str, *candidates: str) -> str:
        """As `find`, but a missing column is an error that says how to name it."""
        name = self.find(*candidates)
        if name is None:
            raise InputError(
                f"{self.path} has no column {' or '.join(candidates)}. Its columns are "
                f"{', '.join(self.names[:60])}. Name the right one as `columns: {{{role}: ...}}`."
            )
        return name

    def chunks(self, floats: Sequence[str], integers: Sequence[str] = ()) -> Iterator[Chunk]:
        """Rows in order. A missing float is NaN, and a missing integer is masked.

        ``integers`` never pass through a float, which would round 64-bit words. Only they may be arrays.
        """
        with explained(self.path):
            for chunk in self._elements(floats, integers):
                converted = {name: self._floats(name, chunk[name]) for name in floats}
                yield converted | {name: self._integers(name, chunk[name]) for name in integers}

    def read(self, floats: Sequence[str], integers: Sequence[str] = ()) -> Chunk:
        """Whole columns."""
        chunks = list(self.chunks(floats, integers))
        if not chunks or not len(next(iter(chunks[0].values()))):
            raise InputError(f"{self.path} has no rows.")
        join = {name: np.ma.concatenate if name in integers else np.concatenate for name in chunks[0]}
        return {name: join[name]([chunk[name] for chunk in chunks]) for name in join}

    def column(self, name: str) -> np.ndarray:
        """A whole column of whole numbers, floats, truth values or text; masked where missing."""
        with explained(self.path):
            values = np.ma.concatenate(
                [self._scalars(name, chunk[name]) for chunk in self._elements([], [name])]
            )
        if values.dtype.kind in "biuf":
            return values.astype(np.int64 if values.dtype.kind in "iu" else values.dtype.newbyteorder("="))
        cells = pd.Series(np.char.strip(values.data.astype(str))).mask(np.ma.getmaskarray(values))
        is_missing = cells.isna().to_numpy()
        if cells.dropna().str.lower().isin(["true", "false"]).all():
            return np.ma.array(cells.str.lower() == "true", mask=is_missing)
        try:
            return np.ma.array(pd.to_numeric(cells.fillna("0")), mask=is_missing)
        except ValueError:
            return np.ma.array(cells.to_numpy(str), mask=is_missing)

    def _elements(self, floats: Sequence[str], integers: Sequence[str]) -> Iterator[Any]:
        """`_chunks`, with any elements of vectors taken from their columns."""
        elements = {name: ELEMENT.fullmatch(name) for name in (*floats, *integers) if name not in self.names}
        whole = {name: element[1] for name, element in elements.items() if element}
        for chunk in self._chunks(
            *([*dict.fromkeys(whole.get(n, n) for n in each)] for each in (floats, integers))
        ):
            for name, column in whole.items():
                index = int(name[len(column) + 1 : -1])
                if np.ndim(chunk[column]) != 2 or index >= chunk[column].shape[1]:
                    raise InputError(
                        f"{self.path}: column {column} has no element {index}; they count from 0."
                    )
                chunk[name] = chunk[column][:, index]
            yield chunk

    def _chunks(self, floats: list[str], integers: list[str]) -> Iterator[Any]:
        raise NotImplementedError

    def _scalars(self, name: str, values: Any) -> np.ndarray:
        if values.size != len(values) or any(np.ndim(each) for each in values.ravel()[:1]):
            raise InputError(
                f"{self.path}: column {name} holds arrays; name one element of them, as {name}[0]."
            )
        return np.ma.asarray(values).ravel()

    def _floats(self, name: str, values: Any) -> np.ndarray:
        values = self._scalars(name, values)
        try:
            return np.asarray(np.ma.filled(values.astype(np.float64), np.nan))
        except ValueError as error:
            raise InputError(f"{self.path}: column {name} must hold numbers ({error}).") from error

    def _integers(self, name: str, values: Any) -> np.ndarray:
        values = np.ma.asarray(values)
        if values.dtype.kind in "iu":
            return values.astype(values.dtype.newbyteorder("="))
        try:
            # Words may be written signed or unsigned.
            words = np.array([int(str(value)) % 2**64 for value in values.filled(0).ravel()], np.uint64)
        except ValueError as error:
            raise InputError(
                f"{self.path}: column {name} must hold 64-bit integers, as floating point loses "
                f"their last digits ({error}). Write it again from the original."
            ) from error
        return np.ma.array(words.view(np.int64).reshape(values.shape), mask=values.mask)


class FitsFile(TableFile):
    """The HDU named, or else LSS, or else the first table."""

    def __init__(self, path: Path, hdu: str | None = None) -> None:
        tables = fits_tables(path)
        if not tables:
            raise InputError(f"{path} holds no table.")
        self.path, self.hdu = path, hdu or ("LSS" if "LSS" in tables else next(iter(tables)))
        self.names, self.attributes = tables[self.hdu], dict(fits.getheader(path, self.hdu))

    def _chunks(self, floats: list[str], integers: list[str]) -> Iterator[Any]:
        with fits.open(self.path) as file:
            data, columns = file[self.hdu].data, file[self.hdu].columns
            for start in range(0, 0 if data is None else len(data), CHUNK_ROWS):
                rows = data[start : start + CHUNK_ROWS]
                chunk = {name: (np.asarray(rows[name]), columns[name].null) for name in floats + integers}
                yield {
                    k: v if null is None else np.ma.masked_equal(v, null) for k, (v, null) in chunk.items()
                }


def fits_tables(path: Path) -> dict[Any, list[str]]:
    """The column names of each table in a FITS file, by HDU name or, without one, by number."""
    with explained(path), fits.open(path) as file:
        return {
            hdu.name or number: list(hdu.columns.names)
            for number, hdu in enumerate(file)
            if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)
        }


class Hdf5File(TableFile):
    """A file with one compound dataset, or else with a dataset for each column."""

    def __init__(self, path: Path) -> None:
        datasets: dict[str, tuple[str, ...] | None] = {}

        def note(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset) and item.shape:
                datasets[name] = item.dtype.names

        with open_file(path, "rb") as raw, h5py.File(raw, "r") as file:
            file.visititems(note)
            self.path, self.attributes = path, dict(file.attrs)
        compound = [name for name, names in datasets.items() if names]
        if len(compound) > 1:
            raise InputError(f"{path} holds several tables ({compound}); save the one wanted alone.")
        self.table = compound[0] if compound else None
        group = str(Path(next(iter(datasets), "")).parent)
        self.prefix = f"{group}/" if all(name.startswith(f"{group}/") for name in datasets) else ""
        columns = [name.removeprefix(self.prefix) for name in datasets]
        self.names = list(datasets[self.table] or ()) if self.table else columns

    def _chunks(self, floats: list[str], integers: list[str]) -> Iterator[Any]:
        # astropy keeps a column's missing values in a second column.
        masks = {name: f"{name}.mask" for name in floats + integers if f"{name}.mask" in self.names}
        names = [*floats, *integers, *masks.values()]
        with open_file(self.path, "rb") as raw, h5py.File(raw, "r") as file:
            lengths = {len(file[self.table or self.prefix + name]) for name in names}
            if len(lengths) > 1:
                raise InputError(f"{self.path}: the columns {names} differ in length.")
            for start in range(0, lengths.pop(), CHUNK_ROWS):
                rows = slice(start, start + CHUNK_ROWS)
                block = file[self.table].fields(names)[rows] if self.table else None
                chunk = {k: file[self.prefix + k][rows] if block is None else block[k] for k in names}
                yield chunk | {k: np.ma.array(chunk[k], mask=chunk[mask]) for k, mask in masks.items()}


class EcsvFile(TableFile):
    """Astropy's own text format, read whole."""

    def __init__(self, path: Path) -> None:
        with open_file(path, "rt") as text:
            self.table = AstropyTable.read(text.read().splitlines(), format="ascii.ecsv")
        self.path, self.names, self.attributes = path, list(self.table.colnames), dict(self.table.meta)

    def _chunks(self, floats: list[str], integers: list[str]) -> Iterator[Any]:
        yield {name: self.table[name].data for name in floats + integers}


class TextFile(TableFile):
    """Delimited text. Its header is the line that names one of ``keys``, and shows the separator."""

    def __init__(self, path: Path, keys: Sequence[str]) -> None:
        self.path, self.attributes = path, {}
        headers: list[tuple[str | None, list[str]]] = []
        above: list[str] = []
        with open_file(path, "rt") as text:
            for line in map(str.rstrip, islice(text, 10_000)):
                # Units and rulers under the names hold no number; the first row does.
                if not line.lstrip().startswith("#") and any(
                    _numbers(split_line(line, s)) for s, _ in headers
                ):
                    break
                for separator in (None, "\t", ";", ","):
                    names = [
                        re.sub(r"\(\d+\)$", "", name.strip())
                        for name in split_line(line.lstrip("# "), separator)
                    ]
                    if len(names) > 1 and {key.lower() for key in keys} & {name.lower() for name in names}:
                        headers.append((separator, names))
                above.append(line)
            else:
                lack = "rows of numbers" if headers else f"line of column names with {' or '.join(keys)}"
                start = " / ".join(above[:2])[:200]
                raise InputError(f"{path} has no {lack}; it starts `{start}`. Mend it, or set `columns`.")
        # A comment may mention a column too, but will not be as wide as a row.
        fitting = [(sep, names) for sep, names in headers if len(names) == len(split_line(line, sep))]
        self.separator, self.names = (fitting or headers)[-1]
        self.comments = "\n".join(above)
        self.lines_above = max((n for n, text in enumerate(above, 1) if text[:1] not in "#"), default=0)
        self.starts_with_number = bool(_numbers(split_line(line, self.separator)[:1]))

    def _is_row(self, number: int, line: str) -> bool:
        """False for blank lines and comments. A line that fits the header in part is an error."""
        fields, width = split_line(line, self.separator), len(self.names)
        if not line.strip(' \t\n,;"'):
            return False
        if line.lstrip().startswith("#"):
            is_struck_out = self.starts_with_number and NUMBER.match(line.lstrip("# "))
            if len(fields) == width and _numbers(fields) > 1 and not (is_struck_out or line.startswith("# ")):
                raise InputError(
                    f"{self.path}: line {number} starts with {fields[0]}, so it may be a row or a comment. "
                    "Mend it, quote that value, or put a space after the # of a comment."
                )
            return False
        if len(fields) < width or "".join(fields[width:]).strip()[:1] not in "#":
            raise InputError(f"{self.path}: line {number} has {len(fields)} values for {width} column names.")
        return True

    def _chunks(self, floats: list[str], integers: list[str]) -> Iterator[Any]:
        place = {name: self.names.index(name) for name in floats + integers}
        with open_file(self.path, "rt") as text:
            lines = islice(enumerate(text, 1), self.lines_above, None)
            rows = (row for row in lines if self._is_row(*row))
            while block := dict(islice(rows, CHUNK_ROWS * 10 // max(len(self.names), 10))):
                frame = pd.read_csv(
                    io.BytesIO("".join(block.values()).encode()),
                    sep=self.separator or r"\s+",
                    names=range(len(self.names)),
                    index_col=False,
                    usecols=list(place.values()),
                    dtype={place[name]: object for name in integers},
                    skipinitialspace=self.separator != "\t",
                    na_values="--",
                    low_memory=False,
                )
                for name in floats:
                    cells = frame[place[name]]
                    frame[place[name]] = pd.to_numeric(cells, errors="coerce")
                    for row in np.flatnonzero(frame[place[name]].isna() & cells.notna()):
                        raise InputError(
                            f"{self.path}: column {name} must hold numbers, with a point for decimals; "
                            f"line {list(block)[row]} has {cells[row]!r}."
                        )
                yield {
                    name: np.ma.array(frame[at].to_numpy(), mask=frame[at].isna())
                    for name, at in place.items()
                }


def open_table(path: str | Path, *keys: str) -> TableFile:
    """Open a table by its file name's ending.

    Any ending not known is delimited text, whose header is the line that names one of ``keys``.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    readers: dict[str, Any] = {".fits": FitsFile, ".fit": FitsFile, ".ecsv": EcsvFile}
    readers |= {".h5": Hdf5File, ".hdf5": Hdf5File, ".hdf": Hdf5File}
    with explained(path):
        return readers[ending](path) if ending in readers else TextFile(path, keys)


def open_file(path: Path, mode: str) -> IO[Any]:
    """As `open`, but through gzip if the name ends in .gz. Text is UTF-8."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, encoding="utf-8-sig" if "t" in mode else None)


def split_line(line: str, separator: str | None) -> list[str]:
    """A line's cells, without their quotes. The separator None stands for spaces."""
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line.strip(" \n")], delimiter=separator or " ", skipinitialspace=True))


def _numbers(fields: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(field.strip())) for field in fields)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a failure to read the file into an InputError."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8 ({error}).") from error
    except (OSError, EOFError, ValueError, TypeError, csv.Error) as error:
        raise InputError(f"{path} cannot be read; it may be cut short or damaged: {error}") from error
