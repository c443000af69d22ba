"""Detection as a job."""

from dataclasses import dataclass, replace
from typing import Any, Self

from maskspeech.archive.fingerprint import Fingerprinter
from maskspeech.archive.job import Job, ModelFile, Outcome, Work, settings_key
from maskspeech.archive.listing import Entry
from maskspeech.archive.stored.database import Row
from maskspeech.archive.stored.kept import Kept, channels_of, evidence_of
from maskspeech.audio import Recording
from maskspeech.detection.case import Case
from maskspeech.detection.options import Options
from maskspeech.detection.recordings import model_for_audio, prepare, read
from maskspeech.detection.verdicts import judge
from maskspeech.support.version import __version__
from maskspeech.timelines.result import Result, Segment, Speaker

COLUMNS = ("label", "p_mask", "duration", "speech_seconds")  # The summary shows these keys of an outcome.
KEPT = "kept"


@dataclass(frozen=True)
class DetectionJob(Job):
    model: ModelFile
    options: Options
    keeps: bool = False  # An outcome then also holds, under KEPT, all that judging it again needs.
    fingerprints: bool = False  # What is kept then also holds the sound's fingerprint.

    @classmethod
    def of(cls, model: str | None = None, **given: Any) -> Self:
        """The keywords are those of `Options.of`."""
        file = ModelFile.of(model)
        options = Options.of(file.load(), **given)
        return cls(detection_settings(file, options), file.load().scorer.feature_names, file, options)

    def start(self) -> Work:
        model = self.model.load()

        def work(entry: Entry) -> Outcome:
            options = self._options(entry)
            recording = Recording(entry.name, options.track, options.channel)
            listener = Fingerprinter(recording) if self.fingerprints else None
            case = read(model, entry.name, recording, options)
            fingerprint = listener.fingerprint(case.evidence.duration).to_bytes() if listener else None
            return self._outcome(case, fingerprint)

        return work

    def from_evidence(self, entry: Entry, kept: Row) -> Outcome:
        """Gives an empty outcome where the reference needs the evidence of another model."""
        model, options = self.model.load(), self._options(entry)
        if model_for_audio(model, options) is not model:
            return {}
        turns = options.turns(entry.name)
        case = prepare(model, evidence_of(kept), options, entry.name, turns, channels_of(kept))
        return self._outcome(case, kept["fingerprint"])

    def reading_options(self, entry: Entry) -> Options:
        """The recording's own track, channel and microphone. No file that its row names is read for them."""
        if not (row := entry.row):
            return self.options
        speakers = "channels" if row.speakers == "channels" else row.speakers and "auto"
        unread = replace(row, reference=None, reference_spans=(), speakers=speakers, people=())
        return self.options.with_row(self.model.load(), unread)

    def reading_key(self, entry: Entry, model_age: int) -> str:
        """A key that changes when the model, the track or the channel does."""
        options = self.reading_options(entry)
        how = {"track": options.track, "channel": options.channel, "each": options.speakers == "channels"}
        return f"{settings_key({'model': self.model.digest, 'maskspeech': __version__, **how})} {model_age}"

    def _options(self, entry: Entry) -> Options:
        return self.options.with_row(self.model.load(), entry.row) if entry.row else self.options

    def _outcome(self, case: Case, fingerprint: bytes | None) -> Outcome:
        kept = {KEPT: Kept.of(self.model.load(), case, fingerprint)} if self.keeps else {}
        return outcome_of(judge(case)) | kept


def detection_settings(model: ModelFile, options: Options) -> dict[str, Any]:
    return {"model": model.digest, "classes": model.load().task.classes, **options.settings}


def outcome_of(result: Result) -> Outcome:
    """It leaves out the file's name, which a later run may spell differently."""
    outcome = {name: value for name, value in vars(result).items() if name != "file"}
    return outcome | {part: [vars(each) for each in outcome[part]] for part in ("segments", "speakers")}


def result_of(file: str, outcome: Outcome) -> Result:
    segments = [Segment(**segment) for segment in outcome["segments"]]
    speakers = [Speaker(**speaker) for speaker in outcome.get("speakers", ())]
    return Result(file, **{**outcome, "segments": segments, "speakers": speakers})
