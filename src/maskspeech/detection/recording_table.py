"""The user's table of recordings, which gives each its own options and says who speaks in it."""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from maskspeech.detection.options import Options, parse_speakers
from maskspeech.detection.reference import ReferenceRecording, Span, checked_spans
from maskspeech.support.errors import UsageError
from maskspeech.support.problems import first_few
from maskspeech.support.tables.reading import Row, Table, is_blank, read_table
from maskspeech.support.tables.rows import FILE_COLUMNS, FileRows
from maskspeech.support.tables.text import folded
from maskspeech.timelines.interval import tidy_name

_FILE_COLUMNS = (*FILE_COLUMNS, "path", "recording", "audio")
_COLUMNS = {
    "speaker": ("speaker", "speaker_id", "speaker_name", "person", "people", "who"),
    "speakers": ("speakers",),
    "turns": ("turns",),
    "reference": ("reference", "reference_file"),
    "reference_span": ("reference_span", "reference_spans", "span", "spans"),
    "reference_start": ("reference_start",),
    "reference_end": ("reference_end",),
    "microphone": ("microphone", "microphone_group", "same_microphone", "mic"),
    "track": ("track",),
    "channel": ("channel",),
}
_WHOLE_NUMBER = re.compile(r"(\d{1,6})(?:[.,]0+)?")
_TURNS_SUFFIXES = (".rttm", ".textgrid", ".eaf", ".txt")
_DASH = re.compile(r"\s*(?:[-–—−]|\bto\b)\s*")
_MOST_PROBLEMS = 5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordingRow:
    """What is left empty comes from the options of the whole run."""

    file: str
    people: tuple[str, ...] = ()
    speakers: str | None = None  # It is auto, a number, channels, or the path of a file of turns.
    reference: str | None = None
    reference_spans: tuple[Span, ...] = ()
    microphone: str | None = None
    track: int | None = None
    channel: int | None = None


def read_recordings(path: str | os.PathLike[str], named: Sequence[str] = ()) -> list[RecordingRow]:
    """Returns a row for each of the `named` recordings, or the table's own rows if none is named.

    A file's name is relative to the table's folder, or else is the end of a named recording's path.
    """
    path = Path(path)
    table = read_table(path, _FILE_COLUMNS)
    reader = _Reader(table, path, named)
    rows = reader.rows()
    if reader.problems:
        raise UsageError(f"{path}: {'; '.join(reader.problems[:_MOST_PROBLEMS])}")
    if not rows:
        raise UsageError(f"{path} lists no recordings")
    if not named:
        return list(rows.values())
    places = {name: _place(name) for name in named}
    if not rows.keys() & places.values():
        raise UsageError(f"{path} names none of the recordings; its files count from {path.parent}")
    if unused := [rows[place].file for place in sorted(rows.keys() - places.values())]:
        _log.warning("%s: these are not among the recordings given: %s", path, first_few(unused))
    if without := [name for name, place in places.items() if place not in rows]:
        _log.warning("%s has no row for %s", path, first_few(without))
    return [rows.get(places[name]) or RecordingRow(name) for name in named]


def _place(name: str) -> str:
    folder, file = os.path.split(name)
    return str(Path(folder).resolve() / file)


