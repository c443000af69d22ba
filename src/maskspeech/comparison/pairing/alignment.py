"""The delay and clock drift between two recordings of one playback.

The rise and fall of the spectrum gives the delay roughly. Short excerpts of the clear side are then sought
by their waveform. Only in a replay do they all turn up on one straight line, to a fraction of a millisecond.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.fft import ifft, irfft, next_fast_len, rfft, rfftfreq
from scipy.ndimage import uniform_filter1d

from maskspeech.audio import RATE
from maskspeech.comparison.pairing.sides import Side, Spool
from maskspeech.comparison.spectrum.bands import CELL_HZ, Flags, Floats
from maskspeech.comparison.spectrum.spectra import HOP_SECONDS, decibels

_LARGEST_DRIFT = 1e-3
_EXCERPT_SECONDS = 0.4
_MOST_EXCERPTS = 32
_SEARCH_SECONDS = 0.06
_WAVEFORM_HZ = (200, 3400)  # what every mask and a telephone let through
_ENVELOPE_CELLS = np.flatnonzero((_WAVEFORM_HZ[0] < CELL_HZ) & (_WAVEFORM_HZ[1] > CELL_HZ))[:36]
_ENVELOPE_RANGE_DB = 30
_ON_LINE_SECONDS = 3e-4
_LEAST_ON_LINE = 0.7
# Two excerpts may line up by luck, so with so few they must also be plainly the same sound.
_FEW_EXCERPTS, _PLAIN_COHERENCE = 4, 0.25
_SHORTEST_DRIFT_SECONDS = 2.0
_SLACK_SECONDS = 0.01


@dataclass(frozen=True)
class Alignment:
    """What the clear side has at time t, from `start` to `end`, the other has at t + delay + drift × t."""

    delay: float
    drift: float | None  # None where the speech is too short to show any
    start: float
    end: float

    @property
    def pace(self) -> float:
        return 1 + (self.drift or 0)

    def forward(self, seconds: Floats) -> Floats:
        return self.delay + self.pace * seconds

    def backward(self, seconds: Floats) -> Floats:
        return (seconds - self.delay) / self.pace

    def covers(self, seconds: Floats) -> Flags:
        return (seconds >= self.start) & (seconds <= self.end)


def align(clear: Side, other: Side) -> Alignment | None:
    """Gives None unless the two are recordings of the same playback."""
    rough = _rough_delay(clear, other)
    times = _excerpt_times(clear, max(0, -rough), min(clear.seconds, other.seconds - rough))
    if not len(times):
        return None
    reach = _SEARCH_SECONDS + _LARGEST_DRIFT * min(clear.seconds, other.seconds) / 2
    delays, coherences = np.array([_fine_delay(clear, other, time, rough, reach) for time in times]).T
    on_line = _on_one_line(times, delays, coherences)
    if on_line.mean() < _LEAST_ON_LINE or not coherences[on_line].any():
        return None
    if on_line.sum() < _FEW_EXCERPTS and coherences[on_line].mean() < _PLAIN_COHERENCE:
        return None
    drift, delay = None, float(np.median(delays[on_line]))
    if np.ptp(times[on_line]) >= _SHORTEST_DRIFT_SECONDS:
        drift, delay = map(float, np.polyfit(times[on_line], delays[on_line], 1, w=coherences[on_line]))
    start, end = -delay / (1 + (drift or 0)), (other.seconds - delay) / (1 + (drift or 0))
    start = 0 if start < _SLACK_SECONDS else start
    end = clear.seconds if end > clear.seconds - _SLACK_SECONDS else end
    # Excerpts that are lost in a row at either end mean a cut or a dropout, beyond which the line is wrong.
    if not on_line[:2].any():
        start = times[on_line][0]
    if not on_line[-2:].any():
        end = times[on_line][-1]
    return Alignment(delay, drift, float(start), float(end))


def _rough_delay(clear: Side, other: Side) -> float:
    first, second = _envelopes(clear), _envelopes(other)
    size = next_fast_len(len(first) + len(second), real=True)
    product = sum(
        rfft(two, size) * rfft(one, size).conj() for one, two in zip(first.T, second.T, strict=True)
    )
    lags = np.arange(1 - len(first), len(second))
    return float(lags[irfft(product, size)[lags].argmax()] * HOP_SECONDS)


def _envelopes(side: Side) -> Floats:
    """(frames, 12): each band's level against its own last and next half second."""
    db = decibels(side.power[:, _ENVELOPE_CELLS].reshape(len(side.power), -1, 3).sum(axis=2))
    db = np.maximum(db, np.quantile(db, 0.99, axis=0) - _ENVELOPE_RANGE_DB)
    return db - uniform_filter1d(db, round(1 / HOP_SECONDS), axis=0)


