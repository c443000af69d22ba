"""Unlabelled speech, split once into the band powers of its voice and of its noise floor.

After that a mask, a microphone or added noise is a product or a sum, far cheaper than filtering a waveform.
So is the change to another voice, or to the same voice at another moment. Gains are in dB for each band.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, RATE, Samples, resample
from maskspeech.features.bands import BANDS, CENTRES_HZ, band_power, relative_db
from maskspeech.features.speech import speech_weights
from maskspeech.research.training.compact.examples import SHORTEST_REFERENCE
from maskspeech.research.training.speakers import chunk_spectra
from maskspeech.simulation import channels
from maskspeech.simulation.curves import GRID_HZ, log_uniform, ripple
from maskspeech.simulation.wearing import voice_share

_LEAST_SPEECH_SHARE = 0.1
_MOVING_SHARE = 0.35  # of the copies
# Played faster or slower, a voice is another's. Much slower would pull the band's edge below 7 kHz.
_SPEED_RATES = (15_000, 15_500, 16_500, 17_000, 17_600, 18_400)
_WIDTHS_HZ = np.gradient(CENTRES_HZ).astype(np.float32)
_EFFORT = np.log2(CENTRES_HZ.clip(500, 4000) / 500) / 3  # what speaking up does to a vowel
_HISS = np.interp(CENTRES_HZ, (2000, 4000), (0, 1))
_QUIETEST_DB = -50
_FLOOR_SPREAD_DB, _CONSONANT_SPREAD_DB = 5, 2


@dataclass(frozen=True)
class TrainingVoice:
    """One speaker in one setting; each array is (chunks, frames, …)."""

    voice: Samples
    floor: Samples
    speech: Samples
    moved: "TrainingVoice | None" = None  # the same chunks, from another position in the same room


def voices_of(copies: int, recordings: list[Samples], rng: np.random.Generator) -> list[TrainingVoice]:
    """Give a speaker as recorded, and `copies` more times at other speeds and in other rooms."""
    voices = []
    for positions in ([recordings], *(_altered(recordings, rng) for _ in range(copies))):
        parts = [[_split(samples) for samples in own if len(samples) >= CHUNK_SAMPLES] for own in positions]
        if not parts[0]:
            continue
        arrays = [[np.concatenate(field) for field in zip(*own, strict=True)] for own in parts]
        kept = np.min([speech.mean(axis=(1, 2)) for _, _, speech in arrays], axis=0) > _LEAST_SPEECH_SHARE
        if kept.sum() > SHORTEST_REFERENCE:
            near, *moved = (TrainingVoice(*(each[kept] for each in own)) for own in arrays)
            voices.append(replace(near, moved=moved[0]) if moved else near)
    return voices


def _altered(recordings: Sequence[Samples], rng: np.random.Generator) -> list[list[Samples]]:
    """Give the recordings from one position, or from two in one room."""
    rate = int(rng.choice(_SPEED_RATES))
    # Starting elsewhere, the chunks hold other sounds.
    altered = [resample(each[rng.integers(min(len(each), RATE // 2)) :], rate, RATE) for each in recordings]
    if rng.random() < _MOVING_SHARE:
        rooms = channels.random_positions(rng)
        return [[channels.reverberated(each, room) for each in altered] for room in rooms]
    if rng.random() < 0.2:
        room = channels.random_room(rng)
        altered = [channels.reverberated(each, room) for each in altered]
    if rng.random() < 0.1:
        codec = channels.CODECS[rng.integers(len(channels.CODECS))]
        altered = [channels.through_codec(each, codec) for each in altered]
    return [altered]


def _split(samples: Samples) -> tuple[Samples, Samples, Samples]:
    """Compute the arrays of a `TrainingVoice`."""
    spectra = chunk_spectra(samples)
    share = voice_share(spectra.reshape(-1, spectra.shape[-1])).reshape(spectra.shape)
    return band_power(spectra * share), band_power(spectra * (1 - share)), speech_weights(spectra)[..., None]


def by_sound(voice: Samples, vowels_db: np.ndarray, consonants_db: np.ndarray) -> Samples:
    """Apply one gain to the frames whose power lies below 1 kHz, and another to the rest."""
    vowel = voice @ (_WIDTHS_HZ * (CENTRES_HZ < 1000)) / (voice @ _WIDTHS_HZ + np.float32(1e-20))
    db = consonants_db.astype(np.float32) + vowel[..., None] * (vowels_db - consonants_db).astype(np.float32)
    return voice * power_gain(db)


def power_gain(db: np.ndarray) -> Samples:
    return np.exp(db * np.float32(np.log(10) / 10), dtype=np.float32)


def wiggle(rng: np.random.Generator) -> np.ndarray:
    """Draw a smooth random curve of about 1."""
    return np.interp(CENTRES_HZ, GRID_HZ, ripple(rng, log_uniform(rng, 800, 4000)))


def another_voice(own: TrainingVoice, rng: np.random.Generator) -> TrainingVoice:
    """Move each resonance by a few per cent, and change the consonants and the floor."""
    sources = np.interp(CENTRES_HZ * np.exp(rng.uniform(0, 0.06) * wiggle(rng)), CENTRES_HZ, range(BANDS))
    tract = np.maximum(1 - np.abs(sources - np.arange(BANDS)[:, None]), 0).astype(np.float32)
    voice = by_sound(own.voice @ tract, np.zeros(BANDS), rng.uniform(0, _CONSONANT_SPREAD_DB) * wiggle(rng))
    floor = own.floor @ tract * power_gain(_FLOOR_SPREAD_DB * (rng.normal() + wiggle(rng) / 3))
    return TrainingVoice(voice, floor, own.speech)


def another_moment(voice: Samples, rng: np.random.Generator, drift: float) -> Samples:
    """People move, and change their effort."""
    moved = channels.random_microphone(rng, rng.uniform(0, drift / 2)).at(CENTRES_HZ)
    effort, hiss = rng.normal(0, rng.uniform(0, drift), 2)
    return by_sound(voice, moved + 2 * effort * _EFFORT, moved + hiss * _HISS)


def softer(voice: Samples, rng: np.random.Generator) -> Samples:
    """With less effort the voice drops, and the vowels' highs drop most."""
    quieter = rng.uniform(0, 9)
    vowels_db = -quieter - rng.uniform(2, 8) * _EFFORT
    return by_sound(voice, vowels_db, np.full(BANDS, -quieter * rng.uniform(0.5, 1)))


class Colours:
    """The voices' long-term spectra, about their mean.

    A network soon knows a few hundred speakers by ear, and how bright each is without a mask. Trading a
    voice's colour for a blend of the others' makes that useless, and keeps the spread of real microphones.
    """

    def __init__(self, voices: Sequence[TrainingVoice]) -> None:
        spectra = []
        for each in voices:
            db = relative_db(each.voice + each.floor).clip(min=_QUIETEST_DB)
            spectra.append((db * each.speech).sum(axis=(0, 1)) / each.speech.sum())
        levelled = np.array(spectra) - np.array(spectra)[:, CENTRES_HZ < 1000].mean(axis=1, keepdims=True)
        self._own = levelled - levelled.mean(axis=0)

    def trade(self, index: int, rng: np.random.Generator) -> np.ndarray:
        blend = rng.normal(0, len(self._own) ** -0.5, len(self._own)) @ self._own
        angle = rng.uniform(0, 0.75 * np.pi)  # 0 keeps the voice's own colour; any keeps the spread
        return (np.cos(angle) - 1) * self._own[index] + np.sin(angle) * blend
