"""Sound roughly as a listener hears it, for someone with normal hearing to play.

Each band is amplified by the aids, and then loses what lies under the listener's threshold. What lies above
grows quickly in loudness, and reaches normal loudness at a very high level (loudness recruitment). A damaged
ear also blurs pitch and time, which is left out.
"""

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq
from scipy.signal import istft, stft

from maskspeech.audio import Samples
from maskspeech.comparison.hearing.listener import Listener
from maskspeech.comparison.hearing.sii import CENTRES_HZ, INTERNAL_NOISE, NORMAL_SPEECH, at

_FRAME_SECONDS = 0.032
_NORMAL_LOUDNESS_DB_HL = 110.0
_HIGHEST_THRESHOLD_DB_HL = 105.0
_SILENT_DB = -100.0
_TINY = 1e-20


def speech_shaped_noise(length: int, rate: int, rms: float) -> Samples:
    """The SII's noise: steady, with the spectrum of normal speech. It is the same every time."""
    hz = rfftfreq(length, 1 / rate)
    db = at(hz, NORMAL_SPEECH) - 12 * np.abs(np.log2(hz.clip(1) / hz.clip(*CENTRES_HZ[[0, -1]])))
    noise = irfft(rfft(np.random.default_rng(0).normal(size=length)) * 10 ** (db / 20), length)
    return (noise * rms / max(noise.std(), _TINY)).astype(np.float32)


def as_heard(samples: Samples, rate: int, speech_rms: float, listener: Listener) -> Samples:
    """`speech_rms` is that of speech without a mask, which reaches the listener at their speech level."""
    frame = round(_FRAME_SECONDS * rate)
    layout = {"fs": rate, "nperseg": frame, "noverlap": frame * 3 // 4, "scaling": "psd"}
    hz, _, spectra = stft(np.pad(samples, (0, frame)), **layout)
    # Overlapping bands, each of which rises from one centre of the SII and falls to the next but one.
    bands = np.array([at(hz, band) for band in np.eye(len(CENTRES_HZ))])
    density = 2 * bands @ np.abs(spectra) ** 2 / np.maximum(bands.sum(axis=1, keepdims=True), _TINY)
    db_spl = 10 * np.log10(density / max(speech_rms**2, _TINY) + _TINY) + listener.speech_level
    db_hl = db_spl.T + listener.gain - INTERNAL_NOISE
    thresholds = listener.thresholds.clip(0, _HIGHEST_THRESHOLD_DB_HL)
    softness = np.maximum(_NORMAL_LOUDNESS_DB_HL - db_hl, 0) / (_NORMAL_LOUDNESS_DB_HL - thresholds)
    gain_db = np.maximum(listener.gain - thresholds * softness, _SILENT_DB) @ bands
    return istft(spectra * 10 ** (gain_db.T / 20), **layout)[1][: len(samples)].astype(np.float32)
