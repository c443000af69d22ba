"""A linear SVM on one vector for each chunk: the challenge's baselines, and the composite system."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.model.representations import KINDS, Representation
from maskspeech.model.scorer import Evidence, Features, Parts, Probabilities, Scorer

T = TypeVar("T")


@dataclass(frozen=True)
class Classifier:
    """Min-max scaling about the training mean, the SVM, and the isotonic map from its margin."""

    centre: Samples  # (width,)
    span: Samples  # (width,), the training maximum minus the minimum
    weights: NDArray[np.float64]  # (width,)
    bias: NDArray[np.float64]  # (1,)
    knots: NDArray[np.float64]
    levels: NDArray[np.float64]

    @classmethod
    def identity(cls) -> Self:
        """Pass on a single value that is a probability already."""
        ends = np.array([0.0, 1.0])
        return cls(np.zeros(1, np.float32), np.ones(1, np.float32), np.ones(1), np.zeros(1), ends, ends)

    def posteriors(self, vectors: Samples) -> Probabilities:
        margins = ((vectors - self.centre) / self.span) @ self.weights + self.bias
        return np.interp(margins, self.knots, self.levels)


class LinearScorer(Scorer):
    """Its evidence is seconds and the sum of the chunks' posteriors. It has no speech gate."""

    kind = "linear"

    def __init__(self, representations: Sequence[Representation], classifier: Classifier) -> None:
        self.representations, self.classifier = tuple(representations), classifier
        self.feature_names = tuple(dict.fromkeys(each.source for each in representations))
        if (width := sum(each.width for each in representations)) != len(classifier.weights):
            raise ValueError(f"it has {len(classifier.weights)} weights for {width} values")

    def chunk_sums(self, features: Features) -> Evidence:
        vectors = np.hstack([each.vectors(features) for each in self.representations])
        return np.column_stack([np.ones(len(vectors)), self.classifier.posteriors(vectors)])

    def probability(self, sums: Evidence, reference_sums: Evidence | None = None) -> Probabilities:
        seconds, posteriors = sums.T
        return np.divide(posteriors, seconds, out=np.full(len(sums), 0.5), where=seconds > 0).clip(0, 1)

    def parts(self) -> Parts:
        """The entries of each representation are stored with its index before their names."""
        parts, settings = Parts.of(self.classifier), []
        for index, representation in enumerate(self.representations):
            own = Parts.of(representation)
            settings.append({"kind": representation.kind, "settings": own.settings})
            parts.arrays.update({f"{index}-{name}": array for name, array in own.arrays.items()})
            parts.graphs.update({f"{index}-{name}": graph for name, graph in own.graphs.items()})
        return Parts({"representations": settings}, parts.arrays, parts.graphs)

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        representations = [
            Parts(own["settings"], _own(parts.arrays, at), _own(parts.graphs, at)).build(KINDS[own["kind"]])
            for at, own in enumerate(parts.settings["representations"])
        ]
        return cls(representations, Parts(arrays=parts.arrays).build(Classifier))


def _own(entries: Mapping[str, T], index: int) -> dict[str, T]:
    prefix = f"{index}-"
    return {name.removeprefix(prefix): value for name, value in entries.items() if name.startswith(prefix)}
