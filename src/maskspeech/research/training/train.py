"""The one path from a recipe and a corpus to a scored model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from maskspeech.model.file import Model
from maskspeech.model.task import Task
from maskspeech.research.corpus.cache import chunk_table, fingerprints
from maskspeech.research.corpus.items import LABELS, Corpus, Item
from maskspeech.research.corpus.splits import HELD_OUT_SHARE, Roles, folds, hold_out, training_roles
from maskspeech.research.evaluation.overlap import overlap_warnings
from maskspeech.research.evaluation.predict import Predictions, predict
from maskspeech.research.evaluation.scores import Scores, score
from maskspeech.research.training.job import TrainingJob
from maskspeech.research.training.recipe import Recipe
from maskspeech.support.errors import CorpusError, UsageError

# Few speakers need be held out of unlabelled speech, since simulated masks make many examples of each.
_SPEECH_SELECT_SHARE, _MOST_SELECT_SPEAKERS = 0.12, 120
_ROLES = {"fit": "to train on", "select": "to tune on", "test": "to test on"}
_STORED_SCORES = ("n", "uar", "uar_interval", "recall", "confusion", "resampled", "simulated", "warnings")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingOptions:
    seed: int = 0
    device: str = "auto"
    init: Model | None = None
    checkpoint: Path | None = None


@dataclass(frozen=True)
class Trained:
    model: Model
    scores: Scores | None  # on speakers that were used for nothing else; None if the corpus leaves none


def train(recipe: Recipe, corpus: Corpus, options: TrainingOptions, fold_count: int | None = None) -> Trained:
    """With `fold_count`, the score is cross-validated, and the model then learns from all the folds."""
    corpus = _checked(recipe, corpus, options, fold_count)
    if corpus.layout == "speech":
        _log.info(
            "%s has no labels of clear and mask, so masks are simulated on its speech. "
            "If its folders are two other classes, give --positive.",
            corpus.name,
        )
        speakers = len({item.speaker or item.path for item in corpus.items})
        share = min(_SPEECH_SELECT_SHARE, _MOST_SELECT_SPEAKERS / speakers)
        roles = _without_test(corpus.items, share, options.seed)
        return Trained(fit_model(recipe, corpus, roles, options), None)
    if fold_count is None:
        roles = training_roles(corpus, options.seed)
        _check_tables(recipe, roles.test)
        model = fit_model(recipe, corpus, roles, options)
        if not roles.test:
            return Trained(model, None)
        predictions, tested = predict(model, roles.test), roles.test
    else:
        predictions, tested = _cross_validated(recipe, corpus, fold_count, options)
        model = fit_model(recipe, corpus, _without_test(tested, HELD_OUT_SHARE, options.seed), options)
    warnings = overlap_warnings(_parents(recipe, options), tested)
    scores = score(
        predictions, options.seed, classes=corpus.classes, simulated=corpus.simulated, warnings=warnings
    )
    stored = {key: value for key, value in scores.to_dict().items() if key in _STORED_SCORES}
    name = "test" if fold_count is None else f"{fold_count}-fold cross-validation"
    return Trained(replace(model, manifest={**model.manifest, "scores": {name: stored}}), scores)


def _without_test(items: Sequence[Item], tuning_share: float, seed: int) -> Roles:
    return Roles(*hold_out(items, tuning_share, seed), (), all(item.speaker for item in items))


def _cross_validated(
    recipe: Recipe, corpus: Corpus, fold_count: int, options: TrainingOptions
) -> tuple[Predictions, tuple[Item, ...]]:
    """Return the predictions of all folds, and the items that were tested, in the corpus's order."""
    splits, parts = folds(corpus, fold_count, options.seed), []
    in_folds = {item for roles in splits for item in roles.test}
    tested = tuple(item for item in corpus.items if item in in_folds)
    _check_tables(recipe, tested)
    for number, roles in enumerate(splits, 1):
        _log.info("Fold %d of %d", number, fold_count)
        parts.append(predict(fit_model(recipe, corpus, roles, replace(options, checkpoint=None)), roles.test))
    return Predictions.concatenate(parts), tested


