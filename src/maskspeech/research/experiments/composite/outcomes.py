"""A system's predictions on each part of a corpus, kept for reruns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from maskspeech.model.file import Model
from maskspeech.research.corpus.splits import Items
from maskspeech.research.evaluation.predict import Predictions, Unit, predict
from maskspeech.research.experiments.split import Split
from maskspeech.research.experiments.study import Study, Trial
from maskspeech.research.rows import SUBMISSIONS
from maskspeech.research.training import fusion
from maskspeech.research.training.job import Fitted
from maskspeech.research.training.keys import items_digest, measurement_key
from maskspeech.research.training.recipe import Recipe
from maskspeech.research.training.resume import Arrays


@dataclass(frozen=True)
class CompositeOutcome:
    model: Model
    predictions: Mapping[str, Predictions]  # by part


def outcome_of(
    study: Study, trial: Trial, trained_on: Split, scored_on: Split, suffix: str = ""
) -> CompositeOutcome:
    """`suffix` tells apart the measurements of one trial on several corpora."""
    model = study.model(trial, trained_on.corpus)
    # A challenge's rows are chunks already, and its submission needs exactly one decision for each.
    unit: Unit = "row" if scored_on.corpus.layout in SUBMISSIONS else "chunk"
    predictions = {}
    for part, items in scored_on.parts.items():
        names, read = [item.description for item in items], trial.recipe.settings.feature_names()
        key = measurement_key(trial.key, items_digest(items), names, unit, features=read, items=items)
        arrays = study.measured(f"{trial.name}{suffix}-{part}", key, partial(_measure, model, items, unit))
        predictions[part] = Predictions(
            **{name: each.astype(object) if each.dtype.kind == "U" else each for name, each in arrays.items()}
        )
    return CompositeOutcome(model, predictions)


def _measure(model: Model, items: Items, unit: Unit) -> Arrays:
    arrays = asdict(predict(model, items, unit))
    return {name: each.astype(str) if each.dtype == object else each for name, each in arrays.items()}


def mean_fusion(recipe: Recipe, members: Sequence[CompositeOutcome]) -> CompositeOutcome:
    """Fuse the members' models and posteriors, without training or scoring anything again."""
    settings, first = recipe.settings, members[0]
    assert isinstance(settings, fusion.Settings)
    manifests = [member.model.manifest for member in members]
    facts = [{"system": each["system"], "recipe": each["recipe"], **each["training"]} for each in manifests]
    fitted = fusion.fused(settings, list(map(Fitted, (member.model.scorer for member in members), facts)))
    manifest = {**manifests[0], "system": recipe.name, "recipe": recipe.to_dict(), "training": fitted.facts}
    weights = settings.weights or None
    predictions = {
        part: replace(own, p_mask=np.average([each.predictions[part].p_mask for each in members], 0, weights))
        for part, own in first.predictions.items()
    }
    return CompositeOutcome(replace(first.model, scorer=fitted.scorer, manifest=manifest), predictions)
