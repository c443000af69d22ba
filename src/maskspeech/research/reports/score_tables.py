"""Scores as tables, and these as the text and the LaTeX that `train` and `evaluate` print."""

from maskspeech.research.corpus.items import LABELS
from maskspeech.research.evaluation.run import Scoring
from maskspeech.research.evaluation.scores import Scores
from maskspeech.research.reports import evaluation_words as words
from maskspeech.support.reports.latex import latex_table
from maskspeech.support.reports.tables import (
    UNDEFINED,
    ReportTable,
    facts_table,
    masks_text,
    percent,
    range_text,
    warnings_table,
    with_interval,
)
from maskspeech.support.reports.terminal import tables_text
from maskspeech.support.tables.text import printable


def scores_text(scores: Scores) -> str:
    return tables_text([confusion_table(scores), summary_table(scores), warnings_table(scores.warnings)])


def scoring_text(scoring: Scoring) -> str:
    """Describe one model in detail, or several in one table. The warnings come last."""
    parts = [printable(words.heading(scoring))]
    if len(scoring.models) == 1:
        scores = scoring.models[0].scores
        parts.append(tables_text([speaker_table(scores), confusion_table(scores), summary_table(scores)]))
    if len(scoring.compared) > 1:
        parts += [
            tables_text([comparison_table(scoring)]),
            "\n".join(map(printable, words.verdicts(scoring))),
        ]
    return "\n\n".join(filter(None, [*parts, tables_text([warnings_table(scoring.warnings)])]))


def scoring_latex(scoring: Scoring) -> str:
    scoring = words.without_folders(scoring, keep_endings=False)
    cautions = f"Keep in mind: {'; '.join(scoring.warnings)}." if scoring.warnings else ""
    notes = f"Corpus: {words.place(scoring)}.", words.comparison_note(scoring), cautions
    return latex_table(comparison_table(scoring), *notes, label=f"scores {scoring.corpus.name}")


def summary_table(scores: Scores) -> ReportTable:
    why = {key: f"{UNDEFINED}: {reason}" for key, reason in scores.undefined.items()}
    facts = {"UAR": why.get("uar") or with_interval(scores.uar, scores.uar_interval)}
    for label, recall in scores.recall.items():
        facts[f"Recall, {label}"] = why.get(f"recall.{label}") or percent(recall)
    facts["AUC"] = why.get("auc") or f"{scores.auc:.3f}"
    fit = scores.calibration
    facts["Calibration"] = (
        f"expected error {fit.error:.3f}, Brier score {fit.brier:.3f}" if fit else why["calibration"]
    )
    if pairs := scores.pairs:
        facts["Pairs in order"] = f"{with_interval(pairs.in_order, pairs.interval)} of {pairs.n:,}"
    resampled = (
        f"{len(scores.speakers):,} speakers" if scores.resampled == "speakers" else "items, not speakers"
    )
    facts["Interval"] = why.get("uar_interval") or f"from resampling {resampled}"
    counts = {
        "with a reference": scores.n_with_reference,
        "with no speech, counted as wrong": scores.n_no_speech,
        "more have no label and do not count": scores.n_unlabelled,
    }
    facts["Items"] = "; ".join([f"{scores.n:,}", *(f"{n:,} {what}" for what, n in counts.items() if n)])
    if scores.classes == LABELS:
        facts["Masks"] = masks_text(scores.simulated)
    return facts_table("Scores on simulated masks" if scores.simulated else "Scores", facts)


def confusion_table(scores: Scores) -> ReportTable:
    rows = [
        (label, *(f"{count:,} ({percent(count / sum(row))})" if sum(row) else "0" for count in row))
        for label, row in zip(scores.classes, scores.confusion, strict=True)
    ]
    return ReportTable("Confusion matrix", ("Truth", *(f"Called {label}" for label in scores.classes)), rows)


def speaker_table(scores: Scores) -> ReportTable:
    header = ("Speaker", "Items", "UAR", *(f"Recall, {label}" for label in scores.classes))
    rows = [
        (each.speaker, f"{each.n:,}", *map(percent, (each.uar, *each.recall.values())))
        for each in scores.speakers
    ]
    return ReportTable("Speakers", header, rows)


def comparison_table(scoring: Scoring) -> ReportTable:
    """List the models, each with its paired difference from the baseline."""
    header = ["Model", "UAR", "95 % interval", *(f"Recall, {name}" for name in scoring.corpus.classes), "AUC"]
    rows = []
    for each in scoring.compared:
        scores = each.scores
        row = [each.model.name, _points(scores.uar), range_text(scores.uar_interval)]
        row += [
            *map(_points, scores.recall.values()),
            UNDEFINED if scores.auc is None else f"{scores.auc:.3f}",
        ]
        if each.difference:
            row += [_points(each.difference.difference, "+"), range_text(each.difference.interval, "+")]
        rows.append(row)
    if len(rows) > 1:
        header += ["Difference", "95 % interval"]
        rows[0] += ["baseline", ""]
    scores = scoring.baseline.scores
    speakers = f" of {len(scores.speakers):,} speakers" if len(scores.speakers) > 1 else ""
    masks = ", with simulated masks" if scores.simulated else ""
    return ReportTable(f"Scores on {scores.n:,} {words.item_words(scoring)}{speakers}{masks}", header, rows)


def _points(share: float | None, sign: str = "") -> str:
    return UNDEFINED if share is None else f"{100 * share:{sign}.1f}"
