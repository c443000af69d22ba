"""The speech gate: which frames of a chunk are speech. It is relative, so gain does not matter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from maskspeech.audio import Samples

# Bins of a 512-point spectrum. The gate listens only where a mask changes little.
_VOWEL_BINS = slice(6, 48)  # 190 to 1,500 Hz
_HARMONIC_BINS = slice(3, 51)
_PITCH_LAGS = np.arange(32, 230, 3)  # samples: 500 down to 70 Hz
_NEARBY_FRAMES = 3
# Each pair runs from no speech to speech. Ramps keep near-identical copies from flipping.
_SWING_DB = (3.0, 20.0)
_RIPPLE_DB = (2.6, 5.0)
_SWING_TIMES_RIPPLE = (0.2, 0.3)
_BELOW_PEAK_DB = (40.0, 30.0)
_TINY = np.float32(1e-20)


def _harmonic_combs() -> Samples:
    """Return the ripple (bins, lags), in dB, that the harmonics of each pitch leave in a log spectrum."""
    bins = np.arange(_HARMONIC_BINS.start, _HARMONIC_BINS.stop)
    combs = np.cos(2 * np.pi * np.outer(bins, _PITCH_LAGS) / 512)
    envelope, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, len(bins)), 5))
    combs -= envelope @ (envelope.T @ combs)
    return (combs * 2 / len(bins)).astype(np.float32)


_COMBS = _harmonic_combs()


def speech_weights(power: Samples) -> Samples:
    """Spectra (n, frames, bins) → (n, frames) from 0 to 1.

    A chunk has speech if its level swings as syllables do, which steady noise and hum lack,
    and if it has harmonics, which gusts and crackles lack.
    """
    level = 10 * np.log10(power[..., _VOWEL_BINS].sum(axis=-1) + _TINY)
    # This is the median over 100 ms. Anything much shorter is a click.
    sustained = np.sort(sliding_window_view(level, 5, axis=1))[..., 2]
    peak = sustained.max(axis=1, keepdims=True)
    swing = _ramp(peak - sustained.min(axis=1, keepdims=True), *_SWING_DB)

    harmonics = power[..., _HARMONIC_BINS]
    spectrum = 10 * np.log10(harmonics + 1e-5 * harmonics.max(axis=-1, keepdims=True) + _TINY)
    held = (spectrum[:, :-2] + spectrum[:, 1:-1] + spectrum[:, 2:]) / 3
    ripple = (held @ _COMBS).max(axis=(1, 2))[:, None]

    # The quiet consonants next to a vowel are speech too.
    nearby = level.copy()
    for step in range(1, _NEARBY_FRAMES + 1):
        np.maximum(nearby[:, step:], level[:, :-step], out=nearby[:, step:])
        np.maximum(nearby[:, :-step], level[:, step:], out=nearby[:, :-step])
    has_speech = _ramp(swing * _ramp(ripple, *_RIPPLE_DB), *_SWING_TIMES_RIPPLE)
    return has_speech * _ramp(peak - nearby, *_BELOW_PEAK_DB)


def _ramp(values: Samples, zero_at: float, one_at: float) -> Samples:
    return np.clip((values - zero_at) / (one_at - zero_at), 0, 1)
