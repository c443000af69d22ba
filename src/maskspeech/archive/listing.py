"""Which recordings a call names, and how to tell that one has changed."""

import codecs
import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from maskspeech.audio import find_audio
from maskspeech.support.errors import UsageError
from maskspeech.support.tables.text import folded

if TYPE_CHECKING:
    from maskspeech.detection.recording_table import RecordingRow


@dataclass(frozen=True, slots=True)
class Entry:
    name: str  # This is the path as it was given.
    place: str  # This is the absolute path, which is the same however the name was spelt.
    size: int = 0
    stamp: str = ""  # It changes when the file does, and is empty if there is no file.
    error: str | None = None  # Some errors are known before any work.
    row: "RecordingRow | None" = None  # This is its row in the user's table of recordings.
    row_key: str = ""  # It changes when the row does, or a file that the row names.


@dataclass(frozen=True)
class Listing:
    """How a recording was named and read, and where it is. The ledger keeps the first five as one list."""

    name: str
    track: int | None
    channel: int | None
    speakers_by_channel: bool
    stamp: str
    microphone: str | None
    path: Path
    hint: str  # This is its path from the results folder.


def given_paths(paths: Sequence[str] | None, list_file: str | None) -> list[str]:
    """Gives the paths on the command line, then those in `list_file`, which is `-` for standard input."""
    names = [*(paths or ()), *(() if list_file is None else _listed(list_file))]
    if not names:
        raise UsageError(f"{list_file} lists no recordings" if list_file else "give a PATH, or --files-from")
    return names


def _listed(list_file: str) -> list[str]:
    try:
        content = sys.stdin.buffer.read() if list_file == "-" else Path(list_file).read_bytes()
    except OSError as error:
        raise UsageError(f"the list {list_file} cannot be read: {error.strerror}") from error
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # PowerShell writes UTF-16.
        content = content.decode("utf-16", "replace").encode()
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\0\0" in content:
        raise UsageError(f"{list_file} is not a list of paths")
    lines = content.split(b"\0") if b"\0" in content else content.splitlines()
    return [os.fsdecode(line) for line in lines if line.strip()]


def list_entries(paths: Iterable[str]) -> list[Entry]:
    """Each folder is replaced by its recordings, whose names keep the spelling of the path as given."""
    real_folder = cache(os.path.realpath)

    def entry(name: str) -> Entry:
        folder, file = os.path.split(name)
        return Entry(name, f"{real_folder(folder).rstrip(os.sep)}{os.sep}{file}", *size_and_stamp(name))

    entries: list[Entry] = []
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (Path("") is the working folder)
            below = (file.relative_to(path) for file in find_audio(Path(path)))
            found = [entry(f"{path.rstrip(os.sep)}{os.sep}{file}") for file in below]
            entries += found or [Entry(path, real_folder(path), error=f"{path} holds no audio files")]
        else:
            entries.append(entry(path))
    return entries


def table_entries(table: str, entries: Sequence[Entry]) -> list[Entry]:
    """Adds its row to each entry. With no entries, it gives the recordings that the table lists."""
    from maskspeech.detection.recording_table import read_recordings

    rows = read_recordings(table, [entry.name for entry in entries])
    if not entries:
        listed = [(entry, row) for row in rows for entry in list_entries([row.file])]
        entries, rows = [entry for entry, _ in listed], [row for _, row in listed]

    def with_row(entry: Entry, row: "RecordingRow") -> Entry:
        named = [size_and_stamp(each)[1] or each for each in (row.reference, row.speakers) if each]
        key = json.dumps([row.people, row.reference_spans, row.track, row.channel, named])
        return replace(entry, row=row, row_key=key)

    return list(map(with_row, entries, rows))


def size_and_stamp(path: str | Path) -> tuple[int, str]:
    """The time of the last status change shows a replacement that kept the size and modification time."""
    try:
        status = Path(path).stat()
    except OSError:
        return 0, ""  # The audio reader will say why.
    return status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def shared_ending(first: PurePath, second: PurePath) -> int:
    """How many of their last parts two paths have in common."""
    pairs = zip(reversed(first.parts), reversed(second.parts), strict=False)
    return len(list(takewhile(lambda pair: folded(pair[0]) == folded(pair[1]), pairs)))


def without_repeats(entries: Iterable[Entry]) -> list[Entry]:
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.place, entry)
    return list(first.values())
