"""The one driver of detection: it reads a recording, finds who speaks when, and has it judged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from maskspeech.audio import Recording, Source
from maskspeech.audio.reader import Upload
from maskspeech.detection import reference as references
from maskspeech.detection.case import Case
from maskspeech.detection.evidence import RecordingEvidence, extract_evidence, extract_with_levels
from maskspeech.detection.gate import speech_seconds
from maskspeech.detection.link.receiver import holds_packets, receive_file
from maskspeech.detection.options import Options
from maskspeech.detection.others.together import judge_together
from maskspeech.detection.speakers.channels import from_channels
from maskspeech.detection.speakers.spans import NOBODY, SpeakerSpans, from_turns
from maskspeech.detection.timeline import to_result
from maskspeech.detection.verdicts import judge, speakers_by_voice
from maskspeech.model.file import Model, with_predecessors
from maskspeech.support.errors import AudioError
from maskspeech.timelines.result import Result

if TYPE_CHECKING:
    from maskspeech.timelines.turns import Speakers


@dataclass(frozen=True)
class Reading:
    """All that is left of a recording once it is decoded."""

    model: Model  # an earlier bundled one, where packets need it
    evidence: RecordingEvidence
    channels: SpeakerSpans | None = None  # who speaks when, if each speaker has a channel


def detect(model: Model, audio: Source | Upload, options: Options) -> Result:
    return detect_together(model, [(audio, options)])[0]


def detect_together(model: Model, recordings: Iterable[tuple[Source | Upload, Options]]) -> list[Result]:
    cases, files = [], []
    for audio, options in recordings:
        recording = Recording(audio, options.track, options.channel)
        turns = options.turns(recording.name)
        cases.append(prepare(read(model, audio, recording, options), options, recording.name, turns))
        files.append(recording.name if recording.is_file else None)
    return list(map(to_result, judge_together(cases), files))


def read(model: Model, audio: Source | Upload, recording: Recording, options: Options) -> Reading:
    if holds_packets(recording):
        if options.speakers == "channels" or max(options.track or 1, options.channel or 1) > 1:
            raise AudioError(f"{recording.name} holds packets, which have no tracks or channels")
        return Reading(*receive_file(model, recording))
    model = model_for_audio(model, options)
    if options.speakers == "channels":
        return Reading(model, *_read_channels(model, audio, recording))
    return Reading(model, extract_evidence(model, recording))


def prepare(reading: Reading, options: Options, name: str, turns: "Speakers | None" = None) -> Case:
    """Without channels or turns, the speakers are told apart by their voices."""
    model, evidence, spans = reading.model, reading.evidence, reading.channels
    if turns:
        if turns.turns[0].start >= evidence.duration:
            raise AudioError(f"{name} ends at {evidence.duration:.1f} s, before the first of the turns")
        spans = from_turns(turns.turns, len(evidence.rows))
    reference = options.reference.for_model(model, name) if options.reference else None
    if options.reference_spans:
        speech = speech_seconds(model.task, evidence)
        references.check_spans_fit(options.reference_spans, speech, evidence.duration, name)
    spans = spans or speakers_by_voice(model, evidence, options.speaker_count)
    spans, people = _with_names(spans, options.people, keeps_names=bool(turns))
    warnings = tuple(turns.warnings) if turns else ()
    return Case(
        model,
        evidence,
        spans,
        options.sensitivity,
        reference,
        options.reference_spans,
        warnings,
        options.microphone,
        people,
        warns_of_verdicts=options.warns_of_verdicts,
    )


def _with_names(
    spans: SpeakerSpans, people: Sequence[str], *, keeps_names: bool
) -> tuple[SpeakerSpans, tuple[str, ...]]:
    """One name goes to whoever speaks most. Several go in order: of the channels, or of who speaks first.

    Turns name their speakers themselves, so there the names only say who is the same in other recordings.
    """
    wanted = {name.casefold() for name in people}
    matched = tuple(name for name in spans.names if name.casefold() in wanted)
    if not (people and spans.names) or (keeps_names and (matched or len(people) > 1)):
        return spans, matched
    names = list(spans.names)
    if len(people) == 1:
        names[np.bincount(spans.speaker[spans.speaker != NOBODY], minlength=1).argmax()] = people[0]
    else:
        names[: len(people)] = people[: len(names)]
    return replace(spans, names=tuple(names)), tuple(name for name in names if name in people)


def result_of(model: Model, evidence: RecordingEvidence, options: Options, name: str) -> Result:
    return to_result(judge(prepare(Reading(model, evidence), options, name)), None)


def model_for_audio(model: Model, options: Options) -> Model:
    """A reference in packets of an earlier bundled model needs that model."""
    if not (options.reference and options.reference.encoded_by):
        return model
    return next(each for each in with_predecessors(model) if each.name == options.reference.encoded_by)


def _read_channels(
    model: Model, audio: Source | Upload, whole: Recording
) -> tuple[RecordingEvidence, SpeakerSpans]:
    """Each second's evidence comes from the channel of the one who speaks in it."""
    if (count := whole.channel_count()) < 2:
        raise AudioError(f"{whole.name} has one channel, so its speakers cannot be told apart by channel")
    read = [extract_with_levels(model, Recording(audio, whole.track, number + 1)) for number in range(count)]
    channels, levels_db = zip(*read, strict=True)
    speech = [speech_seconds(model.task, each) for each in channels]
    spans = from_channels(np.array(levels_db), np.array(speech))
    first = channels[0]
    for number, each in enumerate(channels):
        first.rows[spans.speaker == number] = each.rows[spans.speaker == number]
    return first, spans
