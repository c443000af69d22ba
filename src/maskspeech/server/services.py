"""What all requests to one server share, and the watch that is kept on the work of each."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from anyio import from_thread
from fastapi import Depends, Request

from maskspeech.model.file import Model
from maskspeech.server.background import Background
from maskspeech.server.held import HeldFiles
from maskspeech.server.settings import ServerSettings
from maskspeech.server.stopping import Stopping
from maskspeech.server.streams import Streams
from maskspeech.support import progress
from maskspeech.support.errors import MaskSpeechError

_SECONDS_BETWEEN_CHECKS = 0.25


@dataclass
class Progress:
    step: int = 0  # This counts the passes over a recording.
    share: float | None = None  # This is the share of the step that is done, if its length is known.


class Services:
    def __init__(self, model: Model, settings: ServerSettings) -> None:
        self.model, self.settings = model, settings
        self.stopping = Stopping()
        self.streams = Streams(model, settings)
        self.background = Background()
        self.held = HeldFiles(most=2 * settings.uploads + 2)
        self.progress: dict[str | None, Progress] = {}  # A client names its request in order to follow it.


async def _watched_services(request: Request) -> AsyncIterator[Services]:
    """Each report of progress is noted, and ends the work if the client has gone or the server stops."""
    services: Services = request.app.state.services
    name, shown, checked = request.headers.get("X-Progress-Id"), Progress(), time.monotonic()

    @contextmanager
    def display(description: str, total: float | None) -> Iterator[progress.Advance]:
        def advance(amount: float) -> None:
            nonlocal checked
            if total:
                shown.share = min(1.0, (shown.share or 0) + amount / total)
            services.stopping.check()
            if time.monotonic() - checked >= _SECONDS_BETWEEN_CHECKS:
                if from_thread.run(request.is_disconnected):
                    raise MaskSpeechError("the client has gone")
                checked = time.monotonic()

        shown.step += 1
        shown.share = 0.0 if total else None
        yield advance

    services.progress[name] = shown
    try:
        with progress.shown_by(display):
            yield services
    finally:
        services.progress.pop(name, None)


Shared = Annotated[Services, Depends(_watched_services)]
