"""Examples from unlabelled speech, each behind a mask and a microphone drawn afresh.

A recording is split once into the band powers of its voice and of its noise floor. After that a mask,
a microphone or added noise is a product or a sum, far cheaper than filtering the waveform again.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from maskspeech import progress
from maskspeech.audio import CHUNK_SAMPLES, RATE, Samples, resample
from maskspeech.corpus.items import Item
from maskspeech.errors import CorpusError
from maskspeech.features.bands import CENTRES_HZ, band_power, power_spectra, relative_db
from maskspeech.features.speech import speech_weights
from maskspeech.simulation import channels
from maskspeech.simulation.masks import random_mask
from maskspeech.simulation.sources import pieces
from maskspeech.simulation.wearing import voice_share
from maskspeech.training.compact.examples import (
    LONGEST_REFERENCE,
    SHORTEST_REFERENCE,
    Batch,
    BatchBuilder,
    random_part,
)

MOST_SECONDS = 3 * 3600  # shared evenly among the speakers, which bounds memory
_LEAST_SPEECH_SHARE = 0.1
# Played faster or slower, a voice is another's. Much slower would pull the band's edge below 7 kHz.
_SPEED_RATES = (15_000, 15_500, 16_500, 17_000, 17_600, 18_400)


@dataclass(frozen=True)
class Voice:
    """One speaker in one setting; each array is (chunks, frames, …)."""

    voice: Samples
    floor: Samples
    speech: Samples


@dataclass(frozen=True)
class Variety:
    copies: int  # of each speaker, at other speeds and in other rooms, beside the original
    depth_db: tuple[float, float]
    microphones: float  # 1 is the simulator's usual spread
    noisy_share: float = 0.5  # of the examples
    drift: float = 0.5  # how far a reference's sound may lie from the speech's, as a microphone's spread


class SimulatedExamples:
    has_references = True

    def __init__(self, items: Sequence[Item], variety: Variety, seed: int, jobs: int) -> None:
        speakers = defaultdict(list)
        for item in items:
            speakers[item.speaker or item.path].append(item)
        work = (
            delayed(_voices)(own, max(12, MOST_SECONDS // len(speakers)), variety.copies, (seed, number))
            for number, own in enumerate(speakers.values())
        )
        prepared = Parallel(jobs, prefer="threads", return_as="generator")(work)
        self._voices = [
            v for voices in progress.track(prepared, "Reading speech", len(speakers)) for v in voices
        ]
        if not self._voices:
            raise CorpusError(
                f"{items[0].path.parent}: too little speech to train on; "
                f"a speaker needs at least {SHORTEST_REFERENCE + 1} s"
            )
        # A long recording holds more to learn from than a short one, but still only one voice.
        weights = np.sqrt([len(voice.voice) for voice in self._voices])
        self._chances = weights / weights.sum()
        self._variety = variety
        white = np.random.default_rng(seed).normal(size=(64, CHUNK_SAMPLES)).astype(np.float32)
        self._white = band_power(power_spectra(white))

    def draw(self, rng: np.random.Generator, voices: int, longest: int) -> Batch:
        batch = BatchBuilder()
        for index in rng.choice(len(self._voices), voices, p=self._chances):
            self._add(batch, self._voices[index], longest, rng)
        return batch.build()

    def _add(self, batch: BatchBuilder, source: Voice, longest: int, rng: np.random.Generator) -> None:
        available = len(source.voice)
        length = min(longest, available - SHORTEST_REFERENCE)
        reference_length = rng.integers(SHORTEST_REFERENCE, min(LONGEST_REFERENCE, available - length) + 1)
        gap = rng.integers(available - length - reference_length + 1)
        order = (rng.integers(available) + np.arange(available)) % available
        span, reference = order[:length], order[length + gap :][:reference_length]

        microphone = channels.random_microphone(rng, self._variety.microphones).power_gain(CENTRES_HZ)
        colour = channels.random_noise_colour(rng).power_gain(CENTRES_HZ)
        snr_db = rng.uniform(15, 60) if rng.random() < self._variety.noisy_share else np.inf
        noise = colour * float(
            source.voice[span].mean() / (self._white.mean() * colour.mean()) / 10 ** (snr_db / 10)
        )

        def heard(chunks: np.ndarray, voice_gain: Samples) -> range:
            added = self._white[rng.integers(len(self._white), size=len(chunks))] * noise
            power = (source.voice[chunks] * voice_gain + source.floor[chunks] + added) * microphone
            return batch.add_chunks(np.concatenate([relative_db(power), source.speech[chunks]], axis=-1))

        # Between a reference and the speech, people move and change their effort.
        moved = channels.random_microphone(rng, rng.uniform(0, self._variety.drift)).power_gain(CENTRES_HZ)
        reference_rows = heard(reference, moved)
        mask = random_mask(rng, self._variety.depth_db).power_gain(CENTRES_HZ)
        versions = {False: heard(span, np.ones_like(mask)), True: heard(span, mask)}
        parts = [(slice(None), slice(None))]
        parts += [
            (random_part(rng, length), random_part(rng, len(reference), SHORTEST_REFERENCE)) for _ in "ab"
        ]
        for part, reference_part in parts:
            for masked, rows in versions.items():
                batch.add_example(rows[part], reference_rows[reference_part], masked)


def _voices(items: Sequence[Item], most_seconds: int, copies: int, seed: tuple[int, int]) -> list[Voice]:
    rng = np.random.default_rng(seed)
    recordings: list[Samples] = []
    for samples in (piece for item in items for piece in pieces(item)):
        recordings.append(samples[: most_seconds * RATE - sum(map(len, recordings))])
        if sum(map(len, recordings)) >= most_seconds * RATE:
            break
    settings = [recordings] + [_altered(recordings, rng) for _ in range(copies)]
    voices = []
    for setting in settings:
        parts = [_split(samples) for samples in setting if len(samples) >= CHUNK_SAMPLES]
        if sum(len(part[0]) for part in parts) > SHORTEST_REFERENCE:
            voices.append(Voice(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True))))
    return voices


def _altered(recordings: Sequence[Samples], rng: np.random.Generator) -> list[Samples]:
    rate = int(rng.choice(_SPEED_RATES))
    altered = [resample(samples, rate, RATE) for samples in recordings]
    if rng.random() < 0.4:
        room = channels.random_room(rng)
        altered = [channels.reverberated(samples, room) for samples in altered]
    if rng.random() < 0.15:
        codec = channels.CODECS[rng.integers(len(channels.CODECS))]
        altered = [channels.through_codec(samples, codec) for samples in altered]
    return altered


def _split(samples: Samples) -> tuple[Samples, Samples, Samples]:
    """The fields of a `Voice`, for the whole chunks that have speech."""
    whole = samples[: len(samples) // CHUNK_SAMPLES * CHUNK_SAMPLES]
    spectra = power_spectra(whole.reshape(-1, CHUNK_SAMPLES))
    share = voice_share(spectra.reshape(-1, spectra.shape[-1])).reshape(spectra.shape)
    speech = speech_weights(spectra)
    kept = speech.mean(axis=1) > _LEAST_SPEECH_SHARE
    return band_power(spectra * share)[kept], band_power(spectra * (1 - share))[kept], speech[kept, :, None]
