"""Verdicts on evidence that is still growing.

Now and then all the speech so far is judged, which shows who speaks and how each sounds without a mask.
Each new second is then judged with the few before it, against what that showed.
"""

from dataclasses import dataclass, replace

import numpy as np

from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.judging.by_speaker import JudgedSpeaker, judge_speakers
from maskspeech.detection.judging.known import Known
from maskspeech.detection.judging.splits import Floats, levels_db, other_causes
from maskspeech.detection.judging.stretches import SHORTEST_SILENCE, Seconds, SpeakerSpeech, label_of
from maskspeech.detection.options import Options
from maskspeech.detection.recordings import prepare
from maskspeech.detection.reference import check_spans_fit, span_seconds
from maskspeech.detection.speakers.clustering import SAME_VOICE, likeness, nearest_voices
from maskspeech.detection.speakers.spans import one_speaker
from maskspeech.detection.verdicts import judge, rounded
from maskspeech.model.calibration import logit, sigmoid
from maskspeech.model.file import Model
from maskspeech.model.scorer import Evidence
from maskspeech.model.voices import EMBEDDING
from maskspeech.support.errors import UsageError
from maskspeech.timelines.result import Result, Update

NAME = "the stream"
WINDOW_SECONDS = 5  # that an update rests on

# All is judged again once it has grown by the first share, or by the second if the speech sounds new.
# The work therefore stays in proportion to the length.
_GROWTH, _GROWTH_IF_NEW = 0.25, 0.02
_LEAST_WAIT_SECONDS = 2
_FIRST_SPEAKER = one_speaker(1).names[0]


@dataclass(frozen=True)
class _KnownSpeaker:
    name: str
    embedding: Evidence
    sums: Evidence  # the scorer's, of all their speech
    known: Known
    clear_db: Floats | None  # the `levels_db` of their clear speech, if that is in this stream


