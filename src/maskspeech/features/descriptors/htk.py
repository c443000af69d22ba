"""MFCCs and perceptual linear prediction (Hermansky 1990) in HTK's form, with deltas and accelerations."""

import numpy as np

from maskspeech.audio import Samples
from maskspeech.features.descriptors import mel
from maskspeech.features.descriptors.mel import BANDS, COMPRESSION
from maskspeech.features.descriptors.smoothing import deltas
from maskspeech.features.descriptors.spectra import HTK, PCM_PEAK, by_hop, power_spectra

FRAMES = HTK.frames
_MFCC_ORDERS = np.array([*range(1, 13), 0])  # HTK puts c0 last
_PLP_ORDER = 5
_PLP_ORDERS = np.array([*range(1, _PLP_ORDER + 1), 0])
MFCC_COLUMNS, PLP_COLUMNS = (
    tuple(f"{name}{suffix}[{order}]" for suffix in ("", "_de", "_de_de") for order in orders)
    for name, orders in (("mfcc", _MFCC_ORDERS), ("plp", _PLP_ORDERS))
)
_BANK = mel.filter_bank(0, first_bin=1)
_TO_CEPSTRA = mel.cepstral_transform(_MFCC_ORDERS)


def _autocorrelation_transform() -> np.ndarray:
    """Return the (6, 26) matrix that weights the bands for equal loudness and takes their inverse DFT."""
    squared = _BANK.centres_hz**2
    loudness = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
    lags = np.arange(_PLP_ORDER + 1)
    cosines = 2 * np.cos(np.pi * lags[:, None] * np.arange(1, BANDS + 1) / (BANDS + 1))
    cosines[:, 0] += 1
    cosines[:, -1] += (-1) ** lags
    return cosines / (2 * (BANDS + 1)) * loudness**COMPRESSION


_TO_AUTOCORRELATION = _autocorrelation_transform()


def fill_mfcc39(pcm: Samples, out: Samples) -> None:
    """(n, 16000) on the 16-bit scale → `out` (n, 98, 39)."""
    _with_dynamics(_TO_CEPSTRA @ _log_bands(pcm), out)


def fill_plp18(pcm: Samples, out: Samples) -> None:
    """(n, 16000) on the 16-bit scale → `out` (n, 98, 18)."""
    autocorrelation = _TO_AUTOCORRELATION @ np.exp(COMPRESSION * _log_bands(pcm))
    predictor, residual = _levinson_durbin(autocorrelation.swapaxes(0, 1))
    cepstra: list[np.ndarray] = []
    for n in range(1, _PLP_ORDER + 1):
        earlier = sum((n - i) * predictor[i - 1] * cepstra[n - i - 1] for i in range(1, n))
        cepstra.append(-predictor[n - 1] - earlier / n)
    statics = np.stack([*cepstra, np.log(residual)], axis=1) * mel.lifter(_PLP_ORDERS)[:, None]
    _with_dynamics(statics.astype(np.float32), out)


def _log_bands(pcm: Samples) -> Samples:
    """Return (n, 26, 98) log energies on the 16-bit scale, with energies below 1 raised to 1."""
    energies = mel.band_energies(power_spectra(by_hop(pcm), HTK), _BANK, FRAMES)
    return np.log(np.maximum(energies * np.float32(PCM_PEAK**2), 1))


def _levinson_durbin(autocorrelation: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Lags on the first axis → the coefficients a₁… of 1 + Σ aᵢ z⁻ⁱ, and the residual energy."""
    predictor: list[np.ndarray] = []
    residual = autocorrelation[0]
    for order in range(1, len(autocorrelation)):
        predicted = sum(a * autocorrelation[order - i] for i, a in enumerate(predictor, 1))
        reflection = -(autocorrelation[order] + predicted) / residual
        predictor = [a + reflection * b for a, b in zip(predictor, predictor[::-1], strict=True)]
        predictor.append(reflection)
        residual = residual * (1 - reflection**2)
    return predictor, residual


def _with_dynamics(statics: Samples, out: Samples) -> None:
    velocity = deltas(statics, FRAMES + 2)  # the accelerations see two deltas past the end
    blocks = np.concatenate([statics, velocity[..., :FRAMES], deltas(velocity, FRAMES)], axis=1)
    out[:] = blocks.swapaxes(1, 2)
