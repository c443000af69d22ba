"""Low-level aggregation: a network judges each frame, and a span's frames vote or are averaged."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.model.calibration import Calibrator, sigmoid
from maskspeech.model.graph import Graph
from maskspeech.model.scorer import Evidence, Features, Parts, Probabilities, Scorer

Aggregation = Literal["vote", "mean"]
AGGREGATIONS: tuple[Aggregation, ...] = get_args(Aggregation)
SECONDS, VOTES, SOFTMAX, FRAMES = range(4)  # the columns of the evidence

LEAST_F0 = 1e-8
_F0_COLUMN = 0  # of compare130
_CHUNKS_AT_ONCE = 8  # so that the widest layer's output stays in the processor's cache
_TIE = 1e-6  # in votes; a short last chunk makes them fractions


def kept_frames(chunks: Samples, vad: bool) -> NDArray[np.bool_]:
    """(n, frames). With `vad` the voiced ones, or all those of a chunk that has none."""
    if not vad:
        return np.ones(chunks.shape[:2], bool)
    voiced = chunks[:, :, _F0_COLUMN] > LEAST_F0
    return voiced | ~voiced.any(axis=1, keepdims=True)


def frame_sums(softmax: NDArray[np.floating], kept: NDArray[np.bool_]) -> Evidence:
    """The evidence of whole chunks, from the mask's softmax for each kept frame, in their order."""
    by_frame = np.zeros(kept.shape)
    by_frame[kept] = softmax
    votes = (by_frame > 0.5).sum(axis=1)
    return np.column_stack([np.ones(len(kept)), votes, by_frame.sum(axis=1), kept.sum(axis=1)])


def margin(sums: Evidence, aggregation: Aggregation) -> NDArray[np.float64]:
    """From −1 to 1; from 0 up, the decision is `mask`. The mean softmax breaks a tied vote.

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
    """Scores every chunk, with no speech gate. Calibrators have no bias, so they move no decision."""

    kind = "frame-network"

    graph: Graph  # (frames, columns) → (frames,), the softmax of `mask`
    features: str
    vad: bool = False
    aggregation: Aggregation = "vote"
    calibrators: Mapping[Aggregation, Calibrator] = field(
        default_factory=lambda: dict.fromkeys(AGGREGATIONS, Calibrator())
    )

    def __post_init__(self) -> None:
        self.feature_names = (self.features,)
        if self.aggregation not in self.calibrators:
            raise ValueError(f"there is no calibrator for the aggregation {self.aggregation!r}")

    def chunk_sums(self, features: Features) -> Evidence:
        chunks = features[self.features]
        sums = np.empty((len(chunks), FRAMES + 1))
        for start in range(0, len(chunks), _CHUNKS_AT_ONCE):
            rows = slice(start, start + _CHUNKS_AT_ONCE)
            kept = kept_frames(chunks[rows], self.vad)
            sums[rows] = frame_sums(self.graph(chunks[rows][kept]), kept)
        return sums

    def probability(self, sums: Evidence, reference_sums: Evidence | None = None) -> Probabilities:
        calibrator = self.calibrators[self.aggregation]
        return sigmoid(calibrator.log_odds(margin(sums, self.aggregation), sums[:, SECONDS]))

    def parts(self) -> Parts:
        settings = {"features": self.features, "vad": self.vad, "aggregation": self.aggregation}
        calibrators = {name: asdict(calibrator) for name, calibrator in self.calibrators.items()}
        return Parts(settings | {"calibrators": calibrators}, graphs={"network": self.graph.serialised})

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        settings = dict(parts.settings)
        calibrators = {name: Calibrator(**values) for name, values in settings.pop("calibrators").items()}
        return cls(Graph(parts.graphs["network"]), calibrators=calibrators, **settings)
