"""One speaker's speech, cut into stretches that each get a probability and a label."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.bandwidth import FULL_HZ, narrow_band
from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.judging.known import UNKNOWN, Known, Labels, nearest_labels
from maskspeech.detection.judging.own_speech import SHORTEST_STATE, Changes, find_changes, lasting_states
from maskspeech.detection.judging.splits import SHORTEST_STRETCH, Splits
from maskspeech.detection.options import Options
from maskspeech.detection.others.microphone import MicrophoneGroup
from maskspeech.model.calibration import logit, sigmoid
from maskspeech.model.decision import Inputs, Regression, Term
from maskspeech.model.file import Model
from maskspeech.model.scorer import Evidence
from maskspeech.model.states import runs
from maskspeech.model.task import Task
from maskspeech.support.errors import ModelError
from maskspeech.timelines.result import Basis, SegmentLabel

Seconds = NDArray[np.int64]

THINNEST_SPEECH_SECONDS = 0.5
SHORTEST_SILENCE = 3  # seconds; a shorter pause belongs to the speech around it
_SECONDS_TO_SHOW_BANDWIDTH = 10  # A stretch with less speech also goes by all of the speaker's.
# Without a fitted decision, a stretch follows the answer that it holds.
_FOLLOW_THE_LABEL = Regression(0, {"label": Term(3, -1, 0, 1)})

TOO_LITTLE = "too little speech"
NEVER_ALONE = "someone else speaks at the same time"
NARROW = "the speech does not reach 7 kHz"
OTHER_CAUSE = (
    "the voice gets duller, but its level or the background noise changes too, which a mask does not cause"
)
_BETWEEN_CLASSES = "not clearly of either class"
_UNDECIDED: dict[Basis, str] = {
    "reference": "neither clearly duller than the reference nor clearly like it",
    "own-speech": "the voice changes, but too little to be sure of a mask",
    "same-microphone": "neither clearly duller than the others on this microphone nor clearly like them",
    "blind": "no change was found in the voice; a mask worn throughout would need a reference to show",
}


@dataclass(frozen=True)
class JudgedStretch:
    seconds: Seconds  # of the recording, in which this speaker alone speaks
    label: SegmentLabel
    p_mask: float
    speech_seconds: float
    basis: Basis
    reason: str | None = None
    bandwidth_hz: int = FULL_HZ


@dataclass(frozen=True)
class SpeakerSpeech:
    model: Model
    evidence: RecordingEvidence
    seconds: Seconds  # in which this speaker alone speaks
    labels: Labels  # what is known of each of those seconds
    options: Options = field(default_factory=Options)
    outside: Known = field(default_factory=Known)  # their known speech in other recordings
    group: MicrophoneGroup | None = None
    named: Seconds = field(default_factory=lambda: np.zeros(0, np.int64))  # known, and not to be judged

    def stretches(self) -> list[JudgedStretch]:
        """A telephone call within the recording is judged by itself, or it would pass for a mask."""
        calls = (self.seconds[start:end] for start, end in runs(self._narrow) if self._narrow[start])
        stretches = [self._as_a_whole(each) for each in map(self._unnamed, calls) if len(each)]
        may_join = False
        for part, held in self.parts():
            if not len(self._unnamed(self.full_band[part])):
                continue
            stretch = self._judged(part, held)
            while may_join and not held and stretches and _continues(stretches[-1], stretch):
                stretch = self._as_a_whole(np.concatenate([stretches.pop().seconds, stretch.seconds]))
            stretches.append(stretch)
            may_join = not (held or self.model.task.decision)
        return stretches

    def parts(self) -> Iterator[tuple[slice, Inputs | None]]:
        """Yields each stretch of full-band speech. One that is partly known has the decision's inputs."""
        labels, states = self.full_band_labels, self._changes.states
        held = nearest_labels(states, labels)
        for start, end in runs(3 * states + held):
            part, inputs = slice(start, end), None
            # Too little unknown speech to show a change may well differ from the known speech beside it.
            if held[start] and not 0 < np.count_nonzero(labels[part] == UNKNOWN) <= SHORTEST_STRETCH:
                inputs = {
                    "label": held[start],
                    "comparison": self.known.log_odds(self.model.scorer, self._unknown_sums(part)),
                    "side": np.sign(states[start] - 0.5) * states.any(),
                    "suspicion": self._changes.p_unaided[part].max(),
                }
            yield part, inputs

    @cached_property
    def known(self) -> Known:
        return self.outside.with_seconds(self.evidence.scorer[self.full_band], self.full_band_labels)

    @cached_property
    def full_band(self) -> Seconds:
        return self.seconds[~self._narrow]

    @cached_property
    def full_band_labels(self) -> Labels:
        return self.labels[~self._narrow]

    @cached_property
    def bandwidth_hz(self) -> int:
        """It is measured on all of the speaker's speech."""
        return self.evidence.bandwidth_hz(self.model.task, self.seconds)

    @cached_property
    def _narrow(self) -> NDArray[np.bool_]:
        if not (self.model.task.bandwidth_check and len(self.seconds)):
            return np.zeros(len(self.seconds), np.bool_)
        return narrow_band(self.evidence.bandwidth[self.seconds])

    @cached_property
    def _changes(self) -> Changes:
        model, labels = self.model, self.full_band_labels
        if len(labels) < 2 * SHORTEST_STATE:
            return Changes.of_states(np.zeros(len(labels), np.int64))
        if decision := model.task.decision:
            splits = Splits(model.scorer, self.evidence, self.full_band)
            return find_changes(splits, decision.change, labels, model.task.thresholds_for("own-speech")[1])
        reference = self.known.clear if model.scorer.uses_reference else None
        states = lasting_states(model.scorer.log_odds(self.evidence.scorer[self.full_band], reference))
        passages = np.cumsum(np.diff(self.full_band, prepend=self.full_band[0]) > SHORTEST_SILENCE)
        return Changes.of_states(3 * passages + states)

    def _as_a_whole(self, seconds: Seconds) -> JudgedStretch:
        return self._labelled(seconds, *self._compared(self.evidence.total(seconds)))

    def _judged(self, part: slice, held: Inputs | None) -> JudgedStretch:
        seconds, decision = self._unnamed(self.full_band[part]), self.model.task.decision
        if held:
            regression = decision.known if decision else _FOLLOW_THE_LABEL
            basis: Basis = "reference"
            p_mask = float(sigmoid(regression.log_odds(held)))
        elif self._changes.p_mask.any():
            basis, p_mask = self._after_change(part)
        else:
            basis, p_mask = self._compared(self._unknown_sums(part))
        return self._labelled(seconds, basis, p_mask, self._changes.p_if_steady[part].max())

    def _after_change(self, part: slice) -> tuple[Basis, float]:
        """Gives the basis and the probability of a stretch, in a voice that sounds in two ways."""
        changes, known = self._changes, self.known
        basis, changed = known.basis if known else "own-speech", float(changes.p_mask[part].max())
        compared = float(sigmoid(known.log_odds(self.model.scorer, self._unknown_sums(part))))
        if self._is_masked_even_where_brighter:
            return basis, max(compared, changed)
        if not changes.states[part.start]:  # The brighter speech is masked only if the change is no mask.
            return basis, compared * float(1 - changes.p_mask.max())
        # A comparison with clear speech would count the same change twice, unless that speech is dull too.
        knows_duller_speech = known.masked is not None or not changes.p_mask[changes.states > 0].all()
        return basis, max(compared, changed) if knows_duller_speech else changed

    @cached_property
    def _is_masked_even_where_brighter(self) -> bool:
        brighter = self.evidence.total(self.full_band[self._changes.states == 0])
        return bool(self.known) and self.known.log_odds(self.model.scorer, brighter) > 0

    def _unnamed(self, seconds: Seconds) -> Seconds:
        return np.setdiff1d(seconds, self.named, assume_unique=True) if len(self.named) else seconds

    def _unknown_sums(self, part: slice) -> Evidence:
        seconds, unknown = self.full_band[part], self.full_band_labels[part] == UNKNOWN
        return self.evidence.total(seconds[unknown] if unknown.any() else seconds)

    def _compared(self, sums: Evidence) -> tuple[Basis, float]:
        """Compares with the speaker's known speech, or else the microphone's other people, or else anyone."""
        log_odds = self.known.log_odds(self.model.scorer, sums)
        if self.known and self.model.scorer.uses_reference:
            return self.known.basis, float(sigmoid(log_odds))
        if self.group and self.group.is_large_enough and self.bandwidth_hz >= FULL_HZ:
            return "same-microphone", self.group.probability(log_odds)
        return "blind", float(sigmoid(log_odds))

    def _labelled(
        self, seconds: Seconds, basis: Basis, p_even: float, p_if_steady: float = 0
    ) -> JudgedStretch:
        """The probabilities assume even odds, and the user's prior then moves them."""
        if not np.isfinite(p_even):
            raise ModelError(f"{self.model.name} gives probabilities that are not numbers; train it again")
        task, speech = self.model.task, float(self.evidence.scorer[seconds, 0].sum())
        bandwidth = self.evidence.bandwidth_hz(task, seconds)
        if speech < _SECONDS_TO_SHOW_BANDWIDTH:
            bandwidth = min(bandwidth, self.bandwidth_hz)
        prior = self.options.prior
        p_mask = p_even if prior == 0.5 else float(sigmoid(logit(p_even) + logit(prior)))
        label, reason = label_of(p_mask, task, basis, self.options.threshold), None
        if bandwidth < FULL_HZ:
            reason = NARROW
        elif speech < THINNEST_SPEECH_SECONDS:
            reason = TOO_LITTLE
        elif label != "mask" and p_even < task.thresholds_for("own-speech")[1] <= p_if_steady:
            reason = OTHER_CAUSE
        elif label == "uncertain":
            reason = _UNDECIDED[basis] if task.of_masks else _BETWEEN_CLASSES
        label = "uncertain" if reason else label
        return JudgedStretch(seconds, label, p_mask, speech, basis, reason, bandwidth)


def label_of(p_mask: float, task: Task, basis: Basis, threshold: float = 0.5) -> SegmentLabel:
    """The task's thresholds are given for a `threshold` of 0.5, and move with it in log odds."""
    low, high, own, middle = logit((*task.thresholds_for(basis), p_mask, threshold)).tolist()
    if low < own - middle < high:
        return "uncertain"
    return cast(SegmentLabel, task.classes[own - middle >= high])


def _continues(earlier: JudgedStretch, later: JudgedStretch) -> bool:
    """Neighbours that were cut by their seconds' scores, but get the same label, are judged again as one."""
    is_next = 0 < later.seconds[0] - earlier.seconds[-1] <= SHORTEST_SILENCE
    return is_next and (earlier.label, earlier.bandwidth_hz) == (later.label, later.bandwidth_hz)
