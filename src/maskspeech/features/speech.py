"""The speech gate: which frames of a chunk are speech. It is relative, so gain does not matter."""

import numpy as np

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
    """(bins, lags): the ripple, in dB, that harmonics of each pitch leave in a log spectrum."""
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
    sustained = _median_of_five(level)  # over 100 ms; anything much shorter is a click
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
    return _ramp(swing * _ramp(ripple, *_RIPPLE_DB), *_SWING_TIMES_RIPPLE) * _ramp(
        peak - nearby, *_BELOW_PEAK_DB
    )


def _median_of_five(level: Samples) -> Samples:
    """Running, along the frames; many times as fast as sorting each window."""
    a, b, c, d, e = (level[:, start : level.shape[1] - 4 + start] for start in range(5))
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.clip(e, np.minimum(low, high), np.maximum(low, high))


def _ramp(values: Samples, zero_at: float, one_at: float) -> Samples:
    return np.clip((values - zero_at) / (one_at - zero_at), 0, 1)
