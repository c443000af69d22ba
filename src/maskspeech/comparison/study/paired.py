"""Each measure's change behind a mask. Every speaker is paired with themselves, and counts once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtr, stdtrit

from maskspeech.comparison.jackknife import RISK
from maskspeech.comparison.pairing.matching import CLEAR, CONTROL
from maskspeech.comparison.phonetic.sounds import SOUND_CLASSES
from maskspeech.comparison.result import MeasureChange, interval_around, rounded
from maskspeech.comparison.study.table import MEASURES, MeasuredTake

Pairs = Sequence[tuple[MeasuredTake, MeasuredTake]]  # clear and masked


def paired_changes(takes: Sequence[MeasuredTake]) -> dict[str, list[MeasureChange]]:
    """Each condition's changes. Holm's correction has one family for whole recordings and one for classes."""
    clear = {take.job: take for take in takes if take.condition == CLEAR}
    masks = defaultdict(list)
    for take in takes:
        if take.job is not None and take.condition not in (CLEAR, CONTROL):
            masks[take.condition].append((clear[take.job], take))
    changes = {
        (mask, sound_class, measure): change
        for mask, pairs in masks.items()
        for sound_class in ("", *SOUND_CLASSES)
        for measure in MEASURES
        if (change := _change(pairs, sound_class, measure))
    }
    for of_classes in (False, True):
        family = {
            key: each.p for key, each in changes.items() if bool(key[1]) == of_classes and each.p is not None
        }
        for key, corrected in zip(family, holm([*family.values()]), strict=True):
            changes[key] = replace(changes[key], p_holm=corrected)
    return {mask: [change for key, change in changes.items() if key[0] == mask] for mask in masks}


def holm(p_values: Sequence[float]) -> list[float]:
    """
    >>> [round(p, 3) for p in holm([0.04, 0.01, 0.03])]
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    rising = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(rising, 1)[np.argsort(order)].tolist()


def _change(pairs: Pairs, sound_class: str, measure: str) -> MeasureChange | None:
    values = defaultdict(list)
    for pair in pairs:
        both = [take.values.get(sound_class, {}).get(measure, np.nan) for take in pair]
        if np.isfinite(both).all():
            values[pair[0].speaker].append(both)
    if not values:
        return None
    clear, masked = np.array([np.mean(own, axis=0) for own in values.values()]).T
    changes, n = masked - clear, len(values)
    mean, interval, effect_size, p = changes.mean(), None, None, None
    if n > 1 and (spread := changes.std(ddof=1)) > 1e-9:
        interval = interval_around(mean, stdtrit(n - 1, 1 - RISK / 2) * spread / np.sqrt(n), 3)
        effect_size, p = rounded(mean / spread), float(2 * stdtr(n - 1, -abs(mean) / spread * np.sqrt(n)))
    means = rounded(clear.mean(), 3), rounded(masked.mean(), 3), rounded(mean, 3)
    by_speaker = {speaker: rounded(change, 3) for speaker, change in zip(values, changes, strict=True)}
    return MeasureChange(measure, sound_class, n, *means, interval, effect_size, p, None, by_speaker)
