"""Examples from unlabelled speech, each behind a mask and a microphone drawn afresh."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, Samples
from maskspeech.features.bands import BANDS, CENTRES_HZ, band_power, power_spectra, relative_db
from maskspeech.research.corpus.items import Item
from maskspeech.research.training.compact import voices
from maskspeech.research.training.compact.examples import SHORTEST_REFERENCE, Batch, random_part
from maskspeech.research.training.compact.voices import TrainingVoice
from maskspeech.research.training.speakers import read_voices
from maskspeech.simulation import channels
from maskspeech.simulation.masks import random_mask

_USUAL_REFERENCE = 5  # chunks
_FULL_DRAW = 10  # chunks; a shorter voice cannot fill both a span and its reference
_SNR_DB = (8, 60)
_MOVED_SHARE, _SOFTER_SHARE = 0.6, 0.08  # of the draws that can
_OTHER_NOISE_SHARE = 0.3  # of the references


@dataclass(frozen=True)
class Variety:
    copies: int  # of each speaker, at other speeds and in other rooms, beside the original
    depth_db: tuple[float, float]
    microphones: float  # the widest spread; 1 is the simulator's usual one
    new_voices: bool = False  # whether each draw also changes the voice itself
    noisy_share: float = 0.4  # of the examples
    drift: float = 0.6  # how far a reference's sound may lie from the speech's


class SimulatedExamples:
    """Each draw takes two stretches of a voice, clear and masked, and each is the other's reference."""

    referenced_share = 1.0

    def __init__(self, items: Sequence[Item], variety: Variety, seed: int) -> None:
        self._voices = read_voices(partial(voices.voices_of, variety.copies), items, seed)
        self._colours = voices.Colours(self._voices)
        # A long recording holds more to learn from than a short one, but still only one voice.
        lengths = np.array([len(voice.voice) for voice in self._voices])
        weights = np.minimum(lengths, _FULL_DRAW) * np.sqrt(lengths)
        self._chances = weights / weights.sum()
        self._variety = variety
        white = np.random.default_rng(seed).normal(size=(64, CHUNK_SAMPLES)).astype(np.float32)
        self._white = band_power(power_spectra(white))
        self._white /= self._white.mean()

    def draw(self, rng: np.random.Generator, count: int, longest: int) -> Batch:
        batch = Batch()
        for index in rng.choice(len(self._voices), count, p=self._chances):
            one, other = (
                [batch.add_chunks(features) for features in versions]
                for versions in self._stretches(index, longest, rng)
            )
            for versions, (reference, _) in ((one, other), (other, one)):
                length = len(versions[0])
                for part, reference_part in (
                    (slice(None), slice(None)),
                    # Changes within a recording are found from the scores of single seconds.
                    *((slice(at, at + 1), slice(None)) for at in range(length)),
                    (random_part(rng, length), slice(None)),
                    (random_part(rng, length), random_part(rng, len(reference), SHORTEST_REFERENCE)),
                ):
                    for masked, rows in enumerate(versions):
                        batch.examples.append((rows[part], reference[reference_part], bool(masked)))
        return batch

    def _stretches(self, index: int, longest: int, rng: np.random.Generator) -> list[list[Samples]]:
        """Compute the features of two stretches, each clear and then masked."""
        available = len(self._voices[index].voice)
        total = min(available, longest + _USUAL_REFERENCE)
        first = int(rng.integers(min(SHORTEST_REFERENCE, total - 2), total - 1))
        gap = rng.integers(available - total + 1) * (np.arange(total) >= first)
        rows = (rng.integers(available) + np.arange(total) + gap) % available
        source, colour_db = self._chunks(index, rows, first, rng), np.zeros(BANDS)
        if self._variety.new_voices:
            source, colour_db = voices.another_voice(source, rng), self._colours.trade(index, rng)
        spread = rng.uniform(0.2, 1) * self._variety.microphones
        microphone = voices.power_gain(colour_db + channels.random_microphone(rng, spread).at(CENTRES_HZ))
        noise = self._noise(source, rng)
        # Much of a quiet recording's floor is breath and echo, which pass through the mask. Spare the floor
        # every time, and the network learns the seam between the two, which no real mask leaves.
        floor_masked = min(max(rng.uniform(-0.3, 1.3), 0), 1) if self._variety.new_voices else 0
        stretches = []
        for chunks in (slice(first), slice(first, None)):
            voice, floor = source.voice[chunks], source.floor[chunks]
            if chunks.start:
                voice = voices.another_moment(voice, rng, self._variety.drift)
                if self._variety.drift and rng.random() < _SOFTER_SHARE:
                    voice = voices.softer(voice, rng)
                noise = self._noise(source, rng) if rng.random() < _OTHER_NOISE_SHARE else noise
            if self._variety.new_voices:  # or a floor that differs from the reference's would mean a mask
                floor = floor * voices.power_gain(rng.normal() + 2 * voices.wiggle(rng))
            added = self._white[rng.integers(len(self._white), size=len(voice))] * noise
            mask = random_mask(rng, self._variety.depth_db).power_gain(CENTRES_HZ)
            stretches.append(
                [
                    np.concatenate([relative_db((each + added) * microphone), source.speech[chunks]], axis=-1)
                    for each in (voice + floor, voice * mask + floor * mask**floor_masked)
                ]
            )
        return stretches

    def _chunks(self, index: int, rows: np.ndarray, first: int, rng: np.random.Generator) -> TrainingVoice:
        """After the `first` of them, the speaker may have moved."""
        own = self._voices[index]
        voice, floor, speech = own.voice[rows], own.floor[rows], own.speech[rows]
        if own.moved and self._variety.drift and rng.random() < _MOVED_SHARE:
            later = rows[first:]
            voice[first:], speech[first:] = own.moved.voice[later], own.moved.speech[later]
            if rng.random() < 0.5:  # otherwise the floor is the room's own noise, and stays as it was
                floor[first:] = own.moved.floor[later]
        return TrainingVoice(voice, floor, speech)

    def _noise(self, source: TrainingVoice, rng: np.random.Generator) -> Samples:
        colour = channels.random_noise_colour(rng).power_gain(CENTRES_HZ)
        snr_db = rng.uniform(*_SNR_DB) if rng.random() < self._variety.noisy_share else np.inf
        return colour * float(source.voice.mean() / colour.mean() / 10 ** (snr_db / 10))
