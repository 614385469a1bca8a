"""Cross-validated classifiers on projected deltas. Whatever is fitted is fitted inside each fold."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

from opclaims.analysis import subspaces
from opclaims.analysis.subspaces import Deltas, Groups

_KERNEL_ITEMS = 2_000  # a kernel machine is quadratic in its training set

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "logistic": lambda: OneVsRestClassifier(
        LogisticRegression(C=0.1, solver="liblinear", class_weight="balanced", max_iter=1000, random_state=42)
    ),
    "linear_svm": lambda: LinearSVC(C=0.1, class_weight="balanced", random_state=42),
    "rbf_svm": lambda: SVC(C=1.0),
}


class Fold(NamedTuple):
    held_out: Bool[np.ndarray, "pair"]
    features: Any  # one row for every pair, dense or sparse


def folded(folds: Groups, features: Callable[[np.ndarray], np.ndarray]) -> list[Fold]:
    """`features(training mask)` for each fold, standardised on its training pairs."""
    found = []
    for fold in np.unique(folds):
        values = features(training := folds != fold).astype(float)
        spread = values[training].std(0)
        found.append(Fold(~training, (values - values[training].mean(0)) / np.where(spread > 0, spread, 1)))
    return found


def fixed(folds: Groups, features: np.ndarray) -> list[Fold]:
    """Features that need no fitting."""
    return folded(folds, lambda training: features)


def subspace_features(deltas: Deltas, operations: Groups, folds: Groups) -> list[Fold]:
    """Each delta's coordinates in all the operations' subspaces. Its own alone would give the label away."""

    def features(training: np.ndarray) -> np.ndarray:
        fitted = subspaces.bases(deltas, operations, among=training)
        return subspaces.project(deltas, fitted).reshape(len(deltas), -1)

    return folded(folds, features)


def correct(
    folds: list[Fold], classes: Groups, classifier: str = "logistic", among: Bool[np.ndarray, "pair"] | None = None
) -> Bool[np.ndarray, "_"]:
    """Whether each pair, or each of those `among`, is classified rightly while it is held out."""
    among = np.ones(len(classes), dtype=bool) if among is None else among
    predicted = np.full(len(classes), -1)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for held_out, features in folds:
            training, tested = np.flatnonzero(~held_out & among), np.flatnonzero(held_out & among)
            if classifier == "rbf_svm":
                training = training[:: -(-len(training) // _KERNEL_ITEMS)]
            if len(tested) and len(set(classes[training])) > 1:
                fitted = CLASSIFIERS[classifier]().fit(features[training], classes[training])
                predicted[tested] = fitted.predict(features[tested])
    right: np.ndarray = (predicted == classes)[among]
    return right
