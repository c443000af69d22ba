"""Telling everything that the server is doing, or waiting for, that it must stop."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException

from maskspeech.server.refusals import HANG_UP, STOPPING
from maskspeech.support.progress import Advance


class Stopping:
    begun = False

    def check(self) -> None:
        if self.begun:
            raise HTTPException(STOPPING, "the server is stopping", HANG_UP)

    @contextmanager
    def display(self, description: str, total: float | None) -> Iterator[Advance]:
        """This display of progress shows nothing, and ends long work in a thread at its next report."""
        yield lambda amount: self.check()
