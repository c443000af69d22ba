"""/v1/detect: its form, and its answer in each format."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Response
from pydantic import Field

from maskspeech.audio.reader import Upload
from maskspeech.detection import recordings
from maskspeech.detection.options import Options, parse_speakers
from maskspeech.server.routes.downloads import Download, named_after
from maskspeech.server.routes.forms import (
    AudioForm,
    Form,
    OptionalFile,
    OptionalNumber,
    TextOrFile,
    as_upload,
    only_fields_of,
)
from maskspeech.server.services import Services, Shared
from maskspeech.timelines.formats import FORMATS, format_for
from maskspeech.timelines.result import Result

router = APIRouter()


class DetectionFields(Form):
    reference: Annotated[OptionalFile, Field(description="One of the speakers, with no mask.")] = None
    reference_span: list[str] = Field([], description="START:END in seconds. It may repeat.", examples=[[""]])
    threshold: float = 0.5
    prior: float = 0.5
    speakers: Annotated[
        TextOrFile, Field(description="auto, a number, channels, or a file of turns: RTTM, TextGrid or ELAN.")
    ] = "auto"
    tiers: Annotated[str, Field(description="The tiers of a file of turns that are people: NAME,NAME.")] = ""
    track: Annotated[OptionalNumber, Field(description="The sound track to read, from 1.")] = None
    channel: Annotated[OptionalNumber, Field(description="The channel to read, from 1.")] = None
    same_microphone: Annotated[bool, Field(description="The speakers share a device and a setting.")] = False

    def keywords(self, most_seconds: float) -> dict[str, Any]:
        """Gives the fields as Python takes them."""
        speakers = self.speakers if isinstance(self.speakers, str) else as_upload(self.speakers, most_seconds)
        return dict(self) | {
            "reference": self.reference and as_upload(self.reference, most_seconds),
            "speakers": parse_speakers(speakers, may_name_a_file=False),
        }


class DetectForm(DetectionFields, AudioForm):
    format: Literal[*FORMATS] = "json"  # type: ignore[valid-type]


@router.post("/detect", response_model=Result, dependencies=[only_fields_of(DetectForm)])
def detect(services: Shared, form: Annotated[DetectForm, File()]) -> Response:
    """Who wears a mask, and when: what `maskspeech detect` prints."""
    result = judge(services, as_upload(form.audio, services.settings.audio_seconds), form)
    return label_file(result, form.format, services.model.task.classes).response()


def judge(services: Services, audio: Upload, form: DetectionFields) -> Result:
    options = Options.of(services.model, **form.keywords(audio.most_seconds))
    return recordings.detect(services.model, audio, options)


def label_file(result: Result, kind: str, classes: tuple[str, str], with_speakers: bool = False) -> Download:
    files = [result.file] if result.file else []
    chosen = format_for(kind, files, classes=classes, with_speakers=with_speakers)
    text = chosen.header + chosen.render(result)
    return Download(named_after(result.file, FORMATS[kind].suffix), text.encode())
