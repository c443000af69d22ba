"""Frame experts: a router sends each frame to a linear expert, and a span's posterior is its frames' mean.

`generic` has one route, `phonetic` one for each macro-class, and `clusters` one for each k-means centre.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.features.phones.inventory import CLASSES
from maskspeech.features.phones.sets import CLASS
from maskspeech.model.scorer import Evidence, Features, Parts, Probabilities, Scorer

DESCRIPTORS = "compare130"
Indices = NDArray[np.intp]
_BATCH_CHUNKS = 8  # their distances to 1,024 centres stay in the processor's cache


@dataclass(frozen=True)
class Router:
    """It routes by the nearest of `centres`, or else by the class in the feature set `phones`, if any."""

    mean: Samples  # (130,), of the training frames
    scale: Samples
    phones: str
    centres: Samples | None = None  # (routes, 260)

    @property
    def count(self) -> int:
        if self.centres is not None:
            return len(self.centres)
        return len(CLASSES) if self.phones else 1

    def inputs(self, descriptors: Samples, rows: Indices) -> Samples:
        """Give (rows, 130 or 260) z-scores of these frames, counted through the chunks of (n, 96, 130)."""
        frames = descriptors.shape[1]
        if self.centres is not None:
            # A chunk's last frame has no successor, and shares the pair of the one before it.
            rows = (rows - (rows % frames == frames - 1))[:, None] + (0, 1)
        values = np.asarray(descriptors).reshape(-1, len(self.mean))[rows]
        values -= self.mean
        values /= self.scale
        return values.reshape(len(rows), rows.ndim * len(self.mean))

    def routes(self, features: Features, rows: Indices, inputs: Samples) -> Indices:
        if self.centres is not None:
            closeness = inputs @ self.centres.T
            closeness -= self._half_squares
            return closeness.argmax(axis=1)
        if self.phones:
            chunk, frame = np.divmod(rows, features[DESCRIPTORS].shape[1])
            return features[self.phones][chunk, frame, CLASS].astype(np.intp)
        return np.zeros(len(rows), np.intp)

    @cached_property
    def _half_squares(self) -> Samples:
        return np.square(np.asarray(self.centres)).sum(axis=1) / 2


@dataclass(frozen=True)
class Experts:
    weights: Samples  # (routes, 130 or 260)
    biases: Samples  # (routes,)
    fell_back: NDArray[np.bool_]  # (routes,), where the expert is a copy of the generic one

    def margins(self, inputs: Samples, routes: Indices) -> Samples:
        return np.vecdot(inputs, self.weights[routes]) + self.biases[routes]


@dataclass(frozen=True)
class IsotonicMaps:
    """Piecewise linear maps from an expert's margin to a posterior, flat beyond their ends."""

    knots: NDArray[np.float64]  # the margins of all maps, one map after another
    levels: NDArray[np.float64]
    sizes: Indices  # (maps,)
    map_of_route: Indices  # (routes,)

    def posteriors(self, margins: Samples, routes: Indices) -> Probabilities:
        posteriors, ends = np.empty(margins.shape), np.cumsum(self.sizes)
        for index, knots in enumerate(map(slice, ends - self.sizes, ends)):
            own = self.map_of_route[routes] == index
            posteriors[own] = np.interp(margins[own], self.knots[knots], self.levels[knots])
        return posteriors


@dataclass(frozen=True)
class FrameVerdicts:
    """Each is (chunks, 96)."""

    p_mask: Probabilities
    route: Indices
    fell_back: NDArray[np.bool_]


class ExpertsScorer(Scorer):
    """Its evidence is seconds, the sum of the frames' posteriors, and frames. It has no speech gate."""

    kind = "experts"

    def __init__(self, router: Router, experts: Experts, maps: IsotonicMaps) -> None:
        self.router, self.experts, self.maps = router, experts, maps
        self.feature_names = (DESCRIPTORS, router.phones) if router.phones else (DESCRIPTORS,)

    def frame_verdicts(self, features: Features) -> FrameVerdicts:
        chunks, frames, _ = features[DESCRIPTORS].shape
        total, step = chunks * frames, _BATCH_CHUNKS * frames
        margins, routes = np.empty(total, np.float32), np.empty(total, np.intp)
        for start in range(0, total, step):
            rows = np.arange(start, min(start + step, total))
            inputs = self.router.inputs(features[DESCRIPTORS], rows)
            routes[rows] = self.router.routes(features, rows, inputs)
            margins[rows] = self.experts.margins(inputs, routes[rows])
        margins, routes = margins.reshape(chunks, frames), routes.reshape(chunks, frames)
        return FrameVerdicts(self.maps.posteriors(margins, routes), routes, self.experts.fell_back[routes])

    def chunk_sums(self, features: Features) -> Evidence:
        p_mask = self.frame_verdicts(features).p_mask
        ones = np.ones(len(p_mask))
        return np.column_stack([ones, p_mask.sum(axis=1), ones * p_mask.shape[1]])

    def probability(self, sums: Evidence, reference_sums: Evidence | None = None) -> Probabilities:
        posteriors, frames = sums[:, 1], sums[:, 2]
        return np.divide(posteriors, frames, out=np.full(len(sums), 0.5), where=frames > 0).clip(0, 1)

    def parts(self) -> Parts:
        return Parts.of(self.router, self.experts, self.maps)

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        return cls(parts.build(Router), parts.build(Experts), parts.build(IsotonicMaps))
