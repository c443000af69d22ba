"""The application, and running it."""

import logging
import re
import signal
import socket
import sys
from pathlib import Path
from typing import Any

import numpy as np
import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from maskspeech import __version__, progress
from maskspeech.audio import RATE
from maskspeech.detection.detector import Detector
from maskspeech.errors import MaskSpeechError, MissingExtraError, TooLongError, UsageError
from maskspeech.model.file import Model
from maskspeech.server.guards import Gate, UploadLimits
from maskspeech.server.routes import routes
from maskspeech.server.settings import Settings, is_loopback
from maskspeech.server.streams import Streams

LARGEST_MESSAGE_BYTES = 4 << 20
_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'"
_DESCRIPTION = """Hear whether a speaker wears a face mask.

The WebSocket at `/v1/stream` takes binary messages of PCM or packets, and the text `close`. It sends JSON: an
`update` for each second, then the `result`. Its query takes `encoding` (s16, f32 or packets), `rate`,
`channels`, `calibrate`, `reference_bytes`, `threshold` and `prior`."""

_log = logging.getLogger(__name__)


def create_app(model: Model, settings: Settings) -> FastAPI:
    app = FastAPIOffline(title="maskspeech", version=__version__, description=_DESCRIPTION, redoc_url=None)
    streams = Streams(model, settings)
    app.include_router(routes(model, settings))
    app.add_api_websocket_route("/v1/stream", streams.serve)
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/healthz")
    async def health() -> dict[str, Any]:
        """Needs no token."""
        return {"status": "ok", "streams": streams.open}

    for kind in (MaskSpeechError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refusal)
    app.add_middleware(UploadLimits, settings=settings)
    app.add_middleware(Gate, settings=settings)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=settings.origins, allow_methods=["*"], allow_headers=["*"]
        )
    return app


async def _refusal(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        causes = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
        return JSONResponse({"error": "; ".join(causes)}, 422)
    statuses: dict[type, int] = {TooLongError: 413, MissingExtraError: 501}
    return JSONResponse({"error": str(error)}, statuses.get(type(error), 422))


def serve(model: Model, settings: Settings, host: str, port: int) -> None:
    if settings.token is not None and not re.fullmatch(r"[\w.~+-]+", settings.token, re.ASCII):
        raise UsageError(
            "a token may hold only letters, digits and . _ ~ + -, since browsers can send no other"
        )
    if not (settings.token or is_loopback(host)):
        raise UsageError(f"other machines can reach {host}, so a token is needed; set MASKSPEECH_TOKEN")
    # Refuses a model that cannot hear live audio, and compiles its kernels before the first client waits.
    Detector(model).detect((np.zeros(RATE), RATE))
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise MaskSpeechError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    config = uvicorn.Config(
        create_app(model, settings),
        log_level="warning",  # no line for each request, and so no file names
        ws_max_size=LARGEST_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=5,
    )
    _log.info("Serving at http://%s:%d/", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
    # uvicorn raises the signal again once it has stopped, and dying of it would orphan the comparing process.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
    with listener, progress.shown_by(None), threadpool_limits(1):
        uvicorn.Server(config).run([listener])
