"""The HTML report of an evaluation."""

import platform
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from maskspeech.corpus.items import LABELS
from maskspeech.evaluation.metrics import roc_curve
from maskspeech.evaluation.predict import Predictions
from maskspeech.evaluation.run import Evaluation
from maskspeech.evaluation.scores import Calibration, Scores, labelled, ranking
from maskspeech.model.experts import ExpertsScorer
from maskspeech.report import score_tables
from maskspeech.report.inspection import corpus_facts, model_tables
from maskspeech.report.page import CLEAR_COLOUR, INK, MASK_COLOUR, Picture, picture, write_page
from maskspeech.report.sounds import Explanation, explain
from maskspeech.report.tables import UNDEFINED, Table, facts_table, percent, with_interval
from maskspeech.storage import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED_SPEAKERS = 50
_LONGEST_NAME = 14
_COLOURS = (CLEAR_COLOUR, MASK_COLOUR)
_LIBRARIES = ("maskspeech", "numpy", "scipy", "onnxruntime", "av")


def write_report(path: Path, evaluation: Evaluation) -> None:
    scores = evaluation.scores
    models = [evaluation.model, *(evaluation.against[:1] if evaluation.against else ())]
    write_page(
        path,
        "evaluation.html",
        score_tables.heading(evaluation),
        headline=with_interval(scores.uar, scores.uar_interval),
        scores=scores,
        summary=score_tables.summary_table(scores),
        difference=score_tables.difference_table(evaluation),
        confusion=score_tables.confusion_table(scores),
        speakers=score_tables.speaker_table(scores),
        pictures=_pictures(scores, labelled(evaluation.predictions)),
        explanation=_explanation(evaluation),
        provenance=_provenance(evaluation),
        models=[model_tables(model) for model in models],
    )


def _explanation(evaluation: Evaluation) -> Explanation | None:
    scorer = evaluation.model.scorer
    if not (isinstance(scorer, ExpertsScorer) and evaluation.scores.n):
        return None
    return explain(scorer, evaluation.items)


def _provenance(evaluation: Evaluation) -> Table:
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    facts = {"Corpus": evaluation.corpus.name} | corpus_facts(evaluation.corpus)
    facts |= {
        "Partition": evaluation.partition,
        "Unit": evaluation.unit,
        "Rows left out as heard in training": str(evaluation.n_left_out),
        "Resampling seed": str(evaluation.seed),
        "Versions": ", ".join(versions),
    }
    return facts_table("This evaluation", facts)


def _pictures(scores: Scores, known: Predictions) -> list[Picture]:
    if not scores.n:
        return []
    pictures = [
        picture(partial(_confusion, scores), "Confusion matrix: each row's share, and the count."),
        picture(partial(_histogram, known), "The probabilities given to each class. The decision is at 0.5."),
    ]
    if scores.auc is not None:
        pictures.append(picture(partial(_roc, scores, known), "ROC curve. The dot is the decision at 0.5."))
    if scores.calibration:
        caption = "Calibration, with both classes weighing alike. A dot's area shows its items."
        pictures.append(picture(partial(_reliability, scores.calibration), caption))
    if scores.speakers:
        caption = "Each speaker's recalls, from the hardest speaker to the easiest."
        pictures.append(picture(partial(_speakers, scores), caption, wide=True))
    return pictures


def _confusion(scores: Scores, axes: "Axes") -> None:
    counts = np.array(scores.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh([-0.5, 0.5, 1.5], [-0.5, 0.5, 1.5], shares, cmap="Blues", vmin=0, vmax=1)
    for (truth, called), share in np.ndenumerate(shares):
        text = f"{percent(share) if counts[truth].any() else UNDEFINED}\n{counts[truth, called]:,}"
        axes.text(called, truth, text, ha="center", va="center", color="white" if share > 0.6 else "black")
    axes.set_xticks([0, 1], LABELS)
    axes.set_yticks([0, 1], LABELS)
    axes.set(xlabel="Called", ylabel="Truth", ylim=(1.5, -0.5), aspect="equal", frame_on=False)


def _histogram(known: Predictions, axes: "Axes") -> None:
    for index, label in enumerate(LABELS):
        counts, edges = np.histogram(
            known.p_mask[(known.label == index) & ~np.isnan(known.p_mask)], 20, (0, 1)
        )
        axes.stairs(counts, edges, fill=True, alpha=0.55, color=_COLOURS[index], label=label)
    axes.axvline(0.5, color=INK, linestyle=":", linewidth=1)
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel="p_mask", ylabel="Items", xlim=(0, 1))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _roc(scores: Scores, known: Predictions, axes: "Axes") -> None:
    _unit_square(axes, "Share of clear items called mask", "Share of masked items called mask")
    axes.plot(*roc_curve(known.label == 1, ranking(known)), color=INK, clip_on=False)
    axes.plot(*(row[1] / sum(row) for row in scores.confusion), "o", color=MASK_COLOUR, clip_on=False)
    axes.set_title(f"AUC {scores.auc:.3f}", fontsize=10)


def _reliability(calibration: Calibration, axes: "Axes") -> None:
    _unit_square(axes, "Stated p_mask", "Share that was masked")
    stated, masked, n = np.array([(each.p_mask, each.masked, each.n) for each in calibration.bins]).T
    axes.plot(stated, masked, color=INK, linewidth=1)
    axes.scatter(stated, masked, 150 * n / n.max(), color=MASK_COLOUR, zorder=3, clip_on=False)
    axes.set_title(f"Expected error {calibration.error:.3f}", fontsize=10)


def _unit_square(axes: "Axes", across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], color=INK, linestyle=":", linewidth=1)
    axes.set(xlabel=across, ylabel=up, xlim=(0, 1), ylim=(0, 1), aspect="equal")


def _speakers(scores: Scores, axes: "Axes") -> None:
    recalls = 100 * np.array([[each.recall[label] for label in LABELS] for each in scores.speakers], float)
    order = np.argsort(np.nanmean(recalls, axis=1), kind="stable")
    places, named = np.arange(len(order)), len(order) <= _MOST_NAMED_SPEAKERS
    if scores.uar is not None:
        axes.axhline(100 * scores.uar, color=INK, linewidth=1, label="overall UAR")
    if scores.uar_interval:
        axes.axhspan(
            *100 * np.array(scores.uar_interval), color=INK, alpha=0.12, lw=0, label="its 95 % interval"
        )
    axes.vlines(places, recalls[order, 0], recalls[order, 1], color="#bbbbbb", linewidth=1)
    for index, marker in enumerate("ox"):
        label = f"recall, {LABELS[index]}"
        axes.plot(
            places, recalls[order, index], marker, color=_COLOURS[index], ms=6 if named else 3, label=label
        )
    names = [printable(scores.speakers[index].speaker) for index in order]
    if named:
        short = [name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…" for name in names]
        axes.set_xticks(places, short, rotation=60, ha="right", rotation_mode="anchor")
    axes.set(xlabel="Speaker", ylabel="%", ylim=(-4, 104))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
