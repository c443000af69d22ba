"""Low-level aggregation: a network judges each frame, and a span's frames vote or are averaged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.model.calibration import Calibrator, sigmoid
from maskspeech.model.graph import Graph
from maskspeech.model.scorer import Evidence, Features, Probabilities, Scorer

Aggregation = Literal["vote", "mean"]
AGGREGATIONS: tuple[Aggregation, ...] = get_args(Aggregation)
SECONDS, VOTES, SOFTMAX, FRAMES = range(4)  # the columns of the evidence

LEAST_F0 = 1e-8
_F0_COLUMN = 0  # of compare130
_CHUNKS_AT_ONCE = 8  # so that the widest layer's output stays in the processor's cache
_TIE = 1e-6  # in votes; a short last chunk makes them fractions


def kept_frames(chunks: Samples, vad: bool) -> NDArray[np.bool_]:
    """Flag (n, frames). `vad` keeps the voiced ones, or all those of a chunk that has none."""
    if not vad:
        return np.ones(chunks.shape[:2], bool)
    voiced = chunks[:, :, _F0_COLUMN] > LEAST_F0
    return voiced | ~voiced.any(axis=1, keepdims=True)


def frame_evidence(network: Callable[[Samples], Samples], chunks: Samples, vad: bool) -> Evidence:
    """`network` takes (frames, columns), and gives the softmax of `mask` for each frame."""
    sums = np.empty((len(chunks), FRAMES + 1))
    for start in range(0, len(chunks), _CHUNKS_AT_ONCE):
        rows = slice(start, start + _CHUNKS_AT_ONCE)
        kept = kept_frames(chunks[rows], vad)
        softmax = np.zeros(kept.shape)
        softmax[kept] = network(chunks[rows][kept])
        votes = (softmax > 0.5).sum(axis=1)
        sums[rows] = np.column_stack([np.ones(len(kept)), votes, softmax.sum(axis=1), kept.sum(axis=1)])
    return sums


def margin(sums: Evidence, aggregation: Aggregation) -> NDArray[np.float64]:
    """The margin lies from −1 to 1, and means `mask` from 0 up. The mean softmax breaks a tied vote.

    >>> margin(np.array([[1, 3, 1.6, 4], [1, 2, 1.6, 4]]), "vote").round(2).tolist()
    [0.5, -0.05]
    """
    votes, softmax, frames = np.asarray(sums, np.float64)[:, VOTES:].T
    divisor = np.where(frames > 0, frames, 1)
    mean = (2 * softmax - frames) / divisor
    lead = 2 * votes - frames
    return mean if aggregation == "mean" else np.where(abs(lead) < _TIE, mean, lead) / divisor


@dataclass
class FrameNetworkScorer(Scorer):
    """It scores every chunk, with no speech gate. Calibrators have no bias, so they move no decision."""

    kind = "frame-network"

    network: Graph
    features: str
    vad: bool
    aggregation: Aggregation
    calibrators: Mapping[Aggregation, Calibrator]

    def __post_init__(self) -> None:
        self.feature_names = (self.features,)
        if self.aggregation not in self.calibrators:
            raise ValueError(f"there is no calibrator for the aggregation {self.aggregation!r}")

    def chunk_sums(self, features: Features) -> Evidence:
        return frame_evidence(self.network, features[self.features], self.vad)

    def probability(self, sums: Evidence, reference_sums: Evidence | None = None) -> Probabilities:
        calibrator = self.calibrators[self.aggregation]
        return sigmoid(calibrator.log_odds(margin(sums, self.aggregation), sums[:, SECONDS]))
