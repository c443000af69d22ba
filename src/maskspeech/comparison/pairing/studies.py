"""A study as people keep it: a manifest, or one folder in which the names tell the conditions apart."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from maskspeech.audio import find_audio
from maskspeech.comparison.pairing.matching import CLEAR, CONTROL, ComparisonJob, Matched, Take
from maskspeech.support.errors import CorpusError
from maskspeech.support.problems import first_few, raise_problems
from maskspeech.support.tables.reading import Row, Table, is_blank, read_table
from maskspeech.support.tables.rows import FILE_COLUMNS, FileRows
from maskspeech.support.tables.text import folded

# The first of these that a study uses is its clear side, so "clear" beside "no mask" is a transparent mask.
_CLEAR_NAMES = (
    r"no[ _-]?mask|unmasked|without[ _-]?mask",
    "clear",
    "none|no|false|without|bare|baseline|off",
    CONTROL,
)
_CONTROL_NAME = re.compile(rf"{CONTROL}|({'|'.join(_CLEAR_NAMES)})(2|[ _-]?again)")
_FILES = (*FILE_COLUMNS, "path", "recording", "audio", "wav")
_SPEAKERS = ("speaker", "speaker_id", "participant", "participant_id", "subject", "subject_id", "talker")
_CONDITIONS = ("condition", "label", "mask")
_ITEMS = ("pair", "item", "task", "text", "sentence", "utterance", "vowel", "repetition")
_SPEAKER_CODE = re.compile(
    r"(s|sp|spk|speaker|talker|sub|subj|subject|p|participant|vp|f|m)[ _-]?\d+", re.IGNORECASE
)
_NOBODYS_FOLDER = re.compile(
    r"(wav|flac|audio|sound|data|raw|recording|male|female|vowel|sentence|text|speech)s?|men|women|",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Entry(Take):
    item: tuple[str, ...]  # what the manifest says was spoken
    name: str  # the path without the condition, which the two sides of a pair usually share


def is_study(path: str) -> bool:
    if os.path.isdir(path):  # noqa: PTH112 (unlike Path.is_dir, it accepts any name)
        return True
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx"):
        return False
    try:
        read_table(Path(path), (*_FILES, "speaker"))
    except CorpusError:
        return False
    return True


def match_study(path: Path) -> Matched:
    entries, strays = _in_folder(path) if path.is_dir() else (_Manifest(path).entries(), [])
    # Where each condition has its own texts, no item is on both sides, and the items are of no help.
    jobs = _jobs(entries) or _jobs([replace(entry, item=()) for entry in entries])
    if not jobs:
        raise CorpusError(f"{path}: no speaker has a recording both without a mask and with one")
    return Matched(
        jobs, [*entries, *strays], tables=[path], clear_name=f"the clear takes in {path.resolve().name}"
    )


def _jobs(entries: Iterable[_Entry]) -> list[ComparisonJob]:
    groups: dict[tuple[str, ...], dict[str, list[_Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        groups[entry.speaker, *entry.item][entry.condition].append(entry)
    return [job for group in groups.values() for job in _paired(group)]


def _paired(group: dict[str, list[_Entry]]) -> Iterator[ComparisonJob]:
    """Pairs one speaker's takes by their names, or in order if no names agree."""
    clear = group.pop(CLEAR, [])
    partners = {}
    for condition, entries in group.items():
        partners[condition] = {entry.name: entry.source for entry in entries}
        if not any(entry.name in partners[condition] for entry in clear):
            partners[condition] = {one.name: other.source for one, other in zip(clear, entries, strict=False)}
    for entry in clear:
        sides = {condition: own[entry.name] for condition, own in partners.items() if entry.name in own}
        control = sides.pop(CONTROL, None)
        if sides:
            yield ComparisonJob(entry.source, sides, control, entry.speaker)


def _roles(conditions: Iterable[str], origin: Path) -> dict[str, str]:
    """Each condition's name in the results. Spellings that differ in case alone are one condition."""
    conditions = list(dict.fromkeys(conditions))
    clear = next(
        (name for name in _CLEAR_NAMES if any(re.fullmatch(name, folded(each)) for each in conditions)), None
    )
    if clear is None:
        raise CorpusError(
            f"{origin}: call the condition without a mask “clear”; it has {first_few(conditions, 8)}"
        )
    spellings = {folded(each): each for each in reversed(conditions)} | {CLEAR: "clear mask"}

    def role(key: str) -> str:
        if re.fullmatch(clear, key):
            return CLEAR
        return CONTROL if _CONTROL_NAME.fullmatch(key) else spellings[key]

    return {each: role(folded(each)) for each in conditions}


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


def _joined_word(pattern: str) -> re.Pattern[str]:
    """Also finds the word in names such as `clear1` and `vowelClear`."""
    capital = r"(?-i:(?<=[a-z])(?=[A-Z]))"
    return re.compile(rf"(?:(?<![^\W\d_])|{capital})(?:{pattern})(?:(?![^\W\d_])|{capital})", re.IGNORECASE)


