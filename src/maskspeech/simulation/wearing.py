"""Putting a mask on recorded speech, but not on the room's noise, which never passes through it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq
from scipy.ndimage import uniform_filter

from maskspeech.audio import RATE, Samples
from maskspeech.simulation.curves import Curve

_HOP_SECONDS = 0.016
_QUIETEST_SHARE = 0.1
_FLOOR_MARGIN = 1.3  # Noise swings about its mean, and its peaks are not speech.
_PAUSE_TO_SPEECH_DB = (7.0, 13.0)
_DIGITAL_SILENCE = 1e-10  # This is a share of the loudest frame's power.


def voice_share(power: Samples, speech_bins: int | None = None) -> Samples:
    """Spectra (frames, bins) of one recording → the share of each cell's power that is voice, not floor.

    Only the first `speech_bins` say whether someone speaks, since the rest may be empty at a high rate.
    """
    total = power.sum(axis=1)
    sounding = np.flatnonzero(total > _DIGITAL_SILENCE * total.max())
    if not len(sounding):
        return np.zeros_like(power)
    tiny = 1e-6 * _DIGITAL_SILENCE * total.max()
    smooth = np.maximum(uniform_filter(power.astype(np.float64), (3, 5), mode="nearest"), tiny)
    quietest = sounding[np.argsort(total[sounding])[: max(1, round(_QUIETEST_SHARE * len(sounding)))]]
    floor = smooth[quietest].mean(axis=0)
    above_floor_db = 10 * np.log10((smooth / floor)[:, :speech_bins].mean(axis=1))
    speaking = np.interp(above_floor_db, _PAUSE_TO_SPEECH_DB, (0, 1))
    return (speaking[:, None] * np.maximum(1 - _FLOOR_MARGIN * floor / smooth, 0)).astype(np.float32)


def wear(samples: Samples, mask: Curve, rate: int = RATE) -> Samples:
    """Mono speech behind `mask`. Clear speech takes the same path, with a flat curve."""
    hop = next_fast_len(round(_HOP_SECONDS * rate), real=True)
    window = np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    padded = np.pad(samples, (hop, hop + max(-len(samples) % hop, 2 * hop - len(samples))))
    spectra = rfft(sliding_window_view(padded, 2 * hop)[::hop] * window)
    hz = rfftfreq(2 * hop, 1 / rate)
    share = voice_share(np.abs(spectra) ** 2, int(np.count_nonzero(hz <= RATE / 2)))
    if not share.any():  # With no pause, as in a held vowel, what looks like the floor is the voice.
        share += 1
    frames = irfft(spectra * np.sqrt(1 - share + share * mask.power_gain(hz))) * window
    worn = (frames[:-1, hop:] + frames[1:, :hop]) / (window[hop:] ** 2 + window[:hop] ** 2)
    return worn.ravel()[: len(samples)].astype(np.float32)
