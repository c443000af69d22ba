"""The HTTP routes under /v1. They are plain functions, which FastAPI runs in threads."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, TypeGuard

from fastapi import APIRouter, Depends, File, Form, UploadFile
from fastapi.security import HTTPBearer
from joblib.externals.loky import get_reusable_executor

from maskspeech.audio import Recording, Samples
from maskspeech.audio.reader import Upload
from maskspeech.detection.decision import Decision
from maskspeech.detection.detector import judge, prepare_reference
from maskspeech.detection.reference import parse_span
from maskspeech.detection.result import Result
from maskspeech.errors import require_extra
from maskspeech.model.file import Model
from maskspeech.server.settings import Settings

_HIGHEST_COMPARE_RATE = 48_000
_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"description": 'Past the limit on size or duration: `{"error": cause}`'},
    422: {"description": 'Bad audio or a wrong call: `{"error": cause}`'},
    429: {"description": 'Too many uploads at once: `{"error": cause}`'},
}


def routes(model: Model, settings: Settings) -> APIRouter:
    # The gate checks the token; this dependency only gives the API docs their Authorize button.
    router = APIRouter(prefix="/v1", dependencies=[Depends(HTTPBearer(auto_error=False))])

    @router.post("/detect", responses=_REFUSALS)
    def detect(
        audio: Annotated[UploadFile, File(description="A recording, or packets from `maskspeech encode`.")],
        reference: Annotated[UploadFile | None, File(description="The same speaker with no mask.")] = None,
        reference_span: Annotated[str | None, Form(description="START:END, in seconds.")] = None,
        threshold: Annotated[float, Form()] = 0.5,
        prior: Annotated[float, Form()] = 0.5,
    ) -> Result:
        """What `maskspeech detect --format json` prints."""
        clear = _upload(reference, settings.audio_seconds) if _chosen(reference) else None
        given = prepare_reference(model, clear, parse_span(reference_span or None))
        return judge(model, _upload(audio, settings.audio_seconds), Decision(threshold, prior), given)

    @router.post("/compare", responses=_REFUSALS)
    def compare(
        clear: UploadFile, masked: UploadFile, control: Annotated[UploadFile | None, File()] = None
    ) -> dict[str, Any]:
        """What `maskspeech compare --format json` prints. Needs the `analysis` extra."""
        require_extra("analysis", "pocketsphinx", "pystoi", "rapidfuzz")
        from maskspeech.comparison import run

        files = [clear, masked, *([control] if _chosen(control) else [])]
        recordings = [Recording(_upload(file, settings.compare_seconds)) for file in files]
        # The phone decoder holds Python's lock, which would stall every stream, so it gets a process.
        result = (
            get_reusable_executor(1, timeout=600).submit(run.compare, *map(_decoded, recordings)).result()
        )
        names = {"clear": recordings[0].name, "masked": recordings[1].name}
        warnings = [f"{each.name}: {warning}" for each in recordings for warning in each.warnings]
        pairs = [replace(pair, **names) for pair in result.pairs]
        return replace(
            result, mask=names["masked"], pairs=pairs, warnings=warnings + result.warnings
        ).to_dict()

    @router.get("/model")
    def about() -> dict[str, Any]:
        """The model's manifest, and the server's limits."""
        limits = {key: value for key, value in asdict(settings).items() if key not in ("token", "origins")}
        facts = {"name": Path(model.name).name, "uses_reference": model.scorer.uses_reference}
        return {**model.manifest, **facts, "limits": limits}

    return router


def _chosen(file: UploadFile | None) -> TypeGuard[UploadFile]:
    """A form whose optional file was left blank still sends a part, with no name and no content."""
    return file is not None and bool(file.filename or file.size)


def _upload(file: UploadFile, most_seconds: float) -> Upload:
    return Upload(file.filename or "the upload", file.file, most_seconds)


def _decoded(recording: Recording) -> tuple[Samples, int]:
    rate = min(recording.header()[0], _HIGHEST_COMPARE_RATE)
    return recording.read(rate), rate
