"""Phone confusions, the perceptual score of the second paper's section 6.1, beside a control."""

from collections.abc import Mapping, Sequence

import numpy as np

from maskspeech.comparison.jackknife import MOST_STRETCHES, Groups, Ratios, reach
from maskspeech.comparison.phonetic.edits import GAP
from maskspeech.comparison.result import Confusion, ConfusionCounts, Confusions, interval_around, rounded
from maskspeech.features.phones.inventory import CLASS_OF_PHONE, CLASSES, PHONES, SILENCE
from maskspeech.features.phones.segments import Labels
from maskspeech.support.intervals import share_interval

Counts = Mapping[str, Mapping[str, int]]  # clear phone → phone heard → how often

_PHONES_PER_STRETCH = 8
_MOST_LEADING = 10
_LEAST_COUNT, _LEAST_OCCURRENCES = 2, 5  # below these, a rate says nothing
_SAME_CLASS = CLASS_OF_PHONE[:, None] == CLASS_OF_PHONE
_Z = 1.96


class ConfusionTally:
    """The masked side is column 0, and the control column 1."""

    def __init__(self) -> None:
        self.matrices, self.rates = np.zeros((2, len(PHONES), len(PHONES)), np.int64), Ratios(2)
        self.recorded_controls: set[bool] = set()

    def add(self, groups: Groups, steps: Sequence[Labels], recorded_control: bool) -> None:
        """`steps` aligns the clear side's phones with the masked side's, and then with any control's."""
        phones = int(np.count_nonzero(steps[0][:, 0] != GAP))
        stretches = int(np.clip(phones // _PHONES_PER_STRETCH, 1, MOST_STRETCHES))
        swaps, pairs = np.zeros((2, stretches, 2))
        for column, side in enumerate(steps):
            np.add.at(self.matrices[column], tuple(side.T), 1)
            clear, heard = side[side[:, 0] != GAP].T
            stretch = np.arange(phones) * stretches // max(phones, 1)
            np.add.at(pairs[:, column], stretch, heard != GAP)
            np.add.at(swaps[:, column], stretch, (heard != GAP) & (heard != clear))
        self.rates.add(groups, swaps, pairs)
        if len(steps) > 1:
            self.recorded_controls.add(recorded_control)

    def summary(self) -> Confusions | None:
        swaps, pairs = self.rates.sums.sum(axis=0), self.rates.weights.sum(axis=0)
        if not pairs[0] or (self.recorded_controls and not pairs[1]):
            return None
        masked, control = self._counts(0), self._counts(1)
        most_confused = leading(masked.counts, control.counts)[:_MOST_LEADING]
        if not self.recorded_controls:
            return Confusions(masked, control, "none", masked.rate, None, False, most_confused)
        differences = self.rates.replicated() @ [1, -1]
        # A few groups may agree by luck, so the interval is never narrower than the binomial one.
        least = _Z * float(np.linalg.norm(np.sqrt(swaps * (1 - swaps / pairs) + 1) / pairs))
        half = max(reach(differences, self.rates.weights[:, 0]), least)
        recorded = self.recorded_controls
        return Confusions(
            masked,
            control,
            "both" if len(recorded) > 1 else "recording" if True in recorded else "delayed copy",
            rounded(differences[0], 4),
            interval_around(differences[0], half, 4, (-1, 1)),
            bool(abs(differences[0]) > half),
            most_confused,
        )

    def _counts(self, column: int) -> ConfusionCounts:
        matrix = self.matrices[column].copy()
        insertions, deletions = int(matrix[GAP].sum()), int(matrix[:, GAP].sum())
        matrix[GAP] = matrix[:, GAP] = 0
        swaps = matrix - np.diag(matrix.diagonal())
        within, occurrences = (
            np.bincount(CLASS_OF_PHONE, each.sum(axis=1)) for each in (swaps * _SAME_CLASS, matrix)
        )
        hits, trials = self.rates.sums[:, column], self.rates.weights[:, column]
        interval = share_interval(hits, trials) if trials.any() else None
        return ConfusionCounts(
            rate=rounded(swaps.sum() / max(matrix.sum(), 1), 4),
            rate_interval=interval and (rounded(interval[0], 4), rounded(interval[1], 4)),
            aligned=int(matrix.sum()),
            within_class=int(within.sum()),
            between_classes=int(swaps[~_SAME_CLASS].sum()),
            insertions=insertions,
            deletions=deletions,
            within_class_rates={
                name: rounded(within[index] / occurrences[index], 4) if occurrences[index] else None
                for index, name in enumerate(CLASSES)
                if index != SILENCE
            },
            counts={
                PHONES[clear]: {PHONES[heard]: int(row[heard]) for heard in np.flatnonzero(row)}
                for clear, row in enumerate(matrix)
                if row.any()
            },
        )


def leading(masked: Counts, control: Counts) -> list[Confusion]:
    """Lists the confusions that occur often enough to count, the highest rate first."""
    confusions = []
    for clear, row in masked.items():
        occurrences = sum(row.values())
        for heard, count in row.items():
            if heard != clear and count >= _LEAST_COUNT and occurrences >= _LEAST_OCCURRENCES:
                same_class = bool(_SAME_CLASS[PHONES.index(clear), PHONES.index(heard)])
                rate, in_control = rounded(count / occurrences, 4), control.get(clear, {}).get(heard, 0)
                confusions.append(Confusion(clear, heard, same_class, rate, count, occurrences, in_control))
    return sorted(confusions, key=lambda confusion: (-confusion.rate, -confusion.count))
