"""The WebSocket at /v1/stream."""

import asyncio
import io
import math
import time
from contextlib import suppress
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from fastapi import HTTPException
from pydantic import ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from maskspeech.audio.reader import check_duration
from maskspeech.detection.meter import NAME
from maskspeech.detection.options import Options
from maskspeech.model.file import Model
from maskspeech.server.guards import accept
from maskspeech.server.refusals import BUSY, REFUSALS, cause_of, close_code, status_of
from maskspeech.server.sessions import Outcome, Query
from maskspeech.server.settings import STREAMS_IN_ONE_PROCESS, ServerSettings
from maskspeech.server.workers import Worker
from maskspeech.support.errors import AudioError, TooLongError, UsageError
from maskspeech.support.parallel.child import core_count
from maskspeech.timelines.result import Update

_LONGEST_REASON_BYTES = 120  # A close frame holds no more.
_REFERENCE_BYTES_IN_MEMORY = 1 << 20
_MOST_SECONDS_IN_A_TURN = 2  # So a recording that is sent at full speed cannot hold up the live streams.
_NEWCOMERS_PATIENCE_SECONDS = 0.06  # In an overload, its batch takes about 0.1 s more.
_AT_ONCE_SECONDS = 0.1


class Streams:
    """Gives each stream a place with a worker, and tells it why if it must end."""

    def __init__(self, model: Model, settings: ServerSettings) -> None:
        self._model, self._settings = model, settings
        # One core is left to the event loop, which receives ten messages a second from every stream.
        processes = min(core_count() - 1, math.ceil(settings.streams / STREAMS_IN_ONE_PROCESS))
        own_process = settings.streams > STREAMS_IN_ONE_PROCESS and processes > 0
        self._new_worker = partial(Worker, model, settings.stream_seconds, own_process)
        self._workers = [self._new_worker() for _ in range(max(1, processes))]
        for worker in self._workers:
            worker.sessions.result()

    @property
    def open(self) -> int:
        return sum(len(worker.streams) for worker in self._workers)

    async def serve(self, socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect):
            await accept(socket)
            self._workers = [self._new_worker() if each.has_died else each for each in self._workers]
            worker = min(self._workers, key=lambda each: len(each.streams))
            number = None
            try:
                query = Query.model_validate(dict(socket.query_params))
                if self.open >= self._settings.streams:
                    raise HTTPException(BUSY, f"the server has its limit of {self._settings.streams} streams")
                number = worker.admit()
                await _Conversation(socket, query, worker, number, self._settings).hold(self._model)
            except (*REFUSALS, ValidationError) as error:
                await socket.send_json({"type": "error", "error": cause_of(error)})
                reason = cause_of(error).encode(errors="replace")[:_LONGEST_REASON_BYTES]
                await socket.close(close_code(error), reason.decode(errors="ignore"))
            finally:  # The place is kept until the client knows why the stream ends.
                if number is not None:
                    await worker.release(number)


class _ReferenceFile(SpooledTemporaryFile[bytes]):
    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A worker process needs only what was read from the file, so it gets an empty one."""
        return io.BytesIO, ()


class _Conversation:
    """Passes one client's messages to its worker, and the updates back."""

    def __init__(
        self, socket: WebSocket, query: Query, worker: Worker, number: int, settings: ServerSettings
    ) -> None:
        self._socket, self._query, self._settings = socket, query, settings
        self._worker, self._number = worker, number
        self._held = bytearray()  # PCM waits here until it completes a second.
        self._received_bytes = self._updates = 0
        self._must_relearn_alone = False
        self._opened_at = 0.0

    async def hold(self, model: Model) -> None:
        await self._worker.call("open", self._number, await self._options(model), self._query)
        self._opened_at = time.monotonic()
        try:
            while (data := await self._next()) is not None:
                if self._query.encoding == "packets":
                    await self._send(await self._worker.call("feed", self._number, data))
                else:
                    await self._take_pcm(data)
        except (TooLongError, HTTPException) as error:
            if status_of(error) != BUSY:  # What was heard so far is not lost.
                with suppress(AudioError):
                    await self._send_result()
            raise
        await self._send_result()
        await self._socket.close()

    async def _options(self, model: Model) -> Options:
        if not (size := self._query.reference_bytes):
            return self._query.options(model, None)
        if size > self._settings.upload_mb * 1e6:
            raise TooLongError(f"the reference is larger than the limit of {self._settings.upload_mb:g} MB")
        with _ReferenceFile(_REFERENCE_BYTES_IN_MEMORY) as file:
            while file.tell() < size:
                data = await self._next()
                if data is None or file.tell() + len(data) > size:
                    raise UsageError(f"send the reference first, in messages that add up to its {size} bytes")
                await asyncio.to_thread(file.write, data)  # No upload can keep asyncio's own threads busy.
            return await asyncio.to_thread(self._query.options, model, cast(BinaryIO, file))

    async def _next(self) -> bytes | None:
        """Returns the next binary message, or None once the client says `close`."""
        message = await self._socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if message.get("bytes") is None and message["text"].strip() != "close":
            raise UsageError("send audio as binary messages, and then the text `close`")
        return message.get("bytes")

    async def _take_pcm(self, data: bytes) -> None:
        second = self._query.bytes_a_second
        if not self._received_bytes:
            self._query.parser().samples(data)  # It refuses a file's header before a second has come.
        self._received_bytes += len(data)
        check_duration(NAME, self._received_bytes / second, self._settings.stream_seconds)
        self._held += data
        while self._held and self._received_bytes >= (self._updates + 1) * second:
            turn = bytes(self._held[: _MOST_SECONDS_IN_A_TURN * second])
            del self._held[: len(turn)]
            if self._must_relearn_alone and self._worker.has_time_to_spare:
                outcome = Outcome(await self._worker.call_in_turn("feed", self._number, turn))
            else:
                outcome = await self._worker.score(self._number, turn, self._patience())
            if outcome.error:
                raise outcome.error
            self._must_relearn_alone = outcome.must_relearn_alone
            await self._send(outcome.updates)

    def _patience(self) -> float:
        """Only a stream that has had no update is turned away, if its first would be late.

        A first second that is there at once has been waiting for the connection, and is late already.
        """
        if self._updates:
            return math.inf
        return 0 if time.monotonic() - self._opened_at < _AT_ONCE_SECONDS else _NEWCOMERS_PATIENCE_SECONDS

    async def _send(self, updates: list[Update]) -> None:
        self._updates += len(updates)
        for update in updates:
            await self._socket.send_json({"type": "update", **vars(update)})

    async def _send_result(self) -> None:
        result = await self._worker.call_in_turn("close", self._number, bytes(self._held))
        await self._socket.send_json({"type": "result", **result.to_dict()})
