"""A run of `detect` on an archive: each recording by itself, and then all of them in context."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from maskspeech.archive.detection import COLUMNS, KEPT, DetectionJob, outcome_of, result_of
from maskspeech.archive.dispatch import Resources, in_order
from maskspeech.archive.fingerprint import Fingerprint
from maskspeech.archive.job import Outcome, attempt
from maskspeech.archive.listing import Entry, Listing, without_repeats
from maskspeech.archive.run import Run
from maskspeech.archive.stored.catalogue import LISTED, add_recording, hint_of, set_run
from maskspeech.archive.stored.database import batches
from maskspeech.archive.stored.kept import kept_fingerprint
from maskspeech.archive.stored.sounds import identify
from maskspeech.detection.others.together import judge_together
from maskspeech.support.parallel.workers import Workers


class DetectionRun(Run):
    command, columns = "detect", COLUMNS
    _job: DetectionJob

    def _is_done(self, entry: Entry) -> bool:
        return super()._is_done(entry) and kept_fingerprint(self._database, self._key, entry) is not None

    def _work(self, workers: Workers, timeout: float) -> None:
        self._job = replace(self._job, keeps=True, fingerprints=True)
        for batch in batches(self._todo(), "Judging from kept evidence"):
            found = {entry: attempt(self._from_kept, entry) for entry in batch}
            self._take({entry: outcome for entry, outcome in found.items() if outcome})
        super()._work(workers, timeout)

    def _from_kept(self, entry: Entry) -> Outcome:
        """Gives an empty outcome if the recording must be decoded."""
        reading = self._job.reading_key(entry, model_age=0)
        evidence = self._database.get("evidence", reading=reading, path=entry.place, stamp=entry.stamp)
        return self._job.from_evidence(entry, evidence) if entry.stamp and evidence.get("fingerprint") else {}

    def _save(self, entry: Entry, outcome: Outcome) -> None:
        kept = outcome.pop(KEPT)
        kept.save(self._database, self._key, entry, self._job.reading_key(entry, kept.setup["age"]))
        super()._save(entry, outcome)

    def _conclude(self) -> None:
        """Lists each finished recording with its sound. `ResultsFolder` then judges them in context."""
        database, name = self._database, self._job.model.name
        finished = [each for each in self._entries if each not in self._pending and each not in self.errors]
        with database.transaction():
            database.query(f"UPDATE recordings SET position = NULL, gain = NULL WHERE {LISTED}")
            database.query("DELETE FROM samples")
            for position, entry in enumerate(finished):
                listing = self._listing(entry)
                fingerprint = Fingerprint.from_bytes(kept_fingerprint(database, self._key, entry) or b"")
                sound = identify(database, fingerprint, listing)
                result = result_of(entry.name, self._outcome(entry))
                add_recording(database, listing, self._key, position, sound, result)
            model = os.path.abspath(name) if name and Path(name).is_file() else None  # noqa: PTH100 (links stay)
            set_run(database, self._key, model)
        super()._conclude()

    def _listing(self, entry: Entry) -> Listing:
        options, hint = self._job.reading_options(entry), hint_of(entry.place, self._database.folder)
        read = options.track, options.channel, options.speakers == "channels"
        return Listing(entry.name, *read, entry.stamp, options.microphone, Path(entry.place), hint)


def judged_together(
    job: DetectionJob, entries: Sequence[Entry], resources: Resources
) -> list[tuple[Entry, Outcome]]:
    """With no output folder, the evidence is held in memory until all has been read."""
    model, cases, found = job.model.load(), {}, {}
    with closing(in_order(replace(job, keeps=True), without_repeats(entries), resources)) as outcomes:
        for entry, outcome in outcomes:
            found[entry.place] = outcome
            if KEPT in outcome:
                cases[entry.place] = outcome.pop(KEPT).case(model, job.reading_options(entry))
    for place, result in zip(cases, judge_together(list(cases.values())), strict=True):
        found[place] = outcome_of(result)
    return [(entry, found[entry.place]) for entry in entries]
