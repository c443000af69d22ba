"""Listening, and stopping within seconds whatever is under way."""

import asyncio
import logging
import os
import re
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from threadpoolctl import threadpool_limits
from uvicorn.protocols.http.h11_impl import H11Protocol

from maskspeech.model.file import Model
from maskspeech.server.app import LARGEST_MESSAGE_BYTES, create_app
from maskspeech.server.settings import ServerSettings, is_loopback
from maskspeech.server.stopping import Stopping
from maskspeech.server.worker_process import warm_up
from maskspeech.support import progress
from maskspeech.support.errors import MaskSpeechError, UsageError

_SECONDS_FOR_RESULTS = 3.5  # The open streams get this long once the server is told to stop.
_SECONDS_TO_STOP = 4.5

_log = logging.getLogger(__name__)


def serve(model: Model, settings: ServerSettings, host: str, port: int) -> None:
    if settings.token is not None and not re.fullmatch(r"[\w.~+-]+", settings.token, re.ASCII):
        raise UsageError(
            "a token may hold only letters, digits and . _ ~ + -, since browsers can send no other"
        )
    if not (settings.token or is_loopback(host)):
        raise UsageError(f"other machines can reach {host}, so a token is needed; set MASKSPEECH_TOKEN")
    warm_up(model)
    _allow_many_connections()
    app = create_app(model, settings)
    services = app.state.services

    def finish() -> None:
        # A thread that is inside a C library cannot be stopped, and Python would wait for it at its exit.
        last_resort = threading.Timer(_SECONDS_TO_STOP, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
        deadline = time.monotonic() + _SECONDS_FOR_RESULTS
        while services.streams.open and time.monotonic() < deadline:
            time.sleep(0.02)

    listen(app, settings, services.stopping, host, port, finish)


def listen(
    app: ASGIApp,
    settings: ServerSettings,
    stopping: Stopping,
    host: str,
    port: int,
    finish: Callable[[], None] = lambda: None,
) -> None:
    """Serves until Ctrl-C or SIGTERM, and calls `finish` before the connections are closed.

    uvicorn runs in a thread, where it leaves the signals to us. It would close the streams at once.
    """
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise MaskSpeechError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    deadlines = _RequestDeadlines(app, settings.idle_seconds)
    config = uvicorn.Config(
        deadlines,
        http=deadlines.protocol(),
        log_level="warning",  # There is no line for each request, and so no file name is logged.
        proxy_headers=False,
        ws="websockets-sansio",
        ws_max_size=LARGEST_MESSAGE_BYTES,
        ws_per_message_deflate=False,
    )
    server = uvicorn.Server(config)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))  # That is how a server is meant to end.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A script's `&` starts it with SIGINT ignored.
    address = f"[{host}]" if ":" in host else host
    with listener, progress.shown_by(stopping.display), threadpool_limits(1):
        thread = threading.Thread(target=copy_context().run, args=(server.run, [listener]), daemon=True)
        thread.start()
        try:
            _log.info("Serving at http://%s:%d/", address, listener.getsockname()[1])
            while thread.is_alive():
                time.sleep(0.5)  # On Windows, Ctrl-C does not interrupt a `join`.
            raise MaskSpeechError("the server has stopped by itself")
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # `timeout` sends it twice.
            stopping.begun = True
            finish()
            server.should_exit = True
            thread.join(_SECONDS_TO_STOP)


class _RequestDeadlines:
    """Closes a connection on which no request begins in time, for which uvicorn would wait for ever."""

    def __init__(self, app: ASGIApp, seconds: float) -> None:
        self._app, self._seconds = app, seconds
        self._last_busy: dict[Any, float] = {}  # The key is the client's address and port.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client = scope.get("client")
        self._last_busy[client] = float("inf")
        try:
            await self._app(scope, receive, send)
        finally:
            if client in self._last_busy:
                self._last_busy[client] = time.monotonic()

    def protocol(self) -> type[asyncio.Protocol]:
        watch = self._watch

        class WatchedProtocol(H11Protocol):
            def connection_made(self, transport: Any) -> None:
                super().connection_made(transport)
                watch(transport, (transport.get_extra_info("peername") or ())[:2], is_new=True)

        return WatchedProtocol

    def _watch(self, transport: asyncio.Transport, client: Any, is_new: bool = False) -> None:
        if is_new:
            self._last_busy[client] = time.monotonic()
        left = self._seconds - max(0, time.monotonic() - self._last_busy.get(client, float("inf")))
        if transport.is_closing() or left <= 0:
            transport.close()
            self._last_busy.pop(client, None)
        else:
            asyncio.get_running_loop().call_later(left, self._watch, transport, client)


def _allow_many_connections() -> None:
    """Each is an open file, of which macOS allows 256 and Linux 1,024 until a process asks for more."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if most == resource.RLIM_INFINITY else most
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))
