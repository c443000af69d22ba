"""The HTML report of an evaluation."""

import platform
from importlib.metadata import version
from pathlib import Path

from maskspeech.model.file import Model
from maskspeech.research.corpus.items import LABELS
from maskspeech.research.evaluation.band_cues import Clip, sample_clips
from maskspeech.research.evaluation.run import ScoredModel, Scoring
from maskspeech.research.evaluation.scores import DEFAULT_SEED
from maskspeech.research.reports import evaluation_words as words
from maskspeech.research.reports import score_tables
from maskspeech.research.reports.cues import band_findings, descriptor_tables, sound_findings
from maskspeech.research.reports.inspection import corpus_facts
from maskspeech.research.reports.score_figures import score_pictures
from maskspeech.support.reports.page import write_page
from maskspeech.support.reports.tables import ReportTable, facts_table, masks_text

_LIBRARIES = ("maskspeech", "numpy", "scipy", "onnxruntime", "av")


def write_report(path: Path, scoring: Scoring, with_cues: bool) -> None:
    scoring = words.without_folders(scoring)
    classes = scoring.corpus.classes
    negative, positive = words.adjectives(classes)
    comparison = {
        "table": score_tables.comparison_table(scoring),
        "note": words.comparison_note(scoring),
        "verdicts": words.verdicts(scoring),
    }
    # All models' cues are found on one sample, which needs items of both classes.
    with_cues = with_cues and scoring.baseline.scores.uar is not None
    clips = sample_clips(scoring.items) if with_cues and all(item.has_audio for item in scoring.items) else []
    write_page(
        path,
        Path(__file__).with_name("evaluation.html"),
        f"Evaluation of {words.heading(scoring)}",
        items=words.item_words(scoring),
        negative=negative,
        positive=positive,
        sought=words.positive_noun(classes),
        of_masks=classes == LABELS,
        has_pairs=scoring.baseline.scores.pairs is not None,
        warnings=scoring.warnings,
        several=len(scoring.models) > 1,
        comparison=comparison if len(scoring.compared) > 1 else None,
        sections=[_section(scoring, each, with_cues, clips) for each in scoring.models],
        provenance=_provenance(scoring),
        models=[_model_table(each.model) for each in scoring.compared],
    )


def _section(scoring: Scoring, scored: ScoredModel, with_cues: bool, clips: list[Clip]) -> dict[str, object]:
    model, scores = scored.model, scored.scores
    return {
        "name": model.name,
        "headline": words.headline(scoring, scored),
        "context": words.context(scoring, scored),
        "summary": score_tables.summary_table(scores),
        "confusion": score_tables.confusion_table(scores),
        "speakers": score_tables.speaker_table(scores),
        "pictures": score_pictures(scores, scored.predictions.labelled),
        "bands": band_findings(scoring, model, clips) if with_cues else None,
        "descriptors": descriptor_tables(scoring, model) if with_cues else [],
        "sounds": sound_findings(scoring, model) if scores.n else None,
    }


def _model_table(model: Model) -> ReportTable:
    manifest = model.manifest
    corpora = {Path(each["name"]).name: each.get("licence") for each in manifest.get("data", ())}
    data = [f"{name} ({licence or 'licence not stated'})" for name, licence in corpora.items()]
    knows_its_masks = "simulated" in manifest and model.task.classes == LABELS
    facts = {
        "System": Path(manifest.get("system", "")).name,
        "Description": manifest.get("recipe", {}).get("description"),
        "Trained on": "; ".join(data),
        "Masks in training": masks_text(manifest["simulated"]) if knows_its_masks else None,
        "Can use a reference": "yes" if model.scorer.uses_reference else "no",
        "Training seed": str(manifest.get("seed", "")),
    }
    return facts_table(f"About {model.name}", {name: value for name, value in facts.items() if value})


def _provenance(scoring: Scoring) -> ReportTable:
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    facts = {"Corpus": scoring.corpus.name} | corpus_facts(scoring.corpus)
    facts |= {
        "Part of the corpus": scoring.partition,
        "Items": words.item_words(scoring),
        "Left out, since a model was trained or tuned on them": str(scoring.n_left_out),
        "Resampling seed": str(DEFAULT_SEED),
        "Versions": ", ".join(versions),
    }
    return facts_table("This evaluation", facts)
