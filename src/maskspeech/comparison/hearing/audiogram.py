"""Audiograms: from a table, from a mapping, or a typical one by name."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from maskspeech.comparison.hearing.ears import BOTH_EARS, ears_among, names_another_test
from maskspeech.comparison.spectrum.bands import Floats
from maskspeech.simulation.frequency_tables import Series, read_series
from maskspeech.support.errors import UsageError
from maskspeech.support.tables.reading import Row, Table, column_name, read_table

Thresholds = Mapping[float, float | str]  # Hz → dB HL, or "NR" for no response
AudiogramSource = str | os.PathLike[str] | Thresholds | Mapping[str, Thresholds]

# The standard audiograms of Bisgaard, Vlaming and Dahlquist (2010), with the paper's code for each.
_TYPICAL_HZ = (250, 375, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000)
_TYPICAL = {
    "very-mild": ("N1", (10, 10, 10, 10, 10, 10, 15, 20, 30, 40)),
    "mild": ("N2", (20, 20, 20, 22.5, 25, 30, 35, 40, 45, 50)),
    "moderate": ("N3", (35, 35, 35, 35, 40, 45, 50, 55, 60, 65)),
    "moderately-severe": ("N4", (55, 55, 55, 55, 55, 60, 65, 70, 75, 80)),
    "severe": ("N5", (65, 67.5, 70, 72.5, 75, 80, 80, 80, 80, 80)),
    "very-severe": ("N6", (75, 77.5, 80, 82.5, 85, 90, 90, 95, 100, 100)),
    "profound": ("N7", (90, 92.5, 95, 100, 105, 105, 105, 105, 105, 105)),
    "steep-very-mild": ("S1", (10, 10, 10, 10, 10, 10, 15, 30, 55, 70)),
    "steep-mild": ("S2", (20, 20, 20, 22.5, 25, 35, 55, 75, 95, 95)),
    "steep-severe": ("S3", (30, 30, 35, 47.5, 60, 70, 75, 80, 80, 85)),
}

_THRESHOLD_DB = (-20, 130)
_LOWEST_HZ, _HIGHEST_HZ = 100, 20_000
_MUST_SPAN_HZ = (1000, 2000)
_EXPECTED_HZ = (500, 4000)  # An audiogram that ends short of these gets a warning.
NO_RESPONSE_DB = 120  # Audiometers end here.
_NO_RESPONSE = re.compile(
    r"(\d+ ?)?\(?(n\.?/?r\.?|no[ -]response)\)?( ?\d+)?|> ?\d+|\d+ ?[+↓]|↓", re.IGNORECASE
)


@dataclass(frozen=True)
class Audiogram:
    name: str  # in words that follow "a listener with"
    ears: Mapping[str, Series]  # dB HL at rising frequencies
    warnings: tuple[str, ...] = ()  # what was ignored or assumed when it was read

    def at(self, hz: ArrayLike) -> Floats:
        """The better ear's dB HL. Each ear is interpolated on a log axis, and is level beyond its ends."""
        return np.min([_interpolated(ear, hz) for ear in self.ears.values()], axis=0)


def _interpolated(ear: Series, hz: ArrayLike) -> Floats:
    return np.interp(np.log(hz), np.log([*ear]), [*ear.values()])


NORMAL_HEARING = Audiogram("normal hearing", {BOTH_EARS: dict.fromkeys(_TYPICAL_HZ, 0)})
TYPICAL_AUDIOGRAMS = {"normal": NORMAL_HEARING} | {
    name: Audiogram(
        f"the typical audiogram “{name}” ({code})", {BOTH_EARS: dict(zip(_TYPICAL_HZ, db, strict=True))}
    )
    for name, (code, db) in _TYPICAL.items()
}


def typical_audiogram(name: str) -> Audiogram | None:
    """Finds a typical audiogram by its name or its code, in upper or lower case.

    >>> typical_audiogram("Very mild") == typical_audiogram("n1") == TYPICAL_AUDIOGRAMS["very-mild"]
    True
    """
    wanted = re.sub(r"[\s_]+", "-", name.strip().casefold())
    by_code = {code.casefold(): each for each, (code, _) in _TYPICAL.items()}
    return TYPICAL_AUDIOGRAMS.get(by_code.get(wanted, wanted))


def load_audiogram(source: AudiogramSource | Audiogram | None) -> Audiogram:
    """A file goes before a typical audiogram of the same name."""
    if source is None or isinstance(source, Audiogram):
        return source or NORMAL_HEARING
    if isinstance(source, Mapping):
        by_ear = bool(source) and all(isinstance(each, Mapping) for each in source.values())
        return _checked("the given audiogram", "the audiogram", source if by_ear else {BOTH_EARS: source})
    path = Path(source)
    if not os.path.isfile(path):  # noqa: PTH113 (a name too long for a file raises nothing)
        if typical := typical_audiogram(os.fspath(source)):
            return typical
        if not path.suffix and not os.path.exists(source):  # noqa: PTH110
            raise UsageError(
                f"there is no audiogram {os.fspath(source)!r}, nor such a file; "
                f"the typical ones are {', '.join(TYPICAL_AUDIOGRAMS)}. "
                "For your own, save a CSV file with the columns frequency, right and left"
            )
    series, notes = read_series(path, _read_table)
    notes = [f"the audiogram: {note}" for note in notes]
    return _checked(f"the audiogram in {path.name}", str(source), series, notes)


