"""The output folder of `detect`, opened by its path alone: its recordings, judged with people's answers."""

import json
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Self

from maskspeech.archive.detection import COLUMNS, result_of
from maskspeech.archive.job import ModelFile, Outcome
from maskspeech.archive.listing import Entry, size_and_stamp
from maskspeech.archive.stored.answer_log import AnswerLog
from maskspeech.archive.stored.catalogue import LISTED, STALE, Catalogue, ListedRecording, verdict_columns
from maskspeech.archive.stored.database import Row, batches
from maskspeech.archive.stored.kept import Kept, channels_of, evidence_of, spans_of
from maskspeech.archive.stored.opening import open_database
from maskspeech.archive.stored.relations import Relations
from maskspeech.archive.stored.schema import LEDGER
from maskspeech.archive.stored.sounds import is_same
from maskspeech.archive.summary import RESULTS, write_summary
from maskspeech.detection import answers as answering
from maskspeech.detection.answers import CheckedSegment, Correction
from maskspeech.detection.case import Case
from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.options import Options
from maskspeech.detection.speakers.spans import NOBODY, SpeakerSpans
from maskspeech.detection.verdicts import judge
from maskspeech.model.file import Model
from maskspeech.model.task import Task
from maskspeech.support import progress
from maskspeech.support.errors import AudioError, ModelError, UsageError
from maskspeech.timelines.result import Result

_NO_RESULTS = "{0} holds no results of `detect`; make them with `maskspeech detect RECORDINGS -o {0}`"
# These are the recordings in a microphone group, or with a speaker who is named in the user's table.
_NAMED_OR_GROUPED = (
    "SELECT number FROM recordings JOIN setups USING (settings, path) "
    f"WHERE {LISTED} AND (microphone IS NOT NULL OR json_array_length(setups.json, '$.people'))"
)

_log = logging.getLogger(__name__)


