"""Batches of examples, and how they are drawn from a corpus's own labels."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from maskspeech.audio import Samples
from maskspeech.features.bands import speech_share
from maskspeech.model.scorer import LEAST_SPEECH_SECONDS
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.items import LABELS, Item
from maskspeech.research.training.frames import usable_chunks
from maskspeech.support.errors import CorpusError

Rows = NDArray[np.int64]

SHORTEST_REFERENCE, _LONGEST_REFERENCE = 2, 10  # chunks


class Batch:
    """An example is a span of chunks, a reference that may be empty, and whether the span is masked.

    Examples share chunks, so each chunk is encoded once and summed by a matrix product.
    """

    def __init__(self) -> None:
        self.chunks: list[Samples] = []
        self.examples: list[tuple[range, range, bool]] = []

    def add_chunks(self, features: Samples) -> range:
        self.chunks.extend(features)
        return range(len(self.chunks) - len(features), len(self.chunks))

    def arrays(self) -> tuple[Samples, Samples, Samples, Samples]:
        """Return the chunks, two (examples, chunks) matrices of spans and references, and the labels."""
        spans, references = np.zeros((2, len(self.examples), len(self.chunks)), np.float32)
        for row, (span, reference, _) in enumerate(self.examples):
            spans[row, span.start : span.stop] = references[row, reference.start : reference.stop] = 1
        masked = np.array([masked for _, _, masked in self.examples], np.float32)
        return np.array(self.chunks, np.float32), spans, references, masked


def random_part(rng: np.random.Generator, length: int, shortest: int = 1) -> slice:
    size = rng.integers(min(shortest, length), length + 1)
    start = rng.integers(length - size + 1)
    return slice(start, start + size)


class LabelledExamples:
    """A reference is the item's own, or else other clear speech of its speaker."""

    def __init__(self, items: Sequence[Item]) -> None:
        paths = list(dict.fromkeys(item.reference for item in items if item.reference))
        table = chunk_table([*items, *(Item(path, path.name) for path in paths)], ["bands"])
        self._features = table.features["bands"]
        kept = usable_chunks(table) & (speech_share(self._features) >= LEAST_SPEECH_SECONDS)
        firsts = np.searchsorted(table.item[kept], range(1, len(items) + len(paths)))
        rows = np.split(np.flatnonzero(kept), firsts)
        self._items, self._rows = items, rows[: len(items)]
        self._given = dict(zip(paths, rows[len(items) :], strict=True))

        self._by_label = {label: self._pool(label) for label in LABELS}
        clear = defaultdict(list)
        for index in self._by_label["clear"][0]:
            clear[items[index].speaker].append(index)
        self._clear = {speaker: np.array(indices) for speaker, indices in clear.items() if speaker}
        rng = np.random.default_rng(0)
        # This is the share of the speech that has a reference, in the class that has fewer.
        self.referenced_share = min(
            float(chances @ [len(self._reference(index, rng)) > 0 for index in pool])
            for pool, chances in self._by_label.values()
        )

    def draw(self, rng: np.random.Generator, count: int, longest: int) -> Batch:
        """Draw `count` items of each class, in spans of at most `longest` chunks."""
        batch = Batch()
        for label, (pool, chances) in self._by_label.items():
            for index in rng.choice(pool, count, p=chances):
                rows = self._rows[index]
                start = rng.integers(max(1, len(rows) - longest + 1))
                span = batch.add_chunks(self._features[rows[start : start + longest]])
                reference = batch.add_chunks(self._features[self._reference(index, rng)])
                for own in (span, span[random_part(rng, len(span))]):
                    batch.examples.append((own, reference, label == "mask"))
        return batch

    def _pool(self, label: str) -> tuple[Rows, NDArray[np.float64]]:
        """Return the items of a class that have speech, and chances that follow their length."""
        pool = [i for i, item in enumerate(self._items) if item.label == label and len(self._rows[i])]
        if not pool:
            where = f"such as those in {self._items[0].path.parent}"
            raise CorpusError(f"no speech was found in the recordings labelled {label}, {where}")
        lengths = np.array([len(self._rows[index]) for index in pool])
        return np.array(pool), lengths / lengths.sum()

    def _reference(self, index: int, rng: np.random.Generator) -> Rows:
        item = self._items[index]
        length = int(rng.integers(SHORTEST_REFERENCE, _LONGEST_REFERENCE + 1))
        if item.reference:
            rows = self._given[item.reference]
            return rows[rng.integers(max(1, len(rows) - length + 1)) :][:length]
        own = self._clear.get(item.speaker or "", np.zeros(0, np.int64))
        # Never the item itself or its clear twin, whose sameness would give the label away.
        others = [
            self._rows[other]
            for other in rng.choice(own, min(len(own), length + 2), replace=False)
            if other != index and not (item.pair and self._items[other].pair == item.pair)
        ]
        # If only clear items could lack a reference, having one would mean a mask.
        if len(own) < 2 or not others:
            return np.zeros(0, np.int64)
        return np.concatenate(others)[:length]
