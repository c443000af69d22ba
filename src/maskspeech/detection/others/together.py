"""Judging recordings together: each gives samples of its voices, and is then judged against the others'."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from maskspeech.detection.bandwidth import FULL_HZ
from maskspeech.detection.case import Case
from maskspeech.detection.judging.by_speaker import JudgedSpeaker, judge_speakers
from maskspeech.detection.judging.known import Known
from maskspeech.detection.judging.splits import dullness_among
from maskspeech.detection.judging.stretches import JudgedStretch
from maskspeech.detection.others.microphone import MicrophoneGroup
from maskspeech.detection.others.samples import CERTAIN, VoiceSample, drawn
from maskspeech.detection.speakers.clustering import SAME_VOICE, likeness
from maskspeech.detection.verdicts import judge
from maskspeech.model.calibration import logit
from maskspeech.model.file import Model
from maskspeech.model.scorer import Evidence
from maskspeech.model.voices import EMBEDDING
from maskspeech.timelines.result import Result

Samples = Mapping[str, Sequence[VoiceSample]]  # by speaker

_MOST_OF_ONE_RECORDING = 3  # samples of one person: blind, clear and masked
_LEAST_SECONDS = 1.0  # of speech in a sample
_SUREST_UNCONFIRMED = 3.0  # in log odds


def judge_together(recordings: Sequence[Case]) -> list[Result]:
    own = [samples_of(each) if each.is_related else {} for each in recordings]
    by_setting, by_person = defaultdict(list), defaultdict(list)
    for recording, samples in zip(recordings, own, strict=True):
        for sample in (each for theirs in samples.values() for each in theirs):
            by_setting[recording.setting].append(sample)
            by_person[recording.setting, sample.person].append(sample)
    shared = {each.setting for each in recordings if each.options.microphone is not None}
    groups = {setting: MicrophoneGroup.of(by_setting[setting]) for setting in shared}
    people = {key: drawn(samples, spare=_MOST_OF_ONE_RECORDING) for key, samples in by_person.items()}

    def judged(recording: Case, samples: Samples) -> Result:
        here = {id(each) for theirs in samples.values() for each in theirs}

        def elsewhere(person: str) -> list[VoiceSample]:
            return drawn(each for each in people[recording.setting, person] if id(each) not in here)

        return judge(among_others(recording, samples, groups.get(recording.setting), elsewhere))

    return list(map(judged, recordings, own))


def among_others(
    recording: Case,
    own: Samples,
    group: MicrophoneGroup | None,
    elsewhere: Callable[[str], Sequence[VoiceSample]],
) -> Case:
    """`elsewhere` gives a person's samples from other recordings of the same setting."""
    examples = {}
    for name, samples in own.items():
        if samples and (person := samples[0].person):
            others = elsewhere(person)
            if name not in recording.people:  # a listener may call many people "Patient"
                others = [each for each in others if _sound_alike(samples[0], each)]
            examples[name] = _known_elsewhere(recording.model, samples, others)
    return replace(recording, group=group, elsewhere=examples)


def _sound_alike(one: VoiceSample, other: VoiceSample) -> bool:
    voices, seconds = np.array([one.embedding, other.embedding]), np.array([one.sums[0], other.sums[0]])
    return bool(likeness(voices, seconds)[0, 1] >= SAME_VOICE)


def _known_elsewhere(model: Model, own: Sequence[VoiceSample], elsewhere: Sequence[VoiceSample]) -> Known:
    """Gives a person's certain speech from other recordings, or else their brighter speech if it differs."""
    if not (elsewhere and model.scorer.uses_reference):
        return Known()
    if certain := [each for each in elsewhere if each.is_certain]:
        sides = ([each.sums for each in certain if each.leans_to_mask == side] for side in (False, True))
        clear, masked = (np.sum(sums, axis=0) if sums else None for sums in sides)
        return Known(clear, masked)
    return Known(_brighter(model, np.array([each.sums for each in (*own, *elsewhere)])), basis="own-speech")


def _brighter(model: Model, sums: Evidence) -> Evidence | None:
    """The samples are sorted by dullness, and cut where the two sides differ most for their speech."""
    log_odds, ordered = model.scorer.log_odds, sums[np.argsort(dullness_among(model.scorer, sums))]
    bright, dull = ordered.cumsum(axis=0)[:-1], ordered[::-1].cumsum(axis=0)[-2::-1]
    dullness = log_odds(dull, bright)
    gap = dullness - log_odds(bright, dull)
    best = np.argmax(gap * np.sqrt(bright[:, 0] * dull[:, 0]))
    return bright[best] if dullness[best] >= logit(model.task.thresholds_for("reference")[1]) else None


def samples_of(recording: Case) -> dict[str, list[VoiceSample]]:
    """The samples come from the verdicts on the recording by itself, at even odds."""
    even = replace(recording.options, threshold=0.5, prior=0.5)
    speakers, _ = judge_speakers(replace(recording, options=even))
    return {each.name: _speaker_samples(recording, each) for each in speakers}


def _speaker_samples(recording: Case, speaker: JudgedSpeaker) -> list[VoiceSample]:
    evidence, known, (clear, masked) = recording.evidence, speaker.speech.known, recording.model.task.classes

    def total(stretches: Sequence[JudgedStretch]) -> Evidence:
        return evidence.total(np.concatenate([np.zeros(0, np.int64), *(each.seconds for each in stretches)]))

    stretches = [each for each in speaker.stretches if each.bandwidth_hz >= FULL_HZ and each.speech_seconds]
    blind = [each for each in stretches if each.basis == "blind"]
    ways: list[tuple[Evidence, float | None]] = [(total(blind), None)]
    for label, certain, sign in ((clear, known.clear, -1), (masked, known.masked, 1)):
        side = [each for each in stretches if each.basis != "blind" and (each.p_mask > 0.5) == (sign > 0)]
        if certain is not None:
            ways.append((certain + total([each for each in side if each.label == label]), sign * CERTAIN))
        elif side:
            ways.append((total(side), _mean_log_odds(side)))
    embedding = evidence.voices[speaker.seconds].sum(axis=0)[EMBEDDING]
    scorer, named = recording.model.scorer, speaker.name in (*recording.people, *recording.renamed)
    person = speaker.name.casefold() if named else None
    return [
        VoiceSample(person, embedding, sums.astype(np.float32), float(scorer.log_odds(sums[None])[0]), odds)
        for sums, odds in ways
        if sums[0] >= _LEAST_SECONDS
    ]


def _mean_log_odds(stretches: Sequence[JudgedStretch]) -> float:
    weights = [each.speech_seconds for each in stretches]
    odds = np.average(logit([each.p_mask for each in stretches]), weights=weights)
    return float(np.clip(odds, -_SUREST_UNCONFIRMED, _SUREST_UNCONFIRMED))
