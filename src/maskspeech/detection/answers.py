"""What people say of a recording after listening, and how it is laid over the model's labels.

It is all tied to times, since segments and automatic names change with the model.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import cast

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.judging.known import CLEAR, MASKED, UNKNOWN, Labels
from maskspeech.detection.reference import Span, named_seconds, span_seconds
from maskspeech.detection.speakers.spans import NOBODY, SpeakerSpans
from maskspeech.timelines.interval import Interval, is_automatic
from maskspeech.timelines.result import Result, Segment, SegmentLabel

MODEL = "model"
CANNOT_TELL = "a listener could not tell"

ONLY_SPEAKER = "speaker 1"  # This names whoever an answer hears in a recording in which we heard nobody.
_SLACK_SECONDS = 0.25  # An answer that covers all but this much of a second teaches with it too.


@dataclass(frozen=True)
class CheckedSegment(Segment):
    source: str = MODEL  # An answer has the review, or the name of the file that it came from.

    @property
    def checked(self) -> bool:
        return self.source != MODEL


@dataclass(frozen=True)
class Correction:
    """An answer or a renaming, as it is stored."""

    times: Sequence[Span]
    source: str
    label: str | None = None
    speaker: str | None = None
    speaks_at: Span | None = None  # An automatic name can change, so its speaker is found by this time.
    renames: bool = False


def correction_of(answer: Interval, source: str, shown: Sequence[Segment]) -> Correction:
    times = answer.start, answer.end
    return Correction([times], source, answer.label, answer.speaker, _speaks_at(answer.speaker, shown, times))


def renaming(old: str, new: str, source: str, shown: Sequence[Segment]) -> Correction:
    times = [(each.start, each.end) for each in shown if each.speaker == old]
    return Correction(times, source, None, new, _speaks_at(new, shown), renames=True)


def _speaks_at(name: str | None, shown: Sequence[Segment], near: Span = (0, 0)) -> Span | None:
    """For an automatic name, gives that speaker's longest turn within `near`, or else anywhere."""
    if not (name and is_automatic(name)):
        return None
    turns = [(each.start, each.end) for each in shown if each.speaker == name]
    within = [(max(start, near[0]), min(end, near[1])) for start, end in turns]
    within = [(start, end) for start, end in within if end - start >= 1]
    return max(within or turns, key=lambda span: span[1] - span[0], default=None)


def corrected_speakers(
    spans: SpeakerSpans, corrections: Sequence[Correction]
) -> tuple[SpeakerSpans, list[Correction]]:
    """Gives who speaks when after the corrections, and the answers among them with their speakers' names."""
    names, speaker = list(spans.names), spans.speaker.copy()
    answers: list[tuple[Correction, int]] = []
    for each in corrections:
        number = speaking_most(speaker, each.speaks_at) if each.speaks_at else NOBODY
        if number == NOBODY and each.speaker is not None:
            names += [each.speaker] * (each.speaker not in names)
            number = names.index(each.speaker)
        theirs = _seconds_given(each.times, len(speaker))
        if each.renames:
            # Another model draws the turns a little differently, so the rest of that voice goes along.
            for old in np.unique(speaker[theirs & (speaker != NOBODY)]):
                if theirs[speaker == old].mean() > 0.5:
                    theirs |= speaker == old
                    answers = [(answer, number if whose == old else whose) for answer, whose in answers]
        else:
            answers.append((each, number))
        if number != NOBODY:
            speaker[theirs] = number
    named = [replace(each, speaker=None if whose == NOBODY else names[whose]) for each, whose in answers]
    return SpeakerSpans(tuple(names), speaker, spans.shared), named


def _seconds_given(spans: Sequence[Span], count: int) -> NDArray[np.bool_]:
    """A second that an answer only reaches into stays its speaker's, or its rest would change hands too."""
    whole = [(math.ceil(start - _SLACK_SECONDS), math.floor(end + _SLACK_SECONDS)) for start, end in spans]
    return named_seconds([(start, end) for start, end in whole if start < end] or spans, count)


def speaking_most(speaker: NDArray[np.int64], span: Span) -> int:
    heard = speaker[slice(*span_seconds(span))]
    heard = heard[heard != NOBODY]
    return int(np.bincount(heard).argmax()) if len(heard) else NOBODY


def confirmed_labels(answers: Sequence[Correction], classes: tuple[str, str], count: int) -> Labels:
    """An answer labels the seconds that it covers, and takes any other label from those that it touches."""
    labels = np.full(count, UNKNOWN, np.int8)
    for each in answers:
        label = {classes[0]: CLEAR, classes[1]: MASKED}.get(each.label or "", UNKNOWN)
        for start, end in each.times:
            touched = labels[math.floor(start + _SLACK_SECONDS) : math.ceil(end - _SLACK_SECONDS)]
            touched[touched != label] = UNKNOWN
            labels[math.ceil(start - _SLACK_SECONDS) : math.floor(end + _SLACK_SECONDS)] = label
    return labels


def with_speakers(result: Result, spans: SpeakerSpans) -> Result:
    """Changes only the speakers' names, for a result that cannot be judged again."""
    segments = [
        each if each.label == "no-speech" else replace(each, speaker=_name_at(spans, (each.start, each.end)))
        for each in result.segments
    ]
    return replace(result, segments=segments)


def _name_at(spans: SpeakerSpans, span: Span) -> str:
    number = speaking_most(spans.speaker, span)
    return next(iter(spans.names), ONLY_SPEAKER) if number == NOBODY else spans.names[number]


def checked_timeline(
    result: Result, spans: SpeakerSpans, answers: Sequence[Correction]
) -> list[CheckedSegment]:
    """A later answer covers an earlier one."""
    starts = [each.start for each in result.segments]
    edges = {time for each in answers for time in each.times[0] if time < result.duration}
    cuts = sorted({*starts, *edges, result.duration})
    answer_at = np.full(len(cuts) - 1, -1)
    for number, each in enumerate(answers):
        start, end = each.times[0]
        answer_at[bisect_left(cuts, start) : bisect_left(cuts, end)] = -1 if each.label is None else number
    timeline: list[CheckedSegment] = []
    for (start, end), number in zip(pairwise(cuts), answer_at, strict=True):
        below = result.segments[bisect_right(starts, start) - 1]
        piece = CheckedSegment(**vars(below)) if number < 0 else _answered(answers[number], below, spans)
        if timeline and timeline[-1] == replace(piece, start=timeline[-1].start, end=start):
            start = timeline.pop().start
        timeline.append(replace(piece, start=start, end=end))
    return timeline


def _answered(answer: Correction, below: Segment, spans: SpeakerSpans) -> CheckedSegment:
    label, times = cast(SegmentLabel, answer.label), answer.times[0]
    speaker = None if label == "no-speech" else answer.speaker or below.speaker or _name_at(spans, times)
    reason = CANNOT_TELL if label == "uncertain" else None
    return CheckedSegment(*times, label, None, speaker, None, reason, answer.source)
