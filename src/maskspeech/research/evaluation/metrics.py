"""Metrics as plain functions. Classes are ordered clear, mask. What is undefined is None, never a number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

CALIBRATION_BINS = 10


def confusion(masked: ArrayLike, says_mask: ArrayLike) -> NDArray[np.int64]:
    """Count items in a (2, 2) matrix, in which a row is the truth and a column the decision."""
    return confusion_by_group(masked, says_mask, np.zeros(np.shape(masked), int)).sum(axis=0)


def confusion_by_group(masked: ArrayLike, says_mask: ArrayLike, groups: ArrayLike) -> NDArray[np.int64]:
    """Return a confusion matrix for each group, as (groups, 2, 2), in the order of the sorted groups."""
    names, group = np.unique(np.asarray(groups), return_inverse=True)
    cell = 4 * group + 2 * np.asarray(masked, int) + np.asarray(says_mask, int)
    return np.bincount(cell, minlength=4 * len(names)).reshape(-1, 2, 2)


def recalls(counts: ArrayLike) -> list[float | None]:
    return [
        float(row[index] / row.sum()) if row.sum() else None for index, row in enumerate(np.asarray(counts))
    ]


def uar(counts: ArrayLike) -> float | None:
    """Compute the unweighted average recall of a confusion matrix.

    >>> uar([[9, 1], [5, 5]]), uar([[9, 1], [0, 0]])
    (0.7, None)
    """
    clear, mask = recalls(counts)
    return None if clear is None or mask is None else (clear + mask) / 2


def auc(masked: ArrayLike, scores: ArrayLike) -> float | None:
    """Compute the chance that a masked item scores above a clear one. A tie counts half."""
    masked, scores = np.asarray(masked, bool), np.asarray(scores)
    if masked.all() or not masked.any():
        return None
    clear = np.sort(scores[~masked])
    below = np.searchsorted(clear, scores[masked], "left") + np.searchsorted(clear, scores[masked], "right")
    return float(below.mean() / (2 * len(clear)))


def roc_curve(masked: ArrayLike, scores: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the shares of clear and of masked items called mask, as the threshold falls. It needs both."""
    counts = confusion_by_group(masked, masked, -np.asarray(scores)).sum(axis=2)
    shares = np.vstack([[0, 0], counts.cumsum(axis=0)]) / counts.sum(axis=0)
    return shares[:, 0], shares[:, 1]


def balanced_weights(masked: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the weights of a clear and of a masked item that make the classes count equally, as in UAR."""
    return len(masked) / 2 / np.bincount(masked, minlength=2)


@dataclass(frozen=True)
class Bin:
    n: int
    p_mask: float  # the mean probability that the model gave
    masked: float  # the share of the items that were masked
    weight: float


@dataclass(frozen=True)
class Calibration:
    error: float  # the expected calibration error
    brier: float
    bins: list[Bin]  # without the empty ones


def calibration(masked: ArrayLike, p_mask: ArrayLike) -> Calibration | None:
    """Both classes weigh alike, since `p_mask` assumes even odds."""
    masked, p_mask = np.asarray(masked, bool), np.asarray(p_mask, float)
    if masked.all() or not masked.any():
        return None
    weights = balanced_weights(masked)[masked.astype(int)] / len(masked)
    index = np.minimum((p_mask * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    bins = []
    for inside in (index == each for each in np.unique(index)):
        stated, true = np.average([p_mask[inside], masked[inside]], axis=1, weights=weights[inside]).tolist()
        bins.append(Bin(int(inside.sum()), stated, true, float(weights[inside].sum())))
    error = sum(each.weight * abs(each.p_mask - each.masked) for each in bins)
    return Calibration(error, float(weights @ (p_mask - masked) ** 2), bins)
