"""A scorer's probability for each item of a corpus, or for each of its seconds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from maskspeech.corpus.cache import ChunkTable, chunk_table
from maskspeech.corpus.items import LABELS, Item
from maskspeech.errors import CorpusError, ModelError, UsageError
from maskspeech.model.scorer import Evidence, Probabilities, Scorer, has_speech

Unit = Literal["row", "chunk"]
UNLABELLED = -1
SHORTEST_TAIL_SECONDS = 0.5
_BATCH_VERDICTS = 4096


@dataclass(frozen=True)
class Predictions:
    """Arrays of one length. Text is held as objects, with "" for none."""

    name: NDArray[np.object_]
    start: NDArray[np.float64]  # seconds into the file
    end: NDArray[np.float64]
    label: NDArray[np.int8]  # 0 clear, 1 mask, or UNLABELLED
    p_mask: Probabilities  # NaN where there is no speech
    referenced: NDArray[np.bool_]  # judged against a reference
    speaker: NDArray[np.object_]
    origin: NDArray[np.object_]  # its pair or else its row, which is resampled whole where speakers cannot be
    pair: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def says_mask(self) -> NDArray[np.bool_]:
        return self.p_mask >= 0.5


def predict(
    scorer: Scorer, items: Sequence[Item], unit: Unit = "row", blind: bool = False, jobs: int | None = None
) -> Predictions:
    """Uses an item's reference if the scorer can and the reference has speech, unless `blind`."""
    if unit not in ("row", "chunk"):
        raise UsageError(f"the unit must be row or chunk, not {unit!r}")
    if not items:
        raise CorpusError("there are no items to predict")
    wanted = [item.reference if scorer.uses_reference and not blind else None for item in items]
    references = {path: at for at, path in enumerate(dict.fromkeys(filter(None, wanted)), len(items))}
    table = chunk_table([*items, *(Item(path, str(path)) for path in references)], scorer.feature_names, jobs)
    evidence = _evidence(scorer, table)
    firsts = np.flatnonzero(np.diff(table.item, prepend=-1))
    totals = np.add.reduceat(evidence, firsts)

    if unit == "row":
        owner, offset = np.arange(len(items)), np.zeros(len(items), np.int64)
        sums, seconds = totals[owner], np.bincount(table.item, table.seconds)[owner]
    else:
        offset = np.arange(len(table.item)) - firsts[table.item]
        kept = (table.item < len(items)) & ((table.seconds >= SHORTEST_TAIL_SECONDS) | (offset == 0))
        owner, offset, sums, seconds = table.item[kept], offset[kept], evidence[kept], table.seconds[kept]

    reference = np.array([references[path] if path else -1 for path in wanted])[owner]
    referenced = (reference >= 0) & has_speech(totals)[reference]
    p_mask = np.full(len(owner), np.nan)
    spoken = has_speech(sums)
    p_mask[spoken & ~referenced] = _probabilities(scorer, sums[spoken & ~referenced], None)
    p_mask[spoken & referenced] = _probabilities(
        scorer, sums[spoken & referenced], totals[reference[spoken & referenced]]
    )

    owners = [items[index] for index in owner.tolist()]
    start = np.array([item.start for item in owners]) + offset
    return Predictions(
        name=_texts(item.name for item in owners),
        start=start,
        end=start + seconds,
        label=np.array([LABELS.index(item.label) if item.label else UNLABELLED for item in owners], np.int8),
        p_mask=p_mask,
        referenced=referenced,
        speaker=_texts(item.speaker or "" for item in owners),
        origin=_texts(item.pair or f"{item.path} {item.start}" for item in owners),
        pair=_texts(
            f"{item.speaker} {item.pair} {second}" if item.pair else ""
            for item, second in zip(owners, offset, strict=True)
        ),
    )


def _evidence(scorer: Scorer, table: ChunkTable) -> Evidence:
    batches = [scorer.evidence(features, table.seconds[rows]) for rows, features in table.batches("Scoring")]
    return np.concatenate(batches, dtype=np.float64)


def _probabilities(scorer: Scorer, sums: Evidence, reference_sums: Evidence | None) -> Probabilities:
    result = np.empty(len(sums))
    for start in range(0, len(sums), _BATCH_VERDICTS):
        rows = slice(start, start + _BATCH_VERDICTS)
        result[rows] = scorer.probability(
            sums[rows], None if reference_sums is None else reference_sums[rows]
        )
    if not np.isfinite(result).all():
        raise ModelError("the model gives probabilities that are not numbers; train it again")
    return result


def _texts(texts: Iterable[str]) -> NDArray[np.object_]:
    return np.array(list(texts), object)
