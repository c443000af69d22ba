"""Trials in other processes, here or on a cluster, and how far they have come.

A worker's messages arrive only when its call ends, which may take hours. Workers share the folder of results
with us, so each also keeps one line about its progress in a file there.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from maskspeech.support import progress
from maskspeech.support.errors import MaskSpeechError
from maskspeech.support.parallel.calls import call_all
from maskspeech.support.parallel.cluster import SAME_PATHS
from maskspeech.support.parallel.workers import Workers
from maskspeech.support.storage import remove_scratch, scratch_for

T = TypeVar("T")

REPORT_SECONDS = 10.0
_FINISHED = "finished"

_log = logging.getLogger(__name__)


def run_on(
    workers: Workers, calls: Mapping[str, Callable[[], T]], folder: Path, corpora: Sequence[Path]
) -> dict[str, T]:
    """Return the result of each call by name. The workers must see `folder` and the `corpora`."""
    statuses, stop = scratch_for(folder / "progress"), threading.Event()
    statuses.mkdir()
    _log.info("Handing %d trials to the workers, which can run %d at once", len(calls), workers.slots())
    reporter = threading.Thread(target=_report_until, args=(stop, statuses, len(calls)))
    reporter.start()
    try:
        tasks = [partial(_on_worker, call, statuses / name, corpora) for name, call in calls.items()]
        return dict(zip(calls, call_all(workers, tasks, "Trials"), strict=True))
    finally:
        stop.set()
        reporter.join()
        remove_scratch([statuses])


def _report_until(stop: threading.Event, statuses: Path, total: int) -> None:
    """Log a line now and then, if anything has changed."""
    reported = ""
    while not stop.wait(REPORT_SECONDS):
        with suppress(OSError):
            states = {path.name: path.read_text("utf-8", "replace") for path in sorted(statuses.iterdir())}
            running = [f"{name}: {state}" for name, state in states.items() if state != _FINISHED]
            line = "; ".join([f"{len(states) - len(running)} of {total} trials are finished", *running])
            if line != reported:
                _log.info("%s", reported := line)


def _on_worker(call: Callable[[], T], status: Path, corpora: Sequence[Path]) -> T:
    for path in (*corpora, status.parent.parent):
        if not path.exists():
            raise MaskSpeechError(f"a worker cannot see {path}; {SAME_PATHS}")
    _write(status, "started")
    with progress.shown_by(partial(_shown_in, status)):
        result = call()
    _write(status, _FINISHED)
    return result


@contextmanager
def _shown_in(status: Path, description: str, total: float | None) -> Iterator[progress.Advance]:
    done, shown = 0.0, ""

    def advance(amount: float) -> None:
        nonlocal done, shown
        done += amount
        if total and (state := f"{description} {done / total:.0%}") != shown:
            shown = state
            _write(status, state)

    yield advance


def _write(status: Path, state: str) -> None:
    """A trial must not fail because its status cannot be written."""
    with suppress(OSError):
        status.write_text(state, "utf-8")
