"""Unlabelled speech, split once into the band powers of its voice and of its noise floor.

After that a mask, a microphone or added noise is a product or a sum, far cheaper than filtering a waveform.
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
from maskspeech.features.bands import band_power, power_spectra
from maskspeech.features.speech import speech_weights
from maskspeech.simulation import channels
from maskspeech.simulation.sources import pieces
from maskspeech.simulation.wearing import voice_share
from maskspeech.training.compact.examples import SHORTEST_REFERENCE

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


def read_voices(items: Sequence[Item], copies: int, seed: int, jobs: int) -> list[Voice]:
    """Each speaker as recorded, and `copies` more times at other speeds and in other rooms."""
    speakers = defaultdict(list)
    for item in items:
        speakers[item.speaker or item.path].append(item)
    work = (
        delayed(_voices)(own, max(12, MOST_SECONDS // len(speakers)), copies, (seed, number))
        for number, own in enumerate(speakers.values())
    )
    prepared = Parallel(jobs, prefer="threads", return_as="generator")(work)
    voices = [voice for own in progress.track(prepared, "Reading speech", len(speakers)) for voice in own]
    if not voices:
        raise CorpusError(
            f"{items[0].path.parent}: too little speech to train on; "
            f"a speaker needs at least {SHORTEST_REFERENCE + 1} s"
        )
    return voices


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
