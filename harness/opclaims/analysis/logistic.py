"""Logistic regression, each class against the rest, with the intercept penalised too, as liblinear defines it.

A run makes thousands of fits to a few dense features, and in scikit-learn each costs ten times its arithmetic. So
those are solved here.
"""

from typing import Any

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from sklearn.linear_model import LogisticRegression

_MOST_STEPS, _CLOSE_ENOUGH = 50, 1e-7


def predicted(training: Any, classes: Int[np.ndarray, "item"], tested: Any, strength: float) -> Int[np.ndarray, "_"]:
    """The rows are dense or sparse. `strength` is C. In each fit the class and the rest weigh the same."""
    names = np.unique(classes)
    joined, solved = (sparse.hstack, _by_library) if sparse.issparse(training) else (np.hstack, _newton)
    training, tested = (joined([rows, np.ones((rows.shape[0], 1))]) for rows in (training, tested))
    inside = classes == names[:, None]
    shares = inside.mean(1, keepdims=True)
    costs = strength / (2 * np.where(inside, shares, 1 - shares))
    found: np.ndarray = names[(tested @ solved(training, np.where(inside, 1.0, -1.0), costs).T).argmax(1)]
    return found


def _by_library(rows: Any, signs: Float[np.ndarray, "fit item"], costs: Float[np.ndarray, "fit item"]) -> np.ndarray:
    solver, rows = LogisticRegression(fit_intercept=False, solver="newton-cg", tol=1e-7), rows.tocsr()
    return np.concatenate([solver.fit(rows, *each).coef_ for each in zip(signs, costs, strict=True)])


def _newton(
    rows: Float[np.ndarray, "item feature"], signs: Float[np.ndarray, "fit item"], costs: Float[np.ndarray, "fit item"]
) -> Float[np.ndarray, "fit feature"]:
    def loss(weights: np.ndarray) -> np.ndarray:
        against = -signs * (weights @ columns)
        errors = against.clip(min=0) + np.log1p(np.exp(-np.abs(against)))
        total: np.ndarray = (costs * errors).sum(1) + np.square(weights).sum(1) / 2
        return total

    weights, columns = np.zeros((len(signs), rows.shape[1])), np.ascontiguousarray(rows.T)
    rough = columns.astype(np.float32)  # the curvature decides only how soon the optimum is reached
    before = loss(weights)
    for _ in range(_MOST_STEPS):
        wrong = (1 - np.tanh(signs * (weights @ columns) / 2)) / 2
        gradients = weights - (costs * signs * wrong) @ rows
        scaled = (rough * own for own in np.sqrt(costs * wrong * (1 - wrong), dtype=np.float32))
        curvatures = np.stack([own @ own.T for own in scaled]) + np.eye(len(columns))
        steps = np.linalg.solve(curvatures, gradients[..., None])[..., 0]
        if ((steps * gradients).sum(1) <= _CLOSE_ENOUGH * before).all():
            return np.asarray(weights - steps)
        while (overshot := (after := loss(weights - steps)) > before).any():
            steps[overshot] /= 2
        weights, before = weights - steps, after
    return weights