class Meter:
    def __init__(self, model: Model, options: Options) -> None:
        if options.speakers != "auto" and options.speaker_count is None:
            raise UsageError("the speakers of a stream are `auto` or a number")
        self._model, self._options = model, options
        self._speakers: list[_KnownSpeaker] = []
        self._judged_seconds = 0
        self.is_behind = False  # judging all again is due, and has been put off

    def update(self, evidence: RecordingEvidence, second: int, may_relearn: bool = True) -> Update:
        """Judges the second that starts at `second`. A busy caller may put off judging all again."""
        end, first = second + 1, max(0, second + 1 - WINDOW_SECONDS)
        for span in self._options.reference_spans:
            start, stop = span_seconds(span)
            if second == stop:  # a silent reference is refused now, even if more silence follows
                check_spans_fit([span], evidence.part(slice(end)).speech(self._model.task), end, NAME)
            if start <= second < stop:
                return Update(float(end), "reference", None)
            if stop <= second:
                first = max(first, stop)
                if self._judged_seconds <= stop:
                    self._speakers = []  # they were learnt without this reference
        window = evidence.part(slice(first, end))
        spoken = np.flatnonzero(window.speech(self._model.task))
        if not len(spoken) or spoken[-1] < len(window.rows) - SHORTEST_SILENCE:
            return Update(float(end), "no-speech", None)
        if not self._speakers or self.is_behind or self._is_due(window.part(spoken), end):
            self.is_behind = True
            # Until the speakers are learnt, the verdict is blind, which will not do if there is a reference.
            if may_relearn or (self._options.has_reference and not self._speakers):
                self._learn(evidence.part(slice(end)))
        speaker, spoken = self._present_speaker(window, spoken)
        name, known = (speaker.name, speaker.known) if speaker else (_FIRST_SPEAKER, Known())
        # This is the step of `judge` that one speaker needs. All of it would take half as long again.
        unknown = np.zeros(len(spoken), np.int8)
        (stretch,) = SpeakerSpeech(self._model, window, spoken, unknown, self._options, known).stretches()
        label, p_mask, task = stretch.label, stretch.p_mask, self._model.task
        if label == "mask" and task.decision and speaker and speaker.clear_db is not None:
            # As in a file, a mask is less likely if the level or the noise has changed too.
            causes = other_causes(levels_db(window.part(spoken)) - speaker.clear_db)
            weigh = task.decision.change.log_odds
            p_mask = float(sigmoid(logit(p_mask) + min(0, float(weigh(causes) - weigh({})))))
            label = label_of(p_mask, task, stretch.basis, self._options.threshold)
        return Update(float(end), label, rounded(p_mask), name, stretch.basis)

    def result(self, evidence: RecordingEvidence) -> Result:
        return judge(prepare(self._model, evidence, self._options, NAME))

    def _is_due(self, latest: RecordingEvidence, seconds: int) -> bool:
        waited = seconds - self._judged_seconds
        if not latest.has_voices or waited < max(_LEAST_WAIT_SECONDS, _GROWTH_IF_NEW * seconds):
            return False
        return waited >= _GROWTH * seconds or self._sounds_new(latest)

    def _sounds_new(self, latest: RecordingEvidence) -> bool:
        """Speech is new if it is like nobody so far, or unlike a speaker who has sounded in one way only."""
        sums, embedding = latest.total(), latest.voices[:, EMBEDDING].sum(axis=0)
        voices = np.array([embedding, *(each.embedding for each in self._speakers)])
        alike = likeness(voices, np.array([sums[0], *(each.sums[0] for each in self._speakers)]))[0, 1:]
        if alike.max() < SAME_VOICE and len(self._speakers) != self._options.speaker_count:
            return True
        speaker = self._speakers[alike.argmax()]
        both = np.array([sums, speaker.sums])
        may_change = self._model.task.decision is not None and not speaker.known
        return may_change and bool(self._model.scorer.log_odds(both, both[::-1]).max() > 0)

    def _learn(self, evidence: RecordingEvidence) -> None:
        spans = self._options.reference_spans
        ended = tuple(span for span in spans if span_seconds(span)[1] < len(evidence.rows))
        case = prepare(self._model, evidence, replace(self._options, reference_spans=ended), NAME)
        self._speakers = [_known_speaker(evidence, each) for each in judge_speakers(case)[0]]
        self._judged_seconds, self.is_behind = len(evidence.rows), False

    def _present_speaker(
        self, window: RecordingEvidence, spoken: Seconds
    ) -> tuple[_KnownSpeaker | None, Seconds]:
        """Says who spoke last, and which of the `spoken` seconds are theirs."""
        if len(self._speakers) < 2:
            return next(iter(self._speakers), None), spoken
        voices = np.array([each.embedding for each in self._speakers])
        speaker = nearest_voices(window.voices[spoken, EMBEDDING], voices)
        return self._speakers[speaker[-1]], spoken[speaker == speaker[-1]]


def _known_speaker(evidence: RecordingEvidence, verdict: JudgedSpeaker) -> _KnownSpeaker:
    """Without a reference, their brighter speech serves as one once a mask has been found."""
    known, clear = verdict.speech.known, verdict.named[0].seconds if verdict.named else None
    if not known and any((each.basis, each.label) == ("own-speech", "mask") for each in verdict.stretches):
        own = [each for each in verdict.stretches if each.basis == "own-speech"]
        highest = max(0.5, min(each.p_mask for each in own))
        clear = np.concatenate([each.seconds for each in own if each.p_mask <= highest])
        known = Known(evidence.total(clear), basis="own-speech")
    clear_db = levels_db(evidence.part(clear)) if clear is not None and evidence.has_voices else None
    embedding = evidence.voices[verdict.seconds, EMBEDDING].sum(axis=0)
    return _KnownSpeaker(verdict.name, embedding, evidence.total(verdict.seconds), known, clear_db)
