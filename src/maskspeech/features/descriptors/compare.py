"""The 65 low-level descriptors of ComParE 2016, and their deltas."""

import numpy as np

from maskspeech.audio import Samples
from maskspeech.features.descriptors import spectral, voice_quality
from maskspeech.features.descriptors.auditory import MFCC_ORDERS, auditory
from maskspeech.features.descriptors.energy import rms_and_zero_crossings
from maskspeech.features.descriptors.mel import BANDS
from maskspeech.features.descriptors.pitch import pitch
from maskspeech.features.descriptors.smoothing import smooth, smooth_voicing
from maskspeech.features.descriptors.spectra import LONG, SHORT, by_hop, power_spectra

FRAMES = LONG.frames + 1  # smoothing appends one
_TEMPLATES = (
    *(f"{name}{{}}" for name in ("F0final", "voicingFinalUnclipped", *voice_quality.NAMES)),
    *(f"{name}{{}}" for name in ("audspec_lengthL1norm", "audspecRasta_lengthL1norm")),
    *(f"pcm_{name}{{}}" for name in ("RMSenergy", "zcr")),
    *(f"audSpec_Rfilt{{}}[{band}]" for band in range(BANDS)),
    *(f"pcm_fftMag_{name}{{}}" for name in spectral.NAMES),
    *(f"mfcc{{}}[{order}]" for order in MFCC_ORDERS),
)
COLUMNS = tuple(template.format(suffix) for suffix in ("_sma", "_sma_de") for template in _TEMPLATES)
_LOUDNESS_COLUMN, _ZCR_COLUMN, _BANDS_COLUMN = 6, 9, 10


def fill_compare130(pcm: Samples, out: Samples) -> None:
    """(n, 16000) on the 16-bit scale → `out` (n, 96, 130)."""
    hops = by_hop(pcm)
    f0, voicing, settled = pitch(power_spectra(hops, LONG))
    quality = voice_quality.voice_quality(pcm, f0)
    smooth_voicing(np.concatenate([f0[:, None], voicing[:, None], quality], axis=1), settled, out)

    power = power_spectra(hops, SHORT)
    spectrum, rasta, cepstra = auditory(power)
    rms, zero_crossings = rms_and_zero_crossings(hops)
    smooth(np.stack([spectrum.mean(axis=1), rasta.mean(axis=1), rms], axis=1), FRAMES, out, _LOUDNESS_COLUMN)
    smooth(zero_crossings[:, None], FRAMES, out, _ZCR_COLUMN)
    by_band = np.concatenate([rasta, spectral.spectral_shape(power), cepstra], axis=1)
    smooth(by_band, SHORT.frames + 1, out, _BANDS_COLUMN)
