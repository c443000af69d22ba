"""The review's application. It has the guards of `serve`, and listens on this machine alone."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from maskspeech.archive.answering import StaleError
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.server.app import add_guards, add_page
from maskspeech.server.review.routes import router
from maskspeech.server.review.session import Session
from maskspeech.server.running import listen
from maskspeech.server.settings import ServerSettings
from maskspeech.server.stopping import Stopping

_PAGE = Path(__file__).with_name("page")
_SETTINGS = ServerSettings(upload_mb=1)  # Only answers are sent.


def create_app(folder: ResultsFolder, stopping: Stopping) -> FastAPI:
    app = FastAPI(openapi_url=None)  # The routes are the page's own, and no promise to programs.
    app.state.session = Session(folder)
    app.include_router(router)
    app.mount("/review", StaticFiles(directory=_PAGE))
    add_page(app, _PAGE / "index.html")
    add_guards(app, _SETTINGS, stopping)
    app.add_exception_handler(StaleError, lambda _, error: JSONResponse({"error": str(error)}, 409))
    return app


def serve(folder: ResultsFolder, port: int) -> None:
    """Serves until it is told to stop. The process goes on, since there are tables to write."""
    stopping = Stopping()
    listen(create_app(folder, stopping), _SETTINGS, stopping, "127.0.0.1", port)
