"""A voice against itself: where it changes, and which stretches the fitted decision takes for masked."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.judging.known import CLEAR, MASKED, Labels, nearest_labels, with_known_edges
from maskspeech.detection.judging.splits import OTHER_CAUSES, Flags, Floats, Splits
from maskspeech.model.calibration import sigmoid
from maskspeech.model.decision import Inputs, Regression
from maskspeech.model.states import runs, viterbi

# These serve models that have no fitted decision.
SHORTEST_STATE = 4  # seconds with speech
_SWITCH_COST = 2.0  # in log odds
_UNDECIDED = 0.3  # what a second must beat, in half log odds, to count for either side
_SUREST_SECOND = 3.0  # One odd sound must not be able to pay for a switch.


@dataclass(frozen=True)
class Changes:
    """Each array has a value for each of the speaker's seconds."""

    states: NDArray[np.int64]  # 0 for the brighter speech, and more for each duller way of sounding
    p_mask: Floats  # 0 for the brighter speech
    p_if_steady: Floats  # what `p_mask` would be if the level and the noise floor had stayed as they were
    p_unaided: Floats  # what it would be with no labels known, even for a change that is too weak to count

    @classmethod
    def of_states(cls, states: NDArray[np.int64]) -> Self:
        return cls(states, *np.zeros((3, len(states))))


def lasting_states(log_odds: Floats) -> NDArray[np.int64]:
    """The states are clear, undecided and masked. With two, a sure stretch would swallow a doubtful one."""
    half = log_odds.clip(-_SUREST_SECOND, _SUREST_SECOND) / 2
    scores = np.column_stack([-half, np.full_like(half, _UNDECIDED), half])
    return viterbi(scores, _SWITCH_COST, SHORTEST_STATE)


def find_changes(splits: Splits, decision: Regression, labels: Labels, sure_from: float) -> Changes:
    """A second, thinner mask is looked for in the brighter speech, and counts only from `sure_from`."""
    found = _change(splits, decision, labels, 0.5)
    if found.p_mask.max() >= sure_from and len(rest := np.flatnonzero(found.states == 0)):
        second = _change(splits.within(rest), decision, labels[rest], sure_from)
        found.states[rest], found.p_mask[rest] = 2 * second.states, second.p_mask
    return found


def with_labels(splits: Splits, duller: Flags, labels: Labels) -> tuple[Flags, Inputs]:
    """A stretch that holds known speech goes to that label's side, and the split is then measured."""
    held = nearest_labels(duller, labels)
    duller = np.where(held, held == MASKED, duller)
    if duller.all() or not duller.any():
        return np.zeros_like(duller), {}
    return duller, {**splits.inputs(duller), "confirmed": float((labels == CLEAR).any())}


def _change(splits: Splits, decision: Regression, labels: Labels, least: float) -> Changes:
    """The split is chosen without the labels, so that a label that agrees with it can only make it surer."""
    proposals = [with_labels(splits, each, 0 * labels) for each in splits.proposals()]
    unchanged = Changes.of_states(np.zeros(len(labels), np.int64))
    if not proposals:
        return unchanged
    duller, inputs = max(proposals, key=lambda each: _by_second(decision, *each)[each[0]].mean())
    states, p_mask = duller, _by_second(decision, duller, inputs)
    unaided = p_mask
    if labels.any():
        states = with_known_edges(duller, labels)
        duller, inputs = with_labels(splits, states, labels)
        p_mask = _by_second(decision, duller, inputs)
    steady = _by_second(decision, duller, {name: inputs[name] for name in inputs if name not in OTHER_CAUSES})
    if max(unaided.max(), p_mask.max()) < least:
        return replace(unchanged, p_if_steady=steady, p_unaided=unaided)
    return Changes(states.astype(np.int64), p_mask, steady, unaided)


def _by_second(decision: Regression, duller: Flags, inputs: Inputs) -> Floats:
    p_mask = np.zeros(len(duller))
    if duller.any():
        lengths = [end - start for start, end in runs(duller) if duller[start]]
        p_mask[duller] = np.repeat(sigmoid(decision.log_odds(inputs)), lengths)
    return p_mask
