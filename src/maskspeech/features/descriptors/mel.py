"""Mel bands and the cosine transform from them to cepstra."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import RATE, Samples
from maskspeech.features.descriptors.lanes import WIDTH, filled, kernel, load, store

BANDS = 26
COMPRESSION = 0.33  # from intensity to loudness
_LIFTER = 22
_BIN_HZ = np.linspace(0, RATE / 2, 257)


class MelBank(NamedTuple):
    centres_hz: NDArray[np.float64]  # (26,)
    weights: Samples  # (26, 257)
    bins: NDArray[np.int64]  # (26, 2): where each triangle starts and stops


def filter_bank(lowest_hz: float, first_bin: int) -> MelBank:
    """Build triangular filters of unit height, evenly spaced in mel up to 8 kHz."""
    bin_mels = np.log1p(_BIN_HZ / 700)  # the scale's factor of 1127 cancels
    points, spacing = np.linspace(np.log1p(lowest_hz / 700), bin_mels[-1], BANDS + 2, retstep=True)
    weights = np.maximum(0, 1 - np.abs(bin_mels - points[1:-1, None]) / spacing)
    weights[:, :first_bin] = weights[:, -1:] = 0
    bins = np.array([np.flatnonzero(row)[[0, -1]] for row in weights]) + np.array([0, 1])
    return MelBank(700 * np.expm1(points[1:-1]), weights.astype(np.float32), bins)


@kernel
def band_energies(power: Samples, bank: MelBank, frames: int) -> Samples:
    """Spectra in lanes → (n, 26, frames)."""
    energies = np.empty((len(power), BANDS, power.shape[1] * WIDTH), np.float32)
    for chunk in range(len(power)):
        for group in range(power.shape[1]):
            for band in range(BANDS):
                energy = filled(power, 0)
                for k in range(bank.bins[band, 0], bank.bins[band, 1]):
                    energy += load(power, (chunk, group, k)) * bank.weights[band, np.uint64(k)]
                store(energies, (chunk, band, group * WIDTH), energy)
    return energies[:, :, :frames]


def lifter(orders: NDArray[np.int64]) -> NDArray[np.float64]:
    return 1 + _LIFTER / 2 * np.sin(np.pi * orders / _LIFTER)


def cepstral_transform(orders: NDArray[np.int64]) -> Samples:
    """Return the (orders, 26) matrix that turns log band energies into liftered cepstra."""
    cosines = np.cos(np.pi * orders[:, None] * (np.arange(BANDS) + 0.5) / BANDS)
    return (lifter(orders)[:, None] * np.sqrt(2 / BANDS) * cosines).astype(np.float32)
