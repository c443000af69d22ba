"""Putting a mask on recorded speech, but not on the room's noise, which never passes through it."""

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.signal import istft, stft

from maskspeech.audio import RATE, Samples
from maskspeech.simulation.curves import Curve

_FRAME, _HOP = 512, 256
_QUIETEST_SHARE = 0.1
_FLOOR_MARGIN = 1.3  # noise swings about its mean, and its peaks are not speech
_PAUSE_TO_SPEECH_DB = (7.0, 13.0)
_DIGITAL_SILENCE = 1e-10  # of the loudest frame's power


def voice_share(power: Samples) -> Samples:
    """Spectra (frames, bins) of one recording → the share of each cell's power that is voice, not floor."""
    total = power.sum(axis=1)
    sounding = np.flatnonzero(total > _DIGITAL_SILENCE * total.max())
    if not len(sounding):
        return np.zeros_like(power)
    tiny = 1e-6 * _DIGITAL_SILENCE * total.max()
    smooth = np.maximum(uniform_filter(power.astype(np.float64), (3, 5), mode="nearest"), tiny)
    quietest = sounding[np.argsort(total[sounding])[: max(1, round(_QUIETEST_SHARE * len(sounding)))]]
    floor = smooth[quietest].mean(axis=0)
    above_floor_db = 10 * np.log10((smooth / floor).mean(axis=1))
    speaking = np.interp(above_floor_db, _PAUSE_TO_SPEECH_DB, (0, 1))
    return (speaking[:, None] * np.maximum(1 - _FLOOR_MARGIN * floor / smooth, 0)).astype(np.float32)


def wear(samples: Samples, mask: Curve) -> Samples:
    """16-kHz speech behind `mask`. Clear speech takes the same path, with a flat curve."""
    padded = np.pad(samples, (0, max(0, _FRAME - len(samples))))
    hz, _, spectra = stft(padded, RATE, nperseg=_FRAME, noverlap=_FRAME - _HOP)
    share = voice_share(np.abs(spectra.T) ** 2)
    gain = np.sqrt(1 - share + share * mask.power_gain(hz))
    _, worn = istft(spectra * gain.T, RATE, nperseg=_FRAME, noverlap=_FRAME - _HOP)
    return worn[: len(samples)].astype(np.float32)
