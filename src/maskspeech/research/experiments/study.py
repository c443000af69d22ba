"""What an experiment is given: corpora, a scale, and a folder in which finished work is kept."""

import glob
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from maskspeech.comparison.phonetic.textgrids import TextGridOptions
from maskspeech.model.file import Model, load_model, save_model
from maskspeech.research.corpus.items import Corpus
from maskspeech.research.experiments.split import Trial
from maskspeech.research.experiments.workers import run_on
from maskspeech.research.training.resume import Arrays, load_arrays, save_arrays
from maskspeech.research.training.train import TrainingOptions, fit_model
from maskspeech.support.errors import ModelError
from maskspeech.support.parallel.workers import Workers, local_workers

T = TypeVar("T")
Scale = Literal["small", "paper"]

_KEY_DIGITS = 12

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    """A file's name holds its key, so work on other data or settings is neither reused nor overwritten."""

    paths: Sequence[Path]
    corpus: Corpus  # those of `paths`, merged
    folder: Path
    scale: Scale = "small"
    seed: int = 0
    device: str = "auto"
    cluster: Workers | None = None
    textgrids: TextGridOptions = field(default_factory=TextGridOptions)
    jobs: int | None = None

    def run_all(self, calls: Mapping[str, Callable[["Study"], T]]) -> dict[str, T]:
        """Run the calls in turn, or side by side with `jobs` or a `cluster`. Return their results by name.

        No two calls may train the same trial, and each must be one that can be pickled.
        """
        bound = {name: partial(call, replace(self, cluster=None)) for name, call in calls.items()}
        if self.cluster and calls:
            return run_on(self.cluster, bound, self.folder, self.paths)
        if (count := min(self.jobs or 1, len(calls))) > 1:
            with local_workers(count) as workers:
                return run_on(workers, bound, self.folder, self.paths)
        return {name: call() for name, call in bound.items()}

    def model(self, trial: Trial) -> Model:
        """Load the trial's model, or else train it."""
        path = self.path(trial.name, trial.key, "model")
        if path.exists():
            try:
                return load_model(path)
            except ModelError as error:
                _log.warning("%s; it is trained again", error)
        checkpoint = path.with_suffix(".checkpoint")
        options = TrainingOptions(trial.seed, self.device, checkpoint=checkpoint)
        model = fit_model(trial.recipe, trial.split.corpus, trial.split.roles, options)
        save_model(model, path)
        checkpoint.unlink(missing_ok=True)
        return model

    def measured(self, name: str, key: str, measure: Callable[[], Arrays]) -> Arrays:
        """Load the arrays that were saved under this `key`, or else call `measure` and save them."""
        path = self.path(name, key)
        if (arrays := load_arrays(path, key)) is not None:
            _log.info("%s: finished earlier", name)
            return arrays
        if set(path.parent.glob(f"{glob.escape(name)}.*.npz")) - {path}:
            _log.warning(
                "%s holds trials that were run with other data, settings or methods. "
                "They run again, and the earlier files are kept",
                path.parent,
            )
        _log.info("%s: running", name)
        arrays = measure()
        save_arrays(path, key, arrays)
        return arrays

    def path(self, name: str, key: str, suffix: str = "npz") -> Path:
        return self.folder / "trials" / f"{name}.{key[:_KEY_DIGITS]}.{suffix}"
