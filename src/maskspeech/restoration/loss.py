"""What a mask took, and the gain that undoes it. A loss is mask minus clear, in dB."""

import os
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from maskspeech.restoration.result import CurveSource
from maskspeech.restoration.speech_spectrum import BAND_HZ, LEVEL_BANDS, SpeechSpectrum
from maskspeech.simulation.curves import Curve
from maskspeech.simulation.masks import mask_curve, random_mask

Floats = NDArray[np.float64]

MOST_GAIN_DB, MOST_CUT_DB = 15.0, 6.0
# Below the first pair, a measured difference is hum or distance. Above the second there is no speech.
_RISES_HZ, _FALLS_HZ = (100, 200), (16_000, 20_000)
_HZ = np.arange(0.0, _FALLS_HZ[1] + 1, 10)

_LEAST_SECONDS = 1.0  # of speech on each side
_DRAWS = 300
# Times the usual loss, and how likely that is beforehand: from next to no mask to a very dense one.
_SCALES, _SCALE_ODDS = (0.1, 1.0, 1.5, 2.2), (0.1, 0.65, 0.2, 0.05)
_OCTAVES_APART = np.abs(np.log2(BAND_HZ[:, None] / BAND_HZ))
_WITHOUT_LEVEL = np.eye(len(BAND_HZ)) - LEVEL_BANDS / LEVEL_BANDS.sum()

# How far one second of speech lies from the speaker's mean spectrum, and how alike neighbouring bands are.
_SPEECH_DB = np.interp(BAND_HZ, (500, 2000, 6000), (2.0, 4.5, 7.0))
_SPEECH_COVARIANCE = np.outer(_SPEECH_DB, _SPEECH_DB) * np.exp(-_OCTAVES_APART / 0.7)
_MOST_TELLING_SECONDS = 100  # a voice also drifts, which no length of speech averages out
_ERROR_AT_THE_FLOOR_DB = 3.0


def inverse(loss: Curve) -> Curve:
    """The last value of the loss is carried up to 16 kHz, and the gain is limited.

    >>> inverse(Curve((1000, 4000, 6000), (0, -40, -5))).at((1000, 4000, 12_000, 22_000))
    array([ 0., 15.,  5.,  0.])
    """
    speech_range = np.interp(_HZ, (*_RISES_HZ, *_FALLS_HZ), (0, 1, 1, 0))
    return Curve(_HZ, speech_range * np.clip(-loss.at(_HZ), -MOST_CUT_DB, MOST_GAIN_DB) + 0.0)


def given_loss(mask: str | os.PathLike[str] | None) -> Curve | None:
    """Return the curve of a named mask, or read it from a file."""
    if mask is None:
        return None
    curve = mask_curve(os.fspath(mask))
    return replace(curve, warnings=tuple(f"in the mask's file, {note}" for note in curve.warnings))


def typical_loss() -> Curve:
    return Curve(BAND_HZ, _prior()[0])


def loss_between(masked: SpeechSpectrum, clear: SpeechSpectrum) -> tuple[Curve, CurveSource]:
    """Two passages of one voice differ by 2 to 3 dB with no mask at all, which is much of what a mask takes.

    So their difference is weighed against what masks are like: this is the mean of a Gaussian posterior.
    """
    if min(masked.seconds, clear.seconds) < _LEAST_SECONDS:
        return typical_loss(), "typical"
    difference = masked.db - clear.db
    speech = _SPEECH_COVARIANCE * (1 / masked.seconds + 1 / clear.seconds + 1 / _MOST_TELLING_SECONDS)
    noise = _ERROR_AT_THE_FLOOR_DB * np.maximum(masked.floor_over_voice, clear.floor_over_voice)
    errors = _WITHOUT_LEVEL @ speech @ _WITHOUT_LEVEL.T + np.diag(noise**2 + 0.01)

    usual, spread = _prior()
    curves, log_likelihoods = [], []
    for scale in _SCALES:
        mean, covariance = scale * usual, scale**2 * spread
        total = _WITHOUT_LEVEL @ covariance @ _WITHOUT_LEVEL.T + errors
        surprise = difference - _WITHOUT_LEVEL @ mean
        weights = np.linalg.solve(total, surprise)
        curves.append(mean + weights @ _WITHOUT_LEVEL @ covariance)
        log_likelihoods.append(-(surprise @ weights + np.linalg.slogdet(total)[1]) / 2)
    return Curve(BAND_HZ, softmax(np.log(_SCALE_ODDS) + log_likelihoods) @ curves), "estimated"


@cache
def _prior() -> tuple[Floats, Floats]:
    """Gives the mean and covariance of the simulator's masks, in dB."""
    rng = np.random.default_rng(0)
    curves = np.array([random_mask(rng).at(BAND_HZ) for _ in range(_DRAWS)])
    return curves.mean(axis=0), np.cov(curves.T)
