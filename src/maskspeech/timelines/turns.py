"""Who speaks when, from a user's RTTM, TextGrid, ELAN or Audacity file."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from maskspeech.audio.reader import Upload
from maskspeech.support.errors import MaskSpeechError, errors_in
from maskspeech.support.problems import first_few
from maskspeech.support.tables.text import read_bytes
from maskspeech.timelines.formats import read_document
from maskspeech.timelines.formats.common import Document
from maskspeech.timelines.interval import Interval, side_by_side, tidy_name
from maskspeech.timelines.labels import Words
from maskspeech.timelines.tiers import guessed_turns, is_named, named_turns, spoken_tiers

_MOST_TIERS_SHOWN = 12


@dataclass(frozen=True)
class Speakers:
    turns: list[Interval]  # They are in order, and one speaker's turns neither touch nor overlap.
    warnings: list[str]


def read_speakers(
    source: str | os.PathLike[str] | Upload, recording_name: str, tiers: Sequence[str] | None = None
) -> Speakers:
    """Gives at least one turn. The format is known by the content.

    `recording_name` chooses among the recordings of an RTTM file, and among the media of an ELAN file.
    `tiers` names the tiers, or an RTTM file's speakers, that are people. Without it, they are guessed.
    """
    name = source.name if isinstance(source, Upload) else os.fspath(source)
    content = read_bytes(source.file if isinstance(source, Upload) else Path(name), name, "a file of turns")
    with errors_in(name, MaskSpeechError):
        if document := read_document(content, recording_name):
            return _speakers(document.in_time_of(recording_name), tiers, Path(name).name)
    if not content.strip():
        raise MaskSpeechError(f"{name} is empty")
    raise MaskSpeechError(f"{name} is not a file of turns: RTTM with SPEAKER lines, a TextGrid, or ELAN")


def _speakers(document: Document, wanted: Sequence[str] | None, name: str) -> Speakers:
    spoken, names = spoken_tiers(document), [tier.name for tier in document.tiers]
    missing = [each for each in wanted or () if not any(is_named(tier, each) for tier in document.tiers)]
    if wanted and len(missing) == len(wanted):
        raise ValueError(f"it has no tier named {_listed(missing)}; its tiers are {_listed(names)}")
    if wanted:
        by_tier = named_turns([tier for tier in spoken if any(is_named(tier, each) for each in wanted)])
    else:
        by_tier = guessed_turns(spoken, names)
    passed_over = [tier.name for tier in spoken if tier.name not in by_tier]
    named = [turn.speaker or "" for own in by_tier.values() for turn in own] or passed_over
    if named and all(map(Words().knows, named)):
        raise ValueError(f"it holds labels such as {named[0]!r}, and not who speaks")
    if passed_over and not (by_tier or wanted):
        raise ValueError(
            f"it does not say who speaks: its tiers are {_listed(passed_over)}. Name the people's tiers with "
            "--tiers, or add a tier named 'speaker' with names as labels"
        )
    if not (turns := _tidied(turn for own in by_tier.values() for turn in own)):
        raise ValueError("it holds no turns: nobody speaks in it")
    warnings = [f"{name} has no tier named {_listed(missing)}"] if missing else []
    if passed_over and not wanted:
        warnings.append(
            f"in {name}, the speakers were taken from {_listed(by_tier)}. Passed over: "
            f"{_listed(passed_over)}. --tiers chooses others"
        )
    if (share := _shared_share(turns)) > 0.5:
        warnings.append(
            f"in {name}, {100 * share:.0f} % of the speech belongs to several speakers at once, and cannot "
            f"be judged; if one of {_listed(by_tier)} is no person, name the others with --tiers"
        )
    return Speakers(turns, warnings)


def _listed(names: Iterable[str]) -> str:
    return first_few([repr(name) for name in names], _MOST_TIERS_SHOWN)


def _shared_share(turns: Sequence[Interval]) -> float:
    pieces = [(end - start, len(held)) for start, end, (held,) in side_by_side(turns)]
    return sum(seconds for seconds, count in pieces if count > 1) / sum(seconds for seconds, _ in pieces)


def _tidied(turns: Iterable[Interval]) -> list[Interval]:
    """Spacing and case do not make another speaker, and time starts at 0."""
    spellings: dict[str, str] = {}
    joined: dict[str, list[Interval]] = {}
    for turn in sorted(turns, key=lambda turn: turn.start):
        start = max(0.0, turn.start)
        if turn.end <= start:
            continue
        spelling = tidy_name(turn.speaker or "")
        speaker = spellings.setdefault(spelling.casefold(), spelling)
        own = joined.setdefault(speaker, [])
        if own and start <= own[-1].end:
            own[-1] = replace(own[-1], end=max(own[-1].end, turn.end))
        else:
            own.append(Interval(start, turn.end, speaker=speaker))
    return sorted((turn for own in joined.values() for turn in own), key=lambda turn: turn.start)
