"""An evaluation's result in plain sentences."""

from dataclasses import replace
from pathlib import Path

from maskspeech.research.corpus.items import LABELS, Classes
from maskspeech.research.evaluation.run import ScoredModel, Scoring
from maskspeech.support.reports.tables import renamed, with_interval


def heading(scoring: Scoring) -> str:
    models = scoring.models
    who = models[0].model.name if len(models) == 1 else f"{len(models)} models"
    return f"{who} on {place(scoring)}{', by 1-s chunk' if scoring.unit == 'chunk' else ''}"


def place(scoring: Scoring) -> str:
    return scoring.corpus.name + ("" if scoring.partition == "all" else f", {scoring.partition} partition")


def headline(scoring: Scoring, scored: ScoredModel) -> str:
    scores, items = scored.scores, item_words(scoring)
    if not scores.n:
        return f"None of these {items} has a label, so there is no score."
    (rejected, false_alarms), (missed, found) = scores.confusion
    negative, positive = adjectives(scores.classes)
    kind = ", where the masks are simulated" if scores.simulated else ""
    sought = "masks" if scores.classes == LABELS else f"{positive} {items}"
    errors = []
    if positives := missed + found:
        errors.append(f"missed {missed:,} of {positives:,} {sought}")
    if negatives := false_alarms + rejected:
        errors.append(f"took {false_alarms:,} of {negatives:,} {negative} {items} for {positive}")
    return f"Right on {rejected + found:,} of {scores.n:,} {items}{kind}. The model {', and '.join(errors)}."


def context(scoring: Scoring, scored: ScoredModel) -> list[str]:
    """Write the sentences that a reader needs to weigh the headline."""
    scores, items = scored.scores, item_words(scoring)
    if not scores.n:
        return []
    negative, positive = adjectives(scores.classes)
    if not scores.n_with_reference:
        judged = f"The {items} were judged without a reference."
    elif scores.n_with_reference == scores.n:
        judged = f"All {items} were judged with a reference. Without one, expect a lower score."
    else:
        judged = f"Only {scores.n_with_reference:,} of the {items} were judged with a reference."
    sentences = [f"{judged} A reference is {negative} speech of the same speaker, to compare with."]
    if scores.classes == LABELS and not scores.simulated:
        sentences.append("The corpus does not say whether its masks are real or simulated.")
    if scored.model.manifest.get("simulated"):
        sentences[-1] += " The model was trained on simulated masks."
    if scores.uar is not None:
        sentences.append(
            f"The unweighted average recall (UAR) is {with_interval(scores.uar, scores.uar_interval)}. "
            f"It is the mean of the shares of {negative} and of {positive} {items} that were called right, "
            "so guessing gives 50 %."
        )
    return sentences


def comparison_note(scoring: Scoring) -> str:
    baseline, note = scoring.baseline, "UAR (unweighted average recall) and recall are in per cent."
    if len(scoring.compared) > 1:
        note += f" The difference is a model's UAR minus that of {baseline.model.name}, on the same items."
    if baseline.scores.uar_interval:
        note += f" Intervals come from resampling {baseline.scores.resampled}."
    return note


def verdicts(scoring: Scoring) -> list[str]:
    """Say of each model whether it is better or worse than the baseline."""
    sentences, baseline = [], scoring.baseline.model.name
    for each in scoring.compared:
        if not each.difference or each.difference.difference is None:
            continue
        name, points, interval = each.model.name, 100 * each.difference.difference, each.difference.interval
        if interval is None:
            sentences.append(f"There are too few items to tell whether {name} differs from {baseline}.")
        elif interval[0] <= 0 <= interval[1]:
            sentences.append(f"These data do not show whether {name} is better or worse than {baseline}.")
        else:
            side = "better" if points > 0 else "worse"
            sentences.append(f"{name} is {side} than {baseline}, by {abs(points):.1f} points of UAR.")
    return sentences


def without_folders(scoring: Scoring, keep_endings: bool = True) -> Scoring:
    """Remove the folders from all names before a report is passed on, since a folder may name a person."""
    names = dict.fromkeys(each.model.name for each in scoring.compared)
    short = {name: Path(name).name.removesuffix("" if keep_endings else ".model") for name in names}
    if len(set(short.values())) < len(short):
        short = {name: f"{short[name]} ({number})" for number, name in enumerate(names, 1)}
    short |= {item.name: item.path.name for item in scoring.items}
    compared = [
        replace(
            each,
            model=replace(each.model, name=short[each.model.name]),
            scores=replace(each.scores, warnings=[renamed(text, short) for text in each.scores.warnings]),
        )
        for each in scoring.compared
    ]
    return replace(scoring, compared=compared)


def item_words(scoring: Scoring) -> str:
    return "1-s chunks" if scoring.unit == "chunk" else "clips"


def adjectives(classes: Classes) -> Classes:
    """Return the words that describe each class before "speech" or "items".

    >>> adjectives(("clear", "mask")), adjectives(("healthy", "cold"))
    (('clear', 'masked'), ('“healthy”', '“cold”'))
    """
    return ("clear", "masked") if classes == LABELS else (f"“{classes[0]}”", f"“{classes[1]}”")


def positive_noun(classes: Classes) -> str:
    """Return the words that follow "the probability of"."""
    return "a mask" if classes == LABELS else adjectives(classes)[1]
