"""Percentile bootstraps, for the bounds that are shown beside a paper's. No shipped verdict rests on them."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int, Shaped

from opclaims.kinds import Figure
from opclaims.terms import Summary

DRAWS = 10_000
_BLOCK = 2**20  # resampled values held at once


Bounds = tuple[float, float]


def bounded(figure: Figure, bounds: Bounds) -> Summary:
    """A figure as `mean`, between `low` and `high`."""
    low, high = (
        figure.kind.exact(f"{figure.words}, {side} bootstrap bound", bound)
        for side, bound in zip(("lower", "upper"), bounds, strict=True)
    )
    return {"mean": figure, "low": low, "high": high}


def interval(resampled: Float[np.ndarray, "draw"], level: float = 0.95) -> Bounds:
    low, high = np.quantile(resampled, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def resampled_means(
    values: Float[np.ndarray, "item"], draws: int, random: np.random.Generator
) -> Float[np.ndarray, "draw"]:
    step, size = max(1, _BLOCK // len(values)), len(values)
    blocks = (random.integers(size, size=(min(step, draws - done), size)) for done in range(0, draws, step))
    return np.concatenate([values.take(block).mean(1) for block in blocks])


def resampled_columns(columns: Sequence[Float[np.ndarray, "_ row"]]) -> Float[np.ndarray, "draw row column"]:
    """Resamples of a matrix each of whose columns is a mean over its own items."""
    random, draws = np.random.default_rng(0), DRAWS // 10
    weights = (random.multinomial(len(items), np.full(len(items), 1 / len(items)), draws) for items in columns)
    return np.stack([own @ items.astype(float) / len(items) for own, items in zip(weights, columns, strict=True)], -1)


def item_interval(values: Shaped[np.ndarray, "item"], level: float = 0.95) -> Bounds:
    """The mean of independent items."""
    return interval(resampled_means(values.astype(float), DRAWS, np.random.default_rng(0)), level)


def operator_interval(
    values: Shaped[np.ndarray, "cell"],
    sources: Int[np.ndarray, "cell"],
    targets: Int[np.ndarray, "cell"],
    level: float = 0.95,
) -> Bounds:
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
    return interval(totals[weights > 0] / weights[weights > 0], level)
