"""ComParE's auditory spectrum, its RASTA-filtered form (Hermansky and Morgan 1994) and its MFCCs."""

import numpy as np

from maskspeech.audio import Samples
from maskspeech.features.descriptors import mel
from maskspeech.features.descriptors.lanes import kernel
from maskspeech.features.descriptors.mel import BANDS, COMPRESSION
from maskspeech.features.descriptors.spectra import PCM_PEAK, SHORT

MFCC_ORDERS = np.arange(1, 15)
_BANK = mel.filter_bank(20, first_bin=2)
_TO_CEPSTRA = mel.cepstral_transform(MFCC_ORDERS)
_ENERGY_FLOOR = 9.3e-10
_LOG_PCM_POWER = np.float32(2 * np.log(PCM_PEAK))
_RASTA_OUTER, _RASTA_INNER, _RASTA_POLE = 0.2002094, 0.0995801, 0.9372095
_RASTA_START = 5


def _loudness_weights() -> Samples:
    """Compute the compressed equal-loudness curve. openSMILE uses the power 7 where the textbook has 6."""
    w = 2 * np.pi * _BANK.centres_hz
    curve = 1e32 * w**4 * (w**2 + 56.8e6) / ((w**2 + 6.3e6) ** 2 * (w**2 + 0.38e9) * (w**7 + 1.7e31))
    return (curve[:, None] ** COMPRESSION).astype(np.float32)


_LOUDNESS = _loudness_weights()


def auditory(power: Samples) -> tuple[Samples, Samples, Samples]:
    """Short spectra → the auditory spectrum and its RASTA form, each (n, 26, 99), and MFCCs (n, 14, 99)."""
    logs = np.log(np.maximum(mel.band_energies(power, _BANK, SHORT.frames), _ENERGY_FLOOR))
    spectrum = _LOUDNESS * np.exp(COMPRESSION * logs)
    filtered = _LOUDNESS * np.exp(COMPRESSION * _rasta(logs))
    return spectrum, filtered, _TO_CEPSTRA @ np.maximum(logs + _LOG_PCM_POWER, 0)


@kernel
def _rasta(logs: Samples) -> Samples:
    filtered = np.zeros(logs.shape, np.float32)
    for chunk in range(len(logs)):
        # The bands are the inner loop, so that none waits for its own last frame.
        for t in range(_RASTA_START, logs.shape[2]):
            for band in range(BANDS):
                outer = logs[chunk, band, t] - logs[chunk, band, t - 4]
                inner = logs[chunk, band, t - 1] - logs[chunk, band, t - 3]
                earlier = filtered[chunk, band, t - 1]
                filtered[chunk, band, t] = _RASTA_OUTER * outer + _RASTA_INNER * inner + _RASTA_POLE * earlier
    return filtered
