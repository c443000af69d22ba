"""Which sounds give a mask away: a frame expert's verdicts, by phone and by macro-class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from maskspeech.features.phones.inventory import CLASS_OF_PHONE, CLASSES, PHONES
from maskspeech.features.phones.sets import PHONE
from maskspeech.model.experts import DESCRIPTORS, ExpertsScorer
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.items import Item
from maskspeech.research.evaluation import metrics
from maskspeech.support.intervals import Interval, uar_interval

LEAST_FRAMES = 200  # of each label: about 25 occurrences of a sound, whose frames are far from independent

Counts = NDArray[np.int64]  # (speakers, phones, truth, decision)


@dataclass(frozen=True)
class SoundScore:
    name: str
    macro_class: str
    frames: int
    uar: float | None
    interval: Interval | None
    thin: bool  # too few frames or speakers to read


def frame_counts(scorer: ExpertsScorer, items: Sequence[Item]) -> tuple[Counts, float]:
    """Count the decisions on the labelled items' frames, and the share that fell back to the generic expert.

    The phones are those that the model routes by, or else the English decoder's. Where speaker ids are
    missing or there is only one, recordings stand in for speakers.
    """
    items = [item for item in items if item.label]
    phones = scorer.router.phones or "phones"
    table = chunk_table(items, [DESCRIPTORS, phones])
    several = len({item.speaker for item in items}) > 1
    names = [(several and item.speaker) or item.origin for item in items]
    groups, group = np.unique(names, return_inverse=True)
    masked = np.array([item.label == "mask" for item in items], int)
    counts = np.zeros((len(groups), len(PHONES), 2, 2), np.int64)
    fell_back = 0
    for rows, features in table.batches("Scoring frames"):
        verdicts = scorer.frame_verdicts(features)
        # The mirrored fill of a short chunk would count its sounds twice.
        real = np.arange(verdicts.p_mask.shape[1]) < 100 * table.seconds[rows, None]
        chunk, frame = np.nonzero(real)
        item, phone = table.item[rows][chunk], features[phones][chunk, frame, PHONE].astype(int)
        np.add.at(counts, (group[item], phone, masked[item], (verdicts.p_mask[real] >= 0.5).astype(int)), 1)
        fell_back += int(verdicts.fell_back[real].sum())
    return counts, fell_back / int(counts.sum())


def overall(counts: Counts) -> SoundScore:
    return _scored("all", "", counts.sum(axis=1))


def by_class(counts: Counts) -> list[SoundScore]:
    """Score the classes that occur, in the inventory's order."""
    own = ((name, counts[:, index == CLASS_OF_PHONE].sum(axis=1)) for index, name in enumerate(CLASSES))
    return [_scored(name, name, confusions) for name, confusions in own if confusions.any()]


def by_phone(counts: Counts) -> list[SoundScore]:
    present = np.flatnonzero(counts.any(axis=(0, 2, 3)))
    return [_scored(PHONES[each], CLASSES[CLASS_OF_PHONE[each]], counts[:, each]) for each in present]


def ranked(scores: Sequence[SoundScore]) -> list[SoundScore]:
    """Sort by falling UAR. Rows with little data come last, since chance would often put them at the top."""
    return sorted(scores, key=lambda score: (score.thin, -(score.uar or 0)))


def _scored(name: str, macro_class: str, confusions: NDArray[np.int64]) -> SoundScore:
    total, interval = confusions.sum(axis=0), uar_interval(confusions)
    thin = interval is None or bool(total.sum(axis=1).min() < LEAST_FRAMES)
    return SoundScore(name, macro_class, int(total.sum()), metrics.uar(total), interval, thin)
