"""Each speaker's stretches, judged on the firmest basis that there is for that speaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from maskspeech.detection.bandwidth import FULL_HZ
from maskspeech.detection.case import Case
from maskspeech.detection.judging.known import CLEAR, UNKNOWN, Known
from maskspeech.detection.judging.stretches import NARROW, NEVER_ALONE, JudgedStretch, Seconds, SpeakerSpeech
from maskspeech.detection.reference import SHORT_REFERENCE_SECONDS, Reference, of_seconds, owner_of
from maskspeech.support.blas import one_blas_thread
from maskspeech.timelines.result import SegmentLabel


@dataclass(frozen=True)
class JudgedSpeaker:
    name: str
    seconds: Seconds  # all in which they speak most
    speech: SpeakerSpeech
    stretches: list[JudgedStretch]  # what was judged
    named: list[JudgedStretch]  # their part of the reference spans, if they have one


@one_blas_thread()
def judge_speakers(case: Case) -> tuple[list[JudgedSpeaker], list[str]]:
    """The second list holds the warnings about the references."""
    spans, spoken = case.spans, case.speech > 0
    own = [np.flatnonzero((spans.speaker == number) & spoken) for number in range(len(spans.names))]
    alone = [seconds[~spans.shared[seconds]] for seconds in own]
    references, warnings = _references(case, alone)
    speakers = []
    for number, name in enumerate(spans.names):
        reference = references.get(number)
        speech = _with_what_is_known(case, name, alone[number], reference)
        speakers.append(_judged(case, name, own[number], speech))
        notes = reference.warnings(speech.bandwidth_hz) if reference else []
        warnings += [f"{name}: {note}" if len(own) > 1 else note for note in notes]
    return speakers, warnings


def mean_probability(stretches: Sequence[JudgedStretch]) -> float | None:
    if len(stretches) < 2:
        return stretches[0].p_mask if stretches else None
    weights = [each.speech_seconds + 1e-9 for each in stretches]
    return float(np.average([each.p_mask for each in stretches], weights=weights))


def _references(case: Case, alone: Sequence[Seconds]) -> tuple[dict[int, Reference], list[str]]:
    """The keys are speakers' numbers. Someone's few words in a span are too little to be their reference."""
    if case.reference:
        owner, warnings = owner_of(case.reference, case.evidence, alone)
        return {} if owner is None else {owner: case.reference}, warnings
    found = {
        number: of_seconds(case.model.task, case.evidence, seconds[case.named[seconds]])
        for number, seconds in enumerate(alone)
        if case.named[seconds].any()
    }
    if case.named.any() and not found:
        return {}, ["nobody speaks alone in the reference span, so it was not used"]
    least = min(SHORT_REFERENCE_SECONDS, max((each.seconds for each in found.values()), default=0))
    return {number: each for number, each in found.items() if each.seconds >= least}, []


def _with_what_is_known(case: Case, name: str, seconds: Seconds, given: Reference | None) -> SpeakerSpeech:
    """Here references, spans, answers and other recordings all become speech whose label is known."""
    outside = Known()
    if not (given and given.usable):
        seconds = seconds[~case.named[seconds]]
    elif case.reference:
        outside = Known(given.rows.sum(axis=0, dtype=np.float64))
    answers = UNKNOWN if case.answers is None else case.answers[seconds]
    labels = np.where(case.named[seconds], CLEAR, answers).astype(np.int8)
    # Another recording was made at another time, so it counts only where nothing is known of this one.
    if not (outside or labels.any()):
        outside = case.elsewhere.get(name, outside)
    named = seconds[case.named[seconds]]
    return SpeakerSpeech(case.model, case.evidence, seconds, labels, case.options, outside, case.group, named)


def _judged(case: Case, name: str, seconds: Seconds, speech: SpeakerSpeech) -> JudgedSpeaker:
    named, unnamed = seconds[case.named[seconds]], seconds[~case.named[seconds]]
    stretches = speech.stretches()
    if not stretches and len(unnamed):
        stretches = [JudgedStretch(unnamed, "uncertain", case.options.prior, 0.0, "blind", NEVER_ALONE)]
    return JudgedSpeaker(name, seconds, speech, stretches, [_as_given(speech, named)] if len(named) else [])


def _as_given(speech: SpeakerSpeech, seconds: Seconds) -> JudgedStretch:
    """A reference span is clear because the user says so."""
    task = speech.model.task
    if speech.evidence.bandwidth_hz(task, seconds) < FULL_HZ and not len(speech.named):
        return JudgedStretch(seconds, "uncertain", 0.0, 0.0, "reference", NARROW)
    return JudgedStretch(seconds, cast(SegmentLabel, task.classes[0]), 0.0, 0.0, "reference")
