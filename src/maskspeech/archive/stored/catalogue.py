"""Every recording that a run of `detect` has judged, with its sound and its newest verdict.

Those of the latest run have a position. The others stay, so that their answers can still be used.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from maskspeech.archive.detection import outcome_of
from maskspeech.archive.listing import Listing, list_entries, size_and_stamp
from maskspeech.archive.order import Progress, progress_of
from maskspeech.archive.stored.database import Database, Row
from maskspeech.support.errors import UsageError
from maskspeech.support.tables.text import folded
from maskspeech.timelines.result import Result, Segment

STALE = -1  # A recording with this revision is judged again when it is next asked for.
LISTED = "position IS NOT NULL"

_LATEST_FIRST = "ORDER BY position IS NULL, position"
_PAGE = 200
_PROGRESS = ("gain", "speech", "checked", "doubtful")


@dataclass(frozen=True)
class ListedRecording(Listing):
    number: int  # It stays the same in later runs.
    place: str  # This was its absolute path when it was judged. It differs from `path` after a move.
    sound: str
    settings: str
    in_latest_run: bool
    revision: int  # It was last judged with the answers up to this one.
    duration: float
    progress: Progress


class Catalogue:
    """It finds a recording as quickly in a large archive as in a small one."""

    def __init__(self, path: Path, database: Database) -> None:
        self.path, self.database = path, database

    def recording(self, number: int) -> ListedRecording:
        if not (0 <= number < 2**63 and (found := self._select("number = :number", number=number))):
            raise UsageError(f"{self.path} has no recording number {number}")
        return found[0]

    def recordings(self, start: int = 0) -> Iterator[ListedRecording]:
        """Gives the recordings of the latest run, in its order."""
        while page := self._select(f"position >= :start ORDER BY position LIMIT {_PAGE}", start=start):
            yield from page
            start += _PAGE

    def find(self, path: str | os.PathLike[str]) -> ListedRecording | None:
        if os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises for a name that is too long)
            return None
        place = list_entries([os.fspath(path)])[0].place
        hint = hint_of(place, self.database.folder)
        found = self._select("hint = :hint", hint=hint) or self._select("path = :path", path=place)
        return next(iter(found), None)

    def with_sound(self, sound: str) -> list[ListedRecording]:
        return self._select(f"sound = :sound {_LATEST_FIRST}", sound=sound)

    def search(self, text: str, start: int, count: int) -> list[ListedRecording]:
        """Gives the recordings with `text` in their names, in any case."""
        wanted = folded(text)
        query = f"SELECT number, listing FROM recordings WHERE {LISTED} ORDER BY position"
        with self.database.transaction():
            rows = self.database.connection.execute(query)  # They are read only as far as the search goes.
            found = (number for number, listing in rows if wanted in folded(json.loads(listing)[0]))
            return list(map(self.recording, islice(found, start, start + count)))

    def names(self) -> list[tuple[int, str, str]]:
        """Gives each recording's number, name and hint. Those of the latest run come first."""
        rows = self.database.query(f"SELECT number, listing, hint FROM recordings {_LATEST_FIRST}")
        return [(row["number"], row["listing"][0], row["hint"]) for row in rows]

    def most_to_gain(self, count: int, microphone: str | None = None) -> list[ListedRecording]:
        group = "" if microphone is None else "AND microphone = :microphone"
        return self._select(f"gain > 0 {group} ORDER BY gain DESC LIMIT {count}", microphone=microphone)

    def totals(self) -> Progress:
        query = f"SELECT total(speech), total(checked), total(doubtful) FROM recordings WHERE {LISTED}"
        return Progress(0, *self.database.values(query))

    def _select(self, condition: str, **values: object) -> list[ListedRecording]:
        query = (
            f"SELECT listing, microphone, hint, path AS place, number, sound, settings, revision, "
            f"{LISTED} AS in_latest_run, json_extract(json, '$.duration') AS duration, "
            f"{', '.join(_PROGRESS)} FROM recordings WHERE {condition}"
        )
        return list(map(self._listed, self.database.query(query, **values)))

    def _listed(self, row: Row) -> ListedRecording:
        row["in_latest_run"] = bool(row["in_latest_run"])
        row["progress"] = Progress(*(row.pop(name) or 0.0 for name in _PROGRESS))
        row["path"] = self._whereabouts(row["hint"], row["place"], row["in_latest_run"])
        return ListedRecording(*row.pop("listing"), **row)

    def _whereabouts(self, hint: str, place: str, in_latest_run: bool) -> Path:
        """A recording moves with the results, unless they were moved alone and it is still at its place.

        A file of an earlier run that is missing from its moved folder has been renamed or deleted there. The
        file at its old place then belongs to the project that this one was copied from.
        """
        moved = Path(os.path.normpath(self.database.folder / hint))
        if str(moved) == place or size_and_stamp(moved if in_latest_run else moved.parent)[1]:
            return moved
        return Path(place) if size_and_stamp(place)[1] else moved


def hint_of(place: str | Path, folder: Path) -> str:
    """The path of a recording from the results folder, which holds when both are moved together."""
    with suppress(ValueError):  # They are on two drives.
        return Path(os.path.relpath(place, folder)).as_posix()
    return str(place)


def add_recording(
    database: Database, listing: Listing, settings: str, position: int | None, sound: str, result: Result
) -> None:
    """It takes over the number of an earlier recording at the same place."""
    database.put(
        "recordings",
        number=database.get("recordings", hint=listing.hint).get("number"),
        hint=listing.hint,
        path=listing.path,
        sound=sound,
        settings=settings,
        position=position,
        microphone=listing.microphone,
        listing=[listing.name, listing.track, listing.channel, listing.speakers_by_channel, listing.stamp],
        **verdict_columns(result, result.segments, STALE, position is not None),
    )


def verdict_columns(result: Result, timeline: Sequence[Segment], revision: int, in_latest_run: bool) -> Row:
    """Only a recording of the latest run has anything to gain, so no other is asked about."""
    columns = {"json": outcome_of(result), "revision": revision, **vars(progress_of(result, timeline))}
    return columns if in_latest_run else columns | {"gain": None}


def set_run(database: Database, settings: str, model: str | None) -> None:
    """Makes the recordings that have a position the latest run. `model` is None for the bundled one."""
    database.query("DELETE FROM run")
    query = f"INSERT INTO run SELECT :settings, :model, count(*), {STALE} FROM recordings WHERE {LISTED}"
    database.query(query, settings=settings, model=model)
