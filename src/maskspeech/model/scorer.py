"""What every detector is: chunks → evidence that adds up → a probability for any sum."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.features.sets import feature_set
from maskspeech.model.calibration import Calibrator, logit
from maskspeech.model.graph import Graph

T = TypeVar("T", bound=Any)
Features = Mapping[str, Samples]  # feature set's name → (n, frames, columns)
Evidence = NDArray[np.floating]  # (n, d); column 0 is seconds of speech
Probabilities = NDArray[np.float64]

LEAST_SPEECH_SECONDS = 0.02
_ROWS_AT_ONCE = 2048


class SharedFeatures(dict[str, Samples]):
    """One batch of features, and what the members of a fusion have derived from it so far."""

    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self.derived: dict[str, Samples] = features.derived if isinstance(features, SharedFeatures) else {}


@dataclass(frozen=True)
class Parts:
    """A scorer as it is stored: JSON settings, arrays, ONNX graphs, and other scorers."""

    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)
    members: tuple["Scorer", ...] = ()

    @classmethod
    def of(cls, *holders: Any) -> Self:
        """Sort the fields of these dataclasses by their types. Their names are part of the file format."""
        parts = cls()
        values = {each.name: getattr(holder, each.name) for holder in holders for each in fields(holder)}
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                parts.arrays[name] = value
            elif isinstance(value, Graph):
                parts.graphs[name] = value.serialised
            elif name == "calibrators":
                parts.settings[name] = {key: asdict(each) for key, each in value.items()}
            elif value is not None:
                parts.settings[name] = value
        return parts

    def build(self, kind: type[T]) -> T:
        """Make a dataclass again from the parts that have the names of its fields."""
        graphs = {name: Graph(each) for name, each in self.graphs.items()}
        values: dict[str, Any] = {**self.settings, **self.arrays, **graphs}
        if "calibrators" in values:
            values["calibrators"] = {key: Calibrator(**each) for key, each in values["calibrators"].items()}
        return kind(**{each.name: values[each.name] for each in fields(kind) if each.name in values})


class Scorer(ABC):
    kind: ClassVar[str]  # its name in the model file
    feature_names: tuple[str, ...]
    uses_reference: bool = False

    @abstractmethod
    def chunk_sums(self, features: Features) -> Evidence:
        """Compute (n, d) for whole chunks, each from that chunk alone."""

    @abstractmethod
    def probability(self, sums: Evidence, reference_sums: Evidence | None = None) -> Probabilities:
        """Give the probability of a mask for each row of summed evidence, even for a row of zeros."""

    def parts(self) -> Parts:
        return Parts.of(self)

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        return parts.build(cls)

    def leaves(self) -> list["Scorer"]:
        """List the scorers inside a fusion, at any depth. Any other scorer gives itself."""
        return [self]

    def log_odds(self, sums: Evidence, reference_sums: Evidence | None = None) -> NDArray[np.float64]:
        """Give one for each row of `sums`. The reference is one row for all, or one for each."""
        references = None if reference_sums is None else np.broadcast_to(reference_sums, sums.shape)
        blocks = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(sums), _ROWS_AT_ONCE))
        found = [self.probability(sums[at], None if references is None else references[at]) for at in blocks]
        return logit(np.concatenate(found))

    @cached_property
    def evidence_width(self) -> int:
        sets = map(feature_set, self.feature_names)
        blank = {each.name: np.zeros((1, each.frames, len(each.columns)), np.float32) for each in sets}
        return self.chunk_sums(blank).shape[1]

    def evidence(self, features: Features, seconds: Samples) -> Evidence:
        """A short last chunk counts for as much real audio as it holds."""
        return self.chunk_sums(features) * seconds[:, None]
