"""Choosing the items that models may fairly be scored on, and scoring them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

from maskspeech.detection.bandwidth import FULL_HZ
from maskspeech.model.file import Model
from maskspeech.research.corpus.items import PARTITIONS, Corpus, Item, Partition
from maskspeech.research.evaluation.overlap import heard_by, overlap_warnings, speaker_warnings
from maskspeech.research.evaluation.predict import (
    Predictions,
    Unit,
    evidence_of,
    needed_features,
    predict_from,
    references_of,
)
from maskspeech.research.evaluation.scores import Difference, Scores, compare, score
from maskspeech.support.errors import CorpusError
from maskspeech.support.problems import first_few

Selection = Partition | Literal["all"]
_PREFERRED: tuple[Partition, ...] = ("test", "devel")  # to be scored, if they have labels
_NOTABLE_SHARE = 0.1  # A smaller share of short rows may lack high sounds by chance.


@dataclass(frozen=True)
class ScoredModel:
    model: Model
    predictions: Predictions
    scores: Scores
    difference: Difference | None  # from the baseline, which has none itself


@dataclass(frozen=True)
class Scoring:
    """One or more models were scored on the same items of a corpus."""

    corpus: Corpus
    partition: Selection
    unit: Unit
    blind: bool
    n_left_out: int  # rows that a model had heard
    items: Sequence[Item]
    compared: Sequence[ScoredModel]  # the baseline, and then the others
    baseline_is_extra: bool  # it was named only to be compared with

    @property
    def models(self) -> Sequence[ScoredModel]:
        """These are the models that were asked for."""
        return self.compared[self.baseline_is_extra :]

    @property
    def baseline(self) -> ScoredModel:
        return self.compared[0]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for each in self.models for warning in each.scores.warnings))


def score_models(
    models: Sequence[Model],
    against: Model | None,
    corpus: Corpus,
    partition: Selection | None,
    unit: Unit,
    blind: bool,
) -> Scoring:
    """The baseline is `against`, or else the first model.

    What any of them has heard is left out for all, unless a `partition` is given: then there is a warning.
    """
    models = [against, *models] if against else models
    having_labels = {item.partition for item in corpus.items if item.label}
    chosen = partition or next((name for name in _PREFERRED if name in having_labels), "all")
    offered = items_of(corpus, chosen)
    items, shared = _fair_items(models, corpus, offered, chosen, keep_heard=partition is not None)
    predicted, notes = zip(*(_predicted(model, items, unit, blind) for model in models), strict=True)
    helped = [model.name for model, own in zip(models, predicted, strict=True) if own.referenced.any()]
    if 0 < len(helped) < len(models):
        shared.append(
            f"only {' and '.join(helped)} used the corpus's references, which makes the task easier; "
            "--blind compares all models without them"
        )
    compared: list[ScoredModel] = []
    for model, predictions, own in zip(models, predicted, notes, strict=True):
        scores = score(predictions, classes=corpus.classes, simulated=corpus.simulated, warnings=shared + own)
        difference = compare(predictions, predicted[0]) if compared else None
        compared.append(ScoredModel(model, predictions, scores, difference))
    return Scoring(
        corpus, chosen, unit, blind, len(offered) - len(items), items, compared, against is not None
    )


def items_of(corpus: Corpus, partition: Selection) -> list[Item]:
    items = [item for item in corpus.items if partition in ("all", item.partition)]
    if not items:
        present = [name for name in PARTITIONS if any(item.partition == name for item in corpus.items)]
        raise CorpusError(
            f"{corpus.name} has no {partition} partition; choose from {', '.join([*present, 'all'])}"
        )
    return items


def _fair_items(
    models: Sequence[Model], corpus: Corpus, offered: list[Item], partition: Selection, keep_heard: bool
) -> tuple[list[Item], list[str]]:
    """Return the items to score, with the warnings of what the models know of them."""
    features = [name for model in models for name in needed_features(model, offered)]
    if keep_heard:
        return offered, overlap_warnings(models, offered, features)
    heard, who = heard_by(models, offered, features)
    if not heard.any():
        return offered, speaker_warnings(models, offered)
    items = list(compress(offered, ~heard))
    if not any(item.label for item in items):
        raise CorpusError(
            f"{who} was trained or tuned on all labelled audio of {corpus.name}, so nothing is left for a "
            f"fair score. Use another corpus, or give --partition {partition} to score this audio anyway"
        )
    left_out = f"{heard.sum()} of {len(offered)} rows are left out, since {who} was trained or tuned on them"
    return items, [left_out, *speaker_warnings(models, items)]


def _predicted(model: Model, items: Sequence[Item], unit: Unit, blind: bool) -> tuple[Predictions, list[str]]:
    """Return the predictions, with warnings of the items that the model could not judge as usual."""
    evidence, warnings = evidence_of(model, items), []
    predictions = predict_from(model, items, evidence, references_of(model, items, blind), unit)
    bandwidths = (own.bandwidth_hz(model.task) for own in evidence)
    narrow = [item.name for item, hz in zip(items, bandwidths, strict=True) if hz < FULL_HZ]
    if "bands" in model.scorer.feature_names and len(narrow) >= _NOTABLE_SHARE * len(items):
        warnings.append(
            f"{len(narrow)} of {len(items)} rows do not reach 7 kHz, like telephone speech. A mask is heard "
            f"mostly from 4 to 7 kHz, so `detect` would call them uncertain: {first_few(narrow)}"
        )
    if model.scorer.uses_reference and not blind:
        referenced = set(predictions.name[predictions.referenced])
        if unused := [item.name for item in items if item.reference and item.name not in referenced]:
            lacks = "lacks the high frequencies, " if model.task.bandwidth_check else ""
            warnings.append(
                f"these rows were scored without their reference, since it {lacks}sounds like another person "
                f"or has no speech: {first_few(unused)}"
            )
        if easy := first_few([item.name for item in items if item.reference == item.path]):
            warnings.append(
                f"these rows name their own file as their reference, which makes them too easy: {easy}"
            )
    return predictions, warnings
