"""The options of detection. The command, Python, HTTP, streams and archives all make this one value."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import wraps
from inspect import Parameter, signature
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Self, TypedDict, TypeVar, get_args

from maskspeech.audio import Source
from maskspeech.audio.reader import Upload
from maskspeech.detection.reference import ReferenceRecording, Span, checked_spans
from maskspeech.detection.speakers.clustering import MOST_SPEAKERS
from maskspeech.model.file import Model, check_of_masks
from maskspeech.support.digests import file_digest
from maskspeech.support.errors import AudioError, MaskSpeechError, UsageError, errors_in

if TYPE_CHECKING:
    from maskspeech.detection.recording_table import RecordingRow
    from maskspeech.timelines import turns

P = ParamSpec("P")
R = TypeVar("R")
Speakers = int | str | os.PathLike[str]  # "auto", a number, "channels" or a file of turns
CheckedSpeakers = int | Literal["auto", "channels"] | Path | Upload

_ONE_GROUP = ""  # No row of a table can name this group.


class StreamKeywords(TypedDict, total=False):
    """The options as the public functions take them. `Detector.detect` says what each means."""

    reference: Source | None
    reference_span: Span | Sequence[Span] | None
    threshold: float
    prior: float
    speakers: Speakers


class FileKeywords(StreamKeywords, total=False):
    tiers: str | Sequence[str] | None
    track: int | None
    channel: int | None


class Keywords(FileKeywords, total=False):
    same_microphone: bool


# The default of any other keyword is None.
_DEFAULTS: dict[str, Any] = {"threshold": 0.5, "prior": 0.5, "speakers": "auto", "same_microphone": False}


def spelt_out(function: Callable[P, R]) -> Callable[P, R]:
    """Shows `help` each keyword of a function's `**options: Unpack[...]`, and refuses any other keyword."""
    *own, options = signature(function).parameters.values()
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=_DEFAULTS.get(name), annotation=kind)
        for name, kind in get_args(options.annotation)[0].__annotations__.items()
    ]
    whole = signature(function).replace(parameters=[*own, *keywords])

    @wraps(function)
    def checked(*by_place: P.args, **by_name: P.kwargs) -> R:
        if unknown := by_name.keys() - whole.parameters.keys():
            raise TypeError(f"{function.__qualname__}() got an unexpected keyword argument {min(unknown)!r}")
        return function(*by_place, **by_name)

    checked.__signature__ = whole  # type: ignore[attr-defined]
    return checked


