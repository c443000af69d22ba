"""95 % intervals from leaving out one group of the speech at a time.

Pairs are added into a fixed number of groups as they are measured, so memory does not grow with them.
A *replicated* figure is an array whose first row is from all the groups, and row 1 + g from all but group g.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from maskspeech.comparison.spectrum.bands import Floats

Unit = Literal["speakers", "pairs", "stretches"]
Groups = NDArray[np.intp]  # the group of each of a pair's stretches

LEAST_UNITS = 5  # With fewer speakers or pairs than this, the next smaller unit is left out instead.
MOST_STRETCHES = 20  # A pair's speech is cut into at most so many.
GROUPS = (LEAST_UNITS - 1) * MOST_STRETCHES
RISK = 0.05


def grouping(speakers: Sequence[str | None]) -> tuple[Unit, Groups]:
    """From each clear recording's speaker, gives the unit to leave out and a row of groups for each.

    All masks share these groups, so that they are compared on the same speech.
    """
    if len(speakers) < LEAST_UNITS:
        return "stretches", np.arange(GROUPS).reshape(-1, MOST_STRETCHES)
    numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(speakers))}
    by_speaker = len(numbers) >= LEAST_UNITS
    groups = np.array([numbers[speaker] for speaker in speakers] if by_speaker else range(len(speakers)))
    return "speakers" if by_speaker else "pairs", np.tile(groups[:, None] % GROUPS, MOST_STRETCHES)


class Ratios:
    """Weighted means of several columns, kept as sums for each group."""

    def __init__(self, columns: int) -> None:
        self.sums, self.weights = np.zeros((2, GROUPS, columns))

    def add(self, groups: Groups, sums: Floats, weights: Floats) -> None:
        """The sums and the weights have a row for each stretch of the pair."""
        np.add.at(self.sums, groups[: len(sums)], sums)
        np.add.at(self.weights, groups[: len(sums)], weights)

    def replicated(self) -> Floats:
        """(1 + groups, columns); NaN in a column without weight."""
        sums, weights = (
            each.sum(axis=0) - np.pad(each, ((1, 0), (0, 0))) for each in (self.sums, self.weights)
        )
        means = np.divide(sums, weights, out=np.full_like(sums, np.nan), where=weights > 1e-9)
        return np.where(np.isnan(means), means[0], means)


def reach(replicated: Floats, weights: Floats, allowance: float = 0.0, risk: float = RISK) -> float:
    """Half the interval's width. It is infinite with one group, and 0 for a curve that was not measured.

    `weights` are the groups'. `allowance` is the standard deviation of an error that all groups share.
    """
    groups = np.count_nonzero(weights)
    if groups < 2:
        return np.inf if groups else 0.0
    variance = float(np.square(replicated[1:] - replicated[0]).sum()) * (groups - 1) / groups
    # Groups with most of the speech count as fewer groups (Kish's effective number).
    freedom = max(1.0, weights.sum() ** 2 / (weights @ weights) - 1)
    sampled, shared = stdtrit([freedom, np.inf], 1 - risk / 2)
    return float(np.hypot(sampled * np.sqrt(variance), shared * allowance))
