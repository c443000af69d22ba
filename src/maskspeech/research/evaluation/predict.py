"""A model's probability for each item of a corpus, or for each of its seconds."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import RATE
from maskspeech.detection.case import Case, speakers_by_voice
from maskspeech.detection.evidence import RecordingEvidence, evidence_rows, feature_names
from maskspeech.detection.judging.by_speaker import judge_speakers, mean_probability
from maskspeech.detection.reference import Reference, of_recording
from maskspeech.model.file import Model
from maskspeech.model.scorer import Probabilities
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.items import LABELS, Item
from maskspeech.support import progress
from maskspeech.support.errors import AudioError

Unit = Literal["row", "chunk"]
References = Mapping[Path | None, Reference]
UNLABELLED = -1
SHORTEST_TAIL_SECONDS = 0.5


@dataclass(frozen=True)
class Predictions:
    """All arrays have one length. Text is held as objects, with "" for none."""

    name: NDArray[np.object_]
    start: NDArray[np.float64]  # seconds into the file
    end: NDArray[np.float64]
    label: NDArray[np.int8]  # 0 clear, 1 mask, or UNLABELLED
    p_mask: Probabilities  # NaN where there is no speech
    referenced: NDArray[np.bool_]  # judged against a reference
    speaker: NDArray[np.object_]
    origin: NDArray[np.object_]  # see `Item.origin`
    pair: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def labelled(self) -> Self:
        return self[self.label != UNLABELLED]

    @property
    def says_mask(self) -> NDArray[np.bool_]:
        return self.p_mask >= 0.5

    @property
    def ranking(self) -> NDArray[np.float64]:
        """This is `p_mask`, but an item without speech ranks as the worst possible answer."""
        return np.where(np.isnan(self.p_mask), np.where(self.label == 1, -1.0, 2.0), self.p_mask)


def predict(model: Model, items: Sequence[Item], unit: Unit = "row", blind: bool = False) -> Predictions:
    """Judge each item as `detect` would, with its reference if the model can use one, unless `blind`."""
    return predict_from(model, items, evidence_of(model, items), references_of(model, items, blind), unit)


def references_of(model: Model, items: Sequence[Item], blind: bool) -> References:
    """A reference that has no speech is left out."""
    paths = list(dict.fromkeys(item.reference for item in items if item.reference))
    references: dict[Path | None, Reference] = {}
    if paths and model.scorer.uses_reference and not blind:
        for path, evidence in zip(paths, evidence_of(model, [Item(p, str(p)) for p in paths]), strict=True):
            with suppress(AudioError):
                references[path] = of_recording(model.task, evidence, "the reference")
    return references


def predict_from(
    model: Model,
    items: Sequence[Item],
    evidence: Sequence[RecordingEvidence],
    references: References,
    unit: Unit,
) -> Predictions:
    """Each item has its own `evidence`."""
    owners, spans, cases = [], [], []
    for item, own in zip(items, evidence, strict=True):
        for start, end in _spans(own.duration, unit):
            owners.append(item)
            spans.append((start, end))
            cases.append((own.part(slice(start, math.ceil(end))), references.get(item.reference)))
    judged = [_judged(model, *case) for case in progress.track(cases, "Judging", len(cases))]
    p_mask, referenced = map(np.array, zip(*judged, strict=True))
    starts, ends = np.transpose(spans) + [item.start for item in owners]
    return Predictions(
        name=_texts(item.name for item in owners),
        start=starts,
        end=ends,
        label=np.array([LABELS.index(item.label) if item.label else UNLABELLED for item in owners], np.int8),
        p_mask=p_mask,
        referenced=referenced,
        speaker=_texts(item.speaker or "" for item in owners),
        origin=_texts(item.origin for item in owners),
        pair=_texts(
            f"{item.speaker} {item.pair} {second}" if item.pair else ""
            for item, (second, _) in zip(owners, spans, strict=True)
        ),
    )


def needed_features(model: Model, items: Sequence[Item]) -> tuple[str, ...]:
    return feature_names(model) if all(item.has_audio for item in items) else model.scorer.feature_names


def evidence_of(model: Model, items: Sequence[Item]) -> list[RecordingEvidence]:
    table = chunk_table(items, needed_features(model, items))
    batches = table.batches("Scoring")
    rows = np.concatenate([evidence_rows(model, features, table.seconds[at]) for at, features in batches])
    return [
        RecordingEvidence(rows[table.rows(at)], duration, RATE, bool(model.voices))
        for at, duration in enumerate(table.durations.tolist())
    ]


def _spans(duration: float, unit: Unit) -> list[tuple[int, float]]:
    """
    >>> _spans(2.25, "row"), _spans(2.25, "chunk"), _spans(1.5, "chunk")
    ([(0, 2.25)], [(0, 1), (1, 2)], [(0, 1), (1, 1.5)])
    """
    if unit == "row" or duration < 1:
        return [(0, duration)]
    starts = range(int(duration - SHORTEST_TAIL_SECONDS) + 1)
    return [(start, min(start + 1, duration)) for start in starts]


def _judged(model: Model, evidence: RecordingEvidence, reference: Reference | None) -> tuple[float, bool]:
    """Return the probability of a mask, and whether the reference was used."""
    case = Case(model, evidence, speakers_by_voice(model, evidence), reference=reference)
    stretches = [stretch for each in judge_speakers(case)[0] for stretch in each.stretches]
    if (p_mask := mean_probability(stretches)) is None:  # A result would hold it rounded.
        return np.nan, reference is not None
    return p_mask, any(each.basis == "reference" for each in stretches)


def _texts(texts: Iterable[str]) -> NDArray[np.object_]:
    return np.array(list(texts), object)
