"""Fitting each representation on the training chunks, and keeping it in the cache for other systems."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.cluster import kmeans_plusplus

from maskspeech.audio import Samples
from maskspeech.model.representations import KINDS, AudioWords, Plain, Representation
from maskspeech.model.scorer import Parts
from maskspeech.research.corpus.cache import cache_folder
from maskspeech.research.training.frames import LabelledChunks, sampled
from maskspeech.research.training.job import TrainingJob
from maskspeech.research.training.keys import representation_key
from maskspeech.research.training.linear.settings import THRESHOLDS, Settings, source_of
from maskspeech.research.training.resume import Arrays, load_arrays, save_arrays
from maskspeech.support.errors import CorpusError

_MOST_FRAMES = 50_000  # that words are drawn from; each word costs a pass over them
_CODEBOOKS = 2  # the statics', and the deltas'

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Represented:
    representation: Representation
    fit: Samples  # (chunks, width)
    select: Samples


def represent(
    name: str, fit: LabelledChunks, select: LabelledChunks, settings: Settings, job: TrainingJob
) -> Represented:
    source = source_of(name)

    def applied(representation: Representation) -> Represented:
        return Represented(representation, *(representation(side.values(source)) for side in (fit, select)))

    def cached(fitted_with: object, fitted: Callable[[], Representation]) -> Represented:
        key = representation_key(name, source, fitted_with, settings.fitting_version, job)
        path = cache_folder() / "fitted" / f"{key[:32]}.npz"
        if (arrays := load_arrays(path, key)) is not None:
            _log.info("%s was fitted on these chunks earlier, and comes from the cache", name)
            return _unpacked(arrays)
        represented = applied(fitted())
        save_arrays(path, key, _packed(represented))
        return represented

    if name == AudioWords.kind:
        return cached([settings.words, job.seed], partial(_fit_words, fit, settings.words, job.seed))
    if name not in THRESHOLDS:
        return applied(Plain(source))
    # Only the autoencoders need PyTorch.
    from maskspeech.research.training.linear.autoencoder import fit_encoder
    from maskspeech.research.training.torch_support import pick_device

    given = settings.model_dump(include={"hidden", "epochs", "batch"})
    given |= {"seed": job.seed, "device": str(pick_device(job.device))}
    return cached(
        given, lambda: fit_encoder(fit.values(source), select.values(source), THRESHOLDS[name], **given)
    )


def _fit_words(chunks: LabelledChunks, words: int, seed: int) -> AudioWords:
    """Pick the words by k-means++ seeding with no iterations, so each word is one training frame."""
    frames = chunks.frames(AudioWords.source)
    if len(frames) < words:
        raise CorpusError(f"{len(frames)} training frames are too few for {words} words; lower `words`")
    mean, deviation = frames.mean_and_deviation()
    scores = (frames.values(sampled(np.arange(len(frames)), _MOST_FRAMES, seed)) - mean) / deviation
    codebooks = [
        kmeans_plusplus(half.astype(np.float64), words, random_state=seed, n_local_trials=1)[0]
        for half in np.hsplit(scores, _CODEBOOKS)
    ]
    return AudioWords(mean, deviation, np.array(codebooks, np.float32))


def _packed(represented: Represented) -> Arrays:
    parts = Parts.of(represented.representation)
    about = [represented.representation.kind, parts.settings, list(parts.arrays), list(parts.graphs)]
    graphs = {name: np.frombuffer(graph, np.uint8) for name, graph in parts.graphs.items()}
    vectors = {"fit": represented.fit, "select": represented.select}
    return {"about": np.array(json.dumps(about)), **parts.arrays, **graphs, **vectors}


def _unpacked(stored: Arrays) -> Represented:
    kind, settings, arrays, graphs = json.loads(str(stored["about"]))
    serialised = {name: stored[name].tobytes() for name in graphs}
    parts = Parts(settings, {name: stored[name] for name in arrays}, serialised)
    return Represented(parts.build(KINDS[kind]), stored["fit"], stored["select"])
