"""The application: its routes, its guards and its refusals."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from maskspeech.model.file import Model
from maskspeech.server import routes
from maskspeech.server.guards import Guards
from maskspeech.server.refusals import REFUSALS, refusal
from maskspeech.server.services import Services
from maskspeech.server.settings import ServerSettings
from maskspeech.server.stopping import Stopping
from maskspeech.support.version import __version__

LARGEST_MESSAGE_BYTES = 4 << 20
_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'"
_DESCRIPTION = """Hear whether a speaker wears a face mask.

The WebSocket at `/v1/stream` takes binary messages of PCM or packets, and the text `close`. It sends JSON: an
`update` for each second, then the `result`. Its query takes `encoding` (s16, f32 or packets), `rate`,
`channels`, `calibrate`, `reference_bytes`, `threshold`, `prior` and `speakers`."""


def create_app(model: Model, settings: ServerSettings) -> FastAPI:
    app = FastAPIOffline(title="maskspeech", version=__version__, description=_DESCRIPTION, redoc_url=None)
    services = app.state.services = Services(model, settings)
    app.include_router(routes.router)
    app.add_api_websocket_route("/v1/stream", services.streams.serve)
    add_page(app, _PAGE / "index.html")

    @app.get("/healthz")
    async def health() -> dict[str, Any]:
        """Needs no token."""
        return {"status": "ok", "streams": services.streams.open}

    add_guards(app, settings, services.stopping)
    return app


def add_page(app: FastAPI, index: Path) -> None:
    """`index` at the root, and the parts that all pages share under /page."""
    # Windows' registry may call these text/plain, which browsers refuse to run or apply.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(index, headers={"Content-Security-Policy": _PAGE_POLICY})


def add_guards(app: FastAPI, settings: ServerSettings, stopping: Stopping) -> None:
    for error in REFUSALS:
        app.add_exception_handler(error, refusal)
    app.add_middleware(Guards, settings=settings, stopping=stopping)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=settings.origins, allow_methods=["*"], allow_headers=["*"]
        )
