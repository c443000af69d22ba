"""The one driver of detection: it reads a recording, finds who speaks when, and has it judged."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from maskspeech.audio import Recording, Source
from maskspeech.audio.reader import Upload
from maskspeech.detection.case import Case, speakers_by_voice
from maskspeech.detection.evidence import RecordingEvidence, extract_evidence, extract_with_levels
from maskspeech.detection.link.receiver import holds_packets, receive_file
from maskspeech.detection.options import Options
from maskspeech.detection.others.together import judge_together
from maskspeech.detection.reference import check_spans_fit
from maskspeech.detection.speakers.spans import NOBODY, SpeakerSpans, from_channels, from_turns
from maskspeech.model.file import Model, with_predecessors
from maskspeech.support.errors import AudioError
from maskspeech.timelines.result import Result

if TYPE_CHECKING:
    from maskspeech.timelines.turns import Speakers


def detect(model: Model, audio: Source | Upload, options: Options) -> Result:
    return detect_together(model, [(audio, options)])[0]


def detect_together(model: Model, recordings: Iterable[tuple[Source | Upload, Options]]) -> list[Result]:
    cases = [read(model, audio, Recording(audio, own.track, own.channel), own) for audio, own in recordings]
    return judge_together(cases)


def read(model: Model, audio: Source | Upload, recording: Recording, options: Options) -> Case:
    turns = options.turns(recording.name)  # A fault in them is found before the slow work.
    channels = None
    if holds_packets(recording):
        if options.speakers == "channels" or max(options.track or 1, options.channel or 1) > 1:
            raise AudioError(f"{recording.name} holds packets, which have no tracks or channels")
        model, evidence = receive_file(model, recording)  # They may need an earlier bundled model.
    elif options.speakers == "channels":
        model = model_for_audio(model, options)
        evidence, channels = _read_channels(model, audio, recording)
    else:
        model = model_for_audio(model, options)
        evidence = extract_evidence(model, recording)
    case = prepare(model, evidence, options, recording.name, turns, channels)
    return replace(case, file=recording.name if recording.is_file else None)


def prepare(
    model: Model,
    evidence: RecordingEvidence,
    options: Options,
    name: str,
    turns: "Speakers | None" = None,
    channels: SpeakerSpans | None = None,
) -> Case:
    """Without turns or channels, the speakers are told apart by their voices."""
    spans = channels
    if turns:
        if turns.turns[0].start >= evidence.duration:
            raise AudioError(f"{name} ends at {evidence.duration:.1f} s, before the first of the turns")
        spans = from_turns(turns.turns, len(evidence.rows))
    reference = options.reference.for_model(model, name) if options.reference else None
    if options.reference_spans:
        check_spans_fit(options.reference_spans, evidence.speech(model.task), evidence.duration, name)
    spans = spans or speakers_by_voice(model, evidence, options.speaker_count)
    spans, people = _with_names(spans, options.people, keeps_names=bool(turns))
    warnings = tuple(turns.warnings) if turns else ()
    return Case(model, evidence, spans, options, reference, warnings, people, channels=channels)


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
    alone = [Recording(audio, whole.track, number + 1) for number in range(count)]
    channels, levels_db = zip(*(extract_with_levels(model, each) for each in alone), strict=True)
    speech = [each.speech(model.task) for each in channels]
    spans = from_channels(np.array(levels_db), np.array(speech))
    first = channels[0]
    for number, each in enumerate(channels):
        first.rows[spans.speaker == number] = each.rows[spans.speaker == number]
    return first, spans
