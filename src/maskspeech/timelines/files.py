"""The labels in a label file, whatever its format."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from maskspeech.support.errors import CorpusError, errors_in
from maskspeech.support.tables.text import decoded, read_bytes
from maskspeech.timelines.formats import FORMATS, read_document
from maskspeech.timelines.formats.common import Document, Tier
from maskspeech.timelines.interval import Interval, joined, side_by_side, tidy_name
from maskspeech.timelines.labels import CHECKED, CLASSES, NOT_A_ROLE, SPEAKER_TIER, Words, probability

# These formats hold one recording, and can be read back.
LABEL_FORMATS = {name: each for name, each in FORMATS.items() if each.read and not each.holds_many}
SUFFIXES = tuple(each.suffix.lower() for each in LABEL_FORMATS.values())

_LEAST_SHARE_OF_LABELS = 1 / 3  # A track with a smaller share of labels among its lines is a transcript.
_MOST_AT_ONCE = 50  # Each label that overlaps others adds to the work on all of them.
# In a tier of these names, "clear" is a word that somebody said.
_TRANSCRIPT = re.compile(r"(.* - )?(words?|ort(-mau)?|text|utterances?|transcript(ion)?)")

_log = logging.getLogger(__name__)


class NoLabelsError(CorpusError):
    """The file is about something else, such as words or phones."""


@dataclass(frozen=True)
class LabelFile:
    path: Path
    document: Document
    classes: Sequence[str] = CLASSES

    def intervals(self, recording_name: str = "") -> list[Interval]:
        """Gives the labels in order and without overlaps, at their times in the named recording."""
        words = Words(self.classes)
        with errors_in(self.path, CorpusError):
            tiers = self.document.in_time_of(recording_name).tiers
            is_track = self.document.is_track
            found = self._from_track(tiers[0], words) if is_track else _from_tiers(tiers, words)
        if not found:
            raise NoLabelsError(f"{self.path} has no labels such as {self.classes[1]!r}, or too few")
        return found

    def _from_track(self, track: Tier, words: Words) -> list[Interval]:
        """A label may name its speaker, as in `Anna: mask`. Other text is taken for a person's notes."""
        labels, marks, notes = [], [], []
        for each in track.intervals:
            speaker, _, text = (part.strip() for part in (each.label or "").rpartition(":"))
            if each.start < each.end and words.knows(text):
                labels.append(words.interval(each.start, each.end, text, speaker or None))
            elif each.start < each.end and text.casefold().strip("!") == CHECKED:
                marks.append(Interval(each.start, each.end, checked=True))
            elif each.label:
                notes.append(each)
        regions = sum(each.start < each.end for each in track.intervals)
        is_for_us = self.document.revision or marks or any(each.vouched for each in labels)
        if not labels or (len(labels) < _LEAST_SHARE_OF_LABELS * regions and not is_for_us):
            return []
        if notes:
            example = f"{len(notes)}, such as {(notes[0].label or '')[:40]!r} at {notes[0].start:g} s"
            message = "%s: lines that mark a point or hold a note are passed over (%s). For a label, %s"
            _log.warning(message, self.path, example, words.hint)
        return flattened(labels, [], marks)


def is_label_file(path: Path) -> bool:
    """A text file may be a table instead, which starts with a header and not with a time."""
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() in SUFFIXES
    text = decoded(read_bytes(path, path, "a table", CorpusError)) or ""
    first_line = next(iter(text.lstrip()[:10_000].splitlines()), "")
    return any(each.recognises(first_line) for each in LABEL_FORMATS.values())


def read_label_file(path: Path, classes: Sequence[str] = CLASSES) -> LabelFile:
    content = read_bytes(path, path, "a label file", CorpusError)
    with errors_in(path, CorpusError):
        document = read_document(content)
    if document:
        return LabelFile(path, document, classes)
    if path.suffix.lower() == ".txt":
        raise NoLabelsError(f"{path} has no lines with tabs between a start, an end and a label")
    cause = "it is neither a TextGrid nor an ELAN file" if content.strip() else "it is empty"
    raise CorpusError(f"{path}: {cause}")


def _from_tiers(tiers: Iterable[Tier], words: Words) -> list[Interval]:
    """The tier `mask` has the labels, and a speaker's own tier may have them again."""
    main: list[Interval] = []
    own: list[Interval] = []
    notes: list[Interval] = []
    for tier in tiers:
        role, filled = tier.name.strip().casefold(), [each for each in tier.intervals if each.label]
        known = sum(words.knows(each.label or "") and each.label != "?" for each in filled)
        if role == words.tiers[0] and known:
            main += [words.interval(s.start, s.end, s.label, tier.participant) for s in tier.intervals]
        elif role == words.tiers[1]:
            notes += [Interval(s.start, s.end, p_mask=probability(s.label)) for s in filled]
        elif role == SPEAKER_TIER:
            notes += [Interval(s.start, s.end, speaker=s.label) for s in filled]
        elif role == CHECKED:
            notes += [Interval(s.start, s.end, checked=True) for s in filled]
        elif 2 * known > len(filled) and not _TRANSCRIPT.fullmatch(role):
            speaker = tier.participant or tier.name.removesuffix(NOT_A_ROLE)
            own += [words.interval(s.start, s.end, s.label, speaker) for s in filled]
    return flattened(main, own, notes)


def flattened(main: Sequence[Interval], own: Sequence[Interval], notes: Sequence[Interval]) -> list[Interval]:
    """Where labels overlap, those of `main` come first, and of them the shortest. One with `!` beats all."""
    pieces = []
    for start, end, (first, second, noted) in side_by_side(main, own, notes):
        everything = noted + first + second
        if len(everything) > _MOST_AT_ONCE:
            raise ValueError(f"more than {_MOST_AT_ONCE} labels overlap at {start:g} s")
        vouched = [each for each in first + second if each.vouched]
        label, *others = dict.fromkeys(each.label for each in vouched[:1] or first + second) or [None]
        speaker = next((tidy_name(each.speaker) for each in everything if each.speaker), None)
        p_mask = next((each.p_mask for each in noted + first if each.p_mask is not None), None)
        checked = any(each.checked for each in everything)
        piece = Interval(max(0.0, start), end, label, speaker, p_mask, checked, bool(vouched))
        pieces.append(replace(piece, others=tuple(filter(None, others))))
    return [each for each in joined(pieces) if each.label or each.others]
