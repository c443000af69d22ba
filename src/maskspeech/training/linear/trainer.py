"""The chunk SVM: fitted on the training chunks, with C and the posteriors from held-out speakers."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr
from threadpoolctl import threadpool_limits

from maskspeech import progress
from maskspeech.audio import Samples
from maskspeech.errors import CorpusError
from maskspeech.evaluation.metrics import auc, confusion, uar
from maskspeech.model.linear import Classifier, LinearScorer
from maskspeech.training.experts.solvers import balanced_weights, fit_isotonic, fit_svm
from maskspeech.training.job import Fitted, Job
from maskspeech.training.linear.settings import Settings
from maskspeech.training.linear.vectors import Representer

__all__ = ["Settings", "fit"]

Examples = tuple[Samples, NDArray[np.bool_]]  # (chunks, width), and which are masked

_log = logging.getLogger(__name__)


def fit(settings: Settings, job: Job) -> Fitted:
    represent = Representer(settings, job)
    for role, side in (("training", represent.fit), ("held-out", represent.select)):
        if len(np.unique(side.masked)) < 2:
            raise CorpusError(f"the {role} speakers need both clear and masked speech")
    # One thread, so that the model does not depend on the number of cores.
    with threadpool_limits(1):
        parts = list(map(represent, settings.representations))
        training = np.hstack([part.fit for part in parts]), represent.fit.masked
        held_out = np.hstack([part.select for part in parts]), represent.select.masked
        classifier, facts = fit_classifier(training, held_out, settings.complexity)
    representations = [part.representation for part in parts]
    described = [
        {"name": each.name, "dimensions": each.width, **each.parts().settings.get("facts", {})}
        for each in representations
    ]
    return Fitted(LinearScorer(representations, classifier), facts | {"representations": described})


def fit_classifier(
    training: Examples, held_out: Examples, complexities: Sequence[float]
) -> tuple[Classifier, dict[str, Any]]:
    """C is chosen by AUC, which a few held-out speakers measure more steadily than they do UAR."""
    (vectors, masked), (held_vectors, held_masked) = training, held_out
    # Centring moves only the bias, which liblinear would otherwise have to learn against its penalty.
    centre, span = vectors.mean(axis=0, dtype=np.float64).astype(np.float32), np.ptp(vectors, axis=0)
    span[span < np.finfo(np.float32).tiny] = np.inf  # what never varies in training has no say
    svms = _svms((vectors - centre) / span, masked, sorted(set(complexities)))
    held_inputs = (held_vectors - centre) / span
    margins = {complexity: held_inputs @ weights + bias for complexity, (weights, bias) in svms.items()}
    aucs = {complexity: auc(held_masked, each) or 0.0 for complexity, each in margins.items()}
    best = max(aucs, key=aucs.__getitem__)
    _log.info("%d values: C = %g, AUC %.3f on held-out chunks", len(centre), best, aucs[best])
    isotonic = fit_isotonic(margins[best], held_masked, balanced_weights(held_masked))
    classifier = Classifier(centre, span, *svms[best], isotonic.X_thresholds_, isotonic.y_thresholds_)
    held_uar = uar(confusion(held_masked, classifier.posteriors(held_vectors) >= 0.5)) or 0.0
    validation = {"chunk_auc": round(aucs[best], 4), "chunk_uar": round(held_uar, 4)}
    return classifier, {
        "dimensions": len(centre),
        "chunks": len(masked),
        "complexity": best,
        "validation": validation,
    }


def _svms(
    inputs: Samples, masked: NDArray[np.bool_], complexities: Sequence[float]
) -> dict[float, tuple[NDArray[np.float64], NDArray[np.float64]]]:
    """The weights and the bias at each C.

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
