"""/v1/restore: its form, and its answer."""

from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Annotated, BinaryIO, Literal, cast

from fastapi import APIRouter, File, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import Field

from maskspeech.audio import Recording
from maskspeech.audio.original import video_suffix
from maskspeech.audio.reader import Upload
from maskspeech.audio.writer import file_kind
from maskspeech.detection.recordings import detect
from maskspeech.restoration.loss import given_loss
from maskspeech.restoration.output import Output
from maskspeech.restoration.restorer import Restorer
from maskspeech.restoration.result import Restoration
from maskspeech.server.routes.detecting import DetectionFields
from maskspeech.server.routes.downloads import media_type, named_after, streamed
from maskspeech.server.routes.forms import (
    AudioForm,
    TextOrFile,
    as_upload,
    name_of,
    only_fields_of,
    read_as_path,
)
from maskspeech.server.services import Services, Shared
from maskspeech.simulation.curves import Curve
from maskspeech.simulation.masks import NAMED_CURVES
from maskspeech.support.errors import TooLongError, UsageError
from maskspeech.timelines.interval import total_seconds

# A small compressed upload can unfold into a huge answer, so the limit on duration is for 48-kHz stereo.
# A video's sound stays compressed, and may be 5.1.
_USUAL_SAMPLES_A_SECOND, _VIDEO_SAMPLES_A_SECOND = 2 * 48_000, 6 * 48_000

router = APIRouter()


class RestoreFields(DetectionFields):
    mask: Annotated[
        TextOrFile,
        Field(description=f"{', '.join(NAMED_CURVES)}, or the file of a curve. Default: estimate it."),
    ] = ""
    mask_name: Annotated[str, Field(description="Which curve, if the file holds several.")] = ""
    whole: Annotated[bool, Field(description="Treat all speech as masked.")] = False
    format: Annotated[
        Literal["wav", "flac", "aiff", "mp3", "m4a", "opus", "mp4", "mov", "mkv", "webm", "video", "json"],
        Field(
            description="video keeps a video's own format, and gives WAV for audio. json says what was done."
        ),
    ] = "wav"


class RestoreForm(RestoreFields, AudioForm):
    pass


@router.post("/restore", response_class=Response, dependencies=[only_fields_of(RestoreForm)])
def restore(services: Shared, form: Annotated[RestoreForm, File()]) -> Response:
    """The recording, with masked speech given back what the mask took.

    The header `X-Restored-Seconds` is 0 if there was nothing to restore.
    """
    done, file = restored(services, as_upload(form.audio, services.settings.audio_seconds), form)
    if form.format == "json":
        file.close()
        return JSONResponse(replace(done, output=None).to_dict())
    name, seconds = str(done.output), total_seconds(done.stretches)
    return streamed(name, file, media_type(name), {"X-Restored-Seconds": f"{seconds:g}"})


def restored(services: Services, audio: Upload, form: RestoreFields) -> tuple[Restoration, BinaryIO]:
    """Returns what was done, and a temporary file of the audio, which the caller closes."""
    loss = _loss(form.mask, form.mask_name.strip())
    restorer = Restorer.for_model(services.model, loss, **form.keywords(audio.most_seconds))
    recording = Recording(audio, form.track)
    rate, channels = recording.header()[0], recording.channel_count()
    suffix = ".wav" if form.format in ("json", "video") else f".{form.format}"
    if form.format == "video":
        suffix = (video_suffix(recording) or suffix).lower().replace(".m4v", ".mp4")
    name = named_after(audio.name, f" restored{suffix}")
    samples_a_second = _VIDEO_SAMPLES_A_SECOND if file_kind(name).holds_video else _USUAL_SAMPLES_A_SECOND
    most_seconds = audio.most_seconds * samples_a_second / (rate * channels)
    found = detect(services.model, audio, restorer.options)
    if found.duration > most_seconds:
        raise TooLongError(
            f"{audio.name} is longer than the limit of {most_seconds:.0f} s "
            f"for restoring {channels} channels at {rate} Hz"
        )
    with ExitStack() as on_failure:
        file = cast(BinaryIO, on_failure.enter_context(TemporaryFile()))
        done = restorer.restore(audio, found, Output(name, file))
        on_failure.pop_all()
    return done, file


def _loss(given: UploadFile | str, curve_name: str) -> Curve | None:
    if not isinstance(given, str):
        try:
            return read_as_path(
                given, lambda path: given_loss(f"{path}:{curve_name}" if curve_name else path)
            )
        except UsageError as error:
            raise UsageError(str(error).replace(f"write {name_of(given)}:NAME,", "give mask_name,")) from None
    if (name := given.strip().lower()) and name not in NAMED_CURVES:
        raise UsageError(f"mask must be {', '.join(NAMED_CURVES)} or an uploaded curve, not {given!r}")
    return NAMED_CURVES.get(name)
