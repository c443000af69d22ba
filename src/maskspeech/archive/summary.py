"""What users open: a table with a row for each recording, and the full results as JSON lines."""

import json
import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from maskspeech.archive.job import Outcome
from maskspeech.archive.listing import Entry
from maskspeech.support.storage import whole_file
from maskspeech.support.tables.csv_text import csv_line
from maskspeech.support.tables.workbook import is_replaceable, workbook_rows

SUMMARY = "summary.csv"
WORKBOOK = "summary.xlsx"  # Excel garbles a CSV file in plain UTF-8, so it gets its own.
RESULTS = "results.jsonl"

_log = logging.getLogger(__name__)


def write_summary(folder: Path, columns: Sequence[str], outcomes: Iterable[tuple[Entry, Outcome]]) -> None:
    """A recording whose outcome is still empty is `pending` in the table, and has no line."""
    header = ["file", "status", *columns, "warnings", "error"]
    with (
        _workbook(folder / WORKBOOK, header) as add_to_workbook,
        whole_file(folder / SUMMARY) as table_path,
        whole_file(folder / RESULTS) as lines_path,
        table_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table_file,
        lines_path.open("w", encoding="utf-8", newline="") as lines,
    ):
        table_file.write(csv_line(header, "\r\n"))
        for entry, outcome in outcomes:
            cells = _cells(entry.name, columns, outcome)
            table_file.write(csv_line(cells, "\r\n"))
            add_to_workbook(cells)
            if outcome:
                lines.write(json.dumps({"file": entry.name, **outcome}) + "\n")


def _workbook(path: Path, header: list[str]) -> AbstractContextManager[Callable[[Sequence[object]], None]]:
    if is_replaceable(path):
        return workbook_rows(path, header)
    _log.warning(
        "%s was saved by another program, so it is not replaced; move it away to get a new one", path
    )
    return nullcontext(lambda _: None)


def _cells(name: str, columns: Sequence[str], outcome: Outcome) -> list[object]:
    status = "failed" if "error" in outcome else "done" if outcome else "pending"
    warnings = "; ".join(outcome.get("warnings", ()))
    return [name, status, *map(outcome.get, columns), warnings, outcome.get("error")]
