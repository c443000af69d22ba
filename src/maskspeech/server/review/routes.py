"""What the review's page calls. A recording is named by its number in the run, and never by a path."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from pydantic import BaseModel

from maskspeech.archive import answering
from maskspeech.archive.exchange.outgoing import handed_out
from maskspeech.server.review import sounds
from maskspeech.server.review.clearest import clearest
from maskspeech.server.review.session import Session, View, readable, recording_view
from maskspeech.server.sound import Part, Seconds, bytes_response, sound_response
from maskspeech.timelines.interval import Interval

_LISTED_AT_ONCE = 50

router = APIRouter(prefix="/v1")


class HeardSpan(BaseModel):
    start: Seconds
    end: Seconds


class PartOfSound(Part):
    sound: str | None = None  # This is the key of the sound that the page shows.


async def _session(request: Request) -> Session:
    return request.app.state.session


ThisSession = Annotated[Session, Depends(_session)]
Text = Annotated[str, Body(embed=True)]
Spans = Annotated[list[HeardSpan], Body(min_length=1)]


@router.get("/next")
def next_question(session: ThisSession) -> View:
    return session.view(session.next_number())


@router.get("/recordings")
def recordings(
    session: ThisSession, start: Annotated[int, Query(ge=0, lt=2**31)] = 0, containing: str = ""
) -> View:
    found = session.folder.search(containing, start, _LISTED_AT_ONCE + 1)
    return {
        "recordings": list(map(recording_view, found[:_LISTED_AT_ONCE])),
        "more": len(found) > _LISTED_AT_ONCE,
    }


@router.get("/failures")
def failures(session: ThisSession) -> list[View]:
    return [{"name": readable(name), "cause": readable(cause)} for name, cause in session.folder.failures()]


@router.get("/recordings/{number}")
def recording(session: ThisSession, number: int) -> View:
    return session.view(number)


@router.get("/recordings/{number}/sound")
def sound(session: ThisSession, number: int, part: Annotated[PartOfSound, Query()]) -> Response:
    with session.playing(number, part.sound) as listed:
        return sound_response(sounds.samples(session.folder, listed, part))


@router.get("/recordings/{number}/picture")
def picture(session: ThisSession, number: int, part: Annotated[PartOfSound, Query()]) -> Response:
    with session.playing(number, part.sound) as listed:
        return bytes_response(sounds.picture(listed, part))


@router.get("/recordings/{number}/clearest")
def clearest_speech(
    session: ThisSession, number: int, speaker: str, start: Seconds, end: Seconds
) -> View | None:
    found = clearest(session.folder, number, speaker, (start, end))
    return recording_view(session.folder.recording(found.number)) | vars(found) if found else None


@router.post("/recordings/{number}/answers")
def answer(
    session: ThisSession,
    number: int,
    state: Text,
    spans: Spans,
    label: Text,
    speaker: Annotated[str | None, Body()] = None,
    withdrawn: Annotated[tuple[HeardSpan, ...], Body()] = (),
    stay: Annotated[bool, Body()] = False,
) -> View:
    """`withdrawn` is left to the model again. With `stay`, the next question is of the same recording."""
    answers = [Interval(each.start, each.end) for each in withdrawn]
    answers += [Interval(each.start, each.end, label, speaker) for each in spans]
    with session.changing(number, state):
        answering.answer(session.folder, number, answers)
    return session.view(number if stay else session.next_number())


@router.post("/recordings/{number}/names")
def rename(session: ThisSession, number: int, state: Text, old: Text, new: Text) -> View:
    with session.changing(number, state):
        answering.rename(session.folder, number, old, new)
    return session.view(number)


@router.post("/recordings/{number}/speaker")
def reassign(session: ThisSession, number: int, state: Text, spans: Spans, speaker: Text) -> View:
    with session.changing(number, state):
        answering.reassign(session.folder, number, spans, speaker)
    return session.view(number)


@router.post("/recordings/{number}/labels/{format_name}")
def labels(
    session: ThisSession,
    number: int,
    format_name: Literal["elan", "textgrid", "audacity", "csv"],
    sound: str | None = None,
    with_speakers: bool = False,
) -> View:
    """The folder notes what it has handed out, to tell later what was corrected."""
    name, text = handed_out(session.folder, session.listed(number, sound), format_name, with_speakers)
    return {"name": readable(name), "text": readable(text)}


@router.post("/undo")
def undo(session: ThisSession, key: Text) -> View:
    return session.undo(key, redo=False)


@router.post("/redo")
def redo(session: ThisSession, key: Text) -> View:
    return session.undo(key, redo=True)
