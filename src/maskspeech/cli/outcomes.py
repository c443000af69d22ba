"""Printing what became of each of many recordings."""

import json
import logging
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from maskspeech.archive.job import Outcome
    from maskspeech.archive.listing import Entry

_log = logging.getLogger(__name__)


def print_outcomes(
    outcomes: "Iterable[tuple[Entry, Outcome]]",
    render: "Callable[[str, Outcome], str]",
    format_name: str,
    header: str = "",
    logs_errors: bool = True,
) -> int:
    """Returns the number of failures. `render` takes a recording's name, and is not called for a failure."""
    failed = 0
    for entry, outcome in outcomes:
        if "error" in outcome:
            failed += 1
            if logs_errors:
                _log.error("%s", outcome["error"])
            if format_name == "json":
                print(json_line(entry.name, outcome), end="", flush=True)
            continue
        typer.echo(header + render(entry.name, outcome), sys.stdout, nl=False)
        header = ""
        for warning in outcome.get("warnings", ()):
            _log.warning("%s: %s", entry.name, warning)
    return failed


def json_line(name: str, outcome: "Outcome") -> str:
    return json.dumps({"file": name, **outcome}) + "\n"
