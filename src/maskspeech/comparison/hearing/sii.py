"""The Speech Intelligibility Index, by the third-octave procedure of ANSI S3.5."""

import numpy as np
from numpy.typing import ArrayLike

from maskspeech.comparison.spectrum.bands import Floats

CENTRES_HZ = np.array(
    [160, 200, 250, 315, 400, 500, 630, 800, 1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300, 8000],
    float,
)
NORMAL_LEVEL_DB = 62.35  # dB SPL of the standard's normal speech, at 1 m
PEAKS_DB = 15  # how far the peaks of speech lie above its mean
# Importance, and the spectrum levels in dB of normal speech and of the ear's internal noise.
_IMPORTANCE, NORMAL_SPEECH, INTERNAL_NOISE = np.array(
    [
        (0.0083, 32.41, 0.6),
        (0.0095, 34.48, -1.7),
        (0.0150, 34.75, -3.9),
        (0.0289, 33.98, -6.1),
        (0.0440, 34.59, -8.2),
        (0.0578, 34.27, -9.7),
        (0.0653, 32.06, -10.8),
        (0.0711, 28.30, -11.9),
        (0.0818, 25.01, -12.5),
        (0.0844, 23.00, -13.5),
        (0.0882, 20.15, -15.4),
        (0.0898, 17.32, -17.7),
        (0.0868, 13.18, -21.2),
        (0.0844, 11.55, -24.2),
        (0.0771, 9.33, -25.9),
        (0.0527, 5.31, -23.6),
        (0.0364, 2.59, -15.8),
        (0.0185, 1.13, -7.1),
    ]
).T
QUIET = np.full(len(CENTRES_HZ), -50.0)

_ABOVE = CENTRES_HZ[:, None] > CENTRES_HZ  # (masked band, masking band)
_OCTAVES_ABOVE = np.where(_ABOVE, 3.32 * np.log10(0.89 * CENTRES_HZ[:, None] / CENTRES_HZ), 0)


def sii(speech: ArrayLike, noise: ArrayLike, thresholds: ArrayLike) -> Floats:
    """Speech and noise are spectrum levels (..., 18) in dB, and the thresholds are in dB HL."""
    speech, noise = np.asarray(speech, float), np.asarray(noise, float)
    masker = np.maximum(noise, speech - 24)
    slopes = 0.6 * (masker + 10 * np.log10(CENTRES_HZ) - 6.353) - 80
    spread = 10 ** ((masker[..., None, :] + slopes[..., None, :] * _OCTAVES_ABOVE) / 10)
    masking = 10 * np.log10(10 ** (noise / 10) + (spread * _ABOVE).sum(axis=-1))
    masking[..., 0] = masker[..., 0]
    disturbance = np.maximum(masking, INTERNAL_NOISE + np.asarray(thresholds, float))
    undistorted = np.minimum(1, 1 - (speech - NORMAL_SPEECH - 10) / 160)
    audible = np.clip((speech - disturbance + PEAKS_DB) / 30, 0, 1)
    return (_IMPORTANCE * undistorted * audible).sum(axis=-1)


def at(hz: ArrayLike, band_values: Floats) -> Floats:
    """Interpolates between the bands on a log axis."""
    return np.interp(np.log(np.maximum(hz, 1)), np.log(CENTRES_HZ), band_values)
