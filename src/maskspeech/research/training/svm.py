"""A linear SVM, and the map from its margin to a posterior. `weights` are those of the two classes."""

import numpy as np
from numpy.typing import NDArray
from sklearn.isotonic import IsotonicRegression
from sklearn.svm import LinearSVC

from maskspeech.audio import Samples

Values = NDArray[np.float64]

_TOLERANCE = 1e-2  # liblinear's own default for this solver


def fit_svm(inputs: Samples, masked: NDArray[np.bool_], complexity: float, weights: Values) -> LinearSVC:
    """Use the primal solver, which needs few passes however many frames there are, and is not random."""
    classes = dict(enumerate(weights))
    svm = LinearSVC(C=complexity, dual=False, tol=_TOLERANCE, class_weight=classes, random_state=0)
    return svm.fit(inputs, masked.astype(int))


def fit_isotonic(margins: Samples, masked: NDArray[np.bool_], weights: Values) -> tuple[Values, Values]:
    """Return the knots of the map, and its level at each."""
    labels = masked.astype(int)
    isotonic = IsotonicRegression().fit(margins.astype(np.float64), labels, weights[labels])
    return isotonic.X_thresholds_, isotonic.y_thresholds_
