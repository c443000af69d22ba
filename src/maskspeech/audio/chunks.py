"""Cutting audio into the 1-s chunks that every scorer works on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from maskspeech.audio.samples import RATE, Samples

CHUNK_SAMPLES = RATE


@dataclass(frozen=True)
class Chunks:
    """A recording's last chunk is filled up with its own mirror image: zeros would be a cue of their own."""

    samples: Samples  # (n, 16000)
    seconds: Samples  # (n,), the real audio in each chunk: 1, or less in the last


def to_chunks(samples: Samples) -> Chunks:
    missing = -len(samples) % CHUNK_SAMPLES
    whole = len(samples) // CHUNK_SAMPLES * CHUNK_SAMPLES
    if missing:
        samples = np.concatenate([samples[:whole], np.pad(samples[whole:], (0, missing), mode="symmetric")])
    rows = samples.reshape(-1, CHUNK_SAMPLES)
    seconds = np.ones(len(rows), np.float32)
    seconds[-1:] -= missing / CHUNK_SAMPLES
    return Chunks(rows, seconds)


def chunk_batches(blocks: Iterable[Samples], size: int = 32) -> Iterator[Chunks]:
    """Regroup 16-kHz blocks of any length into batches of `size` chunks; the last may be smaller."""
    batch_samples = size * CHUNK_SAMPLES
    held: list[Samples] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count >= batch_samples:
            joined = np.concatenate(held)
            count %= batch_samples
            whole = len(joined) - count
            yield from map(to_chunks, joined[:whole].reshape(-1, batch_samples))
            held = [joined[whole:]]
    if count:
        yield to_chunks(np.concatenate(held))