class _Reader(FileRows):
    def __init__(self, table: Table, path: Path, named: Iterable[str]) -> None:
        super().__init__(table, path.parent, _FILE_COLUMNS)
        self._columns = _chosen_columns(table, path)
        self._named: dict[str, dict[str, str]] = defaultdict(dict)
        for name in named:
            self._named[folded(Path(name).name)][folded(Path(_place(name)).as_posix())] = name

    def rows(self) -> dict[str, RecordingRow]:
        """The keys are the files' places. Each faulty row is noted in `problems`."""
        first: dict[str, tuple[int, RecordingRow]] = {}
        for row in self._table.rows:
            if len(self._problems) >= _MOST_PROBLEMS:
                break
            if not (name := self._file_name(row)):
                continue
            try:
                read = self._row(name, {column: self._cell(row, column) for column in _COLUMNS})
            except UsageError as error:
                self._note(row, str(error))
                continue
            number, earlier = first.setdefault(_place(read.file), (row.number, read))
            if earlier != read:
                self._note(
                    row,
                    f"{read.file} has other values in row {number}; a recording has one row, so write "
                    "several speakers or spans in one cell with ; between them, or `channels` under speakers",
                )
        return {place: read for place, (_, read) in first.items()}

    def _cell(self, row: Row, column: str) -> str:
        text = row.cells[self._columns[column]] if column in self._columns else ""
        return "" if is_blank(text) and text != "Nan" else text  # Nan is a name.

    def _row(self, name: str, cells: Mapping[str, str]) -> RecordingRow:
        people, speakers = self._who(cells)
        row = RecordingRow(
            file=self._file(name),
            people=people,
            speakers=speakers,
            reference=self._file(cells["reference"]) if cells["reference"] else None,
            reference_spans=checked_spans(self._spans(cells)),
            microphone=folded(tidy_name(cells["microphone"])) or None,
            track=_count("track", cells["track"]),
            channel=_count("channel", cells["channel"]),
        )
        # This refuses options that contradict each other. No file is read yet.
        Options(
            reference=ReferenceRecording(row.reference) if row.reference else None,
            reference_spans=row.reference_spans,
            speakers="channels" if speakers == "channels" else "auto",
            channel=row.channel,
        )
        return row

    def _file(self, name: str) -> str:
        """A file that does not exist fails later, and costs only its own recording."""
        name = name.replace("\\", "/")
        if found := self._existing(name):
            return str(found)
        ending = f"/{folded(name).removeprefix('./')}"
        alike = self._named.get(folded(Path(name).name), {})
        matches = [given for place, given in alike.items() if place.endswith(ending)]
        if len(matches) > 1:
            raise UsageError(f"{name!r} could be {matches[0]} or {matches[1]}; add its folder")
        return matches[0] if matches else name if os.path.isfile(name) else str(self._folder / name)  # noqa: PTH113

    def _who(self, cells: Mapping[str, str]) -> tuple[tuple[str, ...], str | None]:
        """The columns `turns` and `speakers` take what the option does. `speakers` may hold names instead."""
        names, given, turns = cells["speaker"], cells["speakers"], cells["turns"]
        speakers = self._speakers_option(given)
        if given and not speakers:
            if names:
                raise UsageError(
                    f"speakers must be auto, a number, channels or a file of turns, not {given!r}"
                )
            names = given
        people = {name.casefold(): name for name in map(tidy_name, names.split(";")) if name}
        if people:
            parse_speakers(len(people))
        if turns:
            speakers = self._speakers_option(turns) or self._file(turns)
        return tuple(people.values()), speakers

    def _speakers_option(self, text: str) -> str | None:
        word = unicodedata.normalize("NFKC", text).casefold()
        if word in ("auto", "channels") or _WHOLE_NUMBER.fullmatch(word):
            return str(parse_speakers(_WHOLE_NUMBER.sub(r"\1", word)))
        return self._file(text) if word.endswith(_TURNS_SUFFIXES) else None

    def _spans(self, cells: Mapping[str, str]) -> list[Span]:
        text = _DASH.sub("-", unicodedata.normalize("NFKC", cells["reference_span"]))
        written = [part.split("-" if "-" in part else ":") for part in re.split(r",?\s+|;", text) if part]
        if all(ends := [cells["reference_start"], cells["reference_end"]]):
            written.append(ends)
        elif any(ends):
            raise UsageError("give both a reference_start and a reference_end, or neither")
        return list(map(self._span, written))

    def _span(self, ends: list[str]) -> Span:
        try:
            start, end = map(self._table.seconds, ends)
        except ValueError as error:
            cause = f"has a time that {error}" if len(ends) == 2 else "is not a start and an end"
            raise UsageError(
                f"the reference span {'-'.join(ends)!r} {cause}; write 0 to 10, or 1:30 to 1:45"
            ) from None
        return start, end


def _count(column: str, text: str) -> int | None:
    whole = _WHOLE_NUMBER.fullmatch(unicodedata.normalize("NFKC", text))
    if text and not (whole and int(whole[1])):
        raise UsageError(f"{column} must be a whole number from 1, not {text!r}")
    return int(whole[1]) if whole else None


def _chosen_columns(table: Table, path: Path) -> Mapping[str, str]:
    """Picks the first of each column's spellings that the table has. Other columns may hold anything."""
    chosen = {
        column: found[0]
        for column, spellings in _COLUMNS.items()
        if (found := [name for name in spellings if name in table.columns])
    }
    absent = [column for column in _COLUMNS if column not in chosen]
    for name in (each for each in table.columns if each not in chosen.values()):
        # A `group` is as likely to hold "patients" and "controls", so it is not taken unasked.
        for meant in get_close_matches("microphone" if name == "group" else name, absent, n=1, cutoff=0.78):
            _log.warning("%s: the column %r is ignored; if it is the %s, name it so", path, name, meant)
    return chosen
