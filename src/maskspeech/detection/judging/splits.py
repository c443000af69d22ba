"""Proposes where a voice changes, and measures each proposal for the fitted decision.

Each second gets a score for how dull it is against all of the speaker's speech, and two levels are fitted to
those scores. The dullest part of any speech is somewhat dull, so a split proves nothing by itself.
"""

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.model.scorer import Evidence, Scorer
from maskspeech.model.states import runs, viterbi
from maskspeech.model.voices import FLOORS_DB, LEVEL_DB

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

SHORTEST_STRETCH = 5  # seconds with speech
# A mask changes neither the level below 1 kHz nor the room's noise, so those point to another cause.
OTHER_CAUSES = ("level", "level_fall", "low_floor", "high_floor_rise", "high_floor_fall")

_SWITCH_COST = 3.0  # in log likelihood, for a minute of speech; it rises with the logarithm of the length
_FIRST_BOUNDARIES = (-0.4, 0.1, 0.8)  # in standard deviations: for much masked speech, about half, or little
_FIRST_GAP, _FURTHEST_SECOND = 1.5, 2.5  # in standard deviations
_ROUNDS = 3
_MOST_EFFECTIVE_SECONDS = 60  # A voice's drift does not average out, so more speech than this proves no more.


class Splits:
    """The ways to divide a speaker's seconds, which must not be none. Flags mark the duller seconds."""

    def __init__(self, scorer: Scorer, recording: RecordingEvidence, seconds: NDArray[np.int64]) -> None:
        self._scorer, self._recording, self._seconds = scorer, recording, seconds
        self._speech = recording.part(seconds)
        rows = self._speech.scorer
        self._weights = rows[:, 0].astype(np.float64)
        # A second's score is its dullness, in standard deviations.
        scores = dullness_among(scorer, rows)
        scores -= np.average(scores, weights=self._weights)
        scores /= np.sqrt(np.average(scores**2, weights=self._weights)) + 1e-9
        self._scores = scores.clip(-_FURTHEST_SECOND, _FURTHEST_SECOND)
        # The longer the speaker was silent before a second, the less a switch costs there.
        waited = np.diff(seconds, prepend=seconds[0] - 1)
        self._costs = np.maximum(_SWITCH_COST + np.log(max(1, len(seconds) / 60) / waited), 0)

    def within(self, chosen: NDArray[np.int64]) -> "Splits":
        return Splits(self._scorer, self._recording, self._seconds[chosen])

    def proposals(self) -> list[Flags]:
        if len(self._speech.rows) < 2 * SHORTEST_STRETCH:
            return []
        found = (self._two_levels(boundary) for boundary in _FIRST_BOUNDARIES)
        return list({duller.tobytes(): duller for duller in found if duller is not None}.values())

    def inputs(self, duller: Flags) -> dict[str, Floats]:
        """Measures what sets each stretch of duller speech apart from all the brighter speech."""
        rows, stretches = self._speech.scorer, [slice(*each) for each in runs(duller) if duller[each[0]]]
        sums = np.array([*(rows[each].sum(axis=0) for each in stretches), rows[duller].sum(axis=0)])
        *own, pooled = self._scorer.log_odds(sums, rows[~duller].sum(axis=0))
        inputs = {
            "dullness": np.array(own),
            "pooled_dullness": pooled,
            "fit": np.arcsinh(self._gain(duller) / _SWITCH_COST),
            "log_seconds": np.log(sums[:-1, 0]),
            "log_brighter_seconds": np.log(rows[~duller, 0].sum()),
            "log_all_seconds": np.log(len(rows)),
        }
        if self._speech.has_voices:
            own_db = np.array([levels_db(self._speech.part(each)) for each in stretches])
            inputs |= other_causes(own_db - levels_db(self._speech.part(np.flatnonzero(~duller))))
        return {name: np.broadcast_to(values, len(own)) for name, values in inputs.items()}

    def _two_levels(self, boundary: float) -> Flags | None:
        """Viterbi training: in turn, it finds the path between two levels and the levels on that path."""
        found, slope = None, _FIRST_GAP
        for _ in range(_ROUNDS):
            lead = slope * self._weights * (self._scores - boundary)
            duller = viterbi(np.column_stack([0 * lead, lead]), self._costs, SHORTEST_STRETCH) == 1
            if duller.all() or not duller.any() or (found is not None and np.array_equal(duller, found)):
                break
            high, low, variance = self._levels(duller)
            if high <= low:
                break
            found, boundary, slope = duller, (high + low) / 2, (high - low) / variance
        return found

    def _levels(self, duller: Flags) -> tuple[float, float, float]:
        """Gives the mean scores of the duller and of the brighter seconds, and the variance around them."""
        scores, weights = self._scores, self._weights
        high, low = (scores[side] @ weights[side] / weights[side].sum() for side in (duller, ~duller))
        return high, low, (scores - np.where(duller, high, low)) ** 2 @ weights / weights.sum() + 1e-3

    def _gain(self, duller: Flags) -> float:
        """Says how much better two levels fit than one, in log likelihood, less the cost of the switches."""
        scores, weights = self._scores, self._weights
        overall = (scores - scores @ weights / weights.sum()) ** 2 @ weights / weights.sum() + 1e-3
        switches = self._costs[1:] @ np.diff(duller)
        gain = weights.sum() / 2 * np.log(overall / self._levels(duller)[2]) - switches
        effective_seconds = weights[duller].sum() * weights[~duller].sum() / weights.sum()
        return gain * min(1, _MOST_EFFECTIVE_SECONDS / effective_seconds)


def dullness_among(scorer: Scorer, rows: Evidence) -> Floats:
    """Says how much duller each row of evidence is than all of them together."""
    whole = np.broadcast_to(rows.sum(axis=0), rows.shape)
    return scorer.log_odds(rows, whole) - scorer.log_odds(whole, rows)


def levels_db(speech: RecordingEvidence) -> Floats:
    """Gives the level of the louder seconds, and the low and the high noise floor against the voice."""
    voices, weights = speech.voices, speech.gate_seconds
    levels = voices[:, LEVEL_DB].astype(np.float64) / weights
    floors = np.median(voices[:, FLOORS_DB] / weights[:, None] + levels[:, None], axis=0)
    mean_level = 10 * np.log10(10 ** (levels / 10) @ weights / weights.sum())
    return np.array([np.sort(levels)[round(0.85 * (len(levels) - 1))], *(floors - mean_level)])


def other_causes(change_db: Floats) -> dict[str, Floats]:
    """Gives the decision's inputs for a change in `levels_db`. Falls are squared, as small ones are usual."""
    level, low, high = change_db.T
    values = (
        abs(level),
        level.clip(max=0) ** 2,
        np.arcsinh(abs(low) / 3),
        high.clip(min=0),
        high.clip(max=0) ** 2,
    )
    return dict(zip(OTHER_CAUSES, values, strict=True))
