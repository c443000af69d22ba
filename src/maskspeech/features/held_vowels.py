"""Which chunks hold one sustained vowel. The speech gate waits for syllables, and would take it for a hum."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from maskspeech.audio import Samples

Floats = NDArray[np.floating]

_BLOCK = 800  # samples, which is 50 ms
_FRAME = 2 * _BLOCK
_LEAST_BLOCKS, _STEADY_DB = 8, 8  # A vowel stays this long within this much of its loudest block.
_SHORTEST_PERIOD, _LONGEST_PERIOD = 32, 250  # samples: 500 down to 64 Hz
_PITCH_RANGE = 0.06  # A held pitch stays within a semitone.
_FORMANT_BANDS, _MOST_TIMBRE_CHANGE_DB = slice(24), 3.0  # The bands reach to about 4 kHz.
_LEAST_PERIODICITY = 0.6  # A hoarse voice still reaches this.
_MOST_REGULARITY = 0.95  # No voice is as regular as a machine.
_LONG_LAG = 4000  # samples, after which a machine still repeats itself

_WINDOW = np.hanning(_FRAME).astype(np.float32)
_LAGS = round(_LONGEST_PERIOD * (1 + _PITCH_RANGE)) + 3


def held_vowel(chunks: Samples, bands_db: Samples) -> NDArray[np.bool_]:
    """Chunks (n, 16000) and their band levels (n, frames, bands) → (n,)."""
    blocks = chunks.reshape(len(chunks), -1, _BLOCK)
    energy = np.einsum("ijk,ijk->ij", blocks, blocks)
    loud = energy > energy.max(axis=1, keepdims=True) * 10 ** (-_STEADY_DB / 10)
    lasts = np.any(sliding_window_view(loud, _LEAST_BLOCKS, axis=1).all(axis=2), axis=1)
    found = np.zeros(len(chunks), np.bool_)
    for at in np.flatnonzero(lasts):
        if _timbre_change_db(bands_db[at], loud[at]) > _MOST_TIMBRE_CHANGE_DB:
            continue
        frames = sliding_window_view(chunks[at], _FRAME)[::_BLOCK]
        periodicity = _periodicity(frames[loud[at, :-1] & loud[at, 1:]])
        found[at] = periodicity > _LEAST_PERIODICITY and (
            _likeness_much_later(blocks[at, loud[at]].ravel()) < _MOST_REGULARITY * periodicity
        )
    return found


def _timbre_change_db(bands_db: Samples, loud: NDArray[np.bool_]) -> float:
    """Measure the change from the first half of the loud frames to the second."""
    frames = bands_db[loud[np.arange(len(bands_db)) * len(loud) // len(bands_db)], _FORMANT_BANDS]
    early, late = np.array_split(frames, 2)
    return float(np.abs(early.mean(axis=0) - late.mean(axis=0)).mean())


def _periodicity(frames: Samples) -> float:
    """Measure how well four frames in five repeat at one period, if that lies in the range of voices."""
    frames = (frames - frames.mean(axis=1, keepdims=True)) / np.abs(frames).max()
    likeness = _autocorrelation(frames * _WINDOW) / _WINDOW_AUTOCORRELATION
    mean = likeness.mean(axis=0)
    peaks = np.flatnonzero((mean[1:-1] > mean[:-2]) & (mean[1:-1] >= mean[2:])) + 1
    higher, voiced = (
        peaks[peaks < _SHORTEST_PERIOD],
        peaks[(peaks >= _SHORTEST_PERIOD) & (peaks <= _LONGEST_PERIOD)],
    )
    # A high note repeats at the multiples of its period too.
    if not len(voiced) or (mean[higher] > _MOST_REGULARITY).any():
        return 0.0
    period = voiced[mean[voiced].argmax()]
    nearby = slice(round(period * (1 - _PITCH_RANGE)), round(period * (1 + _PITCH_RANGE)) + 1)
    return float(np.quantile(likeness[:, nearby].max(axis=1), 0.2))


def _likeness_much_later(samples: Samples) -> float:
    early, later = samples[: -_LONG_LAG - _LAGS].astype(np.float64), samples[_LONG_LAG:].astype(np.float64)
    products = np.fft.irfft(np.fft.rfft(later, 16384) * np.fft.rfft(early, 16384).conj())[:_LAGS]
    return float(products.max() / np.sqrt(early @ early * (later[:-_LAGS] @ later[:-_LAGS])))


def _autocorrelation(frames: Samples) -> Floats:
    products = np.fft.irfft(np.abs(np.fft.rfft(frames, 2048)) ** 2)[..., :_LAGS]
    return products / (products[..., :1] + 1e-20)


_WINDOW_AUTOCORRELATION = _autocorrelation(_WINDOW)