class ResultsFolder(Catalogue):
    """It reads and judges, and `answering.py` gives answers.

    Threads may share it. A recording is known by its `number`, and its answers by its sound.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not Path(path, LEDGER).is_file():
            raise UsageError(_NO_RESULTS.format(Path(path)))
        super().__init__(Path(path), open_database(Path(path), "detect"))
        self.log, self._relations = AnswerLog(self.database), Relations(self.database)
        self._loaded, self._is_same = cache(self._load), cache(partial(is_same, self.database))
        try:
            self.take_in_answers()
        except BaseException:
            self.database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def __len__(self) -> int:
        return self._run()["count"]

    @property
    def classes(self) -> tuple[str, str]:
        first, second = self._run()["json"].get("classes", Task().classes)
        return first, second

    @property
    def model(self) -> Model | None:
        """The run's model, or None if its file has changed or gone since."""
        run = self._run()
        return self._loaded(ModelFile(run["model"], run["json"]["model"]))

    def result(self, number: int) -> Result:
        """The model's labels, with all that the answers have taught it. The answers are not laid over."""
        with self.database.transaction():
            revision, recording = self.take_in_answers(), self.recording(number)
            related = recording.microphone is not None or self.database.get("samples", recording=number)
            if related and recording.revision != revision and self.model:
                self._judge(recording, revision)
            return result_of(recording.name, self._outcome(recording))

    def timeline(self, number: int) -> list[CheckedSegment]:
        """The model's labels with the answers laid over them."""
        with self.database.transaction():
            return answering.checked_timeline(self.result(number), *self._corrected(self.recording(number)))

    def evidence(self, number: int) -> RecordingEvidence | None:
        kept = self._kept(self.recording(number))
        return evidence_of(kept.evidence) if kept else None

    def channel_at(self, number: int, start: float, end: float) -> int | None:
        """The channel, counted from 1, on which that time was judged, or None for the mix of all."""
        recording = self.recording(number)
        kept = self._kept(recording) if recording.speakers_by_channel else None
        if not (kept and (channels := channels_of(kept.evidence))):
            return recording.channel
        speaker = answering.speaking_most(channels.speaker, (start, end))
        return None if speaker == NOBODY else speaker + 1

    def check_sound(self, recording: ListedRecording) -> None:
        """Raises an AudioError unless the file holds the sound that was judged. A touched file is decoded."""
        if not (stamp := size_and_stamp(recording.path)[1]):
            raise AudioError(f"{recording.name} does not exist any more; if it has moved, run `detect` again")
        if recording.stamp.startswith(stamp):
            return
        if not self._is_same(replace(recording, stamp=stamp)):
            raise AudioError(f"{recording.name} is no longer the sound that was judged; run `detect` again")
        query = "UPDATE recordings SET listing = json_set(listing, '$[4]', :stamp) WHERE number = :number"
        self.database.query(query, stamp=stamp, number=recording.number)

    def related(self, number: int, count: int) -> list[int]:
        """Other recordings that its answers teach: those of the same people, then of the same microphone."""
        microphone = self.recording(number).microphone
        others = self.most_to_gain(count + 1, microphone) if microphone is not None else []
        numbers = [*self._relations.of_same_people(number, count), *(each.number for each in others)]
        return [each for each in dict.fromkeys(numbers) if each != number][:count]

    def answered(self) -> list[int]:
        """The recordings of the latest run that have answers."""
        found = (each for sound in self.log.counts() for each in self.with_sound(sound))
        return sorted(each.number for each in found if each.in_latest_run)

    def take_in_answers(self) -> int:
        """Judges again the recordings whose answers have changed, and gives the answers' revision.

        After a run, it also samples the voices that bear on other recordings.
        """
        with self.database.transaction():
            taken, revision = self._run()["revision"], self.log.revision()
            if taken == revision:
                return revision
            sounds = self.log.changed_since(taken if taken < revision else 0)
            answered = [each for sound in sounds for each in self.with_sound(sound)]
            related = self.database.values(_NAMED_OR_GROUPED) if taken == STALE else []
            numbers = sorted({*(each.number for each in answered), *related})
            for number in progress.track(numbers, "Sampling voices", len(numbers)) if related else numbers:
                if case := self._case(self.recording(number)):
                    self._relations.put(number, case)
            for recording in answered:
                self._judge(recording, revision)
            self.database.query("UPDATE run SET revision = :revision", revision=revision)
            return revision

    def judge_all(self) -> bool:
        """Judges the recordings that others bear on, and says whether there are any."""
        self.take_in_answers()
        related = "microphone IS NOT NULL OR number IN (SELECT recording FROM samples)"
        numbers = self.database.values(f"SELECT number FROM recordings WHERE {LISTED} AND ({related})")
        for batch in batches(numbers, "Judging in context"):
            with self.database.transaction():
                for number in batch:
                    self.result(number)
        return bool(numbers)

    def refresh(self) -> None:
        """Brings the results and the summaries up to date. The caller holds the lock `only_run`."""
        # Without groups or answers, the summaries that the run wrote are final.
        if (self.judge_all() or self.log.revision()) and (self.path / RESULTS).is_file():
            write_summary(self.path, COLUMNS, self.outcomes())

    def outcomes(self) -> Iterator[tuple[Entry, Outcome]]:
        """Gives the latest run's failures and its newest results, in the order of its summary."""
        recordings = self.recordings()
        listed = next(recordings, None)
        for name, outcome in self._lines():
            if listed and listed.name == name:
                outcome, listed = self._outcome(listed), next(recordings, None)
            yield Entry(name, name), outcome

    def failures(self) -> list[tuple[str, str]]:
        """The name and the cause of each recording that the latest run could not judge."""
        return [(name, outcome["error"]) for name, outcome in self._lines() if "error" in outcome]

    def _lines(self) -> Iterator[tuple[str, Outcome]]:
        """Failures are not in the ledger, so they come from the summary as it stands."""
        if (self.path / RESULTS).is_file():
            with (self.path / RESULTS).open(encoding="utf-8") as lines:
                yield from ((outcome.pop("file"), outcome) for outcome in map(json.loads, lines))

    def _run(self) -> Row:
        """The latest run. Its `json` has the settings, and `revision` the answers that are taken in."""
        if not (found := self.database.query("SELECT * FROM run JOIN settings ON settings = key")):
            raise UsageError(_NO_RESULTS.format(self.path))
        return found[0]

    def _load(self, file: ModelFile) -> Model | None:
        try:
            return file.load()
        except ModelError:
            _log.warning(
                "the model that made %s has changed or gone, so answers are saved, but change no other "
                "label until `detect` is run again",
                self.path,
            )
            return None

    def _judge(self, recording: ListedRecording, revision: int) -> None:
        spans, answers = self._corrected(recording)
        if case := self._case(recording):
            result = judge(self._relations.among_others(recording.number, case))
        else:
            result = answering.with_speakers(result_of(recording.name, self._outcome(recording)), spans)
        timeline = answering.checked_timeline(result, spans, answers)
        columns = verdict_columns(result, timeline, revision, recording.in_latest_run)
        self.database.update("recordings", {"number": recording.number}, **columns)

    def _case(self, recording: ListedRecording) -> Case | None:
        """A recording of an earlier run is not judged again, since its model and its group may be others."""
        settings, kept = self._run()["json"], self._kept(recording) if recording.in_latest_run else None
        if not (kept and (model := self.model)):
            return None
        moved = {name: settings[name] for name in ("threshold", "prior")}
        case = kept.case(model, Options(microphone=recording.microphone, **moved))
        return replace(case, file=recording.name).corrected(self.log.corrections(recording.sound))

    def _corrected(self, recording: ListedRecording) -> tuple[SpeakerSpans, list[Correction]]:
        setup = self.database.get("setups", settings=recording.settings, path=recording.place)["json"]
        return answering.corrected_speakers(spans_of(setup["spans"]), self.log.corrections(recording.sound))

    def _kept(self, recording: ListedRecording) -> Kept | None:
        return Kept.load(self.database, recording.settings, recording.place)

    def _outcome(self, recording: ListedRecording) -> Outcome:
        return self.database.get("recordings", number=recording.number)["json"]
