"""A recording that has been read, with all that is known of it. It is judged again as more becomes known."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.answers import Correction, confirmed_labels, corrected_speakers
from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.judging.known import Known, Labels
from maskspeech.detection.options import Options
from maskspeech.detection.others.microphone import MicrophoneGroup
from maskspeech.detection.reference import Reference, named_seconds
from maskspeech.detection.speakers.clustering import from_voices
from maskspeech.detection.speakers.spans import SpeakerSpans, one_speaker
from maskspeech.model.file import Model
from maskspeech.model.voices import EMBEDDING
from maskspeech.support.blas import one_blas_thread
from maskspeech.timelines.interval import is_automatic


@dataclass(frozen=True)
class Case:
    model: Model
    evidence: RecordingEvidence
    spans: SpeakerSpans
    options: Options = field(default_factory=Options)
    reference: Reference | None = None  # the one that the options name, as this model heard it
    warnings: tuple[str, ...] = ()  # about the file of turns
    # These speakers may be in other recordings too, as named by the user's table and by listeners.
    people: tuple[str, ...] = ()
    renamed: tuple[str, ...] = ()
    answers: Labels | None = None  # Answered speech is still judged, as all speech is.
    elsewhere: Mapping[str, Known] = field(default_factory=dict)  # by speaker, from their other recordings
    group: MicrophoneGroup | None = None
    channels: SpeakerSpans | None = None  # who speaks when by their channels, if each speaker has one
    file: str | None = None

    @cached_property
    def speech(self) -> NDArray[np.floating]:
        return self.evidence.speech(self.model.task)

    @cached_property
    def named(self) -> NDArray[np.bool_]:
        """Marks the seconds of the reference spans."""
        return named_seconds(self.options.reference_spans, len(self.evidence.rows))

    @property
    def is_related(self) -> bool:
        return self.options.microphone is not None or bool(self.people or self.renamed)

    @property
    def setting(self) -> str:
        """It is equal for recordings whose evidence can be compared: of one microphone, and by one model."""
        return json.dumps([self.options.microphone, self.model.name])

    def corrected(self, corrections: Sequence[Correction]) -> Self:
        if not corrections:
            return self
        spans, answers = corrected_speakers(self.spans, corrections)
        labels = confirmed_labels(answers, self.model.task.classes, len(spans.speaker))
        renamed = tuple(name for name in spans.names[len(self.spans.names) :] if not is_automatic(name))
        return replace(self, spans=spans, answers=labels, renamed=renamed)


@one_blas_thread()
def speakers_by_voice(model: Model, evidence: RecordingEvidence, count: int | None = None) -> SpeakerSpans:
    """Without a voice network, there is one speaker."""
    if not evidence.has_voices:
        return one_speaker(len(evidence.rows))
    return from_voices(evidence.voices[:, EMBEDDING], evidence.speech(model.task), count)
