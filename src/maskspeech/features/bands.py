"""Band energies on a near-linear frequency scale, with the chunk's level removed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from maskspeech.audio import CHUNK_SAMPLES, RATE, Samples
from maskspeech.features.sets import FeatureSet
from maskspeech.features.speech import speech_weights

FRAME, HOP = 512, 320
FRAMES = (CHUNK_SAMPLES - FRAME) // HOP + 1

# 125 Hz wide up to 2 kHz, then 200 Hz. Nothing above 7 kHz, where resamplers roll off as a mask does.
_EDGE_BINS = np.concatenate([np.arange(3, 63, 4), np.linspace(63, 222, 26).round().astype(int)])
BANDS, BINS = len(_EDGE_BINS) - 1, int(_EDGE_BINS[-1])
CENTRES_HZ = (_EDGE_BINS[:-1] + _EDGE_BINS[1:] - 1) / 2 * RATE / FRAME

_LEVEL_BANDS = slice(1, 7)  # 200 to 950 Hz, where a mask changes little
_FLOOR = np.float32(1e-9)
_IN_BAND = np.searchsorted(_EDGE_BINS, np.arange(BINS), "right")[:, None] == np.arange(1, BANDS + 1)
_BAND_MEANS = (_IN_BAND / _IN_BAND.sum(axis=0)).astype(np.float32)
_WINDOW = np.hanning(FRAME + 1)[:-1].astype(np.float32)


def power_spectra(chunks: Samples) -> Samples:
    """(n, 16000) → (n, 49, bins up to 7 kHz)."""
    frames = sliding_window_view(chunks, FRAME, axis=1)[:, ::HOP] * _WINDOW
    # With a norm NumPy stays in single precision, which is three times as fast.
    spectra = np.fft.rfft(frames, norm="forward").view(np.float32)
    spectra *= spectra
    return spectra[..., 0 : 2 * BINS : 2] + spectra[..., 1 : 2 * BINS : 2]


def band_power(spectra: Samples) -> Samples:
    return spectra @ _BAND_MEANS


def relative_db(power: Samples) -> Samples:
    """Convert band power (n, frames, bands) to dB against each chunk's own level."""
    level = power[..., _LEVEL_BANDS].mean(axis=(1, 2), keepdims=True)
    # The natural logarithm is several times as fast as log10.
    return np.log(power / np.maximum(level, np.float32(1e-20)) + _FLOOR) * np.float32(10 / np.log(10))


def normalised_spectra(chunks: Samples) -> tuple[Samples, Samples]:
    """Return the power spectra of the chunks, each scaled to a peak of 1, and those peaks (n, 1)."""
    peak = np.abs(chunks).max(axis=1, keepdims=True)
    peak = np.where(peak > 0, peak, 1)
    return power_spectra(np.divide(chunks, peak, dtype=np.float32)), peak


def from_spectra(spectra: Samples) -> Samples:
    return np.concatenate([relative_db(band_power(spectra)), speech_weights(spectra)[..., None]], axis=-1)


def bands(chunks: Samples) -> Samples:
    """(n, 16000) → (n, 49, 41): 40 bands in dB, then the speech gate's weight."""
    return from_spectra(normalised_spectra(chunks)[0])


def speech_share(features: Samples) -> Samples:
    """(n, 49, 41) → (n,): how much of each chunk is speech."""
    return features[..., BANDS].mean(axis=1)


COLUMNS = (*(f"band_{centre:.0f}hz_db" for centre in CENTRES_HZ), "speech")
FEATURE_SETS = (FeatureSet("bands", 1, COLUMNS, FRAMES, HOP / RATE, bands),)
