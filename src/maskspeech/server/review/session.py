"""One sitting with an archive: what to ask next, and what the page shows of it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from maskspeech.archive import answering
from maskspeech.archive.answering import StaleError
from maskspeech.archive.order import Progress, best_question
from maskspeech.archive.results_folder import ResultsFolder
from maskspeech.archive.stored.answer_log import Step
from maskspeech.archive.stored.catalogue import ListedRecording
from maskspeech.support.errors import AudioError, UsageError
from maskspeech.timelines.result import Segment

View = dict[str, Any]

_MOST_JUDGED_AGAIN = 5  # The listener waits for these.


class Session:
    def __init__(self, folder: ResultsFolder) -> None:
        self.folder = folder
        self.unplayable: set[int] = set()  # These are passed over until the next sitting.

    def listed(self, number: int, sound: str | None = None) -> ListedRecording:
        """A page that was left open may show another archive's recording under the same number."""
        with suppress(UsageError):
            if (found := self.folder.recording(number)).in_latest_run and sound in (None, found.sound):
                return found
        if sound is not None:
            raise StaleError("this page shows a recording that the review no longer has; load it again")
        raise UsageError(f"the latest run in {self.folder.path} has no recording number {number}")

    @contextmanager
    def changing(self, number: int, state: str) -> Iterator[None]:
        """Only a page that has seen this `state`, and can play the sound, may change its answers."""
        self.folder.check_sound(self.listed(number, state.partition("-")[0]))
        with self.folder.database.transaction():
            if state != self._state(self.folder.recording(number)):
                raise StaleError(
                    "the recording's answers have changed, perhaps in another tab; load it again"
                )
            yield

    @contextmanager
    def playing(self, number: int, sound: str | None) -> Iterator[ListedRecording]:
        """A recording that cannot be played is not asked about again in this sitting."""
        listed = self.listed(number, sound)
        try:
            self.folder.check_sound(listed)
            yield listed
        except AudioError:
            self.unplayable.add(number)
            raise
        self.unplayable.discard(number)

    def undo(self, key: str, *, redo: bool) -> View:
        changed = self._step(answering.undo(self.folder, key, redo=redo))
        assert changed
        return self.view(changed["number"]) | {"changed": changed}

    def next_number(self) -> int | None:
        """Finds the recording with the most to gain. Answers on others may have settled the one that had."""
        self.folder.take_in_answers()
        number = self._top_number()
        for _ in range(_MOST_JUDGED_AGAIN):
            if number is not None:
                self.folder.result(number)
            before, number = number, self._top_number()
            if number == before:
                break
        return number

    def _top_number(self) -> int | None:
        listed = self.folder.most_to_gain(len(self.unplayable) + 1)
        return next((each.number for each in listed if each.number not in self.unplayable), None)

    def question(self, number: int) -> Segment | None:
        answered = [(each.start, each.end) for each in self.folder.timeline(number) if each.checked]
        found = best_question(self.folder.result(number), answered)
        return found.segment if found else None

    def view(self, number: int | None) -> View:
        run = {
            "recordings": len(self.folder),
            "unplayable": len(self.unplayable),
            "classes": self.folder.classes,
            "undo": self._step(self.folder.log.latest(undone=False)),
            "redo": self._step(self.folder.log.latest(undone=True)),
        }
        recording = None if number is None else self._recording(number)
        return {"run": run | _progress_view(self.folder.totals()), "recording": recording}

    def _step(self, step: Step | None) -> View | None:
        if step is None:
            return None
        changes = [
            {
                "start": s.times[0][0],
                "end": s.times[-1][1],
                "label": s.label,
                "speaker": s.speaker,
                "renames": s.renames,
            }
            for s in step.corrections
        ]
        own = {"key": step.key, "source": readable(step.corrections[0].source), "changes": changes}
        return recording_view(self.folder.with_sound(step.sound)[0]) | own

    def _recording(self, number: int) -> View:
        try:
            self.folder.check_sound(self.listed(number))
            problems = []
        except AudioError as error:
            problems = [readable(str(error))]
        with self.folder.database.transaction():  # The state must be that of the timeline which is shown.
            timeline, asked = self.folder.timeline(number), self.question(number)
            listed = self.folder.recording(number)
            return recording_view(listed) | {
                "state": self._state(listed),
                "warnings": [*self.folder.result(number).warnings, *problems],
                "speakers": list(dict.fromkeys(each.speaker for each in timeline if each.speaker)),
                "segments": list(map(vars, timeline)),
                "question": asked and {"start": asked.start, "end": asked.end, "speaker": asked.speaker},
            }

    def _state(self, recording: ListedRecording) -> str:
        """A key that changes when the recording's sound, its settings or its answers do."""
        return f"{recording.sound}-{recording.settings}-{self.folder.log.revision(recording.sound)}"


def recording_view(listed: ListedRecording) -> View:
    facts = {"number": listed.number, "name": readable(listed.name), "sound": listed.sound}
    return facts | {"duration": listed.duration} | _progress_view(listed.progress)


def _progress_view(progress: Progress) -> View:
    seconds = {f"{name}_seconds": getattr(progress, name) for name in ("speech", "checked", "doubtful")}
    return seconds | {"settled": progress.is_settled}


def readable(name: str) -> str:
    """A file's name need not be valid Unicode, which JSON must be."""
    return name.encode(errors="replace").decode()
