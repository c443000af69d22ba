"""Labels from the table that `detect` prints, after a spreadsheet has saved it."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from maskspeech.support.errors import CorpusError, errors_in
from maskspeech.support.tables.reading import Row, Table, is_blank, read_table
from maskspeech.timelines.files import flattened
from maskspeech.timelines.interval import Interval
from maskspeech.timelines.labels import Words, probability

SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_label_table(
    path: Path, classes: Sequence[str], number_of: Callable[[str], int]
) -> dict[int, list[Interval]]:
    """Gives the labels of each recording.

    `number_of` takes the column `file`, where people spell one recording in several ways.
    """
    table, words, rows = read_table(path, ("file",)), Words(classes), defaultdict(list)
    if lacking := [column for column in ("start", "end", "label") if column not in table.columns]:
        raise CorpusError(f"{path} has no column named {lacking[0]!r}")
    for row in table.rows:
        with errors_in(f"{path}: row {row.number}", CorpusError):
            interval = _interval(table, row, words)
        rows[number_of(row.cells["file"])].append(interval)
    with errors_in(path, CorpusError):
        return {number: flattened(own, [], []) for number, own in rows.items()}


def _interval(table: Table, row: Row, words: Words) -> Interval:
    if row.surplus:
        raise ValueError("more values than columns; put quotes round a value that holds the separator")
    if not row.cells["file"]:
        raise ValueError("no file is named")
    start, end = _seconds(table, row, "start", 0.0), _seconds(table, row, "end", math.inf)
    if not 0 <= start < end:
        raise ValueError(f"the start ({start:g} s) is negative, or not before the end ({end:g} s)")
    speaker = "" if is_blank(row.cells.get("speaker", "")) else row.cells["speaker"]
    interval = words.interval(start, end, row.cells["label"], speaker or None)
    checked = interval.checked or row.cells.get("source", "").casefold() not in ("", "model")
    return replace(interval, p_mask=probability(row.cells.get("p_mask", "")), checked=checked)


def _seconds(table: Table, row: Row, column: str, if_empty: float) -> float:
    try:
        return table.seconds(row.cells[column]) if row.cells[column] else if_empty
    except ValueError as error:
        raise ValueError(f"the {column} {row.cells[column]!r} {error}") from error
