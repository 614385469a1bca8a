"""Logistic regression, each class against the rest, for few dense features.

It finds the optimum that scikit-learn's liblinear solver approaches, penalised intercept included. A run makes
thousands of such fits, and there each costs ten times its arithmetic.
"""

import numpy as np
from jaxtyping import Float, Int

_MOST_STEPS, _CLOSE_ENOUGH = 50, 1e-7


def predicted(
    training: Float[np.ndarray, "item feature"], classes: Int[np.ndarray, "item"], tested: np.ndarray, strength: float
) -> Int[np.ndarray, "tested"]:
    """`strength` is C. In each fit the class and the rest weigh the same."""
    names = np.unique(classes)
    training, tested = (np.column_stack([rows, np.ones(len(rows))]) for rows in (training, tested))
    inside = classes == names[:, None]
    shares = inside.mean(1, keepdims=True)
    costs = strength / (2 * np.where(inside, shares, 1 - shares))
    found: np.ndarray = names[(tested @ _newton(training, np.where(inside, 1.0, -1.0), costs).T).argmax(1)]
    return found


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
