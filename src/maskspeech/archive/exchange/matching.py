"""Which recording a label file or a table's row is of, by the names that it gives."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from maskspeech.archive.listing import shared_ending
from maskspeech.archive.stored.catalogue import Catalogue, ListedRecording
from maskspeech.support.errors import CorpusError
from maskspeech.support.problems import first_few
from maskspeech.support.tables.text import folded, printable


class Matcher:
    """It reads the recordings' names only when a file needs them, which one with a mark seldom does."""

    def __init__(self, folder: Catalogue) -> None:
        self._folder = folder

    def recording(self, file: Path, spellings: Sequence[str]) -> ListedRecording:
        """The recording at one of these paths, or else the one whose path ends most like them."""
        for spelling in spellings:
            if "\0" not in spelling and (found := self._folder.find(file.parent / spelling)):
                return found
            if number := self._by_given_name.get(spelling):
                return self._folder.recording(number)
        for path in _readings(spellings):
            alike = self._by_name[name_key(path.name)] or self._by_name[name_key(path.name, numbered=True)]
            ranked = defaultdict(list)
            for each in map(self._folder.recording, alike):
                is_exact = printable(each.path.name) == printable(path.name)
                shared = shared_ending(path.parent, each.path.parent)
                ranked[each.path.exists(), shared, is_exact].append(each)
            best = ranked[max(ranked)] if ranked else []
            if len({each.sound for each in best}) == 1:
                return best[0]
            if best:
                raise CorpusError(
                    f"{file} could be of {first_few([str(each.path) for each in best])}; "
                    f"name it in full, and put it in a folder that is named as its recording's is"
                )
        name = PurePosixPath(spellings[-1]).name
        raise CorpusError(f"{file}: {self._folder.path} has no recording named {name!r}")

    @cached_property
    def _by_given_name(self) -> dict[str, int]:
        """Our own table names each recording as it was given to `detect`."""
        return {printable(name): number for number, name, _ in reversed(self._folder.names())}

    @cached_property
    def _by_name(self) -> defaultdict[str, list[int]]:
        numbers = defaultdict(list)
        for number, _, hint in self._folder.names():
            for key in keys_of(hint):
                numbers[key].append(number)
        return numbers


def keys_of(hint: str) -> set[str]:
    """The names that a recording's label file may have. A table prints control characters as escapes."""
    path = PurePosixPath(hint)
    return {name_key(spelt) for name in (path.stem, path.name) for spelt in (name, printable(name))}


def name_key(name: str, numbered: bool = False) -> str:
    """Praat proposes `_` for each space and mark in a name, and a browser numbers a second download."""
    return re.sub(r"\W", "_", folded(re.sub(r" ?\(\d+\)$", "", name) if numbered else name))


def _readings(spellings: Sequence[str]) -> Iterator[PurePath]:
    """A backslash is part of a name here, unless the path was written on Windows."""
    for spelling in spellings:
        yield from (PurePosixPath(spelling), PureWindowsPath(spelling))
