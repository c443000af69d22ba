"""Tables of decibels by frequency, such as a mask's curve or an audiogram, running down or across."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile
from pathlib import Path

from maskspeech.support.errors import CorpusError, errors_in
from maskspeech.support.tables.reading import Row, Table, read_table

Series = dict[float, float]  # Hz → dB
_Point = tuple[str, Row, float, str]  # the series' name, the row, the frequency and the column of its value

_FREQUENCY_COLUMNS = ("frequency", "frequency_hz", "frequency_khz", "freq", "freq_hz", "hz", "khz", "f")
_NAME_COLUMNS = ("mask", "ear", "name")
_HEADLESS = ("1st", "2nd")
_COMMON_COLUMNS = [f"{hz}{end}" for hz in (1000, 2000, 4000) for end in ("", "_0", "_00", "hz", "_hz")]
_COMMON_COLUMNS += ["1_000", "1k", "1khz", "1_khz"]
# A column's name, in which "_" was a mark or a space.
_FREQUENCY = re.compile(r"(\d+)(?:_(\d+))?(?:e_?(\d\d?))?_?(k?)(?:hz)?")
_NUMERIC = re.compile(r"[-+−]?[.,]?\d")
_UNIT = re.compile(r"\s*(k?)(?:hz|db(?: ?hl)?)?$", re.IGNORECASE)
_EMPTY = ("", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none")
_HIGHEST_KHZ = 25
_LEAST_POINTS = 2
_MOST_NOTES_IN_AN_ERROR = 3


def read_series(path: Path, read: Callable[..., Table] = read_table) -> tuple[dict[str, Series], list[str]]:
    """Returns each series by its name, and notes on the values that were left out.

    The name is its column's heading, or its row's cell under `mask`, `ear` or `name`.
    """
    table = read(path, _FREQUENCY_COLUMNS, _HEADLESS)
    if table.columns == _HEADLESS and any(row.surplus for row in table.rows):
        across = read(path, (*_COMMON_COLUMNS, *_NAME_COLUMNS), _HEADLESS)
        table = across if len(_frequency_columns(across)) >= _LEAST_POINTS else table
    notes: list[str] = []
    with errors_in(path, CorpusError):
        series = _series(table, notes)
    if not series:
        raise CorpusError(
            f"{path} has no dB values by frequency; give it the columns frequency and dB, "
            f"or a column for each frequency{as_aside(notes)}"
        )
    return series, notes


def as_aside(notes: list[str]) -> str:
    """An error ends in the first notes, since what was left out may be its cause."""
    return f" ({'; '.join(notes[:_MOST_NOTES_IN_AN_ERROR])})" if notes else ""


def _series(table: Table, notes: list[str]) -> dict[str, Series]:
    points_of = _across if len(_frequency_columns(table)) >= _LEAST_POINTS else _down
    series: dict[str, Series] = {}
    for name, row, hz, column in points_of(table, notes):
        if row.surplus:
            raise ValueError(
                f"row {row.number} has more values than columns; name the columns in a header, "
                "such as frequency,dB, and put numbers with a decimal comma in quotes"
            )
        if row.cells[column].casefold() not in _EMPTY:
            db = _number(table, row, column)
            if series.setdefault(name, {}).setdefault(hz, db) != db:
                raise ValueError(f"row {row.number} gives a second value for {hz:g} Hz")
    for name in [name for name, points in series.items() if len(points) < _LEAST_POINTS]:
        notes.append(f"{name!r} is ignored, since it has a value at one frequency only")
        del series[name]
    unit = 1000 if all(max(points) <= _HIGHEST_KHZ for points in series.values()) else 1
    return {name: {hz * unit: db for hz, db in sorted(points.items())} for name, points in series.items()}


def _frequency_columns(table: Table) -> dict[str, float]:
    columns = {}
    for column in table.columns:
        if found := _FREQUENCY.fullmatch(column):
            whole, part, power, kilo = found.groups("")
            thousands = len(part) == 3 and whole != "0" and not kilo and not power
            number = float(f"{whole}{'' if thousands else '.'}{part}e{power or 0}")
            columns[column] = number * (1000 if kilo else 1)
    return columns


def _across(table: Table, notes: list[str]) -> Iterator[_Point]:
    frequencies = _frequency_columns(table)
    others = [column for column in table.columns if column not in frequencies]
    name = next((column for column in (*_NAME_COLUMNS, *others, "") if column in others), "")
    for column in sorted({column for row in table.rows for column in row.cells} - {*frequencies, name}):
        if any(_NUMERIC.match(row.cells[column]) for row in table.rows):
            notes.append(f"the column {column!r} is ignored, since its heading is not a frequency")
    for row in table.rows:
        for column, hz in frequencies.items():
            yield row.cells.get(name) or f"row {row.number}", row, hz, column


def _down(table: Table, notes: list[str]) -> Iterator[_Point]:
    frequency = next(column for column in table.columns if column in (*_FREQUENCY_COLUMNS, _HEADLESS[0]))
    name = next((column for column in table.columns if column in _NAME_COLUMNS), None)
    others = [column for column in table.columns if column not in (frequency, name)]
    rows = [  # Titles and notes are passed over.
        row
        for row in table.rows
        if re.search(r"\d", row.cells[frequency]) and any(row.cells[column] for column in others)
    ]
    if table.columns == _HEADLESS:
        rows = list(dropwhile(lambda row: not _NUMERIC.match(row.cells[others[0]]), rows))
    columns = [column for column in others if any(_NUMERIC.match(row.cells[column]) for row in rows)]
    if "value" in columns:  # `compare` writes this column, with the interval's ends beside it.
        columns = ["value"]
    else:
        for row in table.rows:
            if row.cells[frequency].casefold() in _EMPTY and any(
                _NUMERIC.match(row.cells[c]) for c in columns
            ):
                notes.append(f"row {row.number} is ignored, since it has no frequency")
    for row in rows:
        # Nobody measures at 1.000 Hz, so a mark before three digits can be read one way only.
        grouped = re.fullmatch(
            r"([1-9]\d?)[.,' \u00a0\u202f’](\d{3})(?: ?hz)?", row.cells[frequency].casefold()
        )
        hz = float("".join(grouped.groups())) if grouped else _number(table, row, frequency)
        for column in columns:
            parts = [row.cells[name]] if name else []
            yield " ".join(parts if parts and len(columns) == 1 else [*parts, column]), row, hz, column


def _number(table: Table, row: Row, column: str) -> float:
    text = row.cells[column]
    unit = _UNIT.search(text)
    assert unit  # The pattern matches an empty unit too.
    try:
        return table.number(text[: unit.start()]) * (1000 if unit[1] else 1)
    except ValueError as error:
        raise ValueError(f"row {row.number}: {text!r} {error}") from None
