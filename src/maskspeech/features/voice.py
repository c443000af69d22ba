"""What the voice network reads: finer bands, which show pitch, beside `bands` and from the same spectra."""

import numpy as np

from maskspeech.audio import RATE, Samples
from maskspeech.features import bands
from maskspeech.features.held_vowels import held_vowel
from maskspeech.features.sets import FeatureSet

NAME = "voice"
MEL_BANDS = 64
BAND_COLUMNS = slice(bands.BANDS + 1)
MEL_COLUMNS = slice(BAND_COLUMNS.stop, BAND_COLUMNS.stop + MEL_BANDS)
LEVEL_COLUMN, HELD_VOWEL_COLUMN = MEL_COLUMNS.stop, MEL_COLUMNS.stop + 1

# Up to 5.5 kHz: above that, a mask and a microphone matter more than the speaker.
_EDGES_HZ = np.geomspace(70 + 700, 5500 + 700, MEL_BANDS + 2) - 700
MEL_CENTRES_HZ = _EDGES_HZ[1:-1]
_BIN_HZ = np.arange(bands.BINS) * RATE / bands.FRAME
_FILTERS = np.array([np.interp(_BIN_HZ, _EDGES_HZ[at : at + 3], (0, 1, 0)) for at in range(MEL_BANDS)]).T
_FILTERS = (_FILTERS / _FILTERS.sum(axis=0)).astype(np.float32)
_LEVEL_BANDS = slice(4, 22)  # 200 to 950 Hz, where a mask changes little
_TINY = np.float32(1e-20)
_FLOOR_RANGES = np.array(
    [(low < bands.CENTRES_HZ) & (high > bands.CENTRES_HZ) for low, high in ((200, 950), (3000, 7000))]
).T
_FLOOR_MEANS = (_FLOOR_RANGES / _FLOOR_RANGES.sum(axis=0)).astype(np.float32)
_LOWEST_FLOORS_DB = np.array([-50, -65], np.float32)  # Digital silence counts as a very quiet room.


def mel_power(spectra: Samples) -> Samples:
    return spectra @ _FILTERS


def mel_level(power: Samples) -> Samples:
    return np.maximum(power[..., _LEVEL_BANDS].mean(axis=(1, 2), keepdims=True), _TINY)


def relative_mel_db(power: Samples) -> Samples:
    """Convert mel power (n, frames, 64) to dB against each chunk's own level."""
    return np.log(power / mel_level(power) + np.float32(1e-9)) * np.float32(10 / np.log(10))


def voice_features(chunks: Samples) -> Samples:
    """(n, 16000) → (n, 49, 107): `bands`, 64 mel bands, the chunk's level in dB, and 1 for a held vowel."""
    spectra, peak = bands.normalised_spectra(chunks)
    power, coarse = mel_power(spectra), bands.from_spectra(spectra)
    held = held_vowel(chunks, coarse)
    # A held vowel has no syllables, so the speech gate is opened for it.
    coarse[held & (coarse[..., bands.BANDS].max(axis=1) < 1), :, bands.BANDS] = 1
    level_db = 10 * np.log10(mel_level(power)) + 20 * np.log10(peak[..., None])
    of_chunk = np.broadcast_to(
        np.concatenate([level_db, held[:, None, None]], axis=-1), (*power.shape[:2], 2)
    )
    return np.concatenate([coarse, relative_mel_db(power), of_chunk], axis=-1)


def noise_floors_db(features: Samples) -> Samples:
    """(n, 49, 107) → (n, 2): the second quietest frame below 1 kHz and above 3 kHz, in relative dB."""
    return np.maximum(
        np.partition(features[..., : bands.BANDS] @ _FLOOR_MEANS, 1, axis=1)[:, 1], _LOWEST_FLOORS_DB
    )


_COLUMNS = (
    *bands.COLUMNS,
    *(f"mel_{centre:.0f}hz_db" for centre in MEL_CENTRES_HZ),
    "level_db",
    "held_vowel",
)
FEATURE_SETS = (FeatureSet(NAME, 1, _COLUMNS, bands.FRAMES, bands.HOP / RATE, voice_features),)