def _read_table(path: Path, header_has: Sequence[str], headless: Sequence[str]) -> Table:
    """Reads "NR" as a number, and keeps the words in a heading's brackets, as in "Right (aided)"."""
    table = read_table(path, header_has, headless, own_spelling=True)

    def name(heading: str) -> str:
        plain = column_name(heading)
        if plain in header_has or plain[:1].isdigit():
            return plain
        plain = column_name(re.sub(r"[(\[](\s*db\s*(hl)?)?", " ", heading, flags=re.IGNORECASE))
        return "ear" if plain == "side" else plain

    columns = tuple(filter(None, map(name, table.columns)))
    if twice := [column for column in columns if columns.count(column) > 1]:
        raise UsageError(f"{path} has several columns named {twice[0]!r}")
    rows = [
        replace(row, cells={name(heading): str(_heard(cell)) for heading, cell in row.cells.items()})
        for row in table.rows
    ]
    if columns != headless and any(_other_tests(row, columns) for row in rows):
        rows = [_named_with_its_test(row, columns) for row in rows]
        columns = tuple(dict.fromkeys((*columns, "ear")))
    return replace(table, columns=columns, rows=rows)


def _other_tests(row: Row, columns: Sequence[str]) -> list[str]:
    return [row.cells[each] for each in columns if each != "ear" and names_another_test(row.cells[each])]


def _named_with_its_test(row: Row, columns: Sequence[str]) -> Row:
    """Any column may say "BC" or "aided". The ears are chosen by the row's name, so it goes there."""
    words = [row.cells.get("ear", ""), *(_other_tests(row, columns) or ["air"])]
    return replace(row, cells=row.cells | {"ear": " ".join(words).strip()})


def _heard(threshold: float | str) -> float | str:
    return NO_RESPONSE_DB if _NO_RESPONSE.fullmatch(str(threshold).strip()) else threshold


def _checked(name: str, origin: str, series: Mapping[Any, Any], notes: Sequence[str] = ()) -> Audiogram:
    chosen = ears_among(list(series), origin)
    ears = {
        ear: _thresholds(series[heading], origin if ear == BOTH_EARS else f"{origin}: the {ear} ear")
        for ear, heading in chosen.items()
    }
    warnings = [*notes, *_assumptions(ears)]
    if ignored := [f"“{heading}”".replace("_", " ") for heading in series if heading not in chosen.values()]:
        warnings.append(
            f"in the audiogram, only unaided air-conduction thresholds are used, and not {', '.join(ignored)}"
        )
    if len(ears) == 1 and BOTH_EARS not in ears:
        warnings.append(
            f"the audiogram gives only the {next(iter(ears))} ear, so every figure is for that ear"
        )
    return Audiogram(name, ears, tuple(warnings))


def _assumptions(ears: Mapping[str, Series]) -> Iterator[str]:
    tested = {hz for points in ears.values() for hz in points}
    for ear, points in ears.items():
        beyond = {hz for hz in _EXPECTED_HZ if not min(points) <= hz <= max(points)}
        if blanks := sorted((tested | beyond) - set(points)):
            assumed = ", ".join(f"{_interpolated(points, hz):.0f} dB HL at {hz:g} Hz" for hz in blanks)
            yield (
                f"the audiogram has blanks{'' if ear == BOTH_EARS else f' for the {ear} ear'}, so its "
                f"neighbouring values are assumed to hold: {assumed}. Write NR where there was no response"
            )


def _thresholds(points: Thresholds, origin: str) -> Series:
    try:
        thresholds = dict(
            sorted((float(hz), float(_heard(db))) for hz, db in points.items() if db is not None)
        )
    except (TypeError, ValueError) as error:
        raise UsageError(f"{origin} must map frequencies in Hz to thresholds in dB HL") from error
    if not (
        thresholds
        and all(_LOWEST_HZ <= hz <= _HIGHEST_HZ for hz in thresholds)
        and min(thresholds) <= _MUST_SPAN_HZ[0]
        and max(thresholds) >= _MUST_SPAN_HZ[1]
    ):
        raise UsageError(
            f"{origin} needs frequencies between {_LOWEST_HZ} and {_HIGHEST_HZ} Hz "
            f"that reach at least from {_MUST_SPAN_HZ[0]} to {_MUST_SPAN_HZ[1]} Hz; write NR for no response"
        )
    for frequency, threshold in thresholds.items():
        if not _THRESHOLD_DB[0] <= threshold <= _THRESHOLD_DB[1]:
            raise UsageError(
                f"{origin} has {threshold:g} dB HL at {frequency:g} Hz; thresholds run from "
                f"{_THRESHOLD_DB[0]} to {_THRESHOLD_DB[1]}, and a hearing loss is a positive number"
            )
    return thresholds
