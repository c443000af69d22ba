"""The shape of the short frames' spectra. Sums leave out bin 0, and a quotient over zero is 0."""

from math import sqrt

import numpy as np

from maskspeech.audio import RATE, Samples
from maskspeech.features.descriptors.lanes import (
    WIDTH,
    Lanes,
    filled,
    helper,
    kernel,
    load,
    log2,
    store,
    where,
)
from maskspeech.features.descriptors.spectra import SHORT

NAMES = (
    "fband250-650",
    "fband1000-4000",
    *(f"spectralRollOff{percent}.0" for percent in (25, 50, 75, 90)),
    *(f"spectral{name}" for name in ("Flux", "Centroid", "Entropy", "Variance", "Skewness", "Kurtosis")),
    "spectralSlope",
    "psySharpness",
    "spectralHarmonicity",
)
_FLUX = NAMES.index("spectralFlux")
_FRAMES = SHORT.frames
_TOP = SHORT.fft_size // 2
_BIN_HZ = RATE / SHORT.fft_size
_ENTROPY_FLOOR = 1e-7


def _bin_weights() -> Samples:
    """Return (257, 5) weights for the two bands, the centroid (in bins), the slope and the sharpness."""
    k = np.arange(_TOP + 1)
    hz = k * _BIN_HZ
    low_band = ((k >= 8) & (k <= 19)) + 0.8 * (k == 20)
    high_band = (k >= 32) & (k <= 128)
    centred = hz - hz[1:].mean()
    slope = (_TOP - 1) * centred / np.sum(centred[1:] ** 2)
    bark = 26.81 * hz / (hz + 1960) - 0.53  # Traunmüller's, with his corrections at both ends
    bark = np.select([bark < 2, bark > 20.1], [0.85 * bark + 0.3, 1.22 * bark - 4.422], bark)
    sharpness = 0.11 * bark * (1 + (np.maximum(bark - 16, 0) / 4) ** 1.5849625)
    return np.stack([low_band / _TOP, high_band / _TOP, k, slope, sharpness], axis=1).astype(np.float32)


_WEIGHTS = _bin_weights()


@kernel
def spectral_shape(spectra: Samples) -> Samples:
    """Short spectra → (n, 15, 99), in the order of `NAMES`."""
    shape = np.empty((len(spectra), len(NAMES), spectra.shape[1] * WIDTH), np.float32)
    # Each bin's row holds the last frame of the group before, and then this group's frames.
    magnitudes = np.zeros((_TOP + 1, 1 + WIDTH), np.float32)
    for chunk in range(len(spectra)):
        for group in range(spectra.shape[1]):
            power = spectra[chunk, group]
            total = low_band = high_band = centre = slope = sharpness = filled(power, 0)
            for k in range(1, _TOP + 1):
                value = load(power, k)
                magnitudes[k, 0] = magnitudes[k, WIDTH]
                store(magnitudes, (k, 1), sqrt(value))
                total += value
                low_band += value * _WEIGHTS[k, 0]
                high_band += value * _WEIGHTS[k, 1]
                centre += value * _WEIGHTS[k, 2]
                slope += value * _WEIGHTS[k, 3]
                sharpness += value * _WEIGHTS[k, 4]
            centre = _quotient(centre, total)
            values = (
                low_band,
                high_band,
                *_roll_offs(power, total),
                _flux(magnitudes),
                centre * _BIN_HZ,
                _entropy(power, total),
                *_moments(power, total, centre),
                slope,
                _quotient(sharpness, total),
                _harmonicity(power),
            )
            for row in range(len(NAMES)):
                store(shape, (chunk, row, group * WIDTH), values[row])
        shape[chunk, _FLUX, 0] = 0  # the first frame has none before it
    return shape[:, :, :_FRAMES]


@helper
def _quotient(numerator: Lanes, denominator: Lanes) -> Lanes:
    return where(denominator > 0, numerator / denominator, 0)


@helper
def _moments(power: Samples, total: Lanes, centre: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return the variance in Hz², the skewness and the kurtosis."""
    second = third = fourth = k_lanes = filled(power, 0)
    for k in range(1, _TOP + 1):
        k_lanes += 1
        distance = k_lanes - centre
        term = load(power, k) * distance * distance
        second += term
        third += term * distance
        fourth += term * distance * distance
    variance = _quotient(second, total)
    skewness = _quotient(_quotient(third, second), sqrt(variance))
    return variance * _BIN_HZ**2, skewness, _quotient(_quotient(fourth, second), variance)


@helper
def _roll_offs(power: Samples, total: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    below = filled(power, 0)
    quarter = half = three_quarters = nine_tenths = filled(power, _BIN_HZ)
    for k in range(1, _TOP):
        below += load(power, k)
        quarter += where(below < total * 0.25, _BIN_HZ, 0)
        half += where(below < total * 0.5, _BIN_HZ, 0)
        three_quarters += where(below < total * 0.75, _BIN_HZ, 0)
        nine_tenths += where(below < total * 0.9, _BIN_HZ, 0)
    return quarter, half, three_quarters, nine_tenths


@helper
def _flux(magnitudes: Samples) -> Lanes:
    squares = filled(magnitudes, 0)
    for k in range(1, _TOP + 1):
        change = load(magnitudes, (k, 1)) - load(magnitudes, (k, 0))
        squares += change * change
    return sqrt(squares / _TOP)


@helper
def _entropy(power: Samples, total: Lanes) -> Lanes:
    entropy, floor = filled(power, 0), filled(power, _ENTROPY_FLOOR)
    divisor = max(total, floor)
    for k in range(1, _TOP + 1):
        share = max(load(power, k), floor) / divisor
        entropy -= share * log2(share)
    return entropy


@helper
def _harmonicity(power: Samples) -> Lanes:
    """Add up the differences between each extremum of the spectrum and the next."""
    distance, latest = filled(power, 0), filled(power, -1)
    for k in range(3, _TOP - 1):
        value = load(power, k)
        a, b, c, d = load(power, k - 2), load(power, k - 1), load(power, k + 1), load(power, k + 2)
        extreme = (value > max(max(a, b), max(c, d))) | (value < min(min(a, b), min(c, d)))
        distance += where(extreme & (latest >= 0), abs(value - latest), 0)
        latest = where(extreme, value, latest)
    return distance / (2 * _TOP)
