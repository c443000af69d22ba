"""The logistic regressions that turn scores into probabilities. They are fitted on held-out speakers."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize

from maskspeech.model.calibration import Calibrator, sigmoid
from maskspeech.model.decision import Regression, Term
from maskspeech.research.evaluation.metrics import balanced_weights

_PULL = 0.002  # a penalty that fixes the parameters which the data leave open, as when all spans are 1 s
_WEIGHT_PULL = 5e-4  # towards zero, on the weights of standardised inputs
_RANGE = (0.002, 0.998)


def fit_calibrator(
    scores: NDArray[np.floating],
    masked: ArrayLike,
    seconds: ArrayLike,
    reference_seconds: ArrayLike = np.inf,
    *,
    keep_decisions: bool = False,
) -> Calibrator:
    """Both classes weigh alike, so probabilities assume even odds. `keep_decisions` fits no bias."""
    labels = np.asarray(masked, bool)
    signs = np.where(labels, 1, -1)
    weights = balanced_weights(labels)[labels.astype(int)] / len(labels)

    def loss(values: NDArray[np.float64]) -> float:
        log_odds = Calibrator(*values).log_odds(scores, seconds, reference_seconds)
        return float(weights @ np.logaddexp(0, -signs * log_odds) + _PULL * values[1:] @ values[1:])

    bounds = [(-6, 6), (-3, 3), (-3, 3), (0, 0) if keep_decisions else (-5, 5)]
    return Calibrator(*(round(float(value), 5) for value in minimize(loss, np.zeros(4), bounds=bounds).x))


def fit_regression(
    rows: Sequence[Mapping[str, float]], masked: ArrayLike, weights: ArrayLike, signs: Mapping[str, int]
) -> Regression:
    """`masked` is the share of each row's speech that is masked. `signs` fixes the signs of some weights."""
    names, targets = list(rows[0]), np.asarray(masked, np.float64)
    shares = np.asarray(weights, np.float64) / np.sum(weights)
    values = np.array([[row[name] for name in names] for row in rows], np.float64)
    lowest, highest = np.quantile(values, _RANGE, axis=0)
    values = values.clip(lowest, highest)
    means, scales = values.mean(axis=0), values.std(axis=0) + 1e-9
    inputs = np.column_stack([(values - means) / scales, np.ones(len(values))])

    def loss(fitted: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, pull = inputs @ fitted, _WEIGHT_PULL * np.append(fitted[:-1], 0)
        errors = np.logaddexp(0, log_odds) - targets * log_odds
        return shares @ errors + pull @ fitted, inputs.T @ (shares * (sigmoid(log_odds) - targets)) + 2 * pull

    bounds = [{1: (0, None), -1: (None, 0), 0: (None, None)}[signs.get(name, 0)] for name in (*names, "")]
    fitted = minimize(loss, np.zeros(len(names) + 1), jac=True, bounds=bounds).x
    slopes = fitted[:-1] / scales
    usual = np.average(values, axis=0, weights=shares * targets + 1e-12)
    terms = np.column_stack([slopes, lowest, usual, highest]).round(4).tolist()
    bias = round(float(fitted[-1] - slopes @ means), 4)
    return Regression(bias, {name: Term(*term) for name, term in zip(names, terms, strict=True)})
