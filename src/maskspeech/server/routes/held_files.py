"""The page uploads a recording once. It is then judged, restored, played and drawn from the server's copy."""

from typing import Annotated, Any

from fastapi import APIRouter, File, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from maskspeech.audio import Recording
from maskspeech.detection.link.receiver import holds_packets
from maskspeech.server.held import Held
from maskspeech.server.routes.detecting import DetectionFields, judge
from maskspeech.server.routes.downloads import streamed
from maskspeech.server.routes.forms import only_fields_of
from maskspeech.server.routes.restoring import RestoreFields, restored
from maskspeech.server.services import Shared
from maskspeech.server.shared_file import SharedFile
from maskspeech.server.sound import BYTES, PRIVATE, Part, bytes_response, sound_response
from maskspeech.support.errors import MaskSpeechError

_WRITTEN_AT_ONCE_BYTES = 4 << 20

router = APIRouter(prefix="/files")


class PartOfTrack(Part):
    track: int | None = None
    channel: int | None = None


@router.post("")
async def hold(services: Shared, request: Request, name: str) -> dict[str, Any]:
    """The body is the file. Its `duration` is what its header states, if anything."""
    file, waiting = SharedFile(), bytearray()
    try:
        async for piece in request.stream():
            waiting += piece
            if len(waiting) >= _WRITTEN_AT_ONCE_BYTES:
                await run_in_threadpool(file.append, bytes(waiting))
                waiting.clear()
        await run_in_threadpool(file.append, bytes(waiting))
    except ClientDisconnect:
        raise MaskSpeechError("the client has gone") from None
    held = Held(name, file, services.settings.audio_seconds)
    duration = await run_in_threadpool(_stated_seconds, Recording(held.upload()))
    return {"key": services.held.add(held), "duration": duration}


def _stated_seconds(recording: Recording) -> float | None:
    return None if holds_packets(recording) else recording.header()[1]


@router.put("/{key}")
def renew(services: Shared, key: str) -> None:
    services.held.use(key)


@router.delete("/{key}")
def drop(services: Shared, key: str) -> None:
    services.held.drop(key)


@router.get("/{key}")
def download(services: Shared, key: str) -> Response:
    upload = services.held.use(key).upload()
    return streamed(upload.name, upload.file, BYTES, PRIVATE)


@router.post("/{key}/detect", dependencies=[only_fields_of(DetectionFields)])
def detect(services: Shared, key: str, form: Annotated[DetectionFields, File()]) -> dict[str, Any]:
    return judge(services, services.held.use(key).upload(), form).to_dict()


@router.post("/{key}/restore", dependencies=[only_fields_of(RestoreFields)])
def restore(services: Shared, key: str, form: Annotated[RestoreFields, File()]) -> dict[str, Any]:
    """Says what was done. The restored recording is held in its turn."""
    done, file = restored(services, services.held.use(key).upload(), form)
    held = Held(str(done.output), SharedFile(file), services.settings.audio_seconds)
    return {"key": services.held.add(held), "done": done.to_dict()}


@router.get("/{key}/sound")
def sound(services: Shared, key: str, part: Annotated[PartOfTrack, Query()]) -> Response:
    return sound_response(services.held.use(key).sound(part.track, part.channel).samples(part))


@router.get("/{key}/picture")
def picture(services: Shared, key: str, part: Annotated[PartOfTrack, Query()]) -> Response:
    return bytes_response(services.held.use(key).sound(part.track, part.channel).picture(part))
