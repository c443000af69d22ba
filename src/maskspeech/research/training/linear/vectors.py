"""Fitting each representation on the training chunks, and keeping it in the cache for other systems."""

import json
import logging
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
from sklearn.cluster import kmeans_plusplus

from maskspeech.audio import Samples
from maskspeech.model.representations import KINDS, AudioWords, Encoder, Plain, Representation
from maskspeech.model.scorer import Parts
from maskspeech.research.corpus.cache import cache_folder
from maskspeech.research.training.experts.frames import ExpertFrames, sampled
from maskspeech.research.training.frames import LabelledChunks
from maskspeech.research.training.job import TrainingJob
from maskspeech.research.training.keys import representation_key
from maskspeech.research.training.linear.settings import THRESHOLDS, Settings, source_of
from maskspeech.research.training.resume import Arrays, load_arrays, save_arrays
from maskspeech.support.errors import CorpusError, require_extra

_FEWEST_UPDATES = 100
_MOST_FRAMES = 50_000  # that words are drawn from; each word costs a pass over them
_CODEBOOKS = 2  # the statics', and the deltas'

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Represented:
    representation: Representation
    fit: Samples  # (chunks, width)
    select: Samples


class Representer:
    def __init__(self, settings: Settings, job: TrainingJob) -> None:
        self._settings, self._job = settings, job
        if encodes := THRESHOLDS.keys() & settings.representations:
            require_extra("train", "torch", "onnx")
        sources = settings.feature_names()
        self.fit, self.select = (
            LabelledChunks.of(items, sources, job.jobs) for items in (job.fit, job.select)
        )
        updates = settings.epochs * math.ceil(len(self.fit.masked) / settings.batch)
        if encodes and updates < _FEWEST_UPDATES:
            _log.warning(
                "an autoencoder learns little from so few updates (%d); set a lower `batch`", updates
            )

    def __call__(self, name: str) -> Represented:
        if name in THRESHOLDS:
            return self._encoded(THRESHOLDS[name])
        if name == AudioWords.kind:
            words, job = self._settings.words, self._job
            frames = partial(ExpertFrames.of, job.fit, [AudioWords.source], job.jobs)
            return self._kept(name, [words, job.seed], lambda: fit_words(frames(), words, job.seed))
        return self._applied(Plain(source_of(name)))

    def _encoded(self, threshold_db: int) -> Represented:
        from maskspeech.research.training.linear.autoencoder import AutoencoderSchedule, fit_encoder
        from maskspeech.research.training.torch_support import pick_device

        settings, job = self._settings, self._job
        schedule = AutoencoderSchedule(
            settings.hidden, settings.epochs, settings.batch, job.seed, str(pick_device(job.device))
        )

        def fitted() -> Encoder:
            fit, select = (side.values(Encoder.source) for side in (self.fit, self.select))
            return fit_encoder(fit, select, threshold_db, schedule)

        return self._kept(f"audeep-{threshold_db}", asdict(schedule), fitted)

    def _applied(self, representation: Representation) -> Represented:
        fit, select = (representation(side.values(representation.source)) for side in (self.fit, self.select))
        return Represented(representation, fit, select)

    def _kept(self, name: str, settings: object, fitted: Callable[[], Representation]) -> Represented:
        key = representation_key(name, source_of(name), settings, self._settings.fitting_version, self._job)
        path = cache_folder() / "fitted" / f"{key[:32]}.npz"
        if (arrays := load_arrays(path, key)) is not None:
            _log.info("%s was fitted on these chunks earlier, and comes from the cache", name)
            return _unpacked(arrays)
        represented = self._applied(fitted())
        save_arrays(path, key, _packed(represented))
        return represented


def fit_words(frames: ExpertFrames, words: int, seed: int) -> AudioWords:
    """Pick the words by k-means++ seeding with no iterations, so each word is one training frame."""
    if len(frames) < words:
        raise CorpusError(f"{len(frames)} training frames are too few for {words} words; lower `words`")
    standardiser = frames.standardiser()
    scores = frames.inputs(standardiser, sampled(np.arange(len(frames)), _MOST_FRAMES, seed))
    codebooks = [
        kmeans_plusplus(half.astype(np.float64), words, random_state=seed, n_local_trials=1)[0]
        for half in np.hsplit(scores, _CODEBOOKS)
    ]
    return AudioWords(standardiser.mean, standardiser.scale, np.array(codebooks, np.float32))


def _packed(represented: Represented) -> Arrays:
    parts = represented.representation.parts()
    about = [represented.representation.kind, parts.settings, list(parts.arrays), list(parts.graphs)]
    graphs = {name: np.frombuffer(graph, np.uint8) for name, graph in parts.graphs.items()}
    vectors = {"fit": represented.fit, "select": represented.select}
    return {"about": np.array(json.dumps(about)), **parts.arrays, **graphs, **vectors}


def _unpacked(stored: Arrays) -> Represented:
    kind, settings, arrays, graphs = json.loads(str(stored["about"]))
    parts = Parts(
        settings, {name: stored[name] for name in arrays}, {name: stored[name].tobytes() for name in graphs}
    )
    return Represented(KINDS[kind].from_parts(parts), stored["fit"], stored["select"])
