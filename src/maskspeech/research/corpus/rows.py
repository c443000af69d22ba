"""Rows of a label table → items, with every problem noted by its row."""

import logging
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from maskspeech.research.corpus.classes import ClassNames, check_of_masks
from maskspeech.research.corpus.items import Item, Label, Partition
from maskspeech.research.corpus.speakers import with_timeline_speakers
from maskspeech.support.problems import first_few
from maskspeech.support.tables.challenge import NAME_COLUMNS
from maskspeech.support.tables.reading import Row, Table, column_name, is_blank
from maskspeech.support.tables.rows import FileRows
from maskspeech.support.tables.text import folded
from maskspeech.timelines.labels import NO_SPEECH, UNCERTAIN, Words

T = TypeVar("T")
log = logging.getLogger(__name__)

PARTITION_NAMES: dict[str, Partition] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("devel", "dev", "development", "val", "valid", "validation"), "devel"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_LABEL_NAMES: dict[str, Label | None] = {
    "clear": "clear",
    "0": "clear",
    "mask": "mask",
    "1": "mask",
    "?": None,
}
_ZERO_DECIMALS = re.compile(r"(?<=^[01])([.,]0+)?(e\+00)?$")  # 1.0, or 1.000e+00 from NumPy
_MOST_PROBLEMS = 1000
_WORDS = Words()