def _in_folder(folder: Path) -> tuple[list[_Entry], list[Take]]:
    """The takes whose condition their path tells, and the others."""
    files = sorted(find_audio(folder), key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(9), str(path)))
    names = {path: path.relative_to(folder).with_suffix("").as_posix() for path in files}
    places = _condition_places(names, folder)
    roles = _roles((names[path][place] for path, place in places.items()), folder)
    entries = []
    for path, place in places.items():
        condition = names[path][place]
        rest = f"{names[path][: place.start]}_{names[path][place.stop :]}"
        rest = _word(re.escape(condition)).sub("_", rest)  # A file may repeat its folder's condition.
        entries.append(_Entry(str(path), _speaker(rest), roles[condition], (), folded(rest)))
    return entries, [Take(str(path), _speaker(names[path]), "") for path in files if path not in places]


def _condition_places(names: dict[Path, str], folder: Path) -> dict[Path, slice]:
    """Where a clear take's path has the word "clear", the path of its partner has the name of the mask."""
    for clear in (word(name) for name in _CLEAR_NAMES for word in (_word, _joined_word)):
        if found := [match for name in names.values() if (match := clear.search(name))]:
            break
    else:
        raise CorpusError(
            f"no recording in {folder} is named as clear. Lay a study out as s1/clear.wav and s1/mask.wav, "
            "or give a folder of masked recordings after this one"
        )
    endings = defaultdict(set)  # the path up to the word → what follows it in that file's or folder's name
    for each in found:
        endings[folded(each.string[: each.start()])].add(folded(each.string[each.end() :].partition("/")[0]))
    places = {}
    for path, name in names.items():
        fitting = [
            slice(start, end)
            for start in range(len(name))
            if (own := endings.get(folded(name[:start])))
            for end in range(start + 1, f"{name}/".index("/", start) + 1)
            if folded(name[end:].partition("/")[0]) in own
        ]
        if fitting:
            places[path] = min(fitting, key=lambda place: place.stop - place.start)
    # A masked take may lack a partner, and is then known by a condition that other takes have.
    conditions = {re.escape(names[path][place]) for path, place in places.items()}
    known = _word("|".join(sorted(conditions, key=len, reverse=True)))
    for path, name in names.items():
        if path not in places and (word := known.search(name)):
            places[path] = slice(*word.span())
    return places


def _speaker(name: str) -> str:
    """A folder named like `s1`, or else the first folder, or else the start of the file's name.

    >>> [_speaker(name) for name in ("day1/s 1/_", "anna/_/s1", "wav/speaker_2__a", "__anna-b_1")]
    ['s 1', 'anna', 'speaker_2', 'anna-b']
    """
    *folders, file = (part.strip("_- ") for part in name.split("/"))
    if folders := [each for each in folders if not _NOBODYS_FOLDER.fullmatch(each)]:
        return next((each for each in folders if _SPEAKER_CODE.fullmatch(each)), folders[0])
    first = file.partition("_")[0].strip("- ")
    code = _SPEAKER_CODE.match(file)
    return code[0] if code and not file[code.end() :][:1].isalnum() else first


class _Manifest(FileRows):
    def __init__(self, path: Path) -> None:
        super().__init__(read_table(path, _FILES), path.parent, _FILES)
        self._path = path

    def entries(self) -> list[_Entry]:
        speaker, condition = (_column(self._table, names, self._path) for names in (_SPEAKERS, _CONDITIONS))
        files: dict[Path, Row] = {}
        for row in self._table.rows:
            name = row.cells[self._file_column]
            if not name and is_blank(row.cells[condition]):  # a note below the table
                continue
            file = self._existing(name) or self._existing(name.replace("\\", "/"))
            if file is None:
                self._note(row, f"there is no file {name!r}")
            elif is_blank(row.cells[speaker]) or is_blank(row.cells[condition]) or row.surplus:
                self._note(row, f"it needs one {speaker} and one {condition}")
            elif not all(is_blank(row.cells.get(edge, "")) for edge in ("start", "end")):
                self._note(row, "a study compares whole files; cut this part out into a file of its own")
            elif (earlier := files.setdefault(file, row)).cells != row.cells:
                self._note(row, f"{name} is in row {earlier.number} too")
            self._check_swallowed_rows(row)
        raise_problems(self._path, self.problems or ["it lists no recordings"] * (not files))
        roles = _roles((row.cells[condition] for row in files.values()), self._path)
        speakers = {folded(row.cells[speaker]): row.cells[speaker] for row in reversed(files.values())}
        entries = []
        for file, row in files.items():
            who, role = speakers[folded(row.cells[speaker])], roles[row.cells[condition]]
            spoken = tuple(folded(row.cells[item]) for item in _ITEMS if item in row.cells)
            name = _word(re.escape(row.cells[condition])).sub("", str(file.with_suffix("")))
            entries.append(_Entry(str(file), who, role, spoken, folded(name)))
        return entries


def _column(table: Table, names: tuple[str, ...], path: Path) -> str:
    if column := next((name for name in names if name in table.columns), None):
        return column
    raise CorpusError(f"{path} has no column named {names[0]!r}; a study needs file, speaker and condition")
