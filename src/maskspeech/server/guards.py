"""Refusals that come before any audio is read: of strangers, of other sites' pages, and of too much."""

import asyncio
from hmac import compare_digest
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from maskspeech.server.settings import Settings, is_loopback

POLICY_VIOLATION = 1008
# Browsers cannot set a WebSocket's headers, and a token in its URL would end up in logs.
TOKEN_PROTOCOL = "bearer"


class Gate:
    """Checks the caller of everything under /v1."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] in ("http", "websocket") and scope["path"].startswith("/v1")
        refusal = self._refusal(scope) if guarded else None
        if refusal is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            status, cause = refusal
            headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"error": cause}, status, headers)(scope, receive, send)
        else:
            socket = WebSocket(scope, receive, send)
            if refusal[0] == 401:  # only an accepted socket can be told why
                await socket.accept(protocol_of(scope))
            await socket.close(POLICY_VIOLATION, refusal[1])

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers, token = Headers(scope=scope), self._settings.token
        host, origin = headers.get("host", ""), headers.get("origin")
        # Without this, any site could point its own name at this machine and pass as the server's own page.
        if not token and not is_loopback(_host_name(host)):
            return 403, "without a token, the server answers only to localhost and loopback addresses"
        own = origin is None or origin.partition("://")[2].lower() == host.lower()
        if not own and origin not in self._settings.origins:
            return 403, "pages of this origin may not call the server; see --origin"
        if token and not compare_digest(_offered_token(scope).encode(), token.encode()):
            return 401, "the bearer token is missing or wrong"
        return None


def protocol_of(scope: Scope) -> str | None:
    return TOKEN_PROTOCOL if TOKEN_PROTOCOL in scope["subprotocols"] else None


def _offered_token(scope: Scope) -> str:
    protocols = list(scope.get("subprotocols", ()))
    if protocols[:1] == [TOKEN_PROTOCOL]:
        return "".join(protocols[1:2])
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


class UploadLimits:
    """Holds uploads to their number, size and idle time, whether or not they state a length."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._running = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        try:
            self._check_size(int(Headers(scope=scope).get("content-length", 0)))
            if self._running >= self._settings.uploads:
                cause = f"the server is busy with its limit of {self._settings.uploads} uploads; try again"
                raise HTTPException(429, cause, {"Retry-After": "1"})
        except HTTPException as refusal:
            response = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)
            await response(scope, receive, send)
            return
        self._running += 1
        try:
            await self._app(scope, self._limited(receive), send)
        finally:
            self._running -= 1

    def _limited(self, receive: Receive) -> Receive:
        received = 0

        async def limited() -> Message:
            nonlocal received
            try:
                message = await asyncio.wait_for(receive(), self._settings.idle_seconds)
            except TimeoutError:
                raise HTTPException(
                    408, f"the upload stalled for {self._settings.idle_seconds:g} s"
                ) from None
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        return limited

    def _check_size(self, size: int) -> None:
        if size > self._settings.upload_mb * 1e6:
            raise HTTPException(
                413, f"the upload is larger than the limit of {self._settings.upload_mb:g} MB"
            )