class RowReader(FileRows):
    """Reads the items of the table at `path`, whose files lie in `folder`."""

    def __init__(
        self,
        path: Path,
        table: Table,
        folder: Path,
        names: ClassNames | None,
        has_audio: bool = True,
        headings: Sequence[str] = (),
    ) -> None:
        super().__init__(table, folder, NAME_COLUMNS)
        if names is None:  # A corpus of other classes gets one error, and not one for each row.
            check_of_masks(path, _other_labels(table))
        self._has_audio, self._names = has_audio, names
        self._headings = {column_name(each): each for each in headings if column_name(each)}
        # This is true if `detect` printed the table, as its columns or its undecided rows show.
        self._is_timeline = is_detects_table(table)

    def items(self) -> list[Item]:
        """Return the items in the table's order. They are valid only if no `problems` were found."""
        read, undecided = [], 0
        for row in self._table.rows:
            if len(self._problems) >= _MOST_PROBLEMS:
                self._stopped_at = row.number
                return []
            if _is_undecided(row):
                self._is_timeline, undecided = True, undecided + 1
            elif item := self._item(row):
                read.append((row, item))
        self._check_filled("partition", [row for row, _ in read])
        if not self._is_timeline:
            self._check_filled("speaker", [row for row, item in read if item.label])
        if undecided and not read and not self._problems:
            self._note(row, f"this and all other rows are {UNCERTAIN} or {NO_SPEECH}")
        elif undecided:
            log.info("%d rows that are %s or %s are passed over", undecided, UNCERTAIN, NO_SPEECH)
        blank = [str(row.number) for row, _ in read if "label" in row.cells and not _value(row, "label")]
        if blank and len(blank) < len(read):
            log.warning("rows without a label count as unlabelled: %s", first_few(blank))
        faulty = {number for number, _ in self._problems}
        items = self._without_repeats([(row, item) for row, item in read if row.number not in faulty])
        return with_timeline_speakers(items) if self._is_timeline else items

    def _item(self, row: Row) -> Item | None:
        if not (name := self._file_name(row)):
            return None
        start, end = self._seconds(row, "start") or 0.0, self._seconds(row, "end")
        if end is not None and row.cells.get("start") and not _value(row, "start"):
            self._note(row, f"there is an end, but the start is {row.cells['start']!r}")
        if end is not None and end <= start:
            self._note(row, f"the end ({end:g} s) is not after the start ({start:g} s)")
        reference = _value(row, "reference").replace("\\", "/")
        return Item(
            path=self._find(row, name, "file"),
            name=name,
            label=self._label(row),
            speaker=(_value(row, "speaker") if self._is_timeline else row.cells.get("speaker")) or None,
            partition=self._choice(row, "partition", PARTITION_NAMES, "train, devel or test"),
            start=start,
            end=end,
            reference=self._find(row, reference, "reference") if reference else None,
            pair=_value(row, "pair") or None,
            has_audio=self._has_audio,
            cells=tuple((heading, row.cells[column]) for column, heading in self._headings.items()),
        )

    def _label(self, row: Row) -> Label | None:
        if self._names is None:
            return self._choice(row, "label", _LABEL_NAMES, "mask or 1, clear or 0, or ? if it is not known")
        name = _ZERO_DECIMALS.sub("", _value(row, "label").rstrip("! "))
        return None if name in ("", "?") else self._names.label(name)

    def _choice(self, row: Row, column: str, choices: Mapping[str, T | None], hint: str) -> T | None:
        text = _value(row, column)
        word = _word(text)
        if text and word not in choices:
            self._note(row, f"unknown {column} {text!r}; write {hint}")
        return choices.get(word)

    def _seconds(self, row: Row, column: str) -> float | None:
        text = _value(row, column)
        try:
            seconds = self._table.seconds(text) if text else None
        except ValueError as error:
            self._note(row, f"the {column} {text!r}{'' if ':' in text else ', in seconds,'} {error}")
            return None
        if seconds and seconds < 0:
            self._note(row, f"the {column} {text!r} is negative")
        return seconds

    def _find(self, row: Row, name: str, column: str) -> Path:
        path = self._existing(name)
        if path is None and self._has_audio:
            absolute = PureWindowsPath(name).anchor
            self._note(
                row, f"the {column} {name!r} does not exist{'' if absolute else f' in {self._folder}'}"
            )
        return path or self._folder / name

    def _check_filled(self, column: str, rows: list[Row]) -> None:
        empty = [row for row in rows if not row.cells.get(column)]
        if len(empty) < len(rows):
            for row in empty:
                self._note(row, f"no {column}, though other rows have one")

    def _without_repeats(self, read: list[tuple[Row, Item]]) -> list[Item]:
        first: dict[tuple[str, float, float | None], tuple[Row, Item]] = {}
        repeats = []
        for row, item in read:
            earlier_row, earlier = first.setdefault(
                (os.path.normpath(item.path), item.start, item.end), (row, item)
            )
            if earlier_row is row:
                continue
            conflicts = [
                field
                for field in ("label", "speaker", "partition", "reference", "pair")
                if folded(str(getattr(item, field))) != folded(str(getattr(earlier, field)))
            ]
            if conflicts:
                where = f"row {earlier_row.number}, with another {' and '.join(conflicts)}"
                self._note(row, f"{item.description} is also in {where}")
            else:
                repeats.append(str(row.number))
        if repeats:
            log.warning("rows that repeat an earlier one count once: %s", first_few(repeats))
        return [item for _, item in first.values()]


def is_detects_table(table: Table) -> bool:
    columns = set(table.columns)
    return columns >= {"start", "end", "label"} and bool(columns & {"p_mask", "basis"})


def _other_labels(table: Table) -> list[str]:
    """List a table's labels, unless one of them is `mask` or `clear`."""
    others = set()
    for text in (_value(row, "label") for row in table.rows if not _is_undecided(row)):
        if text in ("", "?"):
            continue
        if _word(text) in _LABEL_NAMES:  # stop here, so that a huge table can still be refused quickly
            return []
        others.add(text)
    return sorted(others)


def _word(text: str) -> str:
    return _ZERO_DECIMALS.sub("", unicodedata.normalize("NFKC", text).casefold().rstrip("! "))


def _is_undecided(row: Row) -> bool:
    label = row.cells.get("label", "")
    return label != "?" and _WORDS.label(label) in (UNCERTAIN, NO_SPEECH)


def _value(row: Row, column: str) -> str:
    text = row.cells.get(column, "")
    return "" if is_blank(text) else text
