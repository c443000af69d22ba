"""Hearing a recording once, and keeping only its evidence."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maskspeech import progress
from maskspeech.audio import Chunks, Recording, Samples, chunk_batches
from maskspeech.detection.bandwidth import BANDWIDTH_SUMS, bandwidth_hz, bandwidth_sums
from maskspeech.features.sets import feature_set
from maskspeech.model.scorer import Evidence, Scorer


@dataclass(frozen=True)
class Heard:
    rows: Samples  # one for each second, as `Ear` gives them
    duration: float
    rate: int  # the source's own
    warnings: tuple[str, ...] = ()

    @property
    def evidence(self) -> Evidence:
        return self.rows[:, BANDWIDTH_SUMS:]

    def total(self, start: int = 0, end: int | None = None) -> Evidence:
        return self.evidence[start:end].sum(axis=0, dtype=np.float64)

    def bandwidth_hz(self, start: int = 0, end: int | None = None) -> int:
        return bandwidth_hz(self.rows[start:end, :BANDWIDTH_SUMS].sum(axis=0, dtype=np.float64), self.rate)


class Ear:
    """Chunks → a row for each: the sums that tell the bandwidth, then the scorer's evidence."""

    def __init__(self, scorer: Scorer, path: Path | None = None) -> None:
        self._scorer = scorer
        self._sets = {name: feature_set(name).of_recording(path) for name in {"bands", *scorer.feature_names}}
        self.seconds = 0.0

    def rows(self, chunks: Chunks) -> Samples:
        features = {name: compute(chunks, self.seconds) for name, compute in self._sets.items()}
        self.seconds += float(chunks.seconds.sum(dtype=np.float64))
        bandwidth = bandwidth_sums(features["bands"]) * chunks.seconds[:, None]
        return np.hstack([bandwidth, self._scorer.evidence(features, chunks.seconds)], dtype=np.float32)


def hear(scorer: Scorer, recording: Recording) -> Heard:
    rate, stated_seconds = recording.header()
    ear = Ear(scorer, recording.path)
    _keep_freed_memory()
    rows = []
    with progress.task(recording.name, stated_seconds) as advance:
        for chunks in chunk_batches(recording.blocks()):
            rows.append(ear.rows(chunks))
            advance(len(chunks.seconds))
    return Heard(np.concatenate(rows), ear.seconds, rate, tuple(recording.warnings))


def _keep_freed_memory() -> None:
    """Once a large block is freed, glibc stops handing back each batch's arrays: a third faster."""
    np.empty(16 << 20, np.uint8)
