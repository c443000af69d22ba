"""A recording that has been read, with all that is known of it. It is judged again as more becomes known."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.answers import Correction, confirmed_seconds, corrected_speakers
from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.gate import speech_seconds
from maskspeech.detection.judging.known import CLEAR, MASKED, Known, Labels
from maskspeech.detection.judging.sensitivity import Sensitivity
from maskspeech.detection.others.microphone import MicrophoneGroup
from maskspeech.detection.reference import Reference, Span, named_seconds
from maskspeech.detection.speakers.spans import SpeakerSpans
from maskspeech.model.file import Model
from maskspeech.timelines.interval import is_automatic


@dataclass(frozen=True)
class Case:
    model: Model
    evidence: RecordingEvidence
    spans: SpeakerSpans
    sensitivity: Sensitivity = field(default_factory=Sensitivity)
    reference: Reference | None = None
    reference_spans: tuple[Span, ...] = ()
    warnings: tuple[str, ...] = ()  # about the file of turns
    microphone: str | None = None  # the name of its group
    # These speakers may be in other recordings too, as named by the user's table and by listeners.
    people: tuple[str, ...] = ()
    renamed: tuple[str, ...] = ()
    answers: Labels | None = None  # Answered speech is still judged, as all speech is.
    elsewhere: Mapping[str, Known] = field(default_factory=dict)  # by speaker, from their other recordings
    group: MicrophoneGroup | None = None
    warns_of_verdicts: bool = True

    @cached_property
    def speech(self) -> NDArray[np.floating]:
        return speech_seconds(self.model.task, self.evidence)

    @cached_property
    def named(self) -> NDArray[np.bool_]:
        """Marks the seconds of the reference spans."""
        return named_seconds(self.reference_spans, len(self.evidence.rows))

    @property
    def is_related(self) -> bool:
        return self.microphone is not None or bool(self.people or self.renamed)

    @property
    def setting(self) -> str:
        """It is equal for recordings whose evidence can be compared: of one microphone, and by one model."""
        return json.dumps([self.microphone, self.model.name])

    def corrected(self, corrections: Sequence[Correction]) -> Self:
        if not corrections:
            return self
        spans, answers = corrected_speakers(self.spans, corrections)
        labels = np.zeros(len(spans.speaker), np.int8)
        for label, name in zip((CLEAR, MASKED), self.model.task.classes, strict=True):
            labels[confirmed_seconds(answers, name, len(labels))] = label
        renamed = tuple(name for name in spans.names[len(self.spans.names) :] if not is_automatic(name))
        return replace(self, spans=spans, answers=labels, renamed=renamed)
