"""Predictions → every figure that an evaluation reports."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from maskspeech.research.corpus.items import LABELS, Classes
from maskspeech.research.evaluation import metrics
from maskspeech.research.evaluation.metrics import Calibration
from maskspeech.research.evaluation.predict import Predictions
from maskspeech.support.intervals import Interval, difference_interval, share_interval, uar_interval

DEFAULT_SEED = 0
SIMULATED_WARNING = "the masks are simulated, so this score does not show how real masks would fare"


@dataclass(frozen=True)
class SpeakerScore:
    speaker: str
    n: int
    uar: float | None
    recall: dict[str, float | None]


@dataclass(frozen=True)
class Pairs:
    n: int
    in_order: float  # the share whose masked side has the higher p_mask; a tie counts half
    interval: Interval | None


@dataclass(frozen=True)
class Difference:
    """One model's UAR minus another's, on the same items."""

    other_uar: float | None
    difference: float | None
    interval: Interval | None


@dataclass(frozen=True)
class Scores:
    """Shares run from 0 to 1. A figure that is None has its reason in `undefined`."""

    classes: Classes
    n: int
    uar: float | None
    uar_interval: Interval | None
    recall: dict[str, float | None]
    confusion: list[list[int]]  # rows are the truth and columns the decision, each in the order of `classes`
    auc: float | None
    calibration: Calibration | None
    pairs: Pairs | None
    speakers: list[SpeakerScore]
    resampled: Literal["speakers", "items"]
    n_no_speech: int  # counted as wrong
    n_unlabelled: int  # not counted, nor part of n
    n_with_reference: int
    simulated: bool  # False means that the corpus does not say
    undefined: dict[str, str]
    warnings: list[str]  # to be shown wherever the scores are

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def score(
    predictions: Predictions,
    seed: int = DEFAULT_SEED,
    *,
    classes: Classes = LABELS,
    simulated: bool = False,
    warnings: Sequence[str] = (),
) -> Scores:
    known = predictions.labelled
    masked, spoken = known.label == 1, ~np.isnan(known.p_mask)
    groups, resampling_warning = _resampling_groups(known)
    by_group = _confusions(known, groups)
    counts = by_group.sum(axis=0)
    notes = [SIMULATED_WARNING if simulated else None, *warnings, resampling_warning if len(known) else None]
    scores = Scores(
        classes=classes,
        n=len(known),
        uar=metrics.uar(counts),
        uar_interval=uar_interval(by_group, seed),
        recall=_recalls(counts, classes),
        confusion=counts.tolist(),
        auc=metrics.auc(masked, known.ranking),
        calibration=metrics.calibration(masked[spoken], known.p_mask[spoken]),
        pairs=_pairs(known, groups, seed),
        speakers=_speaker_scores(known[known.speaker != ""], classes),
        resampled="items" if resampling_warning else "speakers",
        n_no_speech=int((~spoken).sum()),
        n_unlabelled=len(predictions) - len(known),
        n_with_reference=int(known.referenced.sum()),
        simulated=simulated,
        undefined={},
        warnings=[note for note in notes if note],
    )
    return replace(scores, undefined=_reasons(scores))


def compare(predictions: Predictions, other: Predictions) -> Difference:
    """Both are of the same items. They share each resample, so a speaker who is hard for both cancels out."""
    groups, _ = _resampling_groups(predictions.labelled)
    ours, theirs = (_confusions(each.labelled, groups) for each in (predictions, other))
    our_uar, their_uar = metrics.uar(ours.sum(axis=0)), metrics.uar(theirs.sum(axis=0))
    difference = None if our_uar is None or their_uar is None else our_uar - their_uar
    return Difference(their_uar, difference, difference_interval(ours, theirs, DEFAULT_SEED))


def _confusions(known: Predictions, groups: NDArray[np.object_]) -> NDArray[np.int64]:
    return metrics.confusion_by_group(known.label == 1, known.ranking >= 0.5, groups)


def _recalls(counts: NDArray[np.int64], classes: Classes) -> dict[str, float | None]:
    return dict(zip(classes, metrics.recalls(counts), strict=True))


def _resampling_groups(known: Predictions) -> tuple[NDArray[np.object_], str | None]:
    """Return the groups to resample. These are speakers, or else rows with a warning that says why."""
    nameless = known.speaker == ""
    if nameless.any():
        return np.where(nameless, known.origin, known.speaker), (
            f"{'there are no speaker ids' if nameless.all() else 'some items have no speaker id'}, so the "
            "interval treats all items as independent and may be too narrow, and the same person may be in "
            "both training and test"
        )
    if any(len(set(known.speaker[known.label == label])) == 1 for label in (0, 1)):
        return known.origin, (
            "a class has only one speaker, so the interval treats all items as independent "
            "and says nothing about other people"
        )
    return known.speaker, None


def _speaker_scores(known: Predictions, classes: Classes) -> list[SpeakerScore]:
    return [
        SpeakerScore(speaker, int(counts.sum()), metrics.uar(counts), _recalls(counts, classes))
        for speaker, counts in zip(np.unique(known.speaker), _confusions(known, known.speaker), strict=True)
    ]


def _pairs(known: Predictions, groups: NDArray[np.object_], seed: int) -> Pairs | None:
    members: dict[str, list[int]] = defaultdict(list)
    for index in np.flatnonzero(known.pair != ""):
        members[known.pair[index]].append(int(index))
    ranks = known.ranking
    tallies: dict[str, list[float]] = defaultdict(list)
    for indices in members.values():
        in_order = metrics.auc(known.label[indices] == 1, ranks[indices])
        if in_order is not None:
            tallies[groups[indices[0]]].append(in_order)
    if not tallies:
        return None
    hits, trials = [sum(tally) for tally in tallies.values()], [len(tally) for tally in tallies.values()]
    return Pairs(sum(trials), sum(hits) / sum(trials), share_interval(hits, trials, seed))


def _reasons(scores: Scores) -> dict[str, str]:
    reasons = {}
    if absent := [label for label, recall in scores.recall.items() if recall is None]:
        keys = ["uar", "uar_interval", *(f"recall.{label}" for label in absent), "auc", "calibration"]
        reasons = dict.fromkeys(keys, f"no item is labelled {' or '.join(absent)}")
    if scores.uar_interval is None:
        reasons.setdefault("uar_interval", "each class needs at least two recordings")
    if scores.calibration is None:
        reasons.setdefault("calibration", "a class has no item with speech")
    if scores.pairs is None:
        reasons["pairs"] = "the corpus marks no items as a pair"
    elif scores.pairs.interval is None:
        reasons["pairs.interval"] = "the pairs must come from at least two speakers or recordings"
    return reasons
