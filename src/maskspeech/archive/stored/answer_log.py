"""People's answers, by the sound that they were given on. Nothing is ever deleted from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from maskspeech.archive.stored.database import Database, Row
from maskspeech.detection.answers import Correction

_NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM steps)"


@dataclass(frozen=True)
class Step:
    """What is saved, undone and redone as a whole: an answer in the review, a renaming or an import."""

    number: int
    sound: str
    key: str  # It changes when the step is undone or redone, so a page can say which step it showed.
    corrections: list[Correction]


class AnswerLog:
    """Each change raises the revision, and is committed at once."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, sound: str, corrections: Sequence[Correction]) -> None:
        query = f"INSERT INTO steps (sound, json, revision) VALUES (:sound, :json, {_NEXT_REVISION})"
        self._commit(query, sound=sound, json=[asdict(each) for each in corrections])

    def set_undone(self, step: Step, undone: bool) -> None:
        query = f"UPDATE steps SET undone = :undone, revision = {_NEXT_REVISION} WHERE number = :number"
        self._commit(query, undone=undone, number=step.number)

    def latest(self, *, undone: bool) -> Step | None:
        """The step on a recording of the latest run that was last made, or last undone."""
        steps = self._steps(
            "undone = :undone AND EXISTS "
            "(SELECT 1 FROM recordings WHERE recordings.sound = steps.sound AND position IS NOT NULL) "
            "ORDER BY revision DESC LIMIT 1",
            undone=undone,
        )
        return next(iter(steps), None)

    def corrections(self, sound: str) -> list[Correction]:
        steps = self._steps("sound = :sound AND NOT undone ORDER BY number", sound=sound)
        return [each for step in steps for each in step.corrections]

    def revision(self, sound: str | None = None) -> int:
        """The latest change to the answers on one sound, or on any."""
        condition = "WHERE sound = :sound" if sound else ""
        return self._database.values(f"SELECT max(revision) FROM steps {condition}", sound=sound)[0] or 0

    def changed_since(self, revision: int) -> set[str]:
        return {step.sound for step in self._steps("revision > :revision", revision=revision)}

    def counts(self) -> Counter[str]:
        """The number of answers on each sound that has any."""
        steps = self._steps("NOT undone")
        return Counter(
            step.sound for step in steps for each in step.corrections if each.label or each.speaker
        )

    def _steps(self, condition: str, **values: object) -> list[Step]:
        return list(map(_step, self._database.query(f"SELECT * FROM steps WHERE {condition}", **values)))

    def _commit(self, query: str, **values: object) -> None:
        with self._database.transaction():
            self._database.query(query, **values)
            self._database.connection.commit()


def _step(row: Row) -> Step:
    corrections = [Correction(**each) for each in row["json"]]
    return Step(row["number"], row["sound"], f"{row['sound']}-{row['revision']}", corrections)
