"""The compact detector: attention-pooled band energies, with a blind and a referenced verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from maskspeech.model.calibration import Calibrator, sigmoid
from maskspeech.model.graph import Graph
from maskspeech.model.scorer import Evidence, Features, Probabilities, Scorer


@dataclass(eq=False)
class CompactScorer(Scorer):
    kind = "compact"
    feature_names = ("bands",)

    calibrators: Mapping[str, Calibrator]  # one for each of the two heads
    encoder: Graph
    blind: Graph  # summed evidence → a score
    referenced: Graph | None = None  # summed evidence, and then the reference's → a score

    def __post_init__(self) -> None:
        self.uses_reference = self.referenced is not None
        if set(self.calibrators) != ({"blind", "referenced"} if self.uses_reference else {"blind"}):
            raise ValueError("its heads and its calibrators do not match")

    def chunk_sums(self, features: Features) -> Evidence:
        return self.encoder(features["bands"])

    def probability(self, sums: Evidence, reference_sums: Evidence | None = None) -> Probabilities:
        if reference_sums is None or self.referenced is None:
            return sigmoid(self.calibrators["blind"].log_odds(self.blind(sums), sums[:, 0]))
        score = self.referenced(np.hstack([sums, reference_sums]))
        return sigmoid(self.calibrators["referenced"].log_odds(score, sums[:, 0], reference_sums[:, 0]))
