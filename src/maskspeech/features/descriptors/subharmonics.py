"""Pitch candidates of the long frames, by subharmonic summation (Hermes 1988)."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import RATE, Samples
from maskspeech.features.descriptors.lanes import WIDTH, filled, helper, kernel, load, store, where
from maskspeech.features.descriptors.spectra import LONG

SLOTS = 6
LOWEST_HZ, HIGHEST_HZ = 52.0, 620.0

_TOP = LONG.fft_size // 2  # the last bin, and also the last point of the logarithmic axis
_FRAMES = LONG.frames
_FRAME_SAMPLES = len(LONG.window)
_AXIS_START_HZ = 25.0
_OCTAVES = float(np.log2(RATE / 2 / _AXIS_START_HZ))
_POINTS_PER_OCTAVE = (_TOP + 1) / _OCTAVES  # openSMILE counts points here, not the steps between them
_HARMONICS = 15
_SHIFTS = np.floor(_POINTS_PER_OCTAVE * np.log2(np.arange(1, _HARMONICS + 1))).astype(np.int64)
_HARMONIC_WEIGHTS = (0.85 ** np.arange(_HARMONICS) / _HARMONICS).astype(np.float32)
_PADDED_POINTS = _TOP + 4 + int(_SHIFTS[-1])
_PEAK_REACH = 2  # bins on either side of a peak that are kept


def _spline_tables() -> tuple[Samples, NDArray[np.int64], Samples]:
    """Work out the parts of a natural cubic spline over log frequency that are the same in every frame.

    Gives the Thomas algorithm's coefficients for each bin (513, 4), the bin below each point of the axis
    (513,), and each point's weights for the values and the curvatures at its two bins (513, 4).
    """
    knots = np.log2(np.maximum(np.arange(_TOP + 1), 0.5) * RATE / LONG.fft_size)
    gaps = np.diff(knots)
    solver = np.zeros((_TOP + 1, 4))
    for k in range(1, _TOP):
        pivot = 2 * (gaps[k - 1] + gaps[k]) - gaps[k - 1] * solver[k - 1, 3]
        solver[k] = np.array([6 / gaps[k], 6 / gaps[k - 1], gaps[k - 1], gaps[k]]) / pivot
    j = np.arange(_TOP + 1)
    points = np.log2(_AXIS_START_HZ) + _OCTAVES * j / _TOP
    below = np.minimum(np.searchsorted(knots, points, side="right") - 1, _TOP - 1)
    right = (points - knots[below]) / gaps[below]
    left = 1 - right
    bend = gaps[below] ** 2 / 6
    hearing = 0.5 + np.arctan(3 * ((j + 2) / _POINTS_PER_OCTAVE - np.log2(1.3))) / np.pi
    weights = np.stack([left, right, (left**3 - left) * bend, (right**3 - right) * bend], axis=1)
    return solver.astype(np.float32), below, (weights * hearing[:, None]).astype(np.float32)


_SOLVER, _BELOW, _WEIGHTS = _spline_tables()


@kernel
def candidates(spectra: Samples) -> tuple[Samples, Samples, Samples]:
    """Long spectra → frequencies in Hz and voicing, each (n, 95, 6), and the windowed RMS (n, 95).

    Slots are filled from the first, and hold zeros where they are empty.
    """
    count, groups = spectra.shape[:2]
    hz, voicing = np.zeros((count, _FRAMES, SLOTS), np.float32), np.zeros((count, _FRAMES, SLOTS), np.float32)
    rms = np.empty((count, groups * WIDTH), np.float32)
    # Three buffers serve in turn, so that the work stays in the processor's nearest caches.
    work = np.zeros((3, _PADDED_POINTS * WIDTH), np.float32)
    first, second, axis = work[0], work[1], work[2]
    maxima = np.empty((3, SLOTS, WIDTH), np.float32)
    for chunk in range(count):
        for group in range(groups):
            store(rms, (chunk, group * WIDTH), _enhance_peaks(spectra[chunk, group], first, second))
            _resample(first, second, axis)
            store(maxima, (2, 0), _sum_harmonics(axis, first))
            _highest_maxima(first, maxima)
            for t in range(group * WIDTH, min((group + 1) * WIDTH, _FRAMES)):
                _fill_slots(first, maxima, t % WIDTH, hz[chunk, t], voicing[chunk, t])
    return hz, voicing, rms[:, :_FRAMES]


@helper
def _enhance_peaks(power: Samples, spectrum: Samples, peaks: Samples) -> Any:
    """Write the magnitudes to `spectrum`, zeroed between peaks and smoothed. Return the frame's RMS."""
    zero = energy = count = last = position = filled(power, 0)
    first = filled(power, _TOP + 1)
    earlier, value = filled(power, -1), sqrt(load(power, 0))
    for k in range(_TOP + 1):
        later = sqrt(load(power, k + 1)) if k < _TOP else zero
        peak = (value > earlier) & ((value >= later) if k else (value > later))
        store(spectrum, k * WIDTH, value)
        store(peaks, k * WIDTH, where(peak, 1, 0))
        count += where(peak, 1, 0)
        first = min(first, where(peak, position, _TOP + 1))
        last = max(last, where(peak, position, 0))
        energy += load(power, k)
        earlier, value, position = value, later, position + 1
    # With a single peak, wherever it is, openSMILE keeps the three lowest bins alone.
    single = count == 1
    first, last = where(single, _PEAK_REACH + 1, first), where(single, _TOP + 1, last)
    peaks_needed = where(single, np.inf, 1)

    nearby = load(peaks, 0) + load(peaks, WIDTH)
    earlier = value = position = zero
    for k in range(_TOP + 1):
        entering = load(peaks, (k + _PEAK_REACH) * WIDTH) if k + _PEAK_REACH <= _TOP else zero
        leaving = load(peaks, (k - _PEAK_REACH - 1) * WIDTH) if k > _PEAK_REACH else zero
        nearby += entering - leaving
        kept = (nearby >= peaks_needed) | (position < first) | (position > last)
        later = where(kept, load(spectrum, k * WIDTH), 0)
        if k:
            store(spectrum, (k - 1) * WIDTH, (earlier + later) * 0.25 + value * 0.5)
        earlier, value, position = value, later, position + 1
    store(spectrum, _TOP * WIDTH, value)
    return sqrt((2 * energy - load(power, 0) - load(power, _TOP)) / (2 * _TOP * _FRAME_SAMPLES))  # Parseval


