"""`reproduce composite`: the baselines, the composite on each corpus and on all, the fusions and Table 4."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial

from maskspeech.model.file import save_model
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.scores import score
from maskspeech.research.experiments.composite import protocol, published, sheets
from maskspeech.research.experiments.composite.outcomes import CompositeOutcome, mean_fusion, outcome_of
from maskspeech.research.experiments.results import Results, uar_summary
from maskspeech.research.experiments.split import Split
from maskspeech.research.experiments.study import Study, Trial
from maskspeech.research.rows import write_predictions
from maskspeech.research.training.fusion import Settings as FusionSettings
from maskspeech.research.training.recipe import Recipe
from maskspeech.support.errors import MissingExtraError

_log = logging.getLogger(__name__)


def run(study: Study) -> Results:
    """The first corpus stands for MASC. The others take part in the composite's table alone."""
    paths = list({path.resolve(): path for path in study.paths}.values())
    corpora = [study.corpus] if len(paths) == 1 else map(load_corpus, paths)
    main, *others = (Split.of(corpus, study.seed) for corpus in corpora)
    together = protocol.merged([main, *others], study) if others else None
    fusions = {name: protocol.fusion(name, study.scale) for name in ("mbs-clusters", *published.TABLE_4)}
    members = {name: _members(recipe) for name, recipe in fusions.items()}
    baselines = protocol.baselines(study.scale) | protocol.variants(study.scale)
    fused_from = dict(sorted((name, recipe) for each in members.values() for name, recipe in each.items()))
    trials, skipped = _trials(study, main, baselines | fused_from)

    on_main = partial(outcome_of, trained_on=main, scored_on=main)
    outcomes = study.run_all({name: partial(on_main, trial=trial) for name, trial in trials.items()})
    fused = {name: mean_fusion(fusions[name], [outcomes[each] for each in members[name]]) for name in fusions}
    submissions = {name: fused[name] for name in published.TABLE_4}
    _write_submissions(study, main, submissions)
    rows = [sheets.CompositeRow(main, main, outcomes["mbs"], published.COMPOSITE_ON_MASC)]
    if together:
        rows += _other_composites(study, fused_from["mbs"], [main, *others], together)
    parts = main.labelled_parts
    tables = [
        sheets.baselines({name: outcomes.get(name) for name in baselines}, parts),
        sheets.composite(rows),
        sheets.fusions({name: outcomes[name] for name in fused_from}, fused["mbs-clusters"], parts),
        sheets.table_4(submissions, {name: list(each) for name, each in members.items()}, parts),
    ]
    warnings = [*skipped, *_warnings(study, [main, *others])]
    uar = score(outcomes["mbs"].predictions[parts[0]]).uar
    summary = uar_summary("The composite system", f"the {parts[0]} set", uar, published.COMPOSITE_ON_MASC)
    return Results("Baselines, the composite system and fusion", published.SOURCE, tables, warnings, summary)


def _members(fusion: Recipe) -> dict[str, Recipe]:
    assert isinstance(fusion.settings, FusionSettings)
    return {protocol.member_name(each): each for each in fusion.settings.loaded if isinstance(each, Recipe)}


def _trials(study: Study, split: Split, recipes: Mapping[str, Recipe]) -> tuple[dict[str, Trial], list[str]]:
    """Fail before any training if a backbone or extra is missing. Only the functionals may be skipped."""
    trials, skipped = {}, []
    for name, recipe in recipes.items():
        try:
            trials[name] = split.trial(name, recipe, study.seed)
        except MissingExtraError as error:
            if name != "functionals":
                raise
            skipped.append(f"the functionals are skipped: {error}")
            _log.warning("%s", skipped[-1])
    return trials, skipped


def _write_submissions(study: Study, split: Split, systems: Mapping[str, CompositeOutcome]) -> None:
    part = "test" if "test" in split.parts else "devel"
    for name, outcome in systems.items():
        save_model(outcome.model, study.folder / f"{name}.model")
        write_predictions(study.folder / f"{name}.csv", outcome.predictions[part], split.corpus.layout)


def _other_composites(
    study: Study, recipe: Recipe, splits: Sequence[Split], together: Split
) -> list[sheets.CompositeRow]:
    """Train on each further corpus alone, and on all together. The last is scored on every corpus."""
    plans = {f"mbs-corpus-{n}": (split, {"": split}) for n, split in enumerate(splits[1:], 2)}
    plans["mbs-merged"] = together, {f"-on-{n}": split for n, split in enumerate(splits, 1)}
    found = study.run_all({name: partial(_rows, name, recipe, *plan) for name, plan in plans.items()})
    return [row for rows in found.values() for row in rows]


def _rows(
    name: str, recipe: Recipe, trained_on: Split, scored_on: Mapping[str, Split], study: Study
) -> list[sheets.CompositeRow]:
    outcome = partial(outcome_of, study, trained_on.trial(name, recipe, study.seed), trained_on)
    return [
        sheets.CompositeRow(
            trained_on, split, outcome(split, suffix), published.OTHER_COMPOSITES.get(name + suffix)
        )
        for suffix, split in scored_on.items()
    ]


def _warnings(study: Study, splits: Sequence[Split]) -> list[str]:
    warnings = list(dict.fromkeys(warning for split in splits for warning in split.warnings))
    if changes := protocol.composite_changes(study.scale):
        warnings.append(
            f"this is the small scale: the composite has {changes['backbone']} in place of DenseNet201, the "
            f"autoencoders have {changes['epochs']} epochs at batch {changes['batch']} in place of 16 at "
            "1,024, and the fusions have a quarter of the clusters"
        )
    return warnings
