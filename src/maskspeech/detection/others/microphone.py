"""People who share a microphone, each set against the others.

A microphone moves everyone's blind score by about the same amount, and a mask raises it. So the scores of
a group lie around one level, or around two. Where the lower level is, how far voices scatter around it, how
much a mask adds and how many wear one are all unknown. Every combination is weighed by how well it explains
the group, and a verdict is the average over them. One level explains a group without masks, so none are
invented; whether it is all clear or all masked is left to the blind scores, and to what is known.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.detection.others.samples import VoiceSample, drawn
from maskspeech.detection.speakers.clustering import likeness
from maskspeech.model.calibration import sigmoid

Floats = NDArray[np.float64]

FEWEST_PEOPLE = 4

_ONE_PERSON = 0.87  # the `likeness` from which two voices count once
# In blind log odds. These were chosen on groups of the development speakers. Each table gives the
# values that are tried, and how likely each is held to be beforehand.
_CLEAR_LEVEL, _MICROPHONE_SCATTER = -0.6, 1.0
_MASK_SCATTER = 0.35  # as a share of what a mask adds
_LEVELS = np.arange(-5, 4, 0.1)
_VOICE_SCATTERS = {0.3: 0.03, 0.42: 0.3, 0.6: 0.3, 0.85: 0.15, 1.2: 0.14, 1.8: 0.08}
_MASK_GAPS = {0.85: 0.4, 1.1: 0.5, 1.5: 0.09, 3.0: 0.01}
_MASKED_SHARES = {0.002: 0.1, 0.1: 0.09, 0.3: 0.17, 0.5: 0.39, 0.7: 0.14, 0.9: 0.08, 0.998: 0.03}
_KNOWN_IN_SHARE = 0.5  # what is known was not picked at random, so it says less of the share
_ODD_VOICES, _ODD_SCATTER = 0.03, 2.5  # a few voices lie much further out

# Each of the four unknowns has an axis of its own, so that they broadcast to every combination.
_TABLES = (_VOICE_SCATTERS, _MASK_GAPS, _MASKED_SHARES)
_LEVEL, _SCATTER, _GAP, _SHARE = np.meshgrid(_LEVELS, *map(list, _TABLES), indexing="ij", sparse=True)


@dataclass(frozen=True)
class MicrophoneGroup:
    people: int
    weights: Floats  # by level, scatter, gap and share

    @classmethod
    def of(cls, samples: Sequence[VoiceSample]) -> Self:
        samples = drawn(samples)
        counts = _counts(samples)
        levels = _heavy_tailed(_LEVELS - _CLEAR_LEVEL, np.array(_MICROPHONE_SCATTER), 1)
        log_weights = np.log(reduce(np.multiply.outer, (list(each.values()) for each in _TABLES), levels))
        for sample, count in zip(samples, counts, strict=True):
            clear, masked = _densities(sample.score)
            if sample.log_odds is None:
                log_weights += count * np.log(_SHARE * masked + (1 - _SHARE) * clear)
            else:
                known = sigmoid(sample.log_odds)
                log_weights += count * np.log(known * masked + (1 - known) * clear)
                log_weights += count * _KNOWN_IN_SHARE * np.log(known * _SHARE + (1 - known) * (1 - _SHARE))
        weights = np.exp(log_weights - log_weights.max())
        return cls(round(counts.sum()), weights / weights.sum())

    @property
    def is_large_enough(self) -> bool:
        return self.people >= FEWEST_PEOPLE

    def probability(self, score: float) -> float:
        """Turns the blind log odds of a mask into its probability within the group."""
        clear, masked = _densities(score)
        return float((self.weights * _SHARE * masked / (_SHARE * masked + (1 - _SHARE) * clear)).sum())

    def warnings(self) -> list[str]:
        if self.is_large_enough:
            return []
        return [
            f"too few people share the microphone to be compared with each other ({self.people} found, "
            f"{FEWEST_PEOPLE} needed), so the verdict stays blind"
        ]


def _counts(samples: Sequence[VoiceSample]) -> Floats:
    """Each person counts once, even an interviewer who is in every recording."""
    if not samples:
        return np.zeros(0)
    same = np.eye(len(samples), dtype=np.bool_)
    if all(len(each.embedding) for each in samples):
        seconds = np.array([each.sums[0] for each in samples])
        same |= likeness(np.array([each.embedding for each in samples]), seconds) >= _ONE_PERSON
    named = np.array([each.person is not None for each in samples])
    people = np.unique([each.person or "" for each in samples], return_inverse=True)[1]
    return 1 / np.where(named[:, None] & named, people[:, None] == people, same).sum(axis=1)


def _densities(score: float) -> tuple[Floats, Floats]:
    """Gives the density of the score without a mask, and with one."""
    above, wider = score - _LEVEL, np.hypot(_SCATTER, _MASK_SCATTER * _GAP)
    # The extra scatter of masks lies on the dull side alone, or a very bright voice would look masked.
    masked = _heavy_tailed(above - _GAP, np.where(above > _GAP, wider, _SCATTER), (_SCATTER + wider) / 2)
    return _heavy_tailed(above, _SCATTER, _SCATTER), masked


def _heavy_tailed(offset: Floats, scatter: Floats, width: Floats | float) -> Floats:
    squared = (offset / scatter) ** 2 / 2
    odd = _ODD_VOICES / _ODD_SCATTER * np.exp(-squared / _ODD_SCATTER**2)
    return ((1 - _ODD_VOICES) * np.exp(-squared) + odd) / width + 1e-200
