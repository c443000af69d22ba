"""The labelled chunks and frames that a system learns from. They stay in the memory-mapped cache."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.model.experts import Indices
from maskspeech.model.scorer import Features
from maskspeech.research.corpus.cache import ChunkTable, chunk_table
from maskspeech.research.corpus.items import Item
from maskspeech.research.evaluation.predict import SHORTEST_TAIL_SECONDS
from maskspeech.support.errors import CorpusError

_BATCH_FRAMES = 4096
_CONSTANT_BELOW = 1e-7  # a deviation this far under its mean is a rounding error


def usable_chunks(table: ChunkTable) -> NDArray[np.bool_]:
    """A short last chunk is mostly its own mirror image, and counts only if its item has no other."""
    return (table.seconds >= SHORTEST_TAIL_SECONDS) | (np.bincount(table.item)[table.item] == 1)


@dataclass(frozen=True)
class LabelledFrames:
    features: Features  # of all chunks
    name: str  # the feature set whose frames these are
    rows: Indices  # (frames,), counted through the chunks, in order
    masked: NDArray[np.bool_]  # (frames,)

    def __len__(self) -> int:
        return len(self.rows)

    def values(self, chosen: Indices) -> Samples:
        chunks = np.asarray(self.features[self.name])
        return chunks.reshape(-1, chunks.shape[2]).take(self.rows[chosen], axis=0)

    def batches(self) -> list[Indices]:
        return np.array_split(np.arange(len(self)), -(-len(self) // _BATCH_FRAMES))

    def mean_and_deviation(self) -> tuple[Samples, Samples]:
        """Measure each column. A constant gets a deviation of 1."""
        mean = np.sum([self.values(at).sum(axis=0, dtype=float) for at in self.batches()], axis=0) / len(self)
        squares = np.sum([np.square(self.values(at) - mean).sum(axis=0) for at in self.batches()], axis=0)
        deviation = np.sqrt(squares / len(self))
        deviation[deviation <= _CONSTANT_BELOW * np.abs(mean)] = 1
        return mean.astype(np.float32), deviation.astype(np.float32)


@dataclass(frozen=True)
class LabelledChunks:
    table: ChunkTable
    usable: NDArray[np.bool_]
    masked: NDArray[np.bool_]  # for each usable chunk

    @classmethod
    def of(cls, items: Sequence[Item], feature_names: Iterable[str]) -> Self:
        table = chunk_table(items, feature_names)
        usable = usable_chunks(table)
        masked = np.array([item.label == "mask" for item in items])[table.item[usable]]
        if masked.all() or not masked.any():
            raise CorpusError("the training speakers and the held-out ones each need speech of both classes")
        return cls(table, usable, masked)

    def values(self, name: str) -> Samples:
        return self.table.features[name] if self.usable.all() else self.table.features[name][self.usable]

    def frames(self, name: str, kept: NDArray[np.bool_] | bool = True) -> LabelledFrames:
        """`kept` is (chunks, frames), and may leave some frames out."""
        chosen = np.broadcast_to(kept & self.usable[:, None], self.table.features[name].shape[:2])
        masked = self.masked.repeat(chosen[self.usable].sum(axis=1))
        return LabelledFrames(self.table.features, name, np.flatnonzero(chosen), masked)


def sampled(frames: Indices, most: int, seed: int) -> Indices:
    if len(frames) <= most:
        return frames
    return np.sort(np.random.default_rng(seed).choice(frames, most, replace=False))