def _excerpt_times(clear: Side, start: float, end: float) -> Floats:
    """The middles of excerpts that are mostly speech, do not overlap, and spread over the recording."""
    frames = round(_EXCERPT_SECONDS / HOP_SECONDS)
    speech = clear.speech & (clear.times >= start) & (clear.times <= end)
    full = uniform_filter1d(speech.astype(float), frames, mode="constant") > 0.8
    chosen: list[int] = []
    for frame in np.flatnonzero(full).tolist():
        if not chosen or frame >= chosen[-1] + frames:
            chosen.append(frame)
    spread = np.linspace(0, len(chosen) - 1, min(len(chosen), _MOST_EXCERPTS)).round().astype(int)
    return np.array(chosen, float)[spread] * HOP_SECONDS


def _fine_delay(clear: Side, other: Side, time: float, rough: float, reach: float) -> tuple[float, float]:
    """An excerpt's delay, and its coherence from 0 to 1."""
    length, margin = round(_EXCERPT_SECONDS * RATE), round(reach * RATE)
    start, window = round(time * RATE) - length // 2, np.hanning(length)
    excerpt = _padded(clear.samples, start, length) * window
    shift = round(rough * RATE) - margin
    match = _matches(excerpt, _padded(other.samples, start + shift, length + 2 * margin))[: 2 * margin + 1]
    shift += int(match.argmax())
    # The fraction of a sample is found with one window on both sides, so that it is 0 for an exact copy.
    before, top, after = _matches(excerpt, _padded(other.samples, start + shift, length) * window)[[-1, 0, 1]]
    between = np.clip((after - before) / (2 * max(2 * top - before - after, 1e-12)), -1, 1)
    return (shift + between) / RATE, match.max()


def _matches(excerpt: Floats, around: Floats) -> Floats:
    """How well `excerpt` fits at each sample of `around`, by the phase transform."""
    size = next_fast_len(len(around), real=True)
    hz = rfftfreq(size, 1 / RATE)
    cross = (rfft(around, size) * rfft(excerpt, size).conj())[(hz > _WAVEFORM_HZ[0]) & (hz < _WAVEFORM_HZ[1])]
    # The magnitude of a one-sided transform is blind to polarity, and to a microphone's turn of phase.
    return np.abs(ifft(np.sign(cross), size, norm="forward")) / len(cross)


def _padded(samples: Spool, start: int, length: int) -> Floats:
    padded = np.zeros(length)
    inside = samples[max(start, 0) : max(start + length, 0)]
    padded[max(-start, 0) :][: len(inside)] = inside
    return padded


def _on_one_line(times: Floats, delays: Floats, coherences: Floats) -> Flags:
    """Which excerpts lie on the best line of delay against time. Lines through one or two are tried."""
    lines = [np.full(len(times), delay) for delay in delays]
    for first, second in combinations(range(len(times)), 2):
        slope = (delays[second] - delays[first]) / (times[second] - times[first])
        if abs(slope) <= _LARGEST_DRIFT:
            lines.append(delays[first] + slope * (times - times[first]))
    near = (np.abs(delays - lines) < _ON_LINE_SECONDS) & (coherences > 0)
    return near[(near @ (1 + coherences)).argmax()]
