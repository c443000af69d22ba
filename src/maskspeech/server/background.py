"""A process for long work, such as decoding phones, that would hold Python's lock and stall every stream."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from maskspeech.support import progress
from maskspeech.support.parallel.child import Child, CrashError

T = TypeVar("T")

_NICENESS = 10  # It gets a tenth of a busy core. With the lowest priority, it might never end.
_SECONDS_BETWEEN_REPORTS = 0.25


class Background:
    """Requests' threads take turns here."""

    def __init__(self) -> None:
        self._child, self._turn = Child(while_waiting=_report), threading.Lock()

    def call(self, work: Callable[[], T]) -> T:
        while not self._turn.acquire(timeout=_SECONDS_BETWEEN_REPORTS):
            _report()
        try:
            self._child.call(_yield_to_the_streams)  # This comes first, since unpacking `work` imports a lot.
            return self._child.call(work)
        except CrashError as error:
            raise CrashError(f"the work was not finished, perhaps for lack of memory: {error}") from error
        finally:
            self._turn.release()


def _report() -> None:
    """A report of progress raises once the client has gone or the server stops, and that ends the work."""
    with progress.task("working", None) as advance:
        advance(0)


def _yield_to_the_streams() -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, 0, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))
