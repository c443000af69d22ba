"""What users open: a table with a row for each recording, and the full results as JSON lines."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from maskspeech.archive.job import Outcome
from maskspeech.archive.listing import Entry
from maskspeech.storage import spreadsheet_text, whole_file

SUMMARY = "summary.csv"
RESULTS = "results.jsonl"


def write_summary(
    folder: Path, columns: Sequence[str], outcomes: Iterable[tuple[Entry, Outcome | None]]
) -> None:
    """A recording that has no outcome yet is `pending` in the table, and has no line."""
    with (
        whole_file(folder / SUMMARY) as table_path,
        whole_file(folder / RESULTS) as lines_path,
        table_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table_file,
        lines_path.open("w", encoding="utf-8", newline="") as lines,
    ):
        table = csv.writer(table_file)
        table.writerow(["file", "status", *columns, "warnings", "error"])
        for entry, outcome in outcomes:
            table.writerow(_cells(entry.name, columns, outcome or {}))
            if outcome:
                lines.write(json.dumps({"file": entry.name, **outcome}) + "\n")


def _cells(name: str, columns: Sequence[str], outcome: Outcome) -> list[object]:
    status = "failed" if "error" in outcome else "done" if outcome else "pending"
    warnings = "; ".join(outcome.get("warnings", ()))
    cells = [name, status, *map(outcome.get, columns), warnings, outcome.get("error")]
    return [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells]
