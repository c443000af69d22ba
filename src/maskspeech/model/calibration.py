"""From a score to a probability, given how much speech the score rests on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

_SUREST = 1e-6


def sigmoid(log_odds: ArrayLike) -> NDArray[np.float64]:
    return 0.5 + 0.5 * np.tanh(np.asarray(log_odds, np.float64) / 2)


def logit(probability: ArrayLike) -> NDArray[np.float64]:
    bounded = np.clip(np.asarray(probability, np.float64), _SUREST, 1 - _SUREST)
    return np.log(bounded / (1 - bounded))


@dataclass(frozen=True)
class Calibrator:
    """It scales a score by a positive factor, which is smaller for short speech or a short reference."""

    log_scale: float = 0.0
    short_speech: float = 0.0
    short_reference: float = 0.0
    bias: float = 0.0

    def log_odds(
        self, score: ArrayLike, seconds: ArrayLike, reference_seconds: ArrayLike = np.inf
    ) -> NDArray[np.float64]:
        shortness = self.short_speech / (1 + np.asarray(seconds, np.float64))
        shortness = shortness + self.short_reference / (1 + np.asarray(reference_seconds, np.float64))
        return np.exp(self.log_scale - shortness) * np.asarray(score, np.float64) + self.bias
