"""The chunk SVM: fitted on the training chunks, with C and the posteriors from held-out speakers."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr
from threadpoolctl import threadpool_limits

from maskspeech.audio import Samples
from maskspeech.features.encoders import single_layers
from maskspeech.model.file import Model
from maskspeech.model.linear import Classifier, LinearScorer
from maskspeech.model.representations import Plain
from maskspeech.research.evaluation.metrics import auc, balanced_weights, confusion, uar
from maskspeech.research.training.frames import LabelledChunks
from maskspeech.research.training.job import TrainingJob
from maskspeech.research.training.linear.settings import THRESHOLDS, Settings
from maskspeech.research.training.linear.vectors import Represented, represent
from maskspeech.research.training.svm import fit_isotonic, fit_svm
from maskspeech.support import progress
from maskspeech.support.errors import require_extra

_FEWEST_UPDATES = 100  # of an autoencoder

Examples = tuple[Samples, NDArray[np.bool_]]  # (chunks, width), and which are masked

_log = logging.getLogger(__name__)


def fit(settings: Settings, job: TrainingJob) -> Model:
    if encodes := THRESHOLDS.keys() & settings.representations:
        require_extra("train", "torch", "onnx")
    training, held_out = (LabelledChunks.of(own, settings.feature_names()) for own in (job.fit, job.select))
    updates = settings.epochs * -(-len(training.masked) // settings.batch)
    if encodes and updates < _FEWEST_UPDATES:
        _log.warning("an autoencoder learns little from so few updates (%d); set a lower `batch`", updates)

    def best(vectors: Samples, held: Samples) -> tuple[Classifier, float, float]:
        return best_classifier((vectors, training.masked), (held, held_out.masked), settings.complexity)

    parts, described = [], []
    # Use one thread, so that the model does not depend on the number of cores.
    with threadpool_limits(1):
        for name in settings.representations:
            whole = represent(name, training, held_out, settings, job)
            part, choice = with_one_layer(whole, lambda vectors, held: best(vectors, held)[2])
            own = part.representation
            parts.append(part)
            described.append(
                {"name": own.name, "dimensions": own.width, **getattr(own, "facts", {}), **choice}
            )
        held = np.hstack([part.select for part in parts])
        classifier, complexity, held_auc = best(np.hstack([part.fit for part in parts]), held)
        held_uar = uar(confusion(held_out.masked, classifier.posteriors(held) >= 0.5)) or 0.0
    _log.info("%d values: C = %g, AUC %.3f on held-out chunks", held.shape[1], complexity, held_auc)
    facts = {
        "dimensions": held.shape[1],
        "chunks": len(training.masked),
        "complexity": complexity,
        "validation": {"chunk_auc": round(held_auc, 4), "chunk_uar": round(held_uar, 4)},
        "representations": described,
    }
    return Model(LinearScorer([part.representation for part in parts], classifier), facts)


def with_one_layer(
    part: Represented, held_out_auc: Callable[[Samples, Samples], float]
) -> tuple[Represented, dict[str, Any]]:
    """Keep the best of an encoder's layers, with facts about the choice. Other parts are left as they are.

    Of layers that tie, the earliest wins, since it is the cheapest to run.
    """
    layers = single_layers(part.representation.source)
    if len(layers) < 2:
        return part, {}
    pairs = zip(np.hsplit(part.fit, len(layers)), np.hsplit(part.select, len(layers)), strict=True)
    vectors = dict(zip(layers, pairs, strict=True))
    aucs = {layer: round(held_out_auc(*own), 4) for layer, own in vectors.items()}
    best = max(aucs, key=lambda layer: aucs[layer])
    listed = ", ".join(f"{layer}: {auc:.3f}" for layer, auc in aucs.items())
    _log.info("Chose layer %d. AUC on the held-out speakers, by layer: %s", best, listed)
    facts = {"auc_by_layer": {str(layer): auc for layer, auc in aucs.items()}}
    return Represented(Plain(layers[best]), *vectors[best]), facts


def best_classifier(
    training: Examples, held_out: Examples, complexities: Sequence[float]
) -> tuple[Classifier, float, float]:
    """Return the best classifier, its C and its AUC. On few speakers, AUC is steadier than UAR."""
    (vectors, masked), (held_vectors, held_masked) = training, held_out
    # Centring moves only the bias, which liblinear would otherwise have to learn against its penalty.
    centre, span = vectors.mean(axis=0, dtype=np.float64).astype(np.float32), np.ptp(vectors, axis=0)
    span[span < np.finfo(np.float32).tiny] = np.inf  # A value that never varies in training is ignored.
    svms = _svms((vectors - centre) / span, masked, sorted(set(complexities)))
    held_inputs = (held_vectors - centre) / span
    margins = {complexity: held_inputs @ weights + bias for complexity, (weights, bias) in svms.items()}
    aucs = {complexity: auc(held_masked, each) or 0.0 for complexity, each in margins.items()}
    best = max(aucs, key=aucs.__getitem__)
    isotonic = fit_isotonic(margins[best], held_masked, balanced_weights(held_masked))
    return Classifier(centre, span, *svms[best], *isotonic), best, aucs[best]


def _svms(
    inputs: Samples, masked: NDArray[np.bool_], complexities: Sequence[float]
) -> dict[float, tuple[NDArray[np.float64], NDArray[np.float64]]]:
    """Fit an SVM at each C, and return its weights and bias.

    The weights lie in the span of the chunks. Where those are fewer than the values, the same SVM is found
    several times faster in a basis of that span, in which half the coordinates are zero.
    """
    basis = None
    if len(inputs) < inputs.shape[1]:
        basis, triangle = qr(inputs.T, mode="economic")
        inputs = triangle.T
    svms = {}
    for complexity in progress.track(complexities, "Fitting SVMs", len(complexities)):
        svm = fit_svm(inputs, masked, complexity, balanced_weights(masked))
        svms[complexity] = svm.coef_[0] if basis is None else basis @ svm.coef_[0], svm.intercept_
    return svms
