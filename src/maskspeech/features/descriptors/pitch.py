"""The cheapest path through each chunk's pitch candidates, by a Viterbi search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.features.descriptors.lanes import helper, kernel
from maskspeech.features.descriptors.subharmonics import SLOTS, candidates

_UNVOICED = SLOTS  # the state after the slots
_STATES = SLOTS + 1
_LOOK_AHEAD = 29  # frames
_VOICED_FROM = 0.7
_SILENT_RMS = 0.001

_WRONG_VOICING_COST = 8.0
_STAY_UNVOICED_COST = 1.0
_SWITCH_COST = 10.0
_EMPTY_SLOT_COST = 999.0
_COST_PER_LOG_RATIO = 10.0


def pitch(power: Samples) -> tuple[Samples, Samples, NDArray[np.int64]]:
    """Long spectra → F0 in Hz (0 if unvoiced) and voicing, each (n, 95), and the settled frames (n,).

    A frame is settled if its state was certain before the chunk ended. Smoothing needs their number.
    """
    hz, voicing, rms = candidates(power)
    log_hz = np.log(np.maximum(hz, 1), dtype=np.float64)
    log_voicing = np.log(np.maximum(voicing, 0.01), dtype=np.float64)
    f0, chosen_voicing, settled = _search(hz, voicing, log_hz, log_voicing)
    loud = rms > _SILENT_RMS
    return f0 * loud, chosen_voicing * loud, settled


@kernel
def _search(hz: Samples, voicing: Samples, log_hz: Any, log_voicing: Any) -> tuple[Any, ...]:
    count, frames = hz.shape[:2]
    f0, chosen_voicing = np.empty((count, frames), np.float32), np.empty((count, frames), np.float32)
    settled = np.empty(count, np.int64)
    # For each frame and state, these hold the cost of the best path into it, and that path's state before.
    totals, sources = np.zeros((frames, _STATES)), np.zeros((frames, _STATES), np.uint8)
    for chunk in range(count):
        totals[0] = 0
        for t in range(frames):
            if t:
                _cheapest_steps(log_hz[chunk], t, totals, sources)
            _add_state_costs(hz[chunk, t], voicing[chunk, t], log_voicing[chunk, t], totals[t])
        for t in range(frames):
            end = min(t + _LOOK_AHEAD, frames - 1)
            state = totals[end].argmin()
            for later in range(end, t, -1):
                state = sources[np.uint64(later), state]
            f0[chunk, t] = 0 if state == _UNVOICED else hz[chunk, t, state]
            chosen_voicing[chunk, t] = voicing[chunk, t, 0 if state == _UNVOICED else state]
        settled[chunk] = _settled_frames(sources)
    return f0, chosen_voicing, settled


@helper
def _add_state_costs(hz: Samples, voicing: Samples, log_voicing: Any, totals: Any) -> None:
    any_voiced = False
    for slot in range(SLOTS):
        voiced = voicing[slot] >= np.float32(_VOICED_FROM)
        any_voiced |= voiced
        totals[slot] += -2 * log_voicing[slot] + _WRONG_VOICING_COST * (not voiced) + _range_cost(hz[slot])
    totals[_UNVOICED] += _WRONG_VOICING_COST * any_voiced


@helper
def _range_cost(hz: float) -> float:
    """A pitch from 100 to 350 Hz costs nothing. The cost grows with the distance from that range."""
    if hz == 0:
        return 2.0
    return 1.2 if hz >= 600 else max(1 - hz / 100, 0.0, (hz - 350) / 250)


@helper
def _cheapest_steps(log_hz: Any, t: int, totals: Any, sources: Any) -> None:
    for state in range(_STATES):
        best, source = np.inf, 0
        for before in range(_STATES):
            total = totals[t - 1, before] + _step_cost(log_hz, t, before, state)
            if total < best:
                best, source = total, before
        totals[t, state], sources[t, state] = best, source


@helper
def _step_cost(log_hz: Any, t: int, before: int, state: int) -> float:
    """Return the cost from state `before` of frame t − 1 to `state` of frame t. An empty slot's log is 0."""
    if before == _UNVOICED or state == _UNVOICED:
        return _STAY_UNVOICED_COST if before == state else _SWITCH_COST
    earlier, now = log_hz[t - 1, before], log_hz[t, state]
    ratio = now - earlier
    # Meant as the change of slope, the second term takes the neighbouring slot in openSMILE.
    second = earlier - log_hz[t - 1, before - 1] if before else ratio
    if t == 1 and before == state == 0:
        second = ratio - 1
    return (abs(ratio) + abs(second)) * _COST_PER_LOG_RATIO if earlier * now > 0 else _EMPTY_SLOT_COST


@helper
def _settled_frames(sources: Any) -> int:
    frames = len(sources)
    merged = -1  # the latest frame that the best paths into all states share
    for t in range(1, frames):
        if t - merged > _LOOK_AHEAD:
            return frames - _LOOK_AHEAD
        alive = (1 << _STATES) - 1  # a bit for each state
        for later in range(t, merged + 1, -1):
            before = 0
            for state in range(_STATES):
                before |= (alive >> state & 1) << int(sources[later, state])
            alive = before
            if alive & (alive - 1) == 0:
                merged = later - 1
                break
    return merged + 1
