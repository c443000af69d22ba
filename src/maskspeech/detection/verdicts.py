"""The one way to a verdict: from each speaker's stretches to the result for a recording."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.bandwidth import FULL_HZ
from maskspeech.detection.case import Case
from maskspeech.detection.judging.by_speaker import JudgedSpeaker, judge_speakers, mean_probability
from maskspeech.detection.judging.stretches import (
    SHORTEST_SILENCE,
    THINNEST_SPEECH_SECONDS,
    JudgedStretch,
    Seconds,
    label_of,
)
from maskspeech.detection.speakers.spans import NOBODY
from maskspeech.model.states import runs
from maskspeech.timelines.result import Basis, RecordingLabel, Result, Segment, Speaker

_DIGITS = 4
_NO_SPEECH = -1
_NOTABLE_SPEECH_SECONDS = 5.0


def judge(case: Case) -> Result:
    judged, about_references = judge_speakers(case)
    stretches = [stretch for each in judged for stretch in each.stretches]
    speakers = [_speaker(case, each) for each in judged if len(each.seconds)]
    duration = max(round(case.evidence.duration, _DIGITS), 10**-_DIGITS)
    warnings = [*case.evidence.warnings, *case.warnings]
    if case.options.warns_of_verdicts:
        warnings += [*_unfit_speech(stretches, case.evidence.duration), *about_references]
    if (passed_over := case.speech[case.spans.speaker == NOBODY].sum()) >= _NOTABLE_SPEECH_SECONDS:
        warnings.append(f"{passed_over:.0f} s of speech lie outside the turns, and are shown as no-speech")
    if case.options.warns_of_verdicts and case.group and any(each.basis == "blind" for each in speakers):
        warnings += case.group.warnings()
    label, p_mask = _label_of_all(case, speakers), rounded(mean_probability(stretches))
    segments = _segments(case, judged, duration)
    return Result(case.file, label, p_mask, duration, _total(case.speech), warnings, segments, speakers)


def rounded(p_mask: float | None) -> float | None:
    return None if p_mask is None else round(p_mask, _DIGITS)


def _total(speech: NDArray[np.floating]) -> float:
    return round(float(speech.sum(dtype=np.float64)), 2)


def _speaker(case: Case, judged: JudgedSpeaker) -> Speaker:
    shown = judged.stretches or judged.named
    basis = min((each.basis for each in shown), key=get_args(Basis).index)
    is_mixed = set(case.model.task.classes) <= {each.label for each in judged.stretches + judged.named}
    label = "mixed" if is_mixed else _pooled_label(case, shown)
    p_mask = rounded(mean_probability(shown))
    return Speaker(judged.name, label, p_mask, _total(case.speech[judged.seconds]), basis)


def _pooled_label(case: Case, stretches: Sequence[JudgedStretch]) -> RecordingLabel:
    """The mean probability gives the label, if some stretch has that label and most speech reaches 7 kHz."""
    if len(stretches) == 1:
        return stretches[0].label
    longest = max(stretches, key=lambda each: each.speech_seconds)
    label = label_of(mean_probability(stretches) or 0, case.model.task, longest.basis, case.options.threshold)
    narrow = sum(each.speech_seconds for each in stretches if each.bandwidth_hz < FULL_HZ)
    full = sum(each.speech_seconds for each in stretches if each.bandwidth_hz >= FULL_HZ)
    return label if full > narrow and any(each.label == label for each in stretches) else "uncertain"


def _label_of_all(case: Case, speakers: Sequence[Speaker]) -> RecordingLabel:
    """A mask on anyone shows. A recording is clear only if everyone in it is."""
    labels, (clear, masked) = {each.label for each in speakers}, case.model.task.classes
    if {clear, masked} <= labels:
        return "mixed"
    return min(labels, key=("mixed", masked, "uncertain", clear).index, default="no-speech")


def _unfit_speech(stretches: Sequence[JudgedStretch], duration: float) -> list[str]:
    warnings = []
    if narrow := [each for each in stretches if each.bandwidth_hz < FULL_HZ]:
        first = min(narrow, key=lambda each: each.seconds[0])
        where = "the speech" if len(narrow) == len(stretches) else f"the speech from {first.seconds[0]} s"
        warnings.append(
            f"{where} is too weak above about {first.bandwidth_hz / 1000:g} kHz to judge, since the cue "
            "lies from 4 to 7 kHz. Causes are telephone-band audio, loud noise, a held vowel, or a mask on a "
            "dull microphone"
        )
    if duration < THINNEST_SPEECH_SECONDS:
        warnings.append("the recording is too short to judge; give it a few seconds of speech")
    return warnings


def _segments(case: Case, speakers: Sequence[JudgedSpeaker], duration: float) -> list[Segment]:
    """Each second gets the number of the stretch that it shows, and each run of them becomes a segment."""
    shown: list[tuple[str, JudgedStretch]] = []
    stretch_at = np.full(len(case.speech), _NO_SPEECH)
    for speaker in speakers:
        for stretch in speaker.stretches + speaker.named:
            stretch_at[stretch.seconds] = len(shown)
            shown.append((speaker.name, stretch))
        # A second in which someone else speaks too shows the verdict on the speaker's nearest speech.
        unnamed = speaker.seconds[~case.named[speaker.seconds]]
        _fill(stretch_at, unnamed, unnamed[stretch_at[unnamed] != _NO_SPEECH])
    # A short pause belongs to the speech around it, and so does any pause in a reference span.
    for start, end in runs(case.named):
        part = stretch_at[start:end]
        pauses = np.zeros(len(part), np.bool_)
        for first, last in runs(part == _NO_SPEECH):
            pauses[first:last] = case.named[start] or last - first < SHORTEST_SILENCE
        _fill(part, np.flatnonzero(pauses), np.flatnonzero(part != _NO_SPEECH))
    segments = []
    for start, end in runs(stretch_at):
        times = float(start), min(float(end), duration)
        if stretch_at[start] == _NO_SPEECH:
            segments.append(Segment(*times, "no-speech", None))
        else:
            name, own = shown[stretch_at[start]]
            segments.append(Segment(*times, own.label, rounded(own.p_mask), name, own.basis, own.reason))
    return segments


def _fill(values: NDArray[np.int64], seconds: Seconds, known: Seconds) -> None:
    """Gives each of `seconds` the value at the nearest of `known`, or of two as near, the later."""
    if len(known):
        values[seconds] = values[known[np.searchsorted((known[:-1] + known[1:]) / 2, seconds, "right")]]
