"""Results as flat rows, for `pandas.DataFrame` and for a CSV file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maskspeech.research.corpus.items import LABELS, Classes, Layout
from maskspeech.research.evaluation.predict import UNLABELLED, Predictions
from maskspeech.research.evaluation.scores import Difference, Scores
from maskspeech.support.storage import write_text
from maskspeech.support.tables.csv_text import csv_text

# These are the headers of the files that the challenges ask for.
SUBMISSIONS = {"compare": ("file_name", "prediction"), "kaggle": ("name", "label")}


@dataclass(frozen=True)
class ModelRow:
    """Shares run from 0 to 1. `_low` and `_high` bound a 95 % interval. What is undefined is None."""

    model: str
    n: int
    uar: float | None
    uar_low: float | None
    uar_high: float | None
    sensitivity: float | None  # the recall of `mask`, or of the positive class
    specificity: float | None  # the recall of the other class
    auc: float | None
    difference: float | None  # this UAR minus the baseline's
    difference_low: float | None
    difference_high: float | None
    simulated: bool


@dataclass(frozen=True)
class SpeakerRow:
    model: str
    speaker: str
    n: int
    uar: float | None
    sensitivity: float | None
    specificity: float | None


@dataclass(frozen=True)
class PredictionRow:
    model: str
    file: str
    start: float  # seconds
    end: float
    speaker: str | None
    label: str | None
    prediction: str  # a class, or `no-speech`
    probability: float | None  # of `mask`, or of the positive class


def model_row(model: str, scores: Scores, difference: Difference | None = None) -> ModelRow:
    specificity, sensitivity = scores.recall.values()
    difference = difference or Difference(None, None, None)
    uar_low, uar_high = scores.uar_interval or (None, None)
    low, high = difference.interval or (None, None)
    figures = scores.uar, uar_low, uar_high, sensitivity, specificity, scores.auc
    return ModelRow(model, scores.n, *figures, difference.difference, low, high, scores.simulated)


def speaker_rows(model: str, scores: Scores) -> list[SpeakerRow]:
    negative, positive = scores.classes
    return [
        SpeakerRow(model, each.speaker, each.n, each.uar, each.recall[positive], each.recall[negative])
        for each in scores.speakers
    ]


def prediction_rows(model: str, predictions: Predictions, classes: Classes) -> list[PredictionRow]:
    rows = []
    for at, says_mask in enumerate(predictions.says_mask.tolist()):
        label, silent = int(predictions.label[at]), np.isnan(predictions.p_mask[at])
        row = PredictionRow(
            model,
            file=predictions.name[at],
            start=round(float(predictions.start[at]), 4),
            end=round(float(predictions.end[at]), 4),
            speaker=predictions.speaker[at] or None,
            label=None if label == UNLABELLED else classes[label],
            prediction="no-speech" if silent else classes[says_mask],
            probability=None if silent else float(predictions.p_mask[at]),
        )
        rows.append(row)
    return rows


def write_predictions(
    path: Path, predictions: Predictions, layout: Layout, classes: Classes = LABELS
) -> None:
    """A submission must name a class for every file, so there an item without speech is `clear`."""
    if layout in SUBMISSIONS:
        names = (0, 1) if layout == "kaggle" and classes == LABELS else classes
        answers = [names[says_mask] for says_mask in predictions.says_mask.tolist()]
        text = csv_text([SUBMISSIONS[layout], *zip(predictions.name, answers, strict=True)])
    else:
        header = ("file", "start", "end", "speaker", "label", "prediction", f"p_{classes[1]}")
        text = csv_text([header, *map(_cells, prediction_rows("", predictions, classes))])
    write_text(path, text)


def _cells(row: PredictionRow) -> tuple[object, ...]:
    probability = None if row.probability is None else f"{row.probability:.6f}"
    return row.file, row.start, row.end, row.speaker, row.label or "?", row.prediction, probability
