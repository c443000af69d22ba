"""Finding a recording's rows in a user's table, and from them a value for each of its chunks."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.audio.files import AUDIO_SUFFIXES
from maskspeech.features.sets import ValuesAt
from maskspeech.features.supplied.reading import Cells, files_in, spans_in
from maskspeech.support.errors import AudioError, CorpusError
from maskspeech.support.tables.challenge import COMPARE_LABELS, KAGGLE_TRAIN_LIST
from maskspeech.support.tables.text import folded

_LEAST_OVERLAP_SECONDS = 0.005  # less than this comes from rounded times
_SHORT_CHUNK_SECONDS = 0.5
_NAMES_THAT_SHOW_THE_FOLDER = 20
_CHALLENGE_LISTS = (COMPARE_LABELS, KAGGLE_TRAIN_LIST)

ValuesIn = Callable[[Cells], tuple[list[str], Samples]]


class Lookup:
    """Names are paths from the table's folder, so that rows are never taken for another corpus's recordings.

    A table of a challenge's corpus may name the files as the challenge does, without their folders.
    """

    def __init__(self, path: Path, values_in: ValuesIn) -> None:
        self.path, cells = path, Cells(path)
        self.columns, self._values = values_in(cells)
        self.signature, self.files = signature(self.columns), files_in(cells)
        names = list(dict.fromkeys(self.files))
        self._spans = spans_in(cells, has_frames=len(names) < len(self.files))
        self._real = cache(os.path.realpath)
        self._in_challenge = any((path.parent / each).is_file() for each in _CHALLENGE_LISTS)
        start = _where_names_start(path.parent, names)
        self.names_lead_nowhere = start is None and not self._in_challenge
        keys = {name: self._key((start or path.parent) / name) for name in names}
        rows = defaultdict(list)
        for at, name in enumerate(self.files):
            rows[keys[name]].append(at)
        self._rows = {key: self._without_repeats(own, cells) for key, own in rows.items()}

    def values_of(self, recording: Path) -> ValuesAt | None:
        places = [recording]
        if self._in_challenge and self._key(recording).startswith(self._key(self.path.parent / "_")[:-1]):
            places.append(self.path.parent / recording.name)
        for place in (*places, *(each.with_suffix("") for each in places)):
            if (rows := self._rows.get(self._key(place))) is not None:
                return partial(self._values_at, recording, rows)
        return None

    def _key(self, path: Path) -> str:
        return folded(f"{self._real(path.absolute().parent)}/{path.name}")

    def _without_repeats(self, rows: list[int], cells: Cells) -> NDArray[np.intp]:
        """Drop the rows that repeat another, and sort the rest by their start."""
        first: dict[bytes, int] = {}
        for at in rows:
            earlier = first.setdefault(self._spans[at].tobytes(), at)
            if earlier != at and not np.array_equal(self._values[earlier], self._values[at]):
                raise CorpusError(
                    f"{self.path}: rows {cells.numbers[earlier]} and {cells.numbers[at]} give different "
                    f"values for {self.files[at]}; if they are parts of it, add the columns start and end"
                )
        kept = np.array(list(first.values()))
        return kept[np.argsort(self._spans[kept, 0], kind="stable")]

    def _values_at(self, recording: Path, rows: NDArray[np.intp], start: float, seconds: Samples) -> Samples:
        """Each chunk gets the mean of the rows that overlap it, weighted by how much they do."""
        starts, ends, _ = self._spans[rows].T
        reached = np.maximum.accumulate(ends)

        def mean(begin: float, end: float) -> Samples | None:
            near = slice(np.searchsorted(reached, begin, "right"), np.searchsorted(starts, end))
            overlaps = np.minimum(ends[near], end) - np.maximum(starts[near], begin)
            inside = overlaps >= min(_LEAST_OVERLAP_SECONDS, (end - begin) / 2)
            values = self._values[rows[near][inside]]
            return np.average(values, axis=0, weights=overlaps[inside]) if inside.any() else None

        values = np.empty((len(seconds), 1, len(self.columns)), np.float32)
        for at, length in enumerate(seconds.tolist()):
            found = mean(start + at, start + at + length)
            if found is None and length < _SHORT_CHUNK_SECONDS:  # most programs drop such an end
                found = mean(start + at - 1, start + at)
            if found is None:
                raise AudioError(
                    f"{self.path} has no row for the second from {start + at:g} s of {recording}"
                )
            values[at, 0] = found
        return values


def signature(columns: list[str]) -> str:
    return f"{len(columns)}-{hashlib.sha256('|'.join(columns).casefold().encode()).hexdigest()[:8]}"


def _where_names_start(folder: Path, names: list[str]) -> Path | None:
    """Find the folder that the names start from. It is above the table's own if its writer ran there."""
    sample = names[:: len(names) // _NAMES_THAT_SHOW_THE_FOLDER + 1]
    for top in (folder, *folder.parents):
        if any(_exists(top, name) for name in sample):
            return top
    return None


def _exists(top: Path, name: str) -> bool:
    suffixes = ("",) if PurePosixPath(name).suffix.lower() in AUDIO_SUFFIXES else AUDIO_SUFFIXES
    return any(os.path.isfile(f"{top / name}{each}") for each in suffixes)  # noqa: PTH113, which never raises
