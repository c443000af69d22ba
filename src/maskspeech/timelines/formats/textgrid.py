"""Praat's TextGrids, in their long, short and chronological text forms."""

import re
from collections import deque

from maskspeech.timelines.formats.common import REVISION, Document, FileFormat, Tier, Writing, revision_in
from maskspeech.timelines.interval import Interval, tidy_name
from maskspeech.timelines.labels import CHECKED, NOT_A_ROLE, SPEAKER_TIER, Words, checked_intervals, own_tiers
from maskspeech.timelines.result import Result

NOT_TEXT = "it is not a TextGrid in text form; in Praat, use Save as text file"

_CHRONOLOGICAL = "Praat chronological TextGrid text file"
# As Praat reads them, all forms are a row of quoted texts and free-standing numbers; all else is comment.
# The parsers of praatio and pympi lose a time's sign and its exponent.
_TOKEN = re.compile(r'"((?:[^"]++|"")*+)"|![^\r\n]*|\[[^\]\[\r\n"]*\]|([^\s="]+)')
_STARTS_A_NUMBER = re.compile(r"[+\-]?\.?\d")


def _write(result: Result, writing: Writing) -> str:
    """Praat drops comments when it saves, so the revision is the name of an empty tier."""
    segments, (label_tier, probability_tier) = result.segments, own_tiers(writing.classes)
    roles = (*Words(writing.classes).tiers, SPEAKER_TIER, CHECKED)
    tiers: list[tuple[str, list[tuple[float, float, str]]]] = [
        (label_tier, [(s.start, s.end, s.label) for s in segments]),
        (
            probability_tier,
            [(s.start, s.end, "" if s.p_mask is None else f"{s.p_mask:.3f}") for s in segments],
        ),
    ]
    speakers = [*(each.name for each in result.speakers), *(s.speaker for s in segments if s.speaker)]
    for speaker in dict.fromkeys(speakers):
        name = tidy_name(speaker) + NOT_A_ROLE * (speaker.strip().casefold() in roles)
        tiers.append((name, [(s.start, s.end, s.label) for s in segments if s.speaker == speaker]))
    if checked := checked_intervals(segments):
        tiers.append((CHECKED, [(each.start, each.end, CHECKED) for each in checked]))
    if writing.revision:
        tiers.append((f"{REVISION} {writing.revision}".replace(" ", "-"), []))
    return text_of(tiers, result.duration)


def text_of(tiers: list[tuple[str, list[tuple[float, float, str]]]], seconds: float) -> str:
    """Writes each tier's name and intervals in the long form."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    extent = {"xmin": 0.0, "xmax": seconds}
    written = [{"class": "IntervalTier", "name": name, "entries": each, **extent} for name, each in tiers]
    return getTextgridAsStr(extent | {"tiers": written}, "long_textgrid", includeBlankSpaces=True)


def _recognises(text: str) -> bool:
    return "ooTextFile" in text[:200] or _CHRONOLOGICAL in text[:200]


def read(text: str, _recording_name: str = "") -> Document:
    if not _recognises(text):
        raise ValueError(NOT_TEXT)
    try:
        found = _interval_tiers(_Values(text))
    except ValueError as error:
        raise ValueError(f"it is a damaged TextGrid ({error})") from error
    for tier in found:
        tier.intervals.sort(key=lambda each: each.start)
    revision = revision_in(tier.name for tier in found)
    return Document([tier for tier in found if not revision_in([tier.name])], revision=revision)


class _Values:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = deque(
            token
            for token in _TOKEN.finditer(text)
            if token[1] is not None or _STARTS_A_NUMBER.match(token[2] or "")
        )

    def text(self) -> str:
        token = self._next()
        if token[1] is None:
            raise self._misplaced(token, "a text in quotes")
        return token[1].replace('""', '"').strip()

    def number(self) -> float:
        token = self._next()
        try:
            return float(token[2] or "")
        except ValueError:
            raise self._misplaced(token, "a number") from None

    def count(self) -> int:
        return int(min(self.number(), len(self._text)))

    def __bool__(self) -> bool:
        return bool(self._tokens)

    def finish(self) -> None:
        if self._tokens:
            raise self._misplaced(self._next(), "the end, by the sizes that it states,")

    def _next(self) -> re.Match[str]:
        if not self._tokens:
            raise ValueError("it ends before all the intervals that it states")
        return self._tokens.popleft()

    def _misplaced(self, token: re.Match[str], wanted: str) -> ValueError:
        line = len(self._text[: token.start() + 1].splitlines())
        return ValueError(f"line {line} has {token[0][:40]!r} where {wanted} belongs")


def _interval_tiers(values: _Values) -> list[Tier]:
    """The chronological form declares all tiers first, and then starts each entry with its tier's number."""
    is_chronological = values.text() == _CHRONOLOGICAL
    if not is_chronological and (kind := values.text()) != "TextGrid":
        raise ValueError(f"it holds a Praat object of the class {kind[:40]!r}")
    values.number(), values.number()
    tiers = []
    for _ in range(values.count()):
        kind, name, _start, end = values.text(), values.text(), values.number(), values.number()
        tiers.append(Tier(name, [], end=end) if kind == "IntervalTier" else None)
        for _ in range(0 if is_chronological else values.count()):
            _add_entry(tiers[-1], values)
    while is_chronological and values:
        if not 1 <= (number := values.count()) <= len(tiers):
            raise ValueError(f"it has an entry on tier {number}, and states {len(tiers)} tiers")
        _add_entry(tiers[number - 1], values)
    values.finish()
    return [tier for tier in tiers if tier]


def _add_entry(tier: Tier | None, values: _Values) -> None:
    if tier:
        tier.intervals.append(Interval(values.number(), values.number(), values.text()))
    else:  # The entries of a point tier are read and left out.
        values.number(), values.text()


FORMAT = FileFormat(".TextGrid", _write, recognises=_recognises, read=read)
