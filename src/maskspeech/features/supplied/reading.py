"""A table of numbers that another program made for some recordings, from CSV, xlsx, Parquet or NPZ."""

import logging
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.audio import Samples
from maskspeech.support.errors import CorpusError, first_line, require_extra
from maskspeech.support.tables.challenge import NAME_COLUMNS
from maskspeech.support.tables.reading import Table, column_name, is_blank, read_table
from maskspeech.support.tables.text import LARGEST_BYTES

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet", ".npz")
# Names, times and the columns of manifests, predictions and pandas are skipped. A label must be no feature.
_NO_VALUES = re.compile(
    rf"{'|'.join(NAME_COLUMNS)}|chunk|start|end|time|frametime|"
    r"label|class|prediction|speaker|partition|reference|pair|mask_source|(unnamed_\d+|index(_level_\d+)?)?"
)
_SCORE_COLUMNS = ("p_mask", "score", "posterior", "probability")
_NO_DAYS = re.compile(r"^0 days ?")  # pandas writes 0 days 00:00:01.5, or just 0 days

_log = logging.getLogger(__name__)


class Cells:
    """A table's columns, by the file's own names. `numbers` holds each row's number, for messages."""

    def __init__(self, path: Path) -> None:
        self.path, suffix = path, path.suffix.lower()
        is_large_text = suffix in TEXT_SUFFIXES and path.stat().st_size > LARGEST_BYTES
        if is_large_text or suffix in (".parquet", ".npz"):
            self._notation, self.columns = Table((), (), ","), _array_columns(path, suffix)
            count = max(map(len, self.columns.values()), default=0)
            if any(len(each) != count for each in self.columns.values()):
                raise CorpusError(f"the arrays in {path} do not all have {count} rows")
            self.numbers = np.arange(count) + (2 if is_large_text else 1)
        else:
            self._notation = table = read_table(path, NAME_COLUMNS, own_spelling=True)
            if surplus := [row.number for row in table.rows if row.surplus]:
                raise CorpusError(
                    f"{path}, row {surplus[0]}: there are more values than the header has names"
                )
            self.columns = {name: [row.cells[name] for row in table.rows] for name in table.columns}
            self.numbers = np.array([row.number for row in table.rows])

    def named(self, *names: str) -> str | None:
        found = {column_name(own): own for own in self.columns}
        return next((found[name] for name in names if name in found), None)

    def values(self, column: str) -> NDArray[np.float64]:
        try:
            values = np.asarray(self.columns[column], np.float64)  # many times faster, where it works
        except (ValueError, TypeError):
            values = self._parsed(column, self._notation.number)
        if values.ndim != 1:
            raise CorpusError(f"{self.path}: {column!r} holds lists; give each value a column of its own")
        self.refuse(~(np.abs(values) <= np.finfo(np.float32).max), column, "is not a finite number")
        return values

    def seconds(self, column: str, if_empty: float | None = None) -> NDArray[np.float64]:
        cells = self.columns[column]
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "m":
            cells = cells / np.timedelta64(1, "s")
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
            return np.nan_to_num(cells.astype(np.float64), nan=if_empty or 0.0, posinf=np.inf)

        def parse(text: str) -> float:
            is_empty = if_empty is not None and text.casefold() in ("", "nat", "nan", "na", "none")
            return if_empty or 0.0 if is_empty else self._notation.seconds(_NO_DAYS.sub("", text) or "0")

        return self._parsed(column, parse)

    def refuse(self, faulty: ArrayLike, column: str, cause: str) -> None:
        """Raise an error about the first row that is `faulty`, if there is one."""
        if np.any(faulty):
            raise self._error(int(np.argmax(faulty)), column, cause)

    def _error(self, at: int, column: str, cause: str) -> CorpusError:
        cell = str(self.columns[column][at])
        what = f"is {cell!r}, which {cause}" if cell else "is empty"
        return CorpusError(f"{self.path}, row {self.numbers[at]}: the column {column!r} {what}")

    def _parsed(self, column: str, parse: Callable[[str], float]) -> NDArray[np.float64]:
        values = np.empty(len(self.numbers))
        for at, cell in enumerate(self.columns[column]):
            try:
                values[at] = parse(str(cell))
            except ValueError as error:
                raise self._error(at, column, str(error)) from error
        return values


def vectors_in(cells: Cells) -> tuple[list[str], Samples]:
    """Return the names of the columns of values, in one order whatever the file's, and (rows, columns)."""
    columns = sorted(_value_columns(cells), key=_natural_order)
    if words := [column for column in columns if _holds_words(cells.columns[column])]:
        _log.warning("%s: columns that hold no numbers are left out: %s", cells.path, ", ".join(words))
        columns = [column for column in columns if column not in words]
    if not columns:
        raise CorpusError(f"{cells.path} has no columns of values, only {', '.join(cells.columns)}")
    values = np.empty((len(cells.numbers), len(columns)), np.float32)
    for at, column in enumerate(columns):  # Stacking the columns would hold one more copy of the table.
        values[:, at] = cells.values(column)
    return columns, values


