"""The HTTP routes under /v1. They are plain functions, which FastAPI runs in threads."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from maskspeech.server.routes import comparing, detecting, held_files, page, restoring
from maskspeech.server.services import Shared

_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"description": 'Past the limit on size or duration: `{"error": cause}`'},
    422: {"description": 'Bad audio or a wrong call: `{"error": cause}`'},
    429: {"description": 'Too many uploads at once: `{"error": cause}`'},
}

# The guards check the token. This dependency only gives the API docs their Authorize button.
router = APIRouter(prefix="/v1", dependencies=[Depends(HTTPBearer(auto_error=False))])
for public in (detecting, comparing, restoring):
    router.include_router(public.router, responses=_REFUSALS)
for private in (page, held_files):
    router.include_router(private.router, prefix="/page", include_in_schema=False)


@router.get("/model")
def about(services: Shared) -> dict[str, Any]:
    """The model's manifest, and the server's limits."""
    model, settings = services.model, asdict(services.settings)
    limits = {key: value for key, value in settings.items() if key not in ("token", "origins")}
    facts = {"name": Path(model.name).name, "uses_reference": model.scorer.uses_reference}
    return {**model.manifest, **facts, "limits": limits}
