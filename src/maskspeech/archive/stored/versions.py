"""The labels that have left a results folder, by which a person's corrections are told when they return."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

from maskspeech.archive.stored.database import Database, Row
from maskspeech.support.digests import json_digest
from maskspeech.timelines.interval import Interval


@dataclass(frozen=True)
class Version:
    """A sound's labels as they once left the folder."""

    sound: str
    hint: str
    marked: bool  # Every file that was made from it names it.
    intervals: list[Interval]

    def save(self, database: Database) -> str:
        """Gives the mark by which a file names it."""
        stored = intervals_json(self.intervals)
        mark = json_digest([self.sound, json.dumps(stored)])[:12]
        marked = self.marked and database.get("versions", mark=mark).get("marked", True)
        database.put("versions", mark=mark, sound=self.sound, hint=self.hint, marked=marked, json=stored)
        return mark

    @classmethod
    def with_mark(cls, database: Database, mark: str) -> Self | None:
        return cls._of(row) if (row := database.get("versions", mark=mark)) else None

    @classmethod
    def all_of(cls, database: Database, sound: str, hint: str) -> list[Self]:
        """Gives the versions of the sound, and of any other sound that was at the same place before."""
        query = "SELECT * FROM versions WHERE sound = :sound OR hint = :hint"
        return list(map(cls._of, database.query(query, sound=sound, hint=hint)))

    @classmethod
    def _of(cls, row: Row) -> Self:
        return cls(row["sound"], row["hint"], bool(row["marked"]), intervals_from(row["json"]))


def intervals_json(intervals: Sequence[Interval]) -> list[Any]:
    return [astuple(each)[:6] for each in intervals]


def intervals_from(stored: list[Any]) -> list[Interval]:
    return [Interval(*fields) for fields in stored]
