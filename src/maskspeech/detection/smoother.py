"""Where a recording changes: from noisy scores for each second to stretches with a minimum duration."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

SHORTEST_STRETCH = 4  # seconds with speech
SHORTEST_SILENCE = 3  # seconds; a shorter pause belongs to the speech around it
SWITCH_COST = 2.0  # in log odds
UNDECIDED = 0.3  # what a second must beat, in half log odds, to count for either side
_SUREST_SECOND = 3.0  # so that one odd sound cannot pay for a switch


def cut(log_odds: NDArray[np.floating], speech: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Stretches (start, end) that cover the seconds. Each is all silence, or speech in one state."""
    silent = _long_silences(speech)
    edges = {0, len(speech), *(np.flatnonzero(np.diff(silent)) + 1).tolist()}
    spoken = np.flatnonzero(speech)
    bounded = np.clip(log_odds[spoken], -_SUREST_SECOND, _SUREST_SECOND)
    # Clear, undecided and masked. Without the middle state, a sure stretch would swallow a doubtful one.
    for switch in switches(np.column_stack([-bounded / 2, np.full_like(bounded, UNDECIDED), bounded / 2])):
        before, after = int(spoken[switch - 1]), int(spoken[switch])
        if not silent[before + 1]:
            edges.add((before + 1 + after) // 2)
    return list(pairwise(sorted(edges)))


def _long_silences(speech: NDArray[np.bool_]) -> NDArray[np.bool_]:
    silent = np.zeros_like(speech)
    for start, end in np.flatnonzero(np.diff(~speech, prepend=False, append=False)).reshape(-1, 2):
        silent[start:end] = end - start >= SHORTEST_SILENCE
    return silent


def switches(scores: NDArray[np.floating]) -> list[int]:
    """(seconds, states) → where the path with the highest total changes state."""
    count, least = len(scores), SHORTEST_STRETCH
    if count < 2 * least:
        return []
    totals = np.pad(np.cumsum(scores, axis=0, dtype=np.float64), ((1, 0), (0, 0)))
    # For each state, of the best path that ends in it: where it entered, and its lead over staying there.
    starts, leads = np.zeros(scores.shape[1], int), np.zeros(scores.shape[1])
    best, last_start = np.full(count + 1, -np.inf), np.zeros(count + 1, int)
    for end in range(least, count + 1):
        entering = best[end - least] - SWITCH_COST - totals[end - least]
        starts[entering > leads] = end - least
        np.maximum(leads, entering, out=leads)
        state = (leads + totals[end]).argmax()
        best[end], last_start[end] = leads[state] + totals[end, state], starts[state]
    found = [count]
    while start := int(last_start[found[-1]]):
        found.append(start)
    return found[:0:-1]
