"""Clear speech that the user names: another recording, or spans of this one. It belongs to its speaker."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Recording, Source
from maskspeech.audio.reader import Upload
from maskspeech.detection.bandwidth import FULL_HZ
from maskspeech.detection.evidence import RecordingEvidence, extract_evidence
from maskspeech.detection.link.receiver import holds_packets, receive_file
from maskspeech.detection.speakers.clustering import SAME_VOICE, likeness
from maskspeech.model.file import Model
from maskspeech.model.scorer import Evidence
from maskspeech.model.task import Task
from maskspeech.model.voices import EMBEDDING
from maskspeech.support.errors import AudioError, UsageError

Span = tuple[float, float]  # seconds
SHORT_REFERENCE_SECONDS = 3.0


@dataclass(frozen=True)
class Reference:
    rows: Evidence  # the scorer's, for each second with speech
    voice_sums: Evidence
    bandwidth_hz: int
    notes: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return float(self.rows[:, 0].sum())

    @property
    def usable(self) -> bool:
        return self.bandwidth_hz >= FULL_HZ

    def warnings(self, speech_bandwidth_hz: int) -> list[str]:
        warnings = list(self.notes)
        if self.seconds < SHORT_REFERENCE_SECONDS:
            warnings.append(
                f"the reference is too short, with {self.seconds:.1f} s of speech; give it about 10 s"
            )
        if self.bandwidth_hz != speech_bandwidth_hz:
            reach = "the full band" if self.usable else f"only about {self.bandwidth_hz / 1000:g} kHz"
            ending = "" if self.usable else ", so it was not used"
            warnings.append(
                f"the reference has another bandwidth than the recording: it reaches {reach}{ending}"
            )
        return warnings


class ReferenceRecording:
    """It is read once for each model that needs it. Only packets can need an earlier bundled model."""

    def __init__(self, source: Source | Upload) -> None:
        self.source = source
        self._by_model: dict[str, Reference] = {}
        self.encoded_by: str | None = None  # the model's name, if the reference is in packets

    def read(self, model: Model) -> None:
        recording = Recording(self.source)
        if holds_packets(recording):
            model, evidence = receive_file(model, recording)
            self.encoded_by = model.name
        else:
            evidence = extract_evidence(model, recording)
        self._by_model[model.name] = of_recording(model.task, evidence, recording.name)

    def for_model(self, model: Model, recording_name: str) -> Reference:
        if self.encoded_by not in (None, model.name):
            raise AudioError(f"{recording_name} and the reference were encoded with different models")
        if model.name not in self._by_model:
            self.read(model)
        return self._by_model[model.name]


def of_seconds(task: Task, evidence: RecordingEvidence, seconds: NDArray[np.int64]) -> Reference:
    voice_sums = evidence.voices[seconds].sum(axis=0)
    return Reference(evidence.scorer[seconds], voice_sums, evidence.bandwidth_hz(task, seconds))


def of_recording(task: Task, evidence: RecordingEvidence, name: str) -> Reference:
    spoken = np.flatnonzero(evidence.speech(task))
    if not len(spoken):
        raise AudioError(f"{name} has no speech, so it cannot be the reference")
    notes = tuple(f"in the reference, {warning}" for warning in evidence.warnings)
    return replace(of_seconds(task, evidence, spoken), notes=notes)


def owner_of(
    reference: Reference, evidence: RecordingEvidence, seconds_by_speaker: Sequence[NDArray[np.int64]]
) -> tuple[int | None, list[str]]:
    """Finds the speaker whom a reference recording is of, and what the user should know about that."""
    speaking = [number for number, seconds in enumerate(seconds_by_speaker) if len(seconds)]
    if not evidence.has_voices and len(speaking) > 1:
        return None, ["this model cannot tell whose voice the reference is, so it was not used; give a span"]
    if not (evidence.has_voices and speaking):
        return next(iter(speaking), None), []
    parts = [evidence.part(seconds_by_speaker[number]) for number in speaking]
    voices = np.array([reference.voice_sums, *(part.voices.sum(axis=0) for part in parts)])[:, EMBEDDING]
    alike = likeness(voices, np.array([reference.seconds, *(part.total()[0] for part in parts)]))[0, 1:]
    if alike.max() >= SAME_VOICE:
        return speaking[alike.argmax()], []
    if len(speaking) == 1:
        return speaking[0], ["the reference sounds like another voice; if it is, the verdict means little"]
    return None, ["the reference sounds like none of the speakers, so it was not used"]


def span_seconds(span: Span) -> tuple[int, int]:
    """Evidence comes by the second, so a span is rounded to whole seconds."""
    start = math.floor(span[0] + 0.5)
    return start, max(start + 1, math.floor(span[1] + 0.5))


def named_seconds(spans: Sequence[Span], count: int) -> NDArray[np.bool_]:
    named = np.zeros(count, np.bool_)
    for span in spans:
        named[slice(*span_seconds(span))] = True
    return named


def _parsed(text: str) -> Span:
    try:
        start, end = (float(part) for part in text.replace(",", ".").split(":"))
    except ValueError:
        raise UsageError(f"a reference span is START:END in seconds, such as 0:10, not {text!r}") from None
    return start, end


def checked_spans(given: Span | Sequence[Span] | Sequence[str] | None) -> tuple[Span, ...]:
    """Takes one span or several, as numbers or as they are typed.

    >>> checked_spans(["0:10", "", "20,5:30"])
    ((0.0, 10.0), (20.5, 30.0))
    """
    if isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        given = [_parsed(text) for text in given if text]
    with suppress(ValueError):  # The spans may be of several lengths.
        if given is None or np.shape(given) == (0,):
            return ()
        spans = np.atleast_2d(given)
        are_pairs = spans.dtype.kind in "iuf" and spans.shape[1:] == (2,)
        if are_pairs and all(0 <= start < end < math.inf for start, end in spans):
            return tuple((float(start), float(end)) for start, end in spans)
    raise UsageError(f"a reference span needs a start of 0 or more and a later end, in seconds, not {given}")


def check_spans_fit(spans: Sequence[Span], speech: NDArray[np.floating], duration: float, name: str) -> None:
    for span in spans:
        start, end = span_seconds(span)
        described = f"{name} ({duration:.1f} s): the reference span {span[0]:g}:{span[1]:g}"
        if start >= len(speech):
            raise AudioError(f"{described} lies beyond the end")
        if named_seconds(spans, max(1, round(duration))).all():
            raise AudioError(f"{described} leaves nothing to judge")
        if not speech[start:end].any():
            end = min(end, len(speech))
            raise AudioError(f"{name} has no speech from {start} to {end} s, so that cannot be the reference")
