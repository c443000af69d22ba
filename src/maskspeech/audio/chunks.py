"""Cutting audio into the 1-s chunks that every scorer works on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from maskspeech.audio.samples import RATE, Samples

CHUNK_SAMPLES = RATE
BATCH_CHUNKS = 32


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


class Chunker:
    """Regroups 16-kHz blocks of any length into batches of `least` to `most` whole chunks."""

    def __init__(self, least: int, most: int) -> None:
        self._least, self._most = least * CHUNK_SAMPLES, most * CHUNK_SAMPLES
        self._held: list[Samples] = []
        self._count = 0

    def push(self, block: Samples) -> Iterator[Chunks]:
        """Keeps `block` without copying it, so the caller must not change it."""
        self._held.append(np.ascontiguousarray(block, np.float32))
        self._count += len(block)
        while (count := min(self._count, self._most)) >= self._least:
            yield self._take(count - count % CHUNK_SAMPLES)

    def flush(self) -> Iterator[Chunks]:
        if self._count:
            yield self._take(self._count)

    def _take(self, count: int) -> Chunks:
        samples = np.concatenate(self._held) if len(self._held) > 1 else self._held[0]
        self._held, self._count = [samples[count:]], self._count - count
        return to_chunks(samples[:count])


def chunk_batches(blocks: Iterable[Samples], size: int = BATCH_CHUNKS) -> Iterator[Chunks]:
    """Yields batches of `size` chunks, of which the last may be smaller."""
    chunker = Chunker(size, size)
    for block in blocks:
        yield from chunker.push(block)
    yield from chunker.flush()