@helper
def _resample(spectrum: Samples, curvature: Samples, axis: Samples) -> None:
    """Sample the spectrum's spline on the logarithmic `axis`, weighted for hearing and not below zero."""
    zero = carried = filled(spectrum, 0)
    fall = load(spectrum, WIDTH) - load(spectrum, 0)
    for k in range(1, _TOP):
        rise = load(spectrum, (k + 1) * WIDTH) - load(spectrum, k * WIDTH)
        carried = carried * -_SOLVER[k, 2] + (rise * _SOLVER[k, 0] - fall * _SOLVER[k, 1])
        store(curvature, k * WIDTH, carried)
        fall = rise
    store(curvature, 0, zero)
    store(curvature, _TOP * WIDTH, zero)
    carried = zero
    for k in range(_TOP - 1, 0, -1):
        carried = load(curvature, k * WIDTH) - carried * _SOLVER[k, 3]
        store(curvature, k * WIDTH, carried)
    for j in range(_TOP + 1):
        at = _BELOW[j] * WIDTH
        line = load(spectrum, at) * _WEIGHTS[j, 0] + load(spectrum, at + WIDTH) * _WEIGHTS[j, 1]
        bend = load(curvature, at) * _WEIGHTS[j, 2] + load(curvature, at + WIDTH) * _WEIGHTS[j, 3]
        store(axis, j * WIDTH, max(line + bend, zero))


@helper
def _sum_harmonics(axis: Samples, sums: Samples) -> Any:
    """Return the mean of the harmonic sums. `axis` is padded with enough zeros for the last harmonic."""
    total = filled(axis, 0)
    # Three sums at a time, so that none waits for its own last addition.
    for j in range(0, _TOP + 1, 3):
        a = b = c = filled(axis, 0)
        for h in range(_HARMONICS):
            at, weight = (j + _SHIFTS[h]) * WIDTH, _HARMONIC_WEIGHTS[h]
            a += load(axis, at) * weight
            b += load(axis, at + WIDTH) * weight
            c += load(axis, at + 2 * WIDTH) * weight
        store(sums, j * WIDTH, a)
        store(sums, (j + 1) * WIDTH, b)
        store(sums, (j + 2) * WIDTH, c)
        total += a + b + c
    return total / (_TOP + 1)


@helper
def _highest_maxima(sums: Samples, maxima: Samples) -> None:
    """Rank the strict local maxima: heights go to `maxima[0]`, points to `maxima[1]`. Spare ranks hold 0."""
    for slot in range(SLOTS):
        store(maxima, (0, slot), 0)
        store(maxima, (1, slot), 0)
    # Of two neighbours at most one is a maximum, so each pair is ranked once.
    for j in range(1, _TOP, 2):
        a, b, c = load(sums, (j - 1) * WIDTH), load(sums, j * WIDTH), load(sums, (j + 1) * WIDTH)
        d = load(sums, min(j + 2, _TOP) * WIDTH)
        height = where(b > max(a, c), b, where(c > max(b, d), c, 0))
        if max(height - load(maxima, (0, SLOTS - 1))) <= 0:
            continue
        point = where(b > c, 0, 1) + j
        for slot in range(SLOTS):
            held_height, held_point = load(maxima, (0, slot)), load(maxima, (1, slot))
            higher = height > held_height
            store(maxima, (0, slot), max(height, held_height))
            store(maxima, (1, slot), where(higher, point, held_point))
            height, point = min(held_height, height), where(higher, held_point, point)


@helper
def vertex(before: float, top: float, after: float) -> tuple[float, float]:
    """Return the offset and the height of the parabola through a strict maximum and its two neighbours."""
    offset = 0.5 * (before - after) / ((before - top) + (after - top))
    return offset, top - 0.25 * (before - after) * offset


@helper
def _fill_slots(sums: Samples, maxima: Samples, lane: int, hz: Samples, voicing: Samples) -> None:
    used, best, best_score = 0, 0, 0.0
    for rank in range(SLOTS):
        if not maxima[0, rank, lane]:
            break
        j = int(maxima[1, rank, lane])
        at = j * WIDTH + lane
        offset, score = vertex(
            np.float64(sums[at - WIDTH]), np.float64(sums[at]), np.float64(sums[at + WIDTH])
        )
        frequency = _AXIS_START_HZ * np.exp2(_OCTAVES / _TOP * (j + offset))
        if LOWEST_HZ <= frequency <= HIGHEST_HZ:
            hz[used], voicing[used] = frequency, max(0.0, 1 - maxima[2, 0, lane] / score)
            if score > best_score:
                best, best_score = used, score
            used += 1
    hz[0], hz[best] = hz[best], hz[0]
    voicing[0], voicing[best] = voicing[best], voicing[0]
