"""Jitter, shimmer and the harmonics-to-noise ratio, from pitch cycles matched in the waveform.

Correlations are taken of whole numbers in double precision. They are exact, so a cycle that is measured
twice differs from itself by exactly zero, and zero means "no value" to the smoothing.
"""

from math import sqrt
from typing import Any

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, RATE, Samples
from maskspeech.features.descriptors.lanes import WIDTH, Lanes, filled, helper, kernel, load, store, where
from maskspeech.features.descriptors.spectra import HOP, PCM_PEAK
from maskspeech.features.descriptors.subharmonics import HIGHEST_HZ, LOWEST_HZ, vertex

NAMES = ("jitterLocal", "jitterDDP", "shimmerLocal", "logHNR")
LOWEST_HNR_DB = -100.0

_SEARCH_RANGE = 0.25  # of the period, to either side
_ACCEPTED_CORRELATION = 0.5
_LAG_BLOCK = 2 * WIDTH
_LAG_ROOM = int((1 + _SEARCH_RANGE) * RATE / LOWEST_HZ) + 2 * _LAG_BLOCK
# A frame's marks start at most two of the longest lags before it, and are at least the shortest lag apart.
_MOST_MARKS = (2 * _LAG_ROOM + HOP) // int((1 - _SEARCH_RANGE) * RATE / HIGHEST_HZ) + 2
_LANE_NUMBERS = np.arange(_LAG_BLOCK, dtype=np.float64)


@kernel
def voice_quality(pcm: Samples, f0: Samples) -> Samples:
    """Samples (n, 16000) on the 16-bit scale and F0 (n, 95) → (n, 4, 95), in the order of `NAMES`."""
    quality = np.zeros((len(pcm), len(NAMES), f0.shape[1]), np.float32)
    signal = np.zeros(CHUNK_SAMPLES + 2 * _LAG_ROOM)
    marks = np.empty(_MOST_MARKS, np.int64)
    work = np.zeros((5, _LAG_ROOM))
    for chunk in range(len(pcm)):
        for n in range(CHUNK_SAMPLES):
            signal[n] = pcm[chunk, n]
        t = 0
        while t < f0.shape[1]:
            if f0[chunk, t] > 0:
                t = _follow_run(signal, f0[chunk], t, quality[chunk], marks, work)
            else:
                quality[chunk, 3, t] = LOWEST_HNR_DB
                t += 1
    return quality


@helper
def _follow_run(signal: Any, f0: Samples, t: int, quality: Samples, marks: Any, work: Any) -> int:
    """Measure the run of voiced frames that starts at `t`, and return the first frame after it."""
    start = t * HOP
    period = change = 0.0  # of the run's latest accepted cycle
    jitter = jitter_change = shimmer = 0.0  # held through frames with no accepted cycle
    while t < len(f0) and f0[t] > 0:
        expected = RATE / np.float64(f0[t])
        shortest, longest = int((1 - _SEARCH_RANGE) * expected), int(np.ceil((1 + _SEARCH_RANGE) * expected))
        rounded, end = int(expected + 0.5), (t + 1) * HOP
        mark, last_examined = start, max(start, end - 2 * longest - 2)
        matches = cycles = changes = second_changes = step = 0
        periods = change_sum = second_change_sum = amplitude_changes = amplitudes = 0.0
        while mark <= last_examined:
            lag, offset, height = _best_match(signal, mark, shortest, longest, work)
            marks[matches] = mark
            matches += lag > 0
            if height > _ACCEPTED_CORRELATION:
                new_period = np.float64(np.float32((lag + offset) / RATE))
                new_change = abs(new_period - period) if period else 0.0
                changes, change_sum = changes + (period > 0), change_sum + new_change
                second_changes += change > 0
                second_change_sum += abs(new_change - change) * (change > 0)
                period, change = new_period, new_change
                cycles, periods = cycles + 1, periods + period
                first, second = _amplitude(signal, mark, lag), _amplitude(signal, mark + lag, lag)
                amplitude_changes += abs(first - second)
                amplitudes += (first + second) / 2
            step = lag if lag else rounded
            start = mark + step if mark + step < end - 1 else mark
            mark += step
        if changes:
            jitter = min(1.0, change_sum / changes / (periods / cycles))
        if second_changes:
            jitter_change = min(1.0, second_change_sum / second_changes / (periods / cycles))
        if cycles:
            shimmer = min(1.0, amplitude_changes / amplitudes) if amplitudes else 0.0
        marks[matches], marks[matches + 1] = mark, mark + step
        quality[0, t] = jitter if changes or not cycles else 0
        quality[1, t] = jitter_change if second_changes or not cycles else 0
        quality[2, t] = shimmer
        quality[3, t] = _hnr_db(signal, marks, matches + 1, rounded, work[0])
        t += 1
    return t