@dataclass(frozen=True, kw_only=True)
class Options:
    """`Options.of` makes them from what a user gives. They serve for any number of recordings."""

    reference: ReferenceRecording | None = None
    reference_spans: tuple[Span, ...] = ()
    threshold: float = 0.5
    prior: float = 0.5
    speakers: CheckedSpeakers = "auto"
    tiers: tuple[str, ...] = ()  # those that are people, in a file of turns
    track: int | None = None
    channel: int | None = None
    microphone: str | None = None  # the name of the group that shares one
    people: tuple[str, ...] = ()  # who speaks in the recording
    warns_of_verdicts: bool = True  # It is false for a caller that does not use them.

    def __post_init__(self) -> None:
        for name, value in (("threshold", self.threshold), ("prior", self.prior)):
            if not 0 < value < 1:
                raise UsageError(f"the {name} must lie between 0 and 1, not {value}")
        if self.reference and self.reference_spans:
            raise UsageError("give a reference recording or a reference span, not both")
        if self.speakers == "channels" and self.channel is not None:
            raise UsageError("choose one channel, or take a speaker from each channel, but not both")

    @classmethod
    def of(cls, model: Model, /, **given: Any) -> Self:
        """Checks the `Keywords` against the model, and reads a reference recording. Files may be uploads.

        Other keys are passed over, so a command or a form can hand over all that it has.
        """
        given = _DEFAULTS | given
        reference, tiers = given.get("reference"), given.get("tiers") or ()
        names = tiers.split(",") if isinstance(tiers, str) else tiers
        options = cls(
            reference=None if reference is None else ReferenceRecording(reference),
            reference_spans=checked_spans(given.get("reference_span")),
            threshold=given["threshold"],
            prior=given["prior"],
            speakers=parse_speakers(given["speakers"]),
            tiers=tuple(filter(None, (name.strip() for name in names))),
            track=given.get("track"),
            channel=given.get("channel"),
            microphone=_ONE_GROUP if given["same_microphone"] else None,
        )
        if options.has_reference and not model.scorer.uses_reference:
            raise UsageError(
                f"{model.name} cannot use a reference; the bundled model can, "
                "as can one trained with --init bundled, or a `compact` model whose speakers were heard "
                "in both classes"
            )
        if given["same_microphone"]:
            check_of_masks(model, "--same-microphone")
        if (options.speaker_count or 1) > 1 and not model.voices:
            raise UsageError(f"{model.name} cannot tell voices apart; give a file of turns, or `channels`")
        if options.reference:
            options.reference.read(model)
        return options

    def with_row(self, model: Model, row: "RecordingRow") -> Self:
        """A row's own options come before these. A fault in them costs only that recording."""
        count = len(row.people) if len(row.people) > 1 and model.voices else "auto"
        references = {"reference": row.reference, "reference_span": row.reference_spans}
        with errors_in(row.file, AudioError):
            own = self.of(model, speakers=row.speakers or count, **references)
        given = own if own.has_reference else self
        shared = "auto" if row.channel and self.speakers == "channels" else self.speakers
        speakers = own.speakers if row.speakers or shared == "auto" else shared
        return replace(
            self,
            reference=given.reference,
            reference_spans=given.reference_spans,
            speakers=speakers,
            track=row.track or self.track,
            channel=None if speakers == "channels" else row.channel or self.channel,
            microphone=row.microphone or self.microphone,
            people=row.people,
        )

    @property
    def settings(self) -> dict[str, Any]:
        """Gives what a recording's own verdict rests on, as JSON values. A file is given by its digest."""
        settings = dict(vars(self))
        del settings["microphone"], settings["people"], settings["warns_of_verdicts"]
        settings["reference_span"] = settings.pop("reference_spans")
        if self.reference:
            settings["reference"] = file_digest(str(self.reference.source))
        if isinstance(self.speakers, Path):
            settings["speakers"] = file_digest(self.speakers)
        return settings

    @property
    def has_reference(self) -> bool:
        return bool(self.reference or self.reference_spans)

    @property
    def speaker_count(self) -> int | None:
        return self.speakers if isinstance(self.speakers, int) else None

    def turns(self, recording_name: str) -> "turns.Speakers | None":
        """Gives None unless the speakers are given as a file."""
        if not isinstance(self.speakers, Path | Upload):
            return None
        from maskspeech.timelines.turns import read_speakers

        try:
            return read_speakers(self.speakers, recording_name, self.tiers)
        except MaskSpeechError as error:  # In an archive, the other recordings may have their turns.
            raise AudioError(str(error)) from error

    def check_turns_tell_apart(self, recordings: int) -> None:
        """A file with the turns of one recording answers to any name, and would be wrong for the others."""
        with suppress(AudioError):
            if recordings > 1 and self.turns(""):
                raise UsageError(
                    f"the turns are of one recording, not {recordings}; give an RTTM file that names each"
                )


def parse_speakers(given: Speakers | Upload, *, may_name_a_file: bool = True) -> CheckedSpeakers:
    """Text from a client must never name a file on the server.

    >>> parse_speakers(" Auto"), parse_speakers("2")
    ('auto', 2)
    """
    word = given.strip().lower() if isinstance(given, str) else ""
    if word in ("auto", "channels"):
        return "auto" if word == "auto" else "channels"
    if word.removeprefix("-").isdecimal() and len(word) < 10:
        given = int(word)
    if isinstance(given, Integral) and not isinstance(given, bool):
        if not 1 <= int(given) <= MOST_SPEAKERS:
            raise UsageError(f"the number of speakers must be from 1 to {MOST_SPEAKERS}, not {given}")
        return int(given)
    if isinstance(given, Upload):
        return given
    if not may_name_a_file:
        raise UsageError(
            f"speakers must be auto, a number, channels or an uploaded file of turns, not {given!r}"
        )
    if isinstance(given, str | os.PathLike) and os.path.isfile(given):  # noqa: PTH113 (no error for a long name)
        return Path(given)
    raise UsageError(
        f"speakers must be auto, a number, channels or a file of turns, and there is no file {str(given)!r}"
    )
