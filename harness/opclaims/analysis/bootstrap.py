"""Percentile bootstraps over operands, items and operators."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from jaxtyping import Float, Int, Shaped

DRAWS = 10_000
_BLOCK = 2**20  # resampled values held at once


class Interval(TypedDict):
    mean: float
    low: float
    high: float


def interval(estimate: float, replicates: Float[np.ndarray, "draw"], level: float = 0.95) -> Interval:
    low, high = np.quantile(replicates, [(1 - level) / 2, (1 + level) / 2])
    return {"mean": estimate, "low": float(low), "high": float(high)}


def resampled_means(
    values: Float[np.ndarray, "item"], draws: int, random: np.random.Generator
) -> Float[np.ndarray, "draw"]:
    step, size = max(1, _BLOCK // len(values)), len(values)
    blocks = (random.integers(size, size=(min(step, draws - done), size)) for done in range(0, draws, step))
    return np.concatenate([values.take(block).mean(1) for block in blocks])


def resampled_columns(columns: Sequence[Float[np.ndarray, "_ row"]]) -> Float[np.ndarray, "draw row column"]:
    """Replicates of a matrix each of whose columns is a mean over its own items."""
    random, draws = np.random.default_rng(0), DRAWS // 10
    weights = (random.multinomial(len(items), np.full(len(items), 1 / len(items)), draws) for items in columns)
    return np.stack([own @ items.astype(float) / len(items) for own, items in zip(weights, columns, strict=True)], -1)


def item_interval(values: Shaped[np.ndarray, "item"], level: float = 0.95) -> Interval:
    """The mean of independent items."""
    values = values.astype(float)
    return interval(float(values.mean()), resampled_means(values, DRAWS, np.random.default_rng(0)), level)


def operator_interval(
    values: Shaped[np.ndarray, "cell"],
    sources: Int[np.ndarray, "cell"],
    targets: Int[np.ndarray, "cell"],
    level: float = 0.95,
) -> Interval:
    """A dyadic bootstrap.

    Operators are resampled, a pair is weighted by the product of its two operators' counts, and each pair's cells
    are resampled. A draw with no pair is discarded. The point estimate weights cells; the replicates weight pairs.
    """
    values, random = values.astype(float), np.random.default_rng(0)
    operators = np.unique(np.concatenate([sources, targets]))
    drawn = random.multinomial(len(operators), np.full(len(operators), 1 / len(operators)), DRAWS)
    counts = dict(zip(operators, drawn.T, strict=True))
    totals, weights = np.zeros(DRAWS), np.zeros(DRAWS)
    for source, target in np.unique(np.stack([sources, targets], 1), axis=0):
        weight = counts[source] * counts[target]
        present = np.flatnonzero(weight)
        cells = values[(sources == source) & (targets == target)]
        totals[present] += weight[present] * resampled_means(cells, len(present), random)
        weights += weight
    return interval(float(values.mean()), totals[weights > 0] / weights[weights > 0], level)
