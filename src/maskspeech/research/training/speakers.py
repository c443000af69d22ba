"""Reading a corpus's audio speaker by speaker, for the trainers that change the sound themselves."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from maskspeech.audio import CHUNK_SAMPLES, RATE, Samples
from maskspeech.features.bands import power_spectra
from maskspeech.research.corpus.items import Item
from maskspeech.research.simulated.sources import pieces
from maskspeech.support import progress
from maskspeech.support.errors import CorpusError
from maskspeech.support.parallel.calls import in_threads

_MOST_SECONDS = 3 * 3600  # shared evenly among the speakers, which bounds memory
_SECONDS_FOR_ANY_SPEAKER = 16

T = TypeVar("T")
Given = TypeVar("Given")
Prepare = Callable[[list[Given], np.random.Generator], list[T]]


def by_speaker(items: Sequence[Item]) -> list[list[Item]]:
    speakers = defaultdict(list)
    for item in items:
        speakers[item.speaker or item.path].append(item)
    return list(speakers.values())


def for_each_speaker(prepare: Prepare[Item, T], speakers: list[list[Item]], seed: int, task: str) -> list[T]:
    """Each speaker has a random generator of their own, so the result does not depend on the threads."""
    calls = [partial(prepare, own, np.random.default_rng((seed, at))) for at, own in enumerate(speakers)]
    return [each for own in progress.track(in_threads(calls), task, len(calls)) for each in own]


def read_voices(prepare: Prepare[Samples, T], items: Sequence[Item], seed: int) -> list[T]:
    """Return all that `prepare` makes of each speaker's recordings."""
    speakers = by_speaker(items)
    seconds = max(_SECONDS_FOR_ANY_SPEAKER, _MOST_SECONDS // len(speakers))
    voices = for_each_speaker(
        lambda own, rng: prepare(recordings(own, seconds), rng), speakers, seed, "Reading speech"
    )
    if not voices:
        folder = items[0].path.parent
        raise CorpusError(f"{folder}: too little speech to train on; a speaker needs at least 3 s")
    return voices


def recordings(items: Sequence[Item], most_seconds: int) -> list[Samples]:
    found, left = [], most_seconds * RATE
    for samples in (piece for item in items for piece in pieces(item)):
        found.append(samples[:left])
        if (left := left - len(samples)) <= 0:
            break
    return found


def chunk_spectra(samples: Samples) -> Samples:
    """Compute the power spectra of the whole chunks."""
    return power_spectra(samples[: len(samples) // CHUNK_SAMPLES * CHUNK_SAMPLES].reshape(-1, CHUNK_SAMPLES))