def scores_in(cells: Cells) -> tuple[list[str], Samples]:
    """Read one column of probabilities. A row in which `evaluate` found no speech gets 0.5."""
    others = _value_columns(cells)
    if (column := cells.named(*_SCORE_COLUMNS) or (others[0] if len(others) == 1 else None)) is None:
        raise CorpusError(
            f"{cells.path} needs a column named score, with a probability from 0 to 1; "
            "`maskspeech evaluate --predictions FILE` writes such a table"
        )
    if said := cells.named("prediction"):
        pairs = zip(cells.columns[column], cells.columns[said], strict=True)
        cells.columns[column] = [0.5 if prediction == "no-speech" else score for score, prediction in pairs]
    scores = cells.values(column)
    advice = 'to turn other scores into probabilities, use the member { base = "table", table = FILE }'
    cells.refuse((scores < 0) | (scores > 1), column, f"is not a probability from 0 to 1; {advice}")
    return ["score"], scores.astype(np.float32)[:, None]


def _value_columns(cells: Cells) -> list[str]:
    return [own for own in cells.columns if not _NO_VALUES.fullmatch(column_name(own))]


def _holds_words(column: Sequence[Any]) -> bool:
    """Tell whether a column holds text, such as remarks. One of missing values is an error, and does not."""
    texts = all(isinstance(cell, str) and not re.search(r"\d", cell) for cell in column)
    return texts and not all(map(is_blank, column))


def _natural_order(name: str) -> list[Any]:
    """
    >>> sorted(["v10", "V2", "a"], key=_natural_order)
    ['a', 'V2', 'v10']
    """
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name.casefold()))]


def files_in(cells: Cells) -> list[str]:
    if (column := cells.named(*NAME_COLUMNS)) is None:
        raise CorpusError(f"{cells.path} has no column named 'file'")
    files = [str(name).strip("'\" ").replace("\\", "/") for name in cells.columns[column]]
    if not files:
        raise CorpusError(f"{cells.path} has no rows")
    cells.refuse([not name for name in files], column, "names no file")
    return files


def spans_in(cells: Cells, has_frames: bool) -> NDArray[np.float64]:
    """Return each row's start, its end and its frame's time, in seconds. An end may be infinite."""
    chunk, start, end = map(cells.named, ("chunk", "start", "end"))
    time = cells.named("time", "frametime")
    times = cells.seconds(time) if time else np.zeros(len(cells.numbers))
    if start and end:
        starts, ends = cells.seconds(start, 0.0), cells.seconds(end, np.inf)
        cells.refuse(ends <= starts, end, "is not after the start")
    elif chunk or (time and has_frames):
        starts = np.floor(cells.values(chunk) if chunk else times)
        ends = starts + 1
    elif start or end:
        raise CorpusError(f"{cells.path} has the column {start or end!r}, and needs both start and end")
    else:
        starts, ends = np.zeros(len(times)), np.full(len(times), np.inf)
    return np.column_stack([starts, ends, times])


def _array_columns(path: Path, suffix: str) -> dict[str, Any]:
    try:
        return _npz_columns(path) if suffix == ".npz" else _arrow_columns(path)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise CorpusError(f"{path} cannot be read as a {suffix} table ({first_line(error)})") from error


def _arrow_columns(path: Path) -> dict[str, Any]:
    require_extra("analysis", "pyarrow")
    from pyarrow import csv, parquet

    if path.suffix.lower() == ".parquet":
        table = parquet.read_table(path)
    else:
        with path.open("rb") as file:
            header = file.readline().decode(errors="replace")
        options = csv.ParseOptions(delimiter=max(",;\t", key=header.count))
        table = csv.read_csv(path, csv.ReadOptions(block_size=LARGEST_BYTES), options)
    if len(set(table.column_names)) < table.num_columns:
        raise ValueError("two columns have the same name")
    return {name: table[name].to_numpy() for name in table.column_names}


def _npz_columns(path: Path) -> dict[str, Any]:
    """Read what `maskspeech features` writes: `values` is (rows, columns), and `columns` may name them."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
        arrays = {name: np.atleast_1d(stored[name]) for name in stored.files}
    if "values" in arrays:
        values = arrays.pop("values")
        values = values.reshape(len(values), -1)
        names = arrays.pop("columns", [f"value_{at}" for at in range(values.shape[1])])
        arrays |= dict(zip(map(str, names), values.T, strict=True))
    if "file" not in arrays and "files" in arrays:  # np.savez cannot store an array that is named "file"
        arrays["file"] = arrays.pop("files")
    return arrays
