"""Refusals that come before any audio is read: of strangers, of other sites' pages, and of too much."""

import asyncio
import time
from contextlib import suppress
from hmac import compare_digest
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from maskspeech.server.refusals import BUSY, HANG_UP, IDLE, STOPPING, TOO_LARGE, close_code, refusal
from maskspeech.server.settings import ServerSettings, is_loopback
from maskspeech.server.stopping import Stopping

# Browsers cannot set a WebSocket's headers, and a token in its URL would end up in logs.
_TOKEN_PROTOCOL = "bearer"
_SLOWEST_UPLOAD_KB_A_SECOND = 2
_LEAST_BYTES_OF_A_STREAM = 64  # One that sends less counts as idle. Any packet has more.
_SECONDS_BETWEEN_CHECKS = 0.25


class _UnreadError(Exception):
    """The client does not take its answers, and so cannot be told why they end."""


class Guards:
    """Checks the caller of everything under /v1, limits uploads, and ends uploads and streams that stall."""

    def __init__(self, app: ASGIApp, settings: ServerSettings, stopping: Stopping) -> None:
        self._app, self._settings, self._stopping = app, settings, stopping
        self._uploads = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_upload = scope.get("method") == "POST"
        try:
            if scope.get("path", "").startswith("/v1"):
                _check_caller(scope, self._settings)
            if is_upload:
                self._check_size(int(Headers(scope=scope).get("content-length", 0)))
                self._check_room()
                receive, send = self._upload(receive), self._timed(send)
            elif scope["type"] == "websocket":
                self._stopping.check()
                idle = f"the stream was idle for {self._settings.idle_seconds:g} s"
                receive, send = self._patient(receive, _LEAST_BYTES_OF_A_STREAM, idle), self._timed(send)
        except HTTPException as error:
            await _turn_away(error, scope, receive, send)
            return
        self._uploads += is_upload
        try:
            with suppress(_UnreadError):
                await self._app(scope, receive, send)
        finally:
            self._uploads -= is_upload

    def _check_room(self) -> None:
        if self._uploads >= self._settings.uploads:
            cause = f"the server is busy with its limit of {self._settings.uploads} uploads; try again"
            raise HTTPException(BUSY, cause, {"Retry-After": "1"})

    def _check_size(self, size: int) -> None:
        if size > self._settings.upload_mb * 1e6:
            raise HTTPException(
                TOO_LARGE,
                f"the upload is larger than the limit of {self._settings.upload_mb:g} MB; send the sound "
                "alone as FLAC or M4A, or ask whoever runs the server for a higher limit",
            )

    def _upload(self, receive: Receive) -> Receive:
        """An upload need not state its length, so its bytes are counted too."""
        seconds, speed = self._settings.idle_seconds, _SLOWEST_UPLOAD_KB_A_SECOND
        cause = f"the upload stalled for {seconds:g} s, or was slower than {speed} kB a second"
        patient = self._patient(receive, 1000 * speed * seconds, cause)
        received, complete = 0, False

        async def limited() -> Message:
            nonlocal received, complete
            if complete:  # All that can still come is that the client has gone.
                return await receive()
            message = await patient()
            received += len(message.get("body", b""))
            complete = not message.get("more_body")
            self._check_size(received)
            return message

        return limited

    def _patient(self, receive: Receive, least_bytes: float, cause: str) -> Receive:
        """Waits the idle time in all for each `least_bytes`, so that a trickle cannot keep its place."""
        left, received = self._settings.idle_seconds, 0

        async def patient() -> Message:
            nonlocal left, received
            message = None
            while message is None:
                self._stopping.check()
                if left <= 0:
                    raise HTTPException(IDLE, cause, HANG_UP)
                since = time.monotonic()
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(left, _SECONDS_BETWEEN_CHECKS)):
                        message = await receive()
                left -= time.monotonic() - since
            received += len(message.get("body") or message.get("bytes") or b"")
            if received >= least_bytes:
                left, received = self._settings.idle_seconds, 0
            return message

        return patient

    def _timed(self, send: Send) -> Send:
        async def timed(message: Message) -> None:
            try:
                async with asyncio.timeout(self._settings.idle_seconds):
                    await send(message)
            except TimeoutError:
                raise _UnreadError from None

        return timed


async def accept(socket: WebSocket) -> None:
    """A browser hangs up unless the server names the protocol that carried its token."""
    await socket.accept(_TOKEN_PROTOCOL if _TOKEN_PROTOCOL in socket.scope["subprotocols"] else None)


async def _turn_away(error: HTTPException, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        response = await refusal(scope, error)
        await response(scope, receive, send)
        return
    socket = WebSocket(scope, receive, send)
    if error.status_code != 403:  # Only an accepted socket can be told why, which other sites are not.
        await accept(socket)
    if error.status_code == STOPPING:
        await socket.send_json({"type": "error", "error": error.detail})
    await socket.close(close_code(error), error.detail)


def _check_caller(scope: Scope, settings: ServerSettings) -> None:
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    # Without this, any site could point its own name at this machine and pass as the server's own page.
    if not settings.token and not is_loopback(_host_name(host)):
        raise HTTPException(
            403, "without a token, the server answers only to localhost and loopback addresses"
        )
    own = origin is None or origin.partition("://")[2].lower() == host.lower()
    if not own and origin not in settings.origins:
        raise HTTPException(403, "pages of this origin may not call the server; see --origin")
    if settings.token and not compare_digest(_offered_token(scope).encode(), settings.token.encode()):
        raise HTTPException(401, "the bearer token is missing or wrong", {"WWW-Authenticate": "Bearer"})


def _offered_token(scope: Scope) -> str:
    protocols = list(scope.get("subprotocols", ()))
    if protocols[:1] == [_TOKEN_PROTOCOL]:
        return "".join(protocols[1:2])
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
