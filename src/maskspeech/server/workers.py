"""The workers that score the streams, in batches, which costs about half as much as one by one.

The event loop only moves bytes. A worker holds the `Sessions` of some streams: in this process on an ordinary
server, and in a process of its own on a server of many streams.
"""

import asyncio
import itertools
import math
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Any

from fastapi import HTTPException

from maskspeech.model.file import Model
from maskspeech.server.admission import Load
from maskspeech.server.refusals import BUSY
from maskspeech.server.sessions import Outcome, Sessions
from maskspeech.server.worker_process import in_a_process
from maskspeech.support.parallel.child import CrashError

_LARGEST_BATCH = 32
_GATHERING_SECONDS_PER_STREAM = 5e-5  # A lone stream does not wait for others, and 500 wait 25 ms.
_LONGEST_GATHERING_SECONDS = 0.03
_SPARE_SECONDS = 0.05  # Work that can wait is done only while the streams have waited less than this.
_THREADS = 4


@dataclass(frozen=True)
class _Request:
    stream: int
    data: bytes
    patience: float
    answer: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    since: float = field(default_factory=time.monotonic)

    def resolve(self, outcome: Outcome) -> None:
        if not self.answer.cancelled():
            self.answer.set_result(outcome)


class Worker:
    def __init__(self, model: Model, most_seconds: float, own_process: bool) -> None:
        self.streams: set[int] = set()
        self._numbers, self._load = itertools.count(), Load()
        self.has_died = False
        self._waiting: deque[_Request] = deque()
        self._scoring: asyncio.Task[None] | None = None
        self._long_turn = asyncio.Lock()
        # The batches have a thread of their own, so that nothing else keeps them waiting.
        self._batch_thread, self._threads = ThreadPoolExecutor(1), ThreadPoolExecutor(_THREADS)
        self.sessions = self._threads.submit(in_a_process if own_process else Sessions, model, most_seconds)

    @property
    def _waiting_seconds(self) -> float:
        """Tells how long the stream whose turn is next has waited."""
        return time.monotonic() - self._waiting[0].since if self._waiting else 0.0

    @property
    def has_time_to_spare(self) -> bool:
        return self._waiting_seconds < _SPARE_SECONDS and not self._long_turn.locked()

    def admit(self) -> int:
        """Returns the number by which the new stream is known."""
        if self._load.is_too_much(len(self.streams) + 1, self._waiting_seconds):
            raise HTTPException(BUSY, "the server can only just keep up with its streams; try again later")
        self.streams.add(stream := next(self._numbers))
        return stream

    async def release(self, stream: int) -> None:
        self.streams.remove(stream)
        with suppress(CrashError):
            await self.call("forget", stream)

    async def call(self, method: str, *arguments: object) -> Any:
        """Calls a method of the worker's `Sessions` in a thread."""
        return await self._call(self._threads, methodcaller(method, *arguments))

    async def call_in_turn(self, method: str, *arguments: object) -> Any:
        """Long calls take turns, because each of them shares Python's lock with the batches."""
        async with self._long_turn:
            await asyncio.sleep(min(self._waiting_seconds, _SPARE_SECONDS))
            return await self.call(method, *arguments)

    async def score(self, stream: int, data: bytes, patience: float = math.inf) -> Outcome:
        """In an overload, the stream is turned away once it has waited for `patience` seconds."""
        self._waiting.append(request := _Request(stream, data, patience))
        if self._scoring is None or self._scoring.done():
            self._scoring = asyncio.create_task(self._score_all())
        return await request.answer

    async def _score_all(self) -> None:
        while self._waiting:
            gathering = min(_LONGEST_GATHERING_SECONDS, len(self.streams) * _GATHERING_SECONDS_PER_STREAM)
            if gathering > self._waiting_seconds:
                await asyncio.sleep(gathering - self._waiting_seconds)
            if self._load.is_overloaded(len(self.streams), self._waiting_seconds):
                self._turn_away_the_impatient()
            spare_seconds = _SPARE_SECONDS - self._waiting_seconds
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _LARGEST_BATCH))]
            for request, outcome in zip(batch, await self._outcomes(batch, spare_seconds), strict=True):
                request.resolve(outcome)

    def _turn_away_the_impatient(self) -> None:
        cause = "the server is overloaded, and turns away new streams; try again later"
        for request in [each for each in self._waiting if time.monotonic() - each.since > each.patience]:
            self._waiting.remove(request)
            request.resolve(Outcome([], HTTPException(BUSY, cause)))

    async def _outcomes(self, batch: list[_Request], spare_seconds: float) -> list[Outcome]:
        start, pieces = time.monotonic(), [(request.stream, request.data) for request in batch]
        try:
            work = methodcaller("feed_together", pieces, spare_seconds)
            outcomes, relearning_seconds = await self._call(self._batch_thread, work)
        except Exception as error:
            return [Outcome([], error)] * len(batch)
        audio_seconds = sum(len(outcome.updates) for outcome in outcomes)
        self._load.add(time.monotonic() - start - relearning_seconds, audio_seconds)
        return outcomes

    async def _call(self, threads: ThreadPoolExecutor, work: methodcaller) -> Any:
        try:
            return await asyncio.wrap_future(threads.submit(lambda: work(self.sessions.result())))
        except (EOFError, ConnectionError, FileNotFoundError) as error:
            self.has_died = True
            raise CrashError("the process that scored this stream has died; connect again") from error
