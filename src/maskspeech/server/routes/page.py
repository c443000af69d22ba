"""The web page's own routes, under /v1/page. They are no part of the API, and change with the page.

They give the sentences and the files that go with a result, so that the page need not write them again.
"""

import math
from itertools import pairwise
from typing import Annotated, Any

from fastapi import APIRouter, File

from maskspeech.comparison.hearing.audiogram import TYPICAL_AUDIOGRAMS
from maskspeech.detection.explanation import explain
from maskspeech.server.routes.comparing import FOR_THE_PAGE, MOST_MASKS, CompareForm, compared
from maskspeech.server.routes.detecting import label_file
from maskspeech.server.routes.forms import only_fields_of
from maskspeech.server.services import Progress, Shared
from maskspeech.support.errors import UsageError
from maskspeech.timelines.formats import FORMATS
from maskspeech.timelines.result import Result

router = APIRouter()


@router.get("/choices")
async def choices() -> dict[str, Any]:
    audiograms = {name: next(iter(each.ears.values())) for name, each in TYPICAL_AUDIOGRAMS.items()}
    return {"audiograms": audiograms, "most_masks": MOST_MASKS}


@router.get("/progress/{name}")
async def progress(services: Shared, name: str) -> Progress:
    return services.progress.get(name, Progress())


@router.post("/compare", dependencies=[only_fields_of(CompareForm)])
def compare(services: Shared, form: Annotated[CompareForm, File()]) -> dict[str, Any]:
    return compared(services, form, FOR_THE_PAGE)


@router.post("/describe")
def describe(services: Shared, result: Result) -> dict[str, Any]:
    """Gives the sentences and the files of a result that came from an upload or a stream."""
    _check_timeline(result)
    classes = services.model.task.classes
    return {
        "explanation": explain(result, classes).splitlines(),
        "files": {kind: label_file(result, kind, classes).embedded() for kind in FORMATS},
        "files_with_speakers": {
            kind: label_file(result, kind, classes, with_speakers=True).embedded()
            for kind in ("audacity", "rttm")
        },
    }


def _check_timeline(result: Result) -> None:
    edges = [0.0, *(segment.end for segment in result.segments)]
    spans = [(segment.start, segment.end) for segment in result.segments]
    figures = [result.duration, result.speech_seconds, result.p_mask or 0]
    figures += [segment.p_mask or 0 for segment in result.segments]
    figures += [speaker.speech_seconds + (speaker.p_mask or 0) for speaker in result.speakers]
    if not (
        spans == list(pairwise(edges))
        and all(start < end for start, end in spans)
        and 0 < edges[-1] == result.duration
        and all(map(math.isfinite, figures))
    ):
        raise UsageError("this is not a result of detect, whose segments cover the recording without gaps")
