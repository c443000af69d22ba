"""The thresholds of the labels, set where the held-out speech has the wanted shares of errors."""

from collections.abc import Iterator, Sequence

import numpy as np

from maskspeech.detection.evidence import RecordingEvidence
from maskspeech.detection.judging.stretches import SpeakerSpeech
from maskspeech.model.file import Model
from maskspeech.model.scorer import Evidence
from maskspeech.model.task import Thresholds
from maskspeech.research.training.decision.takes import Take

Weighted = tuple[float, float]  # a probability and its weight

_CLIP_SECONDS = 5
# Blind scores shift with the microphone, and a blind `mask` covers a whole recording. So they may err less.
_BLIND_MISSES, _BLIND_ALARMS = 1 / 2, 1 / 5


def fit_thresholds(
    model: Model,
    takes: Sequence[Take],
    unchanged: Sequence[tuple[SpeakerSpeech, float]],
    false_alarms: float,
    missed_masks: float,
) -> dict[str, Thresholds]:
    """`unchanged` are natural recordings in which nobody wears a mask, with their weights."""
    alarms = [
        (max((each.p_mask for each in speech.stretches() if each.basis != "blind"), default=0), weight)
        for speech, weight in unchanged
    ]
    clear = [each for take in takes for each in _clips(model, [take.clear])]
    masked = [each for take in takes for each in _clips(model, take.masked)]
    referenced = [each for take in takes for each in _clips(model, take.masked, take.clear)]
    clear_to = _quantile(masked, missed_masks * _BLIND_MISSES)
    blind = clear_to, _quantile(clear, 1 - false_alarms * _BLIND_ALARMS)
    # `mask` starts at the same value with a reference as without, so that a reference never costs a mask.
    mask_from = _quantile(alarms, 1 - false_alarms)
    fitted = {
        "reference": (_quantile(referenced, missed_masks), mask_from),
        "own-speech": (clear_to, mask_from),
        "same-microphone": blind,
        "blind": blind,
    }
    # No label is given to speech that is more likely of the other class.
    return {basis: (min(low, 0.5), max(high, 0.5)) for basis, (low, high) in fitted.items()}


def _clips(
    model: Model, versions: Sequence[RecordingEvidence], clear: RecordingEvidence | None = None
) -> Iterator[Weighted]:
    """With `clear`, each clip's reference is the two clips of it that follow."""
    references = None if clear is None else _sums(model, clear)
    if references is not None and len(references) < 3:
        return
    for version in versions:
        if len(clips := _sums(model, version)):
            following = np.arange(len(clips))[:, None] + (1, 2)
            against = None if references is None else references[following % len(references)].sum(axis=1)
            yield from ((p, 1 / len(clips) / len(versions)) for p in model.scorer.probability(clips, against))


def _sums(model: Model, evidence: RecordingEvidence) -> Evidence:
    spoken = evidence.scorer[evidence.speech(model.task) > 0]
    count = len(spoken) // _CLIP_SECONDS
    return spoken[: count * _CLIP_SECONDS].reshape(count, _CLIP_SECONDS, spoken.shape[1]).sum(axis=1)


def _quantile(weighted: Sequence[Weighted], share: float) -> float:
    values, weights = np.array(weighted).T
    found = np.quantile(values, share, weights=weights, method="inverted_cdf")
    return round(float(found.clip(0.01, 0.99)), 3)
