"""One model's scores as figures."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from maskspeech.research.corpus.items import Classes
from maskspeech.research.evaluation.metrics import Calibration, roc_curve
from maskspeech.research.evaluation.predict import Predictions
from maskspeech.research.evaluation.scores import Scores
from maskspeech.research.reports.evaluation_words import adjectives, positive_noun
from maskspeech.support.reports.page import (
    CLEAR_COLOUR,
    INK,
    MASK_COLOUR,
    Picture,
    is_narrow,
    picture,
    shorten,
)
from maskspeech.support.reports.tables import UNDEFINED, percent
from maskspeech.support.tables.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED_SPEAKERS, _MOST_NAMED_ON_A_PHONE = 50, 16
_COLOURS = (CLEAR_COLOUR, MASK_COLOUR)


def score_pictures(scores: Scores, known: Predictions) -> list[Picture]:
    if not scores.n:
        return []
    negative, positive = adjectives(scores.classes)
    # The captions have room for the classes' whole names, but the axes do not.
    first, second = (shorten(printable(name)) for name in scores.classes)
    scores = replace(scores, classes=(first, second))
    caption = "The confusion matrix. Each row shows how the items of one class were labelled."
    pictures = [picture(partial(draw_confusion, scores.classes, scores.confusion), caption)]
    caption = (
        f"The model's probabilities for {negative} and {positive} items. "
        f"An item counts as {positive} if its probability is 0.5 or more."
    )
    pictures.append(picture(partial(_histogram, scores.classes, known), caption))
    if scores.auc is not None:
        caption = (
            "The ROC curve shows hits against false alarms as the threshold changes. The dot marks the "
            "threshold of 0.5. Guessing would follow the dotted line."
        )
        pictures.append(picture(partial(_roc, scores, known), caption))
    if scores.calibration:
        caption = (
            "Dots on the dotted line mean that the model's probabilities can be taken at face value. "
            "A larger dot stands for more items. Both classes are given equal weight."
        )
        pictures.append(picture(partial(_reliability, scores.classes, scores.calibration), caption))
    if scores.speakers:
        caption = "The share of each speaker's items called right (recall), with the hardest speaker first."
        pictures.append(picture(partial(_speakers, scores), caption, wide=True))
    return pictures


def draw_confusion(classes: Classes, confusion: ArrayLike, axes: "Axes") -> None:
    counts = np.array(confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh([-0.5, 0.5, 1.5], [-0.5, 0.5, 1.5], shares, cmap="Blues", vmin=0, vmax=1)
    for (truth, called), share in np.ndenumerate(shares):
        text = f"{percent(share) if counts[truth].any() else UNDEFINED}\n{counts[truth, called]:,}"
        axes.text(called, truth, text, ha="center", va="center", color="white" if share > 0.6 else "black")
    axes.set_xticks([0, 1], classes)
    axes.set_yticks([0, 1], classes)
    axes.set(xlabel="Called", ylabel="Truth", ylim=(1.5, -0.5), aspect="equal", frame_on=False)


def _histogram(classes: Classes, known: Predictions, axes: "Axes") -> None:
    for index, label in enumerate(classes):
        counts, edges = np.histogram(known.p_mask[known.label == index], 20, (0, 1))  # NaN is in no bin.
        axes.stairs(counts, edges, fill=True, alpha=0.55, color=_COLOURS[index], label=label)
    axes.axvline(0.5, color=INK, linestyle=":", linewidth=1)
    axes.locator_params(axis="y", integer=True)
    axes.set(xlabel=f"Probability of {positive_noun(classes)}", ylabel="Items", xlim=(0, 1))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def _roc(scores: Scores, known: Predictions, axes: "Axes") -> None:
    negative, positive = adjectives(scores.classes)
    _unit_square(axes, f"False alarms among {negative} items", f"Hits among {positive} items")
    axes.plot(*roc_curve(known.label == 1, known.ranking), color=INK, clip_on=False)
    axes.plot(*(row[1] / sum(row) for row in scores.confusion), "o", color=MASK_COLOUR, clip_on=False)
    axes.set_title(f"AUC {scores.auc:.3f}", fontsize=10)


def _reliability(classes: Classes, calibration: Calibration, axes: "Axes") -> None:
    _unit_square(
        axes, f"Stated probability of {positive_noun(classes)}", f"Share that was {adjectives(classes)[1]}"
    )
    stated, masked, n = np.array([(each.p_mask, each.masked, each.n) for each in calibration.bins]).T
    axes.plot(stated, masked, color=INK, linewidth=1)
    axes.scatter(stated, masked, 150 * n / n.max(), color=MASK_COLOUR, zorder=3, clip_on=False)
    axes.set_title(f"Expected error {calibration.error:.3f}", fontsize=10)


def _unit_square(axes: "Axes", across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], color=INK, linestyle=":", linewidth=1)
    axes.set(xlabel=across, ylabel=up, xlim=(0, 1), ylim=(0, 1), aspect="equal")


def _speakers(scores: Scores, axes: "Axes") -> None:
    recalls = 100 * np.array([list(each.recall.values()) for each in scores.speakers], float)
    order = np.argsort(np.nanmean(recalls, axis=1), kind="stable")
    places = np.arange(len(order))
    named = len(order) <= (_MOST_NAMED_ON_A_PHONE if is_narrow(axes) else _MOST_NAMED_SPEAKERS)
    if scores.uar is not None:
        axes.axhline(100 * scores.uar, color=INK, linewidth=1, label="overall UAR")
    if scores.uar_interval:
        axes.axhspan(
            *100 * np.array(scores.uar_interval), color=INK, alpha=0.12, lw=0, label="its 95 % interval"
        )
    axes.vlines(places, recalls[order, 0], recalls[order, 1], color="#bbbbbb", linewidth=1)
    for index, marker in enumerate("ox"):
        label = f"recall, {scores.classes[index]}"
        axes.plot(
            places, recalls[order, index], marker, color=_COLOURS[index], ms=6 if named else 3, label=label
        )
    names = [printable(scores.speakers[index].speaker) for index in order]
    if named:
        axes.set_xticks(places, map(shorten, names), rotation=60, ha="right", rotation_mode="anchor")
    axes.set(xlabel="Speaker", ylabel="%", ylim=(-4, 104))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2 if is_narrow(axes) else 4)
