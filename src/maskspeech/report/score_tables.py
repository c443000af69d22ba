"""Scores as tables."""

from maskspeech.corpus.items import LABELS
from maskspeech.evaluation.run import Evaluation
from maskspeech.evaluation.scores import Scores
from maskspeech.report.tables import UNDEFINED, Table, masks_text, percent, with_interval


def heading(evaluation: Evaluation) -> str:
    part = "" if evaluation.partition == "all" else f", {evaluation.partition} partition"
    unit = ", by 1-s chunk" if evaluation.unit == "chunk" else ""
    return f"{evaluation.model.name} on {evaluation.corpus.name}{part}{unit}"


def summary_table(scores: Scores) -> Table:
    calibration, pairs = scores.calibration, scores.pairs
    values = {
        "uar": ("UAR", with_interval(scores.uar, scores.uar_interval)),
        **{f"recall.{label}": (f"Recall, {label}", percent(scores.recall[label])) for label in LABELS},
        "auc": ("AUC", "" if scores.auc is None else f"{scores.auc:.3f}"),
        "calibration": (
            "Calibration",
            f"expected error {calibration.error:.3f}, Brier score {calibration.brier:.3f}"
            if calibration
            else "",
        ),
    }
    rows = [
        (name, f"{UNDEFINED}: {scores.undefined[key]}" if key in scores.undefined else value)
        for key, (name, value) in values.items()
    ]
    if pairs:
        rows.append(("Pairs in order", f"{with_interval(pairs.in_order, pairs.interval)} of {pairs.n:,}"))
    if scores.uar_interval:
        what = (
            f"{len(scores.speakers):,} speakers" if scores.resampled == "speakers" else "items, not speakers"
        )
        rows.append(("Interval", f"from resampling {what}"))
    else:
        rows.append(("Interval", f"{UNDEFINED}: {scores.undefined['uar_interval']}"))
    rows.append(("Items", _items(scores)))
    rows.append(("Masks", masks_text(scores.simulated)))
    return Table("Scores on simulated masks" if scores.simulated else "Scores", (), rows, text_columns=2)


def _items(scores: Scores) -> str:
    counts = {
        "with a reference": scores.n_with_reference,
        "with no speech, counted as wrong": scores.n_no_speech,
        "more have no label and do not count": scores.n_unlabelled,
    }
    return "; ".join([f"{scores.n:,}", *(f"{count:,} {what}" for what, count in counts.items() if count)])


def confusion_table(scores: Scores) -> Table:
    rows = [
        (label, *(f"{count:,} ({percent(count / sum(row))})" if sum(row) else "0" for count in row))
        for label, row in zip(LABELS, scores.confusion, strict=True)
    ]
    return Table("Confusion matrix", ("Truth", *(f"Called {label}" for label in LABELS)), rows)


def speaker_table(scores: Scores) -> Table:
    rows = [
        (each.speaker, f"{each.n:,}", percent(each.uar), *(percent(each.recall[label]) for label in LABELS))
        for each in scores.speakers
    ]
    return Table("Speakers", ("Speaker", "Items", "UAR", *(f"Recall, {label}" for label in LABELS)), rows)


def difference_table(evaluation: Evaluation) -> Table | None:
    if not evaluation.against:
        return None
    other, result = evaluation.against
    rows = [("Its UAR", percent(result.other_uar))]
    if result.difference is not None:
        text = f"{100 * result.difference:+.1f} points"
        verdict = "none: there are too few items for an interval"
        if result.interval:
            low, high = result.interval
            text += f" (95 % interval {100 * low:+.1f} to {100 * high:+.1f})"
            better = evaluation.model.name if low > 0 else other.name
            verdict = "not distinguishable on this data" if low <= 0 <= high else f"{better} is better"
        rows += [("Paired difference", text), ("Verdict", verdict)]
    return Table(f"Against {other.name}", (), rows, text_columns=2)
