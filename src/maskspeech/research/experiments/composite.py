"""`reproduce composite`: the baselines, the composite on each corpus and on all, the fusions and Table 4."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from maskspeech.model.file import Model, save_model
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.corpus.splits import HELD_OUT_SHARE, Items, Roles, check_disjoint, hold_out
from maskspeech.research.evaluation.predict import Predictions, Unit, predict
from maskspeech.research.evaluation.scores import compare, score
from maskspeech.research.experiments import second_paper, systems
from maskspeech.research.experiments.results import SKIPPED, Cell, Results, Sheet, in_percent, uar_summary
from maskspeech.research.experiments.split import Split, Trial
from maskspeech.research.experiments.study import Study
from maskspeech.research.rows import SUBMISSIONS, write_predictions
from maskspeech.research.training import fusion
from maskspeech.research.training.keys import items_digest, measurement_key
from maskspeech.research.training.recipe import Recipe
from maskspeech.research.training.resume import Arrays
from maskspeech.support.errors import MissingExtraError

_WITH_CLUSTERS = "mbs-clusters"
_PUBLISHED = "Published: devel"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Outcome:
    model: Model
    predictions: Mapping[str, Predictions]  # by part

    def cells(self, parts: Sequence[str]) -> list[Cell]:
        """Return the UAR on each part, followed by the ends of its interval."""
        scores = (score(self.predictions[part]) for part in parts)
        return [cell for s in scores for cell in in_percent(s.uar, *(s.uar_interval or (None, None)))]


def run(study: Study) -> Results:
    """The first corpus stands for MASC. The others take part in the composite's table alone."""
    paths = list({path.resolve(): path for path in study.paths}.values())
    corpora = [study.corpus] if len(paths) == 1 else map(load_corpus, paths)
    splits = [Split.of(corpus, study.seed) for corpus in corpora]
    main, parts = splits[0], splits[0].labelled_parts
    baselines = systems.baselines(study.scale)
    fusions = {name: systems.fusion(name, study.scale) for name in (_WITH_CLUSTERS, *second_paper.TABLE_4)}
    members = {name: member for recipe in fusions.values() for name, member in _members(recipe).items()}
    members = dict(sorted(members.items()))
    elsewhere = _on_other_corpora(study, members["mbs"], splits)
    trials, skipped = _trials(study, main, baselines | members)

    outcomes = study.run_all({trial.name: partial(_outcome, trial, main, "") for trial in trials})
    outcomes |= {name: _fused(recipe, outcomes) for name, recipe in fusions.items()}
    for name in second_paper.TABLE_4:
        predictions = outcomes[name].predictions["test" if "test" in main.parts else "devel"]
        save_model(outcomes[name].model, study.folder / f"{name}.model")
        write_predictions(study.folder / f"{name}.csv", predictions, main.corpus.layout)
    composites = [_composite_row("mbs", main, main, outcomes["mbs"])]
    composites += [row for rows in study.run_all(elsewhere).values() for row in rows]

    sheets = [
        _baselines_sheet(baselines, outcomes, parts),
        _composite_sheet(composites),
        _fusions_sheet([*members, _WITH_CLUSTERS], outcomes, parts),
        _table_4(fusions, outcomes, parts),
    ]
    warnings = [*skipped, *dict.fromkeys(warning for split in splits for warning in split.warnings)]
    if changes := systems.composite_changes(study.scale):
        warnings.append(
            f"this is the small scale: the composite has {changes['backbone']} in place of DenseNet201, the "
            f"autoencoders have {changes['epochs']} epochs at batch {changes['batch']} in place of 16 at "
            "1,024, and the fusions have a quarter of the clusters"
        )
    uar = score(outcomes["mbs"].predictions[parts[0]]).uar
    summary = uar_summary("The composite system", f"the {parts[0]} set", uar, second_paper.UAR["mbs"])
    return Results(
        "Baselines, the composite system and fusion", second_paper.SOURCE, sheets, warnings, summary
    )


def _members(recipe: Recipe) -> dict[str, Recipe]:
    assert isinstance(recipe.settings, fusion.Settings)
    recipes = (each for each in recipe.settings.loaded if isinstance(each, Recipe))
    return {"-".join(map(str, [each.name, *each.to_dict().get("clusters", ())])): each for each in recipes}


def _trials(study: Study, split: Split, recipes: Mapping[str, Recipe]) -> tuple[list[Trial], list[str]]:
    """Fail before any training if a backbone or extra is missing. Only the functionals may be skipped."""
    trials, skipped = [], []
    for name, recipe in recipes.items():
        try:
            trials.append(split.trial(name, recipe, study.seed))
        except MissingExtraError as error:
            if name != "functionals":
                raise
            skipped.append(f"the functionals are skipped: {error}")
            _log.warning("%s", skipped[-1])
    return trials, skipped


def _on_other_corpora(
    study: Study, recipe: Recipe, splits: Sequence[Split]
) -> dict[str, Callable[[Study], list[list[Cell]]]]:
    """Plan the composite on each further corpus alone, and on all together, which is scored on each."""
    if len(splits) == 1:
        return {}
    training = list(dict.fromkeys(item for each in splits for item in each.roles.fit + each.roles.select))
    scored = [item for each in splits for items in each.parts.values() for item in items if item.label]
    check_disjoint({"the merged training set": training, "a devel or test set": scored})
    fit, select = hold_out(training, HELD_OUT_SHARE, study.seed)
    merged = Split(study.corpus, Roles(fit, select, (), all(each.roles.by_speaker for each in splits)))
    plans = {f"mbs-corpus-{n}": (split, {"": split}) for n, split in enumerate(splits[1:], 2)}
    plans["mbs-merged"] = merged, {f"-on-{n}": split for n, split in enumerate(splits, 1)}
    return {
        name: partial(_composite_rows, trained_on.trial(name, recipe, study.seed), scored_on)
        for name, (trained_on, scored_on) in plans.items()
    }


