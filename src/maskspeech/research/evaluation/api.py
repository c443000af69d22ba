"""`maskspeech.evaluate`."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from maskspeech.model.file import Model, load_model
from maskspeech.research import rows
from maskspeech.research.arguments import PathName, one_or_several
from maskspeech.research.corpus.load import label_files, load_corpus
from maskspeech.research.evaluation.predict import Predictions, predict
from maskspeech.research.evaluation.run import Scoring, items_of, score_models
from maskspeech.research.reports.evaluation import write_report
from maskspeech.research.reports.score_tables import scoring_latex, scoring_text
from maskspeech.support.errors import CorpusError, UsageError
from maskspeech.support.reports.page import check_report_path
from maskspeech.support.storage import check_writable

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """The scores of one or more models on a corpus.

    `pandas.DataFrame` takes each list of rows as it is. The baseline's rows come first.
    """

    classes: tuple[str, str]  # the negative class, and then the positive
    scores: list[rows.ModelRow]
    speakers: list[rows.SpeakerRow] = field(repr=False)
    predictions: list[rows.PredictionRow] = field(repr=False)
    warnings: list[str]
    _scoring: Scoring = field(repr=False, compare=False)

    def to_text(self) -> str:
        """What the command prints."""
        return scoring_text(self._scoring)

    def to_latex(self) -> str:
        """One table of all models. The document needs the packages booktabs and graphicx."""
        return scoring_latex(self._scoring)

    def to_dicts(self) -> list[dict[str, Any]]:
        """What `--format json` prints: every figure, for each `model`."""
        scoring, results = self._scoring, []
        for each in scoring.models:
            result = {"corpus": scoring.corpus.name, "model": each.model.name, "partition": scoring.partition}
            figures = {"unit": scoring.unit, "n_left_out": scoring.n_left_out} | each.scores.to_dict()
            if each.difference:
                figures["against"] = {"model": scoring.baseline.model.name} | asdict(each.difference)
            results.append(result | figures)
        return results


def evaluate(
    corpus: PathName,
    model: PathName | Iterable[PathName] | None = None,
    *,
    against: PathName | None = None,
    partition: Literal["train", "devel", "test", "all"] | None = None,
    unit: Literal["row", "chunk"] = "row",
    blind: bool = False,
    predictions: PathName | None = None,
    report: PathName | None = None,
    no_cues: bool = False,
) -> Evaluation:
    """Score one or several models, by default the bundled one, on the same items of a labelled corpus.

    Each model's UAR is compared with that of a baseline: the model `against`, or else the first.
    Without a `partition`, that is test if it has labels, else devel, else all, less the recordings that
    any of the models was trained on. `unit` scores each row of the corpus, or each second. `blind` ignores
    the corpus's references. `predictions` names a CSV file to write, and `report` an HTML file.
    `no_cues` leaves out the report's slowest part, on the frequencies and descriptors that a model uses.
    """
    path, names = Path(corpus), [None] if model is None else one_or_several(model)
    if not names:
        raise UsageError("give at least one model")
    if unit not in ("row", "chunk"):
        raise UsageError(f"the unit must be row or chunk, not {unit!r}")
    if report:
        check_report_path(Path(report))
    if predictions:
        _check_predictions_path(Path(predictions), path, len(names))
    models, baseline = [load_model(name) for name in names], None if against is None else load_model(against)
    negative, positive = _shared_classes([*models, *filter(None, [baseline])])
    loaded = load_corpus(path, positive, negative)
    if not predictions and not any(item.label for item in items_of(loaded, partition or "all")):
        what = f"the {partition} partition of {path}" if partition not in (None, "all") else path
        raise CorpusError(
            f"{what} has no labels {negative} or {positive}, so there is nothing to score. "
            "To get the model's predictions for it, give --predictions FILE.csv"
        )
    scoring = score_models(models, baseline, loaded, partition, unit, blind)
    if predictions:
        written = _predictions_to_write(scoring, partition_given=partition is not None)
        rows.write_predictions(Path(predictions), written, loaded.layout, loaded.classes)
        _log.info("Wrote %d predictions to %s", len(written), predictions)
    if report:
        write_report(Path(report), scoring, with_cues=not no_cues)
        _log.info("Wrote %s", report)
    return _as_rows(scoring)


def _shared_classes(models: Sequence[Model]) -> tuple[str, str]:
    first, *others = models
    for other in others:
        if other.task.classes != first.task.classes:
            raise UsageError(
                f"{first.name} tells {first.task.description} and {other.name} tells "
                f"{other.task.description}, so they cannot be compared"
            )
    return first.task.classes


def _check_predictions_path(path: Path, corpus: Path, models: int) -> None:
    """Check the name before the work starts, so that a slip cannot replace a manifest or a model."""
    if models > 1:
        raise UsageError("--predictions writes the file of one model, so give --model only once")
    if path.suffix.lower() not in (".csv", ".txt"):
        raise UsageError(f"--predictions needs a name that ends in .csv or .txt, not {path}")
    if path.resolve() in label_files(corpus):
        raise UsageError(f"--predictions would replace the labels in {path}; give another name")
    check_writable(path)


def _predictions_to_write(scoring: Scoring, partition_given: bool) -> Predictions:
    """A test partition is written even if it was not scored, and a submission has one row for each file."""
    corpus, (scored,) = scoring.corpus, scoring.models
    has_test = any(item.partition == "test" for item in corpus.items)
    partition = "test" if has_test and not partition_given else scoring.partition
    submission = corpus.layout in rows.SUBMISSIONS
    if partition == scoring.partition and not submission:
        return scored.predictions
    unit = "row" if submission else scoring.unit
    return predict(scored.model, items_of(corpus, partition), unit, scoring.blind)


def _as_rows(scoring: Scoring) -> Evaluation:
    classes, scores, speakers, predictions = scoring.corpus.classes, [], [], []
    for each in scoring.compared:
        scores.append(rows.model_row(each.model.name, each.scores, each.difference))
        speakers += rows.speaker_rows(each.model.name, each.scores)
        predictions += rows.prediction_rows(each.model.name, each.predictions, classes)
    return Evaluation(classes, scores, speakers, predictions, scoring.warnings, scoring)