@helper
def _best_match(signal: Any, mark: int, shortest: int, longest: int, work: Any) -> tuple[int, float, float]:
    """Find the lag at which two successive cycles match best. Also return it refined, and the correlation."""
    correlations = work[0]
    _segment_sums(signal, mark, shortest, longest, work)
    for lag in range(shortest, longest, _LAG_BLOCK):
        near, far = _lagged_products(signal, mark, lag)
        store(correlations, lag, near)
        store(correlations, lag + WIDTH, far)
    for lag in range(shortest, longest, WIDTH):
        count = load(_LANE_NUMBERS, 0) + lag
        first, first_squares = load(work, (1, lag)), load(work, (2, lag))
        second, second_squares = load(work, (3, lag)) - first, load(work, (4, lag)) - first_squares
        spreads = (count * first_squares - first * first) * (count * second_squares - second * second)
        covariance = count * load(correlations, lag) - first * second
        store(correlations, lag, where(spreads > 0, covariance / sqrt(spreads), np.nan))
    best, top = 0, -np.inf
    for lag in range(shortest + 1, longest - 1):
        here = correlations[np.uint64(lag)]
        if (
            (here > top)
            & (here > correlations[np.uint64(lag - 1)])
            & (here > correlations[np.uint64(lag + 1)])
        ):
            best, top = lag, here
    if not best:
        return 0, 0.0, 0.0
    offset, height = vertex(correlations[best - 1], top, correlations[best + 1])
    return best, offset, height


@helper
def _segment_sums(signal: Any, mark: int, shortest: int, longest: int, work: Any) -> None:
    """For each lag, sum the samples and their squares over one cycle (rows 1, 2) and two (rows 3, 4)."""
    one, one_squared = _sums(signal, mark, mark + shortest)
    two, two_squared = _sums(signal, mark, mark + 2 * shortest)
    for lag in range(shortest, longest):
        at = np.uint64(lag)
        work[1, at], work[2, at], work[3, at], work[4, at] = one, one_squared, two, two_squared
        a = signal[np.uint64(mark + lag)]
        b, c = signal[np.uint64(mark + 2 * lag)], signal[np.uint64(mark + 2 * lag + 1)]
        one, one_squared = one + a, one_squared + a * a
        two, two_squared = two + (b + c), two_squared + (b * b + c * c)


@helper
def _sums(values: Any, start: int, stop: int) -> tuple[float, float]:
    """Sum values[start:stop], and their squares."""
    total = squares = filled(values, 0)
    for n in range(start, stop, WIDTH):
        part = _first(stop - n, load(values, n))
        total += part
        squares += part * part
    return sum(total), sum(squares)


@helper
def _first(count: int, lanes: Lanes) -> Lanes:
    """Set all lanes but the first `count` to zero."""
    return where(load(_LANE_NUMBERS, 0) < count, lanes, 0)


@helper
def _lagged_products(signal: Any, mark: int, lag: int) -> tuple[Any, Any]:
    """Σ x[mark + i] · x[mark + i + L] over i < L, for the 16 lags L from `lag` on."""
    near = far = filled(signal, 0)
    for n in range(mark, mark + lag):
        near += load(signal, n + lag) * signal[np.uint64(n)]
        far += load(signal, n + lag + WIDTH) * signal[np.uint64(n)]
    for extra in range(_LAG_BLOCK - 1):
        n = mark + lag + extra
        sample = filled(signal, signal[np.uint64(n)])
        near += load(signal, n + lag) * where(load(_LANE_NUMBERS, 0) > extra, sample, 0)
        far += load(signal, n + lag + WIDTH) * where(load(_LANE_NUMBERS, WIDTH) > extra, sample, 0)
    return near, far


@helper
def _amplitude(signal: Any, mark: int, lag: int) -> float:
    """Measure from peak to peak. It rounds as openSMILE does, since equal amplitudes must come out equal."""
    lowest = highest = load(signal, mark + lag - 1 - WIDTH)
    for n in range(mark + 1, mark + lag - 1 - WIDTH, WIDTH):
        lowest, highest = min(lowest, load(signal, n)), max(highest, load(signal, n))
    return np.float64(np.float32(max(highest) / PCM_PEAK) - np.float32(min(lowest) / PCM_PEAK))


@helper
def _hnr_db(signal: Any, marks: Any, cycles: int, length: int, mean_cycle: Any) -> float:
    """Compare the power of the mean cycle with the power of the cycles' differences from it."""
    if cycles == 1:
        return 0.0
    for j in range(0, length, WIDTH):
        total = filled(signal, 0)
        for cycle in range(cycles):
            total += load(signal, marks[cycle] + j)
        store(mean_cycle, j, total / cycles)
    harmonic = _sums(mean_cycle, 3, length - 2)[1]
    squares, terms = filled(signal, 0), 0
    for cycle in range(cycles):
        stop = min(marks[cycle + 1] - marks[cycle], length) - 2
        for j in range(2, stop, WIDTH):
            difference = _first(stop - j, load(signal, marks[cycle] + j) - load(mean_cycle, j))
            squares += difference * difference
        terms += stop - 2
    noise = sum(squares)
    if not noise:
        return 0.0
    return max(LOWEST_HNR_DB, 10 * np.log10(harmonic / (length - 4) / (noise / terms)))
