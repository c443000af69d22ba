"""Where a recording changes: from noisy scores for each second to stretches with a minimum duration."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

SHORTEST_STRETCH = 4  # seconds with speech
SHORTEST_SILENCE = 3  # seconds; a shorter pause belongs to the speech around it
SWITCH_COST = 2.0  # in log odds
_SUREST_SECOND = 3.0  # so that one odd sound cannot pay for a switch


def cut(log_odds: NDArray[np.floating], speech: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Stretches (start, end) that cover the seconds. Each is all silence, or speech in one state."""
    silent = _long_silences(speech)
    edges = {0, len(speech), *(np.flatnonzero(np.diff(silent)) + 1).tolist()}
    spoken = np.flatnonzero(speech)
    for switch in switches(np.clip(log_odds[spoken], -_SUREST_SECOND, _SUREST_SECOND)):
        before, after = int(spoken[switch - 1]), int(spoken[switch])
        if not silent[before + 1]:
            edges.add((before + 1 + after) // 2)
    return list(pairwise(sorted(edges)))


def _long_silences(speech: NDArray[np.bool_]) -> NDArray[np.bool_]:
    silent = np.zeros_like(speech)
    for start, end in np.flatnonzero(np.diff(~speech, prepend=False, append=False)).reshape(-1, 2):
        silent[start:end] = end - start >= SHORTEST_SILENCE
    return silent


def switches(log_odds: NDArray[np.floating]) -> list[int]:
    """Where the best path through two states changes, given the log odds of the second."""
    count, least = len(log_odds), SHORTEST_STRETCH
    if count < 2 * least:
        return []
    totals = [0.0, *np.cumsum(log_odds).tolist()]
    # best[state][t]: the best path through t seconds whose last stretch is in `state`, and long enough.
    best = [[-np.inf] * (count + 1) for _ in range(2)]
    entered = [[0] * (count + 1) for _ in range(2)]
    best[0][least], best[1][least] = 0.0, totals[least]
    for t in range(least + 1, count + 1):
        for state in (0, 1):
            stay = best[state][t - 1] + state * (totals[t] - totals[t - 1])
            switch = best[1 - state][t - least] + state * (totals[t] - totals[t - least]) - SWITCH_COST
            best[state][t] = max(stay, switch)
            entered[state][t] = t - least if switch > stay else entered[state][t - 1]
    found: list[int] = []
    state, t = int(best[1][count] > best[0][count]), count
    while t := entered[state][t]:
        found.append(t)
        state = 1 - state
    return found[::-1]
