"""Standard error: notes, warnings and progress."""

import io
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from maskspeech.support.progress import Advance
from maskspeech.support.tables.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 1.0  # work that ends sooner shows no bar
_LOG_EVERY_SECONDS = 15.0


def tolerate_any_text() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # What goes into a file is UTF-8, or names would be garbled where the locale lacks their letters.
            is_file = stream is sys.stdout and not stream.isatty()
            stream.reconfigure(encoding="utf-8" if is_file else None, errors="backslashreplace")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, since a progress bar swaps the stream to keep lines above itself.
        print(prefix + "\n".join(map(printable, record.getMessage().split("\n"))), file=sys.stderr)


_HANDLER = _Handler()


@contextmanager
def log_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("maskspeech")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)
    try:
        yield
    finally:
        logger.removeHandler(_HANDLER)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Drop repeated warnings, since every trial, fold and model meets the same faults of a corpus."""
    seen: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING:
            return True
        known = record.getMessage() in seen
        seen.add(record.getMessage())
        return not known

    _HANDLER.addFilter(is_new)
    try:
        yield
    finally:
        _HANDLER.removeFilter(is_new)


@contextmanager
def progress_display(description: str, total: float | None) -> Iterator[Advance]:
    """This draws a bar on a terminal. In a log, it prints a line now and then."""
    started = logged = time.monotonic()
    done = 0.0
    bar: TaskID | None = None

    def advance(amount: float) -> None:
        nonlocal done, bar, logged
        done += amount
        now = time.monotonic()
        if sys.stderr.isatty() and now - started > _QUIET_SECONDS:
            if bar is None:
                _bars().start()
                bar = _bars().add_task(printable(description), total=total, completed=int(done))
            _bars().update(bar, completed=done)
        elif now - logged > _LOG_EVERY_SECONDS:
            logged = now
            share = f"{min(done / total, 1):.0%}" if total else f"{done:.0f} done"
            print(f"{printable(description)}: {share}", file=sys.stderr)

    try:
        yield advance
    finally:
        if bar is not None:
            _bars().remove_task(bar)
            if not _bars().tasks:
                _bars().stop()
                _bars.cache_clear()


@cache
def _bars() -> "Progress":
    """All the bars that are shown at one time share a display."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    name = TextColumn("{task.description}", markup=False)
    return Progress(
        *(name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
