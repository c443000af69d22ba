"""`reproduce lla`: Tables 1 to 4, and Figures 2 and 3."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from maskspeech.model.file import save_model
from maskspeech.model.fusion import FusionScorer
from maskspeech.research.corpus.splits import HELD_OUT_SHARE, Roles, hold_out
from maskspeech.research.experiments import systems
from maskspeech.research.experiments.lla import published, sheets
from maskspeech.research.experiments.lla.estimate import estimated_seconds
from maskspeech.research.experiments.lla.link import table_4
from maskspeech.research.experiments.lla.outcomes import LlaOutcome, outcome_of
from maskspeech.research.experiments.lla.protocol import paper_roles, planned_trials
from maskspeech.research.experiments.results import SELECTED, Results, uar_summary
from maskspeech.research.experiments.split import Split, Trial
from maskspeech.research.experiments.study import Study
from maskspeech.support import progress
from maskspeech.support.errors import CorpusError, MissingExtraError, ModelError

_log = logging.getLogger(__name__)


def run(study: Study) -> Results:
    roles = paper_roles(study.corpus, study.seed)
    plan = planned_trials(study, Split(study.corpus, roles))
    planned = [trial for trials in plan.values() for trial in trials]
    if study.cluster is None and (study.jobs or 1) == 1:
        _announce(study, planned)
    found = study.run_all({trial.name: partial(outcome_of, trial) for trial in planned})
    outcomes = {name: [found[trial.name] for trial in trials] for name, trials in plan.items()}
    first, second = (plan["lld"][index] for index in sheets.ranking(outcomes["lld"])[:2])
    _save_fusion(study, [first, second])
    fusion = replace(found[first.name], sums=[*found[first.name].sums, *found[second.name].sums])
    tried = study.run_all({name: partial(_baseline, name, roles) for name in published.BASELINES})
    baselines = {name: each for name, each in tried.items() if isinstance(each, LlaOutcome)}
    widths = {
        str(plan[name][0].recipe.to_dict()["filters"]): outcomes[name]
        for name in ("lld", "half-filters", "quarter-filters")
    }
    tables = [
        sheets.table_1(outcomes),
        sheets.figure_2(widths),
        sheets.table_2(outcomes),
        sheets.significance(outcomes, widths),
        sheets.table_3(outcomes, fusion, baselines),
        sheets.figure_3(fusion, baselines.get("deepspectrum")),
        table_4(roles.test),
    ]
    warnings = [each for each in tried.values() if isinstance(each, str)]
    warnings += _warnings(study, roles, len(plan["lld"]))
    summary = uar_summary("The fused network", "the test half", fusion.uar("test") / 100, published.FUSION)
    return Results("Low-level aggregation", published.SOURCE, tables, warnings, summary)


def _baseline(system: str, halves: Roles, study: Study) -> LlaOutcome | str:
    """Score one of the challenge's baselines, or say why it cannot run here."""
    fit, select = halves.fit, halves.select
    try:
        # This is the split of `train` and `reproduce composite`, so what they have fitted is used again.
        if select[0].partition == "devel":
            fit, select = hold_out(fit, HELD_OUT_SHARE, study.seed)
        split = Split(study.corpus, Roles(fit, select, (), halves.by_speaker))
        trial = split.trial(system, systems.baselines(study.scale)[system], study.seed)
        outcome = outcome_of(trial, study, halves)
    except (CorpusError, MissingExtraError, ModelError) as error:
        excuse = f"the baseline {published.BASELINES[system]} is skipped: {error}"
        _log.warning("%s", excuse)
        return excuse
    # Each chunk counts as one frame, so that a baseline is scored like the networks.
    ones, posteriors = outcome.sums[0].T
    return replace(outcome, sums=[np.column_stack([ones, posteriors >= 0.5, posteriors, ones])])


def _announce(study: Study, trials: Sequence[Trial]) -> None:
    if left := [trial for trial in trials if not study.path(trial.name, trial.key).exists()]:
        duration = progress.duration_text(estimated_seconds(left, study.device))
        _log.info(
            "%d of %d trials are left, which will take about %s on this machine. The baselines come on top.",
            len(left),
            len(trials),
            duration,
        )


def _save_fusion(study: Study, trials: Sequence[Trial]) -> None:
    models = [study.model(trial) for trial in trials]
    training = {"fused": [{"seed": m.manifest["seed"], **m.manifest["training"]} for m in models]}
    scorer = FusionScorer([model.scorer for model in models], "and")
    fused = replace(models[0], scorer=scorer, manifest={**models[0].manifest, "training": training})
    save_model(fused, study.folder / "lla-fused.model")


def _warnings(study: Study, roles: Roles, trials: int) -> list[str]:
    warnings = [
        f"columns marked {SELECTED} are optimistic, since they include the validation half, on which "
        "the epochs and the best trials were chosen. Quote the test half, which was used for no choice",
        f"± is the standard deviation over {trials} trials with the same speakers. With "
        "other speakers the scores would vary more, as the intervals of Table 3 show",
    ]
    if study.scale == "small":
        warnings.append("this is the small scale: a narrower network and a shorter training than the paper's")
    if not roles.by_speaker:
        warnings.append(
            "speaker ids are missing, so the two halves may share speakers, and intervals may be too narrow"
        )
    return warnings
