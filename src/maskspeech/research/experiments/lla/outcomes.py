"""A trial's evidence on the validation and test chunks, from which every table's cells follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from maskspeech.model.frame_network import FRAMES, VOTES, Aggregation, margin
from maskspeech.model.scorer import Evidence
from maskspeech.research.corpus.cache import chunk_table
from maskspeech.research.corpus.splits import Items, Roles
from maskspeech.research.evaluation import metrics
from maskspeech.research.experiments.split import Trial
from maskspeech.research.experiments.study import Study
from maskspeech.research.training.frames import usable_chunks
from maskspeech.research.training.keys import measurement_key, roles_digest
from maskspeech.research.training.resume import Arrays
from maskspeech.support.intervals import Interval, uar_interval
from maskspeech.support.parallel.calls import in_threads

Part = Literal["validation", "test", "devel"]
Judging = Aggregation | Literal["frame"]


@dataclass(frozen=True)
class LlaOutcome:
    """Arrays with a row for each chunk. Scores are in per cent."""

    sums: Sequence[Evidence]  # of one trial, or of each that is fused
    masked: NDArray[np.bool_]
    tested: NDArray[np.bool_]  # else it is in the validation half
    group: NDArray[np.int64]  # its speaker, or without ids its pair or item

    def confusion(self, part: Part) -> NDArray[np.int64]:
        return self._by_group(part).sum(axis=0)

    def uar(self, part: Part, by: Judging = "vote") -> float:
        """Score the chunks by an aggregation of their frames, or the frames themselves."""
        if by != "frame":
            return percent_uar(self._by_group(part, by).sum(axis=0))
        (sums,) = self.sums
        counts = np.column_stack([sums[:, FRAMES] - sums[:, VOTES], sums[:, VOTES]])
        rows = self._rows(part)
        return percent_uar([counts[rows & ~self.masked].sum(0), counts[rows & self.masked].sum(0)])

    def interval(self, part: Part) -> Interval | None:
        interval = uar_interval(self._by_group(part))
        return interval and (100 * interval[0], 100 * interval[1])

    def _by_group(self, part: Part, aggregation: Aggregation = "vote") -> NDArray[np.int64]:
        says_mask = np.all([margin(sums, aggregation) >= 0 for sums in self.sums], axis=0)
        rows = self._rows(part)
        return metrics.confusion_by_group(self.masked[rows], says_mask[rows], self.group[rows])

    def _rows(self, part: Part) -> NDArray[np.bool_]:
        return {"validation": ~self.tested, "test": self.tested, "devel": np.ones_like(self.tested)}[part]


def percent_uar(counts: ArrayLike) -> float:
    uar = metrics.uar(counts)
    assert uar is not None, "the split has both classes in each part"
    return 100 * uar


def outcome_of(trial: Trial, study: Study, halves: Roles | None = None) -> LlaOutcome:
    """Score a trial on the `select` and `test` items of `halves`, which are by default the trial's own."""
    roles = halves or trial.split.roles
    items, read = roles.select + roles.test, trial.recipe.settings.feature_names()
    key = measurement_key(trial.key, roles_digest(roles), features=read, items=items) if halves else trial.key
    arrays = study.measured(trial.name, key, lambda: _measure(study, trial, items))
    index = arrays["item"]
    groups = np.unique([item.speaker or item.pair or item.description for item in items], return_inverse=True)
    masked = np.array([item.label == "mask" for item in items])
    return LlaOutcome([arrays["sums"]], masked[index], index >= len(roles.select), groups[1][index])


def _measure(study: Study, trial: Trial, items: Items) -> Arrays:
    scorer = study.model(trial).scorer
    table = chunk_table(items, scorer.feature_names)
    blocks = in_threads(partial(scorer.chunk_sums, features) for _, features in table.batches("Scoring"))
    usable = usable_chunks(table)
    return {"sums": np.concatenate(list(blocks))[usable], "item": table.item[usable]}
