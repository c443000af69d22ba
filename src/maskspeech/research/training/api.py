"""`maskspeech.train`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maskspeech.model.file import check_model_path, load_model, save_model
from maskspeech.research.arguments import PathName, checked_seed
from maskspeech.research.corpus.load import load_corpus
from maskspeech.research.evaluation.scores import Scores
from maskspeech.research.reports.score_tables import scores_text
from maskspeech.research.rows import ModelRow, SpeakerRow, model_row, speaker_rows
from maskspeech.research.training import train as training
from maskspeech.research.training.recipe import load_recipe


@dataclass(frozen=True)
class TrainedModel:
    """A model file that was written. It can be given wherever its path can.

    The rows are of the speakers that were held out for the test, and are empty if the corpus leaves none.
    """

    path: Path
    system: str
    scores: list[ModelRow]
    speakers: list[SpeakerRow] = field(repr=False)
    warnings: list[str]
    _scores: Scores | None = field(repr=False)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def to_text(self) -> str:
        """Return what the command prints."""
        title = f"{self.path}: {self.system}, {self.path.stat().st_size / 1000:,.0f} kB"
        return f"{title}\n\n{scores_text(self._scores)}" if self._scores else title


def train(
    corpora: PathName | Iterable[PathName],
    output: PathName,
    *,
    system: PathName = "compact",
    settings: Mapping[str, Any] | None = None,
    positive: str | None = None,
    init: PathName | None = None,
    folds: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> TrainedModel:
    """Train a model on one or more corpora, write it to `output`, and score it on held-out speakers.

    `system` is a packaged system or a recipe file, and `settings` changes keys of its recipe.
    For a corpus of two other classes than clear and mask, `positive` names the one to look for.
    `init` is a model to start from, or "bundled". With `folds`, the score comes from cross-validation
    over the speakers. `seed` fixes the split and the training. `device` is auto, cpu, cuda or cuda:N.
    """
    seed, path = checked_seed(seed, 2**32), Path(output)
    recipe = load_recipe(os.fspath(system), {key: _plain(each) for key, each in (settings or {}).items()})
    corpus = load_corpus(corpora, positive)
    check_model_path(path)
    checkpoint = path.with_name(f"{path.name}.checkpoint")
    options = training.TrainingOptions(seed, device, load_model(init) if init else None, checkpoint)
    trained = training.train(recipe, corpus, options, folds)
    save_model(trained.model, path)
    checkpoint.unlink(missing_ok=True)
    name, scores = os.fspath(output), trained.scores
    if scores is None:
        return TrainedModel(path, recipe.name, [], [], [], None)
    rows = [model_row(name, scores)]
    return TrainedModel(path, recipe.name, rows, speaker_rows(name, scores), scores.warnings, scores)


def _plain(setting: Any) -> Any:
    """Turn paths into text, also in a list of a fusion's members, since a recipe holds only text."""
    if isinstance(setting, list | tuple):
        return [_plain(each) for each in setting]
    return os.fspath(setting) if isinstance(setting, os.PathLike) else setting