def _outcome(trial: Trial, scored_on: Split, suffix: str, study: Study) -> _Outcome:
    """`suffix` tells apart the measurements of one trial on several corpora."""
    model = study.model(trial)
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
    return _Outcome(model, predictions)


def _measure(model: Model, items: Items, unit: Unit) -> Arrays:
    arrays = asdict(predict(model, items, unit))
    return {name: each.astype(str) if each.dtype == object else each for name, each in arrays.items()}


def _fused(recipe: Recipe, outcomes: Mapping[str, _Outcome]) -> _Outcome:
    """Fuse the members' models and posteriors, without training or scoring anything again."""
    members = [outcomes[name] for name in _members(recipe)]
    settings, first = recipe.settings, members[0]
    assert isinstance(settings, fusion.Settings)
    manifests = [member.model.manifest for member in members]
    facts = [{"system": each["system"], "recipe": each["recipe"], **each["training"]} for each in manifests]
    fused = fusion.fused(settings, list(map(Model, (member.model.scorer for member in members), facts)))
    manifest = {**manifests[0], "system": recipe.name, "recipe": recipe.to_dict(), "training": fused.manifest}
    weights = settings.weights or None
    predictions = {
        part: replace(own, p_mask=np.average([each.predictions[part].p_mask for each in members], 0, weights))
        for part, own in first.predictions.items()
    }
    return _Outcome(replace(first.model, scorer=fused.scorer, manifest=manifest), predictions)


def _baselines_sheet(names: Iterable[str], outcomes: Mapping[str, _Outcome], parts: Sequence[str]) -> Sheet:
    rows = []
    for name in names:
        cells: list[Cell] = [None, None, *[SKIPPED, None, None] * len(parts)]
        if name in outcomes:
            facts = outcomes[name].model.manifest["training"]
            cells = [facts["dimensions"], f"{facts['complexity']:g}", *outcomes[name].cells(parts)]
        rows.append([name, *cells, second_paper.UAR.get(name)])
    return Sheet(
        "baselines",
        "The challenge's baselines. Chunk UAR in %",
        ["System", "Values", "C", *_headings(parts), _PUBLISHED],
        rows,
        "Each published figure is that of the setting which scored best on devel. Our C was chosen on "
        "speakers held out of the training set.",
    )


def _composite_rows(trial: Trial, scored_on: Mapping[str, Split], study: Study) -> list[list[Cell]]:
    return [
        _composite_row(trial.name + suffix, trial.split, split, _outcome(trial, split, suffix, study))
        for suffix, split in scored_on.items()
    ]


def _composite_row(name: str, trained_on: Split, scored_on: Split, outcome: _Outcome) -> list[Cell]:
    part, values = scored_on.labelled_parts[0], outcome.model.manifest["training"]["dimensions"]
    corpora = [trained_on.corpus.name, f"{scored_on.corpus.name}, {part}"]
    return [*corpora, values, *outcome.cells([part]), second_paper.UAR.get(name)]


def _composite_sheet(rows: Sequence[Sequence[Cell]]) -> Sheet:
    return Sheet(
        "composite",
        "Section 3. The composite system, by training corpus. Chunk UAR in %",
        ["Trained on", "Scored on", "Values", "UAR", "95 % from", "95 % to", _PUBLISHED],
        rows,
        "The paper's figures for MASC stand beside your first corpus, and those for MSSC beside your second.",
        text_columns=2,
    )


def _fusions_sheet(names: Iterable[str], outcomes: Mapping[str, _Outcome], parts: Sequence[str]) -> Sheet:
    rows: list[list[Cell]] = []
    for name in names:
        gain = compare(outcomes[name].predictions[parts[0]], outcomes["mbs"].predictions[parts[0]])
        gains = [None] * 3 if name == "mbs" else in_percent(gain.difference, *(gain.interval or (None, None)))
        rows.append([name, *outcomes[name].cells(parts), *gains, second_paper.UAR.get(name)])
    return Sheet(
        "fusions",
        "Section 5. The members, and the composite with clusters. Chunk UAR in %",
        ["System", *_headings(parts), "Gain over mbs", "Gain, 95 % from", "Gain, 95 % to", _PUBLISHED],
        rows,
        f"The gain is in points, paired on {parts[0]}.",
    )


def _table_4(fusions: Mapping[str, Recipe], outcomes: Mapping[str, _Outcome], parts: Sequence[str]) -> Sheet:
    rows: list[list[Cell]] = [
        [name, " + ".join(_members(fusions[name])), *outcomes[name].cells(parts), published]
        for name, published in second_paper.TABLE_4.items()
    ]
    return Sheet(
        "table-4",
        "Table 4. The four submissions. Chunk UAR in %",
        ["System", "Members", *_headings(parts), "Published: test"],
        rows,
        "Each system's model and predictions are saved under its name, as .model and .csv. The challenge's "
        f"published baseline on test is {second_paper.OFFICIAL_BASELINE}.",
        text_columns=2,
    )


def _headings(parts: Sequence[str]) -> list[str]:
    return [f"{part.capitalize()}{end}" for part in parts for end in ("", ", 95 % from", ", 95 % to")]
