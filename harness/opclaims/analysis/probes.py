"""Cross-validated classifiers on projected deltas. Whatever is fitted is fitted inside each fold."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool
from sklearn import config_context
from sklearn.svm import SVC, LinearSVC

from opclaims.analysis import logistic, subspaces
from opclaims.analysis.subspaces import Deltas, Groups

_STRENGTH = 0.1  # C
_KERNEL_ITEMS = 2_000  # a kernel machine is quadratic in its training set

SVMS: dict[str, Callable[[], Any]] = {
    "linear_svm": lambda: LinearSVC(C=_STRENGTH, class_weight="balanced", random_state=42),
    "rbf_svm": lambda: SVC(C=1.0),
}


class Fold(NamedTuple):
    held_out: Bool[np.ndarray, "pair"]
    features: Any  # one row for every pair, dense or sparse


def folded(folds: Groups, features: Callable[[np.ndarray], np.ndarray]) -> list[Fold]:
    """`features(training mask)` for each fold, standardised on its training pairs."""
    return [_standardised(training, features(training)) for training in folds != np.unique(folds)[:, None]]


def _standardised(training: Bool[np.ndarray, "pair"], features: np.ndarray) -> Fold:
    values = features.astype(float)
    spread = values[training].std(0)
    return Fold(~training, (values - values[training].mean(0)) / np.where(spread > 0, spread, 1))


def fixed(folds: Groups, features: np.ndarray) -> list[Fold]:
    """Features that need no fitting."""
    return folded(folds, lambda training: features)


def subspace_features(deltas: Deltas, operations: Groups, folds: Groups) -> list[Fold]:
    """Each delta's coordinates in all the operations' subspaces. Its own alone would give the label away."""
    trainings = folds != np.unique(folds)[:, None]
    members = (operations == index for index in range(operations.max() + 1))
    fitted = [subspaces.refitted(deltas[own], list(map(np.flatnonzero, trainings[:, own]))) for own in members]
    coordinates = subspaces.project(deltas, np.concatenate(np.stack(fitted, 1)))
    return list(map(_standardised, trainings, coordinates.reshape(len(deltas), len(trainings), -1).swapaxes(0, 1)))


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
                predicted[tested] = _predicted(classifier, features[training], classes[training], features[tested])
    right: np.ndarray = (predicted == classes)[among]
    return right


def _predicted(classifier: str, training: Any, classes: Groups, tested: Any) -> Groups:
    if classifier == "logistic":
        return logistic.predicted(training, classes, tested, _STRENGTH)
    found: np.ndarray = SVMS[classifier]().fit(training, classes).predict(tested)
    return found
