"""A speaker's clearest speech, for a listener to compare with."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.detection.answers import CheckedSegment
from maskspeech.detection.judging.stretches import NARROW
from maskspeech.detection.reference import Span, span_seconds
from maskspeech.timelines.interval import is_automatic

KnownBy = Literal["answer", "model"] | None

_SECONDS, _ENOUGH_SECONDS, _LEAST_SECONDS = 5, 3, 1
_OTHER_RECORDINGS = 3  # So many are searched for the same person.


@dataclass(frozen=True)
class Clearest:
    number: int
    start: float
    end: float
    known_by: KnownBy  # This is who says that it is clear.


def clearest(folder: ResultsFolder, number: int, speaker: str, beside: Span) -> Clearest | None:
    """It is speech that a listener has called clear, or else that the model has, or else the brightest."""
    found = [_in_recording(folder, number, speaker, beside)]
    if not is_automatic(speaker):  # `speaker 1` is another person in each recording.
        others = folder.related(number, _OTHER_RECORDINGS)
        found += [_in_recording(folder, other, speaker, (0, 0)) for other in others]
    return min(
        filter(None, found), key=lambda each: _rank(each.known_by, (each.start, each.end)), default=None
    )


def _in_recording(folder: ResultsFolder, number: int, speaker: str, beside: Span) -> Clearest | None:
    clear, masked = folder.classes
    windows: list[tuple[Span, KnownBy, float]] = []
    for segment in folder.timeline(number):
        if segment.speaker == speaker and not (segment.checked and segment.label == masked):
            known_by: KnownBy = None if segment.label != clear else "answer" if segment.checked else "model"
            p_mask = 1.0 if segment.reason == NARROW else 0.5 if segment.p_mask is None else segment.p_mask
            windows += [(span, known_by, p_mask) for span in _windows(segment, beside)]
    if not windows:
        return None
    dullness = _dullness(folder, number, [span for span, _, _ in windows])
    ranks = [
        (_rank(by, span), p_mask, own) for (span, by, p_mask), own in zip(windows, dullness, strict=True)
    ]
    span, known_by, _ = windows[ranks.index(min(ranks))]
    return Clearest(number, *span, known_by)


def _rank(known_by: KnownBy, span: Span) -> tuple[bool, bool, bool]:
    return known_by is None, span[1] - span[0] < _ENOUGH_SECONDS, known_by != "answer"


def _windows(segment: CheckedSegment, beside: Span) -> Iterator[Span]:
    for first, last in (
        (segment.start, min(segment.end, beside[0])),
        (max(segment.start, beside[1]), segment.end),
    ):
        for step in range(math.floor((last - first - _LEAST_SECONDS) / _SECONDS) + 1):
            start = first + step * _SECONDS
            yield start, min(last, start + _SECONDS)


def _dullness(folder: ResultsFolder, number: int, spans: Sequence[Span]) -> list[float]:
    """Where no evidence was kept, all are alike."""
    evidence, model = folder.evidence(number), folder.model
    if evidence is None or model is None:
        return [0.0] * len(spans)
    sums = np.array([evidence.total(slice(*span_seconds(span))) for span in spans])
    return np.where(sums[:, 0] >= _LEAST_SECONDS, model.scorer.probability(sums), 1).tolist()
