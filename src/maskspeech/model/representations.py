"""One vector for each chunk: a feature set as it is, a bag of audio words, or an autoencoder's code."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from maskspeech.audio import Samples
from maskspeech.features.sets import feature_set
from maskspeech.model.graph import Graph
from maskspeech.model.scorer import Features, Parts, SharedFeatures

AUDEEP_THRESHOLDS_DB = (30, 45, 60, 75)  # below a chunk's maximum
NEAREST_WORDS = 10
_ENCODER_BATCH_CHUNKS = 128


class Representation(ABC):
    """Each kind is a dataclass, and is stored as the `Parts` of its fields."""

    kind: ClassVar[str]  # its name in the model file
    source: str  # the feature set that it reads

    @property
    def name(self) -> str:
        return self.kind

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def __call__(self, values: Samples) -> Samples:
        """(n, frames, columns) of its source → (n, width)."""

    @cached_property
    def digest(self) -> str:
        """Two representations have the same digest if they compute the same."""
        parts = Parts.of(self)
        contents = [*(array.tobytes() for array in parts.arrays.values()), *parts.graphs.values()]
        return hashlib.sha256(b"".join([f"{self.kind} {parts.settings}".encode(), *contents])).hexdigest()

    def vectors(self, features: Features) -> Samples:
        """Compute (n, width) once, however many members of a fusion ask for it."""
        derived = features.derived if isinstance(features, SharedFeatures) else {}
        if self.digest not in derived:
            derived[self.digest] = self(features[self.source])
        return derived[self.digest]


@dataclass
class Plain(Representation):
    """A feature set that has one frame for each chunk."""

    kind = "plain"
    source: str

    @property
    def name(self) -> str:
        return self.source

    @property
    def width(self) -> int:
        return len(feature_set(self.source).columns)

    def __call__(self, values: Samples) -> Samples:
        return values[:, 0]


@dataclass
class AudioWords(Representation):
    """log10(1 + count) of each word, where a frame counts for its ten nearest words in each codebook."""

    kind = "boaw"
    source = "compare130"
    mean: Samples  # (130,), of the training frames
    scale: Samples
    codebooks: Samples  # (2, words, 65): z-scores of the statics, and of the deltas

    @property
    def width(self) -> int:
        return self.codebooks.shape[0] * self.codebooks.shape[1]

    def __call__(self, values: Samples) -> Samples:
        books, words, columns = self.codebooks.shape
        half_squares = np.square(self.codebooks).sum(axis=2)[:, None] / 2
        transposed = np.ascontiguousarray(self.codebooks.mT)
        counts = np.empty((len(values), books, words), np.float32)
        # One chunk at a time, so that rounding does not depend on its neighbours in the batch.
        for chunk, frames in enumerate(values):
            scores = ((frames - self.mean) / self.scale).reshape(-1, books, columns).swapaxes(0, 1)
            distances = half_squares - scores @ transposed
            nearest = np.argpartition(distances, NEAREST_WORDS - 1)[..., :NEAREST_WORDS]
            counts[chunk] = [np.bincount(own.ravel(), minlength=words) for own in nearest]
        return np.log10(counts.reshape(-1, self.width) + 1)


def clipped_spectrograms(decibels: Samples, threshold_db: int) -> Samples:
    """Map `mel128` from −threshold to 0 dB onto −1 to 1.

    >>> clipped_spectrograms(np.array([-80.0, -15, 0]), 30).tolist()
    [-1.0, 0.0, 1.0]
    """
    return np.maximum(1 + 2 / threshold_db * decibels, -1)


@dataclass
class Encoder(Representation):
    """The encoding half of one of auDeep's autoencoders."""

    kind = "audeep"
    source = "mel128"
    encoder: Graph  # (n, 24, 128) clipped spectrograms → (n, units)
    threshold_db: int
    units: int
    facts: Mapping[str, Any] = field(default_factory=dict)  # how its training went

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.threshold_db}"

    @property
    def width(self) -> int:
        return self.units

    def __call__(self, values: Samples) -> Samples:
        codes = np.empty((len(values), self.units), np.float32)
        for start in range(0, len(values), _ENCODER_BATCH_CHUNKS):
            rows = slice(start, start + _ENCODER_BATCH_CHUNKS)
            codes[rows] = self.encoder(clipped_spectrograms(values[rows], self.threshold_db))
        return codes


KINDS: Mapping[str, type[Representation]] = {each.kind: each for each in (Plain, AudioWords, Encoder)}
