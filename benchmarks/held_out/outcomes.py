"""What a model says of a take. A chunk is heard by itself, so a clip is a few rows of the whole take."""

from dataclasses import dataclass

import numpy as np

from maskspeech.audio import RATE, Recording
from maskspeech.detection import reference as references
from maskspeech.detection.decision import Decision
from maskspeech.detection.evidence import Heard, hear
from maskspeech.detection.timeline import Timeline
from maskspeech.errors import AudioError

from .conditions import NO_CHANNEL
from .takes import REFERENCE_SECONDS

CLIP_SECONDS = (1, 5, 20)
_CLIPS = {NO_CHANNEL: 3}  # from each version of a take; other conditions have fewer takes, and get six
_LONG_STRETCH_SECONDS = 10


@dataclass(frozen=True)
class Verdict:
    kind: str  # blind or referenced
    length: int | str  # seconds of a clip, or "timeline" for one second of a timeline
    masked: bool
    p_mask: float | None
    label: str


@dataclass(frozen=True)
class Segments:
    """Of a referenced take with enough speech."""

    clear_minutes: float
    false_masks: int  # in those minutes, in which nobody wears one
    stretches: int  # masked for 10 s or more
    found: int


def heard_versions(scorer, take):
    return {name: hear(scorer, Recording((samples, RATE))) for name, samples in take.versions.items()}


def clip_verdicts(scorer, take, heard):
    """The reference is the speech that follows the clip."""
    seconds = len(heard["clear"].rows)
    for length in (length for length in CLIP_SECONDS if length <= seconds):
        for start in np.linspace(0, seconds, _CLIPS.get(take.condition, 6), endpoint=False).astype(int):
            kinds = {"blind": None}
            if take.family and seconds >= length + REFERENCE_SECONDS and seconds >= 15:
                following = _part(heard["reference"], start + length, REFERENCE_SECONDS)
                kinds["referenced"] = _reference(following)
            for version in ("clear", "mask")[: 2 if take.family else 1]:
                clip = _part(heard[version], start, length)
                for kind, reference in kinds.items():
                    result = Timeline(scorer, clip, Decision(), reference).result(None)
                    yield Verdict(kind, length, version == "mask", result.p_mask, result.label)


def timeline_verdicts(scorer, take, heard):
    """For each second of speech after the first ten, which are clear."""
    for kind, span in (("blind", None), ("referenced", (0, REFERENCE_SECONDS))):
        segments = _segments(scorer, heard["timeline"], span)
        for second in np.flatnonzero(take.spoken[REFERENCE_SECONDS:]) + REFERENCE_SECONDS + 0.5:
            segment = next(segment for segment in segments if segment.end > second)
            masked = bool(np.searchsorted(take.switches, second) % 2)
            yield Verdict(kind, "timeline", masked, segment.p_mask, segment.label)


def segment_counts(scorer, take, heard):
    span, seconds = (0, REFERENCE_SECONDS), len(take.spoken)
    rows = np.vstack([heard["reference"].rows[:REFERENCE_SECONDS], heard["clear"].rows[REFERENCE_SECONDS:]])
    false = [s for s in _segments(scorer, Heard(rows, seconds, RATE), span) if s.label == "mask"]
    said = [s for s in _segments(scorer, heard["timeline"], span) if s.label == "mask"]
    times = (*take.switches, seconds)
    worn = zip(times[::2], times[1::2], strict=False)
    long = [(on, off) for on, off in worn if off - on >= _LONG_STRETCH_SECONDS]
    # A stretch is found if mask segments cover at least half of it.
    found = [
        sum(max(0, min(s.end, off) - max(s.start, on)) for s in said) >= (off - on) / 2 for on, off in long
    ]
    return Segments((seconds - REFERENCE_SECONDS) / 60, len(false), len(long), sum(found))


def _part(heard, start, length):
    return Heard(heard.rows.take(start + np.arange(length), axis=0, mode="wrap"), length, RATE)


def _reference(heard):
    """A user whose reference is refused goes on without one."""
    try:
        return references.from_recording(heard, "the reference")
    except AudioError:
        return None


def _segments(scorer, heard, span):
    reference = span and _reference(_part(heard, *span)) and references.resolved(span, heard, "the take")
    return Timeline(scorer, heard, Decision(), reference).result(None).segments
