"""The cheapest path through each chunk's pitch candidates, by a Viterbi search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.features.descriptors.lanes import WIDTH, filled, helper, kernel, load, store, where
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
    sources = np.zeros((frames, WIDTH), np.uint8)  # the state before, on the best path into each state
    cheapest = np.empty(frames, np.uint8)
    totals, work = np.empty(WIDTH), np.zeros((3, WIDTH))
    for chunk in range(count):
        store(totals, 0, 0)
        for t in range(frames):
            if t:
                _cheapest_steps(log_hz[chunk], t, totals, sources, work)
            cheapest[t] = _add_state_costs(hz[chunk, t], voicing[chunk, t], log_voicing[chunk, t], totals)
        for t in range(frames):
            end = min(t + _LOOK_AHEAD, frames - 1)
            state = cheapest[end]
            for later in range(end, t, -1):
                state = sources[np.uint64(later), state]
            f0[chunk, t] = 0 if state == _UNVOICED else hz[chunk, t, state]
            chosen_voicing[chunk, t] = voicing[chunk, t, 0 if state == _UNVOICED else state]
        settled[chunk] = _settled_frames(sources)
    return f0, chosen_voicing, settled


@helper
def _add_state_costs(hz: Samples, voicing: Samples, log_voicing: Any, totals: Any) -> int:
    """Return the cheapest state, or the earliest of those that tie."""
    any_voiced = False
    for slot in range(SLOTS):
        voiced = voicing[slot] >= np.float32(_VOICED_FROM)
        any_voiced |= voiced
        totals[slot] += -2 * log_voicing[slot] + _WRONG_VOICING_COST * (not voiced) + _range_cost(hz[slot])
    totals[_UNVOICED] += _WRONG_VOICING_COST * any_voiced
    best = 0
    for state in range(1, _STATES):
        if totals[state] < totals[best]:
            best = state
    return best


@helper
def _range_cost(hz: float) -> float:
    """A pitch from 100 to 350 Hz costs nothing. The cost grows with the distance from that range."""
    if hz == 0:
        return 2.0
    return 1.2 if hz >= 600 else max(1 - hz / 100, 0.0, (hz - 350) / 250)


@helper
def _cheapest_steps(log_hz: Any, t: int, totals: Any, sources: Any, work: Any) -> None:
    """Move `totals` from frame t − 1 to t. Each lane is a state of frame t; an empty slot's log is 0."""
    for state in range(_STATES):
        work[0, state] = log_hz[t, state] if state < SLOTS else 0
        work[1, state] = state
    now, state_lanes = load(work, 0), load(work, 1)
    to_unvoiced = state_lanes == _UNVOICED
    best, source = filled(totals, np.inf), filled(totals, 0)
    for state in range(_STATES):
        if state == _UNVOICED:
            step = where(to_unvoiced, _STAY_UNVOICED_COST, filled(totals, _SWITCH_COST))
        else:
            before = log_hz[t - 1, state]
            ratio = now - before
            # Meant as the change of slope, this term takes the neighbouring slot in openSMILE.
            second = abs(filled(totals, before - log_hz[t - 1, state - 1]) if state else ratio)
            if t == 1 and state == 0:
                second = where(state_lanes == 0, abs(ratio - 1), second)
            step = where(now * before > 0, (abs(ratio) + second) * _COST_PER_LOG_RATIO, _EMPTY_SLOT_COST)
            step = where(to_unvoiced, _SWITCH_COST, step)
        total = step + totals[state]
        best, source = where(total < best, total, best), where(total < best, state, source)
    store(totals, 0, best)
    store(work, 2, source)
    for state in range(_STATES):
        sources[t, state] = work[2, state]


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
