"""RTTM, the format of speaker diarisation: a line for each turn, and any number of recordings."""

import math
import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

from maskspeech.support.errors import errors_in
from maskspeech.support.problems import first_few
from maskspeech.support.tables.text import folded, printable
from maskspeech.timelines.formats.common import Document, FileFormat, Tier, Writing
from maskspeech.timelines.interval import Interval
from maskspeech.timelines.result import Result, Segment

_NO_VALUE = "<NA>"
_MOST_IDS_SHOWN = 5


@lru_cache(maxsize=1)
def recording_ids(files: frozenset[str]) -> dict[str, str]:
    """A recording's stem, or its path if two of `files` share a stem. No two files get the same id.

    >>> list(recording_ids(frozenset(["a b.wav", "a_b.wav", "c d.wav"])).values())
    ['a%20b', 'a_b', 'c_d']
    """
    by_path = len({Path(file).stem for file in files}) < len(files)
    names = {file: file if by_path else Path(file).stem for file in sorted(files)}
    users = Counter(map(_one_word, names.values()))
    ids, taken = {}, set(users)
    for file, name in names.items():
        chosen = _one_word(name)
        if users[chosen] > 1 and chosen != name:
            chosen = printable(re.sub(r"\s", lambda space: quote(space[0]), name))
            while chosen in taken:
                chosen += "_"
            taken.add(chosen)
        ids[file] = chosen
    return ids


def _write(result: Result, writing: Writing) -> str:
    """RTTM lists only speech. The label stands in the speaker's field, or beside the speaker as a subtype."""
    file, lines = result.file or "audio", []
    name = recording_ids(writing.files).get(file) or _one_word(Path(file).stem)
    for each in (each for each in result.segments if each.p_mask is not None):
        label = _one_word(each.label)
        who = f"{label} {_one_word(each.speaker or _NO_VALUE)}" if writing.with_speakers else f"<NA> {label}"
        times = f"{each.start:.3f} {each.end - each.start:.3f}"
        lines.append(f"SPEAKER {name} 1 {times} <NA> {who} {_confidence(each, writing.classes[0])} <NA>\n")
    return "".join(lines)


def _confidence(segment: Segment, negative: str) -> str:
    """The chance that the label is right. `uncertain` claims nothing, and shows the chance of a mask."""
    assert segment.p_mask is not None
    return f"{1 - segment.p_mask if segment.label == negative else segment.p_mask:.3f}"


def _one_word(name: str) -> str:
    return printable(re.sub(r"\s", "_", name))


def _recognises(text: str) -> bool:
    return any(line.upper().split()[:1] == ["SPEAKER"] for line in text.splitlines())


def _read(text: str, recording_name: str) -> Document:
    """Gives a tier for each speaker in the recording of that name, or in the only recording."""
    turns: dict[str, dict[str, list[Interval]]] = defaultdict(lambda: defaultdict(list))
    for number, line in enumerate(text.splitlines(), 1):
        fields = line.split()
        if fields and not fields[0].startswith((";", "#")) and "SPEAKER" in fields[0].upper():
            with errors_in(f"line {number}"):
                speaker, turn = _turn(fields)
            turns[fields[1]][speaker].append(turn)
    speakers = turns[_id_of(recording_name, list(turns))]
    return Document([Tier(name, own, name) for name, own in speakers.items()], blanks_are_turns=True)


def _turn(fields: list[str]) -> tuple[str, Interval]:
    if len(fields) < 8 or fields[7].upper() == _NO_VALUE:
        raise ValueError(
            "the eighth field must name the speaker, in a line such as "
            "SPEAKER talk 1 0.50 2.25 <NA> <NA> Anna <NA> <NA> (the recording's id may hold no space)"
        )
    start, duration = _seconds(fields[3], "start"), _seconds(fields[4], "duration")
    if duration < 0:
        raise ValueError(f"the duration {fields[4]} is negative")
    # Two fields follow the name, so a longer line has a name with spaces.
    words = takewhile(lambda word: word != _NO_VALUE, fields[7 : max(8, len(fields) - 2)])
    return " ".join(words), Interval(start, round(start + duration, 9))


def _seconds(field: str, what: str) -> float:
    try:
        seconds = float(field.replace(",", "."))  # A German or French locale gives a decimal comma.
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise ValueError(f"the {what} {field[:40]!r} is not a number of seconds")
    return seconds


def _id_of(recording_name: str, ids: list[str]) -> str:
    if len(ids) == 1:
        return ids[0]
    path = PureWindowsPath(recording_name)  # It takes both kinds of slash.
    spellings = [
        spelling
        for form in (recording_name, recording_name.removesuffix(path.suffix), path.name, path.stem)
        for spelling in (re.sub(r"\s", lambda space: quote(space[0]), form), _one_word(form))
    ]
    matches = (
        *([each for each in ids if each == spelling] for spelling in spellings),
        *([each for each in ids if folded(each) == folded(spelling)] for spelling in spellings),
        [each for each in ids if folded(PureWindowsPath(each).name) in map(folded, spellings)],
    )
    found = next(filter(None, matches), [])
    if len(found) == 1:
        return found[0]
    shown = first_few(found or ids, _MOST_IDS_SHOWN)
    if found:
        raise ValueError(f"it has {len(found)} recordings that could be {recording_name}: {shown}")
    raise ValueError(
        f"it has no turns for {recording_name}: none of its {len(ids)} recordings ({shown}) "
        f"has the id {spellings[-1]}"
    )


FORMAT = FileFormat(".rttm", _write, holds_many=True, recognises=_recognises, read=_read)