def fit_model(recipe: Recipe, corpus: Corpus, roles: Roles, options: TrainingOptions) -> Model:
    """Train on one split, and add a manifest that says how. `roles.test` is only counted."""
    counts = {role: _counts(getattr(roles, role)) for role in _ROLES}
    _log.info("; ".join(_described(count, _ROLES[role]) for role, count in counts.items() if count["items"]))
    if not roles.by_speaker:
        _log.warning("speaker ids are missing, so the same person may be in both training and test")
    of_masks = corpus.classes == LABELS
    fitted = recipe.fit(TrainingJob(roles.fit, roles.select, of_masks, **vars(options)))
    task = fitted.task
    if not of_masks:  # The bandwidth check, the decision and two of the bases hold for masks alone.
        thresholds = {basis: task.thresholds[basis] for basis in Task().thresholds}
        task = Task(corpus.classes, thresholds, task.speech_gate, bandwidth_check=False)
    learnt, licences = roles.fit + roles.select, recipe.common.licences
    init, parents = options.init, _parents(recipe, options)
    sources = [{"name": name, "licence": licences.get(name, licence)} for name, licence in corpus.sources]
    inherited = [each for parent in parents for each in parent.manifest["data"] if each not in sources]
    manifest = {
        "system": recipe.name,
        "recipe": recipe.to_dict(),
        "seed": options.seed,
        "data": sources + inherited,
        "simulated": corpus.simulated or corpus.layout == "speech",
        "split": {"by": "speaker" if roles.by_speaker else "item", **counts},
        "training": {**fitted.manifest, **({"started_from": Path(init.name).name} if init else {})},
        "scores": {},
        "versions": {name: version(name) for name in ("maskspeech", "numpy", "onnxruntime")},
    }
    heard = np.unique(np.concatenate([fingerprints(learnt), *(parent.heard for parent in parents)]))
    speakers = {item.speaker for item in learnt if item.speaker}.union(*(each.speakers for each in parents))
    return Model(fitted.scorer, manifest, heard, tuple(sorted(speakers)), task=task, voices=fitted.voices)


def _checked(recipe: Recipe, corpus: Corpus, options: TrainingOptions, fold_count: int | None) -> Corpus:
    """Check all that could otherwise fail after training, and drop the recipe's excluded speakers."""
    if options.init and recipe.common.scorer not in ("compact", "lla"):
        raise UsageError(f"{recipe.name} cannot start from another model; --init works with compact and lla")
    if corpus.layout == "speech" and (fold_count or recipe.common.scorer != "compact"):
        needs = "cross-validation" if fold_count else recipe.name
        raise CorpusError(
            f"{corpus.name} has no labels, and {needs} needs them. Sort the recordings into clear/ and "
            "mask/, or make a labelled corpus from them with `maskspeech simulate`. If its folders are two "
            "other classes, name one with --positive"
        )
    for parent in _parents(recipe, options):
        trained = "system" in parent.manifest  # A table of scores names no classes.
        if trained and parent.task.classes != corpus.classes:
            raise UsageError(
                f"{parent.name} tells {parent.task.description}, so it cannot go into a model that tells "
                f"{Task(corpus.classes).description}"
            )
    excluded = set(recipe.common.exclude_speakers)
    if unknown := sorted(excluded - {item.speaker for item in corpus.items}):
        _log.warning("exclude_speakers names people who are not in %s: %s", corpus.name, ", ".join(unknown))
    items = tuple(item for item in corpus.items if item.speaker not in excluded)
    if not items:
        raise CorpusError(f"every speaker of {corpus.name} is excluded")
    references = dict.fromkeys(item.reference for item in items if item.reference)
    used = [item for item in items if item.label or corpus.layout == "speech"]
    chunk_table([*used, *(Item(path, str(path)) for path in references)], ())
    return replace(corpus, items=items)


def _check_tables(recipe: Recipe, tested: Sequence[Item]) -> None:
    """A row that the user's table lacks must not come to light only after training."""
    tables = [name for name in recipe.settings.feature_names() if name.startswith(("table:", "scores:"))]
    if tables and tested:
        chunk_table(tested, tables)


def _parents(recipe: Recipe, options: TrainingOptions) -> list[Model]:
    """List the trained models that the new one is made from."""
    return [*([options.init] if options.init else []), *recipe.settings.models()]


def _counts(items: Sequence[Item]) -> dict[str, int]:
    return {"items": len(items), "speakers": len({item.speaker for item in items if item.speaker})}


def _described(count: dict[str, int], role: str) -> str:
    speakers = f" of {count['speakers']} speakers" if count["speakers"] else ""
    return f"{count['items']} items{speakers} {role}"
