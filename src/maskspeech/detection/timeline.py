"""From each speaker's stretches to the segments that cover a recording."""

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.judging.stretches import SHORTEST_SILENCE, JudgedStretch, Seconds
from maskspeech.detection.verdicts import Verdicts
from maskspeech.model.states import runs
from maskspeech.timelines.result import Result, Segment, Speaker

_DIGITS = 4
_NO_SPEECH = -1


def to_result(verdicts: Verdicts, file: str | None = None) -> Result:
    duration = max(round(verdicts.duration, _DIGITS), 10**-_DIGITS)
    stretches, stretch_at = _placed(verdicts)
    segments = []
    for start, end in runs(stretch_at):
        times = float(start), min(float(end), duration)
        if stretch_at[start] == _NO_SPEECH:
            segments.append(Segment(*times, "no-speech", None))
        else:
            name, own = stretches[stretch_at[start]]
            segments.append(Segment(*times, own.label, rounded(own.p_mask), name, own.basis, own.reason))
    speakers = [
        Speaker(
            each.name, each.label, rounded(each.p_mask), _seconds(verdicts.speech[each.seconds]), each.basis
        )
        for each in verdicts.speakers
        if len(each.seconds)
    ]
    spoken = _seconds(verdicts.speech)
    return Result(
        file,
        verdicts.label,
        rounded(verdicts.p_mask),
        duration,
        spoken,
        verdicts.warnings,
        segments,
        speakers,
    )


def rounded(p_mask: float | None) -> float | None:
    return None if p_mask is None else round(p_mask, _DIGITS)


def _seconds(speech: NDArray[np.floating]) -> float:
    return round(float(speech.sum(dtype=np.float64)), 2)


def _placed(verdicts: Verdicts) -> tuple[list[tuple[str, JudgedStretch]], NDArray[np.int64]]:
    """Every stretch with its speaker's name, and for each second the number of the stretch that it shows."""
    stretches: list[tuple[str, JudgedStretch]] = []
    stretch_at = np.full(len(verdicts.speech), _NO_SPEECH)
    for speaker in verdicts.speakers:
        for stretch in (*speaker.stretches, *filter(None, [speaker.named])):
            stretch_at[stretch.seconds] = len(stretches)
            stretches.append((speaker.name, stretch))
        # A second in which someone else speaks too shows the verdict on the speaker's nearest speech.
        unnamed = speaker.seconds[~verdicts.named[speaker.seconds]]
        _fill(stretch_at, unnamed, unnamed[stretch_at[unnamed] != _NO_SPEECH])
    for start, end in runs(verdicts.named):
        part = stretch_at[start:end]
        pauses = np.zeros(len(part), np.bool_)
        for first, last in runs(part == _NO_SPEECH):
            pauses[first:last] = verdicts.named[start] or last - first < SHORTEST_SILENCE
        _fill(part, np.flatnonzero(pauses), np.flatnonzero(part != _NO_SPEECH))
    return stretches, stretch_at


def _fill(values: NDArray[np.int64], seconds: Seconds, known: Seconds) -> None:
    """Gives each of `seconds` the value at the nearest of `known`, or of two as near, the later."""
    if len(known):
        values[seconds] = values[known[np.searchsorted((known[:-1] + known[1:]) / 2, seconds, "right")]]
