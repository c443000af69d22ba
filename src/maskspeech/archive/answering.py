"""Giving answers in a results folder, taking them back, and saying which are out of use."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.archive.stored.answer_log import Step
from maskspeech.archive.stored.catalogue import ListedRecording
from maskspeech.detection.answers import correction_of, renaming
from maskspeech.support.errors import AudioError, MaskSpeechError, UsageError
from maskspeech.support.problems import first_few
from maskspeech.timelines.interval import Interval, Timed, joined, side_by_side, tidy_name
from maskspeech.timelines.labels import NO_SPEECH, UNCERTAIN

REVIEW = "review"
_LONGEST_NAME = 200
_SURROGATE = re.compile("[\ud800-\udfff]")  # JSON can carry half a character, but UTF-8 cannot.

_log = logging.getLogger(__name__)


class StaleError(MaskSpeechError):
    """A request rests on a recording or on answers that have changed since it was shown them."""


def answer(folder: ResultsFolder, number: int, answers: Sequence[Interval], source: str = REVIEW) -> None:
    """Saves them as one step.

    A label is a class, `uncertain`, `no-speech`, or None to leave that time to the model again. An answer
    without a speaker is about whoever speaks there.
    """
    with folder.database.transaction():
        recording, shown = folder.recording(number), folder.timeline(number)
        checked = [_checked(each, recording, folder.classes) for each in answers]
        if checked:
            folder.log.add(recording.sound, [correction_of(each, source, shown) for each in checked])
    folder.take_in_answers()


def rename(folder: ResultsFolder, number: int, old: str, new: str, source: str = REVIEW) -> None:
    """A name that the recording has already merges the two speakers."""
    with folder.database.transaction():
        recording, shown = folder.recording(number), folder.timeline(number)
        if not any(each.speaker == old for each in shown):
            raise UsageError(f"{recording.name} has no speaker named {old!r}")
        folder.log.add(recording.sound, [renaming(old, _checked_name(new), source, shown)])
    folder.take_in_answers()


def reassign(folder: ResultsFolder, number: int, spans: Sequence[Timed], speaker: str) -> None:
    """Gives the speech in `spans` to another person. Only what was checked before is checked after."""
    pieces = [
        Interval(start, end, shown[0].label if shown[0].checked else None, speaker)
        for start, end, (shown, chosen) in side_by_side(folder.timeline(number), spans)
        if shown and chosen and shown[0].label != NO_SPEECH and shown[0].speaker != speaker
    ]
    answer(folder, number, joined(pieces))


def undo(folder: ResultsFolder, key: str | None = None, *, redo: bool = False) -> Step | None:
    """Takes back the latest step, or restores the one last taken back. `key` names the step that is meant."""
    with folder.database.transaction():
        step = folder.log.latest(undone=redo)
        if key is not None and key != (step and step.key):
            raise StaleError("the answers have changed since this page showed them, perhaps in another tab")
        if step:
            folder.log.set_undone(step, not redo)
    folder.take_in_answers()
    return step


def answered_recordings(folder: ResultsFolder) -> list[ListedRecording]:
    """One recording for each sound with answers, from any run. It warns of the answers that are left out."""
    present = {sound: _present(folder, sound) for sound in folder.log.counts()}
    _warn_of_set_aside(folder, [sound for sound, recording in present.items() if not recording])
    return sorted(filter(None, present.values()), key=lambda each: each.number)


def warn_of_unused_answers(folder: ResultsFolder) -> None:
    """Counts the answers that are on no recording of the latest run."""
    earlier, absent = list[str](), list[str]()
    for sound in folder.log.counts():
        if not any(each.in_latest_run for each in folder.with_sound(sound)):
            (earlier if _present(folder, sound) else absent).append(sound)
    _warn_of_set_aside(folder, absent)
    if earlier:
        _log.info("Kept from earlier runs, and still used by `train`: %s", _counted(folder, earlier))


def _present(folder: ResultsFolder, sound: str) -> ListedRecording | None:
    """A recording whose file still holds the sound."""
    for recording in folder.with_sound(sound):
        with suppress(AudioError):
            folder.check_sound(recording)
            return recording
    return None


def _warn_of_set_aside(folder: ResultsFolder, sounds: Sequence[str]) -> None:
    if sounds:
        _log.warning(
            "set aside: %s. The recording is missing, holds another sound now, or is read from another track "
            "or channel. The answers are kept, and come back when `detect` meets their sound again",
            _counted(folder, sounds),
        )


def _counted(folder: ResultsFolder, sounds: Sequence[str]) -> str:
    counts = folder.log.counts()
    total = sum(counts[sound] for sound in sounds)
    hints = (folder.database.get("sounds", sound=sound).get("hint", "") for sound in sounds)
    names = dict.fromkeys(PurePath(hint).name for hint in hints)
    return f"{total} answer{'s' * (total > 1)} on {first_few(list(names))}"


def _checked(given: Interval, recording: ListedRecording, classes: Sequence[str]) -> Interval:
    labels, duration = (*classes, UNCERTAIN, NO_SPEECH), recording.duration
    if given.label is not None and given.label not in labels:
        raise UsageError(f"an answer is one of {', '.join(labels)}, not {given.label!r}")
    if not (0 <= given.start < given.end and given.start < duration):
        raise UsageError(
            f"{recording.name} lasts {duration:g} s, "
            f"and has no stretch from {given.start:g} to {given.end:g} s"
        )
    speaker = None if given.speaker is None else _checked_name(given.speaker)
    return replace(given, start=float(given.start), end=min(float(given.end), duration), speaker=speaker)


def _checked_name(name: str) -> str:
    if not 0 < len(tidy := tidy_name(name)) <= _LONGEST_NAME:
        raise UsageError(f"a speaker's name needs from 1 to {_LONGEST_NAME} characters")
    if _SURROGATE.search(tidy):
        raise UsageError(f"a speaker's name must be valid Unicode, which {tidy!a} is not")
    return tidy
