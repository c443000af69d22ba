"""A job on an archive: do what the output folder does not hold yet, and sum it all up there."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

from maskspeech.archive.dispatch import Resources, as_finished
from maskspeech.archive.job import Job, Outcome, settings_key
from maskspeech.archive.listing import Entry, size_and_stamp, without_repeats
from maskspeech.archive.stored.database import Database
from maskspeech.archive.stored.opening import open_database
from maskspeech.archive.stored.schema import ANSWERS, LEDGER
from maskspeech.archive.summary import RESULTS, SUMMARY, WORKBOOK, write_summary
from maskspeech.support import progress
from maskspeech.support.errors import MaskSpeechError, UsageError
from maskspeech.support.parallel.workers import Workers
from maskspeech.support.storage import check_writable, leftovers, locked, remove_scratch
from maskspeech.support.version import __version__

_FILE_COST_BYTES = 50_000  # Opening a recording takes about as long as judging this much audio.
_LEAST_SECONDS_BETWEEN_SUMMARIES = 30.0
_SUMMARIES_SHARE_OF_TIME = 0.02  # A long table is written less often, so that it takes no more.

_log = logging.getLogger(__name__)


class Run:
    """The ledger keeps each result under its settings, so a later run can return to earlier ones.

    Failures are not stored, so a rerun tries them again, and none displaces an earlier result.
    """

    command: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]  # The summary shows these keys of an outcome.

    def __init__(self, job: Job, entries: Sequence[Entry], folder: Path, database: Database) -> None:
        settings = {**job.settings, "maskspeech": __version__}
        self._job, self._entries, self._folder = job, entries, folder
        self._database, self._key = database, settings_key(settings)
        self.errors: dict[Entry, str] = {}
        if self._key not in (known := database.values("SELECT key FROM settings")):
            database.put("settings", key=self._key, command=self.command, json=settings)
            if known:
                _log.warning(
                    "%s was made with another model, other settings or another maskspeech, so the work is "
                    "done again; the earlier results stay in its ledger",
                    folder,
                )
        with database.reading():
            checked = progress.track(entries, "Checking earlier results", len(entries))
            # A file that is missing now is tried, since it may arrive, and no earlier result stands for it.
            self._pending = {entry for entry in checked if not (entry.stamp and self._is_done(entry))}

    @classmethod
    @contextmanager
    def completed(
        cls, job: Job, entries: Sequence[Entry], folder: Path, resources: Resources
    ) -> Iterator[Self]:
        """Every recording has an outcome when the block begins, and the folder is locked until it ends."""
        _check_folder(folder)
        reads_alignments = any(name.partition(":")[0] == "textgrid" for name in job.feature_names)
        entries = without_repeats(map(_with_alignment, entries) if reads_alignments else entries)
        with only_run(folder), closing(open_database(folder, cls.command)) as database:
            run = cls(job, entries, folder, database)
            for name in (SUMMARY, WORKBOOK, RESULTS):
                remove_scratch(leftovers(folder / name))  # A run that was killed leaves them.
            run._complete(resources)
            yield run

    def _complete(self, resources: Resources) -> None:
        todo = len(self._pending)
        with resources.workers() as workers:
            try:
                self._work(workers, resources.timeout)
            except BaseException:
                with suppress(MaskSpeechError):  # The first error is the one to report.
                    self._conclude()
                raise
            self._conclude()
        counts = todo - len(self.errors), len(self._entries) - todo, len(self.errors)
        _log.info("%d done, %d finished earlier, %d failed. See %s", *counts, self._folder / SUMMARY)

    def _work(self, workers: Workers, timeout: float) -> None:
        todo = self._todo()
        total, done, started = sum(map(_cost, todo)), 0, time.monotonic()
        due = started + _LEAST_SECONDS_BETWEEN_SUMMARIES
        with progress.task("Recordings", total) as advance:
            for outcomes in as_finished(self._job, todo, workers, timeout):
                self._take({todo[position]: outcome for position, outcome in outcomes.items()})
                cost = sum(_cost(todo[position]) for position in outcomes)
                advance(cost)
                done += cost
                if (now := time.monotonic()) >= due and self._pending:
                    left = progress.duration_text((now - started) * (total - done) / done)
                    _log.info("%d of %d recordings are left: about %s", len(self._pending), len(todo), left)
                    self._summarise()
                    pause = (time.monotonic() - now) / _SUMMARIES_SHARE_OF_TIME
                    due = now + max(pause, _LEAST_SECONDS_BETWEEN_SUMMARIES)

    def _take(self, outcomes: Mapping[Entry, Outcome]) -> None:
        with self._database.transaction():
            for entry, outcome in outcomes.items():
                if "error" in outcome:
                    self.errors[entry] = outcome["error"]
                    _log.error("%s", outcome["error"])
                else:
                    self._save(entry, outcome)
        self._pending.difference_update(outcomes)

    def _save(self, entry: Entry, outcome: Outcome) -> None:
        self._database.put("results", settings=self._key, path=entry.place, stamp=entry.stamp, json=outcome)

    def _outcome(self, entry: Entry) -> Outcome:
        """It is empty unless the file, as it is now, has a result or has failed."""
        if entry in self.errors:
            return {"error": self.errors[entry]}
        row = self._database.get("results", settings=self._key, path=entry.place, stamp=entry.stamp)
        return row.get("json", {})

    def _is_done(self, entry: Entry) -> bool:
        return bool(self._outcome(entry))

    def _todo(self) -> list[Entry]:
        return [entry for entry in self._entries if entry in self._pending]

    def _conclude(self) -> None:
        self._summarise()

    def _summarise(self) -> None:
        with self._database.reading():
            outcomes = (
                (each, {} if each in self._pending else self._outcome(each)) for each in self._entries
            )
            write_summary(self._folder, self.columns, outcomes)


def only_run(folder: Path) -> AbstractContextManager[None]:
    return locked(folder / ".lock", folder)


def _check_folder(folder: Path) -> None:
    if folder.is_file():
        raise UsageError(f"{folder} is a file; give a folder for the results")
    for name in (SUMMARY, RESULTS):
        if (folder / name).exists() and not any((folder / each).exists() for each in (LEDGER, ANSWERS)):
            raise UsageError(f"{folder / name} has no ledger beside it, so it is not replaced; move it away")
    check_writable(folder / LEDGER)


def _with_alignment(entry: Entry) -> Entry:
    """The outcome then also rests on the TextGrid beside the recording."""
    from maskspeech.features.phones.alignment import textgrid_beside

    beside = textgrid_beside(Path(entry.name)) if entry.stamp else None
    return replace(entry, stamp=f"{entry.stamp} {size_and_stamp(beside)[1]}") if beside else entry


def _cost(entry: Entry) -> int:
    return entry.size + _FILE_COST_BYTES
