"""Hearing a recording once, and keeping only its evidence."""

from dataclasses import dataclass

import numpy as np

from maskspeech import progress
from maskspeech.audio import Recording, chunk_batches
from maskspeech.detection.bandwidth import bandwidth_hz, bandwidth_sums
from maskspeech.features.sets import feature_set
from maskspeech.model.scorer import Evidence, Scorer


@dataclass(frozen=True)
class Heard:
    """A row for each second."""

    evidence: Evidence
    bandwidth: Evidence
    duration: float
    rate: int  # the source's own
    warnings: tuple[str, ...] = ()

    def total(self, start: int = 0, end: int | None = None) -> Evidence:
        return self.evidence[start:end].sum(axis=0, dtype=np.float64)

    def bandwidth_hz(self, start: int = 0, end: int | None = None) -> int:
        return bandwidth_hz(self.bandwidth[start:end].sum(axis=0, dtype=np.float64), self.rate)


def hear(scorer: Scorer, recording: Recording) -> Heard:
    rate, stated_seconds = recording.header()
    sets = {name: feature_set(name).of_recording(recording.path) for name in {"bands", *scorer.feature_names}}
    _keep_freed_memory()
    evidence, bandwidth, duration = [], [], 0.0
    with progress.task(recording.name, stated_seconds) as advance:
        for chunks in chunk_batches(recording.blocks()):
            features = {name: compute(chunks, duration) for name, compute in sets.items()}
            evidence.append(scorer.evidence(features, chunks.seconds))
            bandwidth.append(bandwidth_sums(features["bands"]) * chunks.seconds[:, None])
            seconds = float(chunks.seconds.sum(dtype=np.float64))
            duration += seconds
            advance(seconds)
    return Heard(
        np.concatenate(evidence), np.concatenate(bandwidth), duration, rate, tuple(recording.warnings)
    )


def _keep_freed_memory() -> None:
    """Once a large block is freed, glibc stops handing back each batch's arrays: a third faster."""
    np.empty(16 << 20, np.uint8)
