"""Permutation tests, effect sizes and rank statistics on a few numbers."""

from collections.abc import Sequence
from itertools import combinations, permutations
from math import factorial

import numpy as np
import scipy  # which loads its statistics on first use; claims import this module
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from opclaims.analysis.geometry import unit

_RESOLUTION = 1000  # rates are compared in thousandths, as integers, so that ties stay ties


def orders(count: int, most: int, seed: int = 0) -> Int[np.ndarray, "order place"]:
    """Every permutation, or `most` random ones if there are more. The identity comes first."""
    if factorial(count) <= most:
        return np.array(list(permutations(range(count))))
    drawn = np.tile(np.arange(count), (most, 1))
    drawn[1:] = np.random.default_rng(seed).permuted(drawn[1:], axis=1)
    return drawn


def p_value(observed: float, null: Sequence[float] | np.ndarray) -> float:
    """One-sided, counting the observation as one of the draws."""
    return float((1 + np.greater_equal(null, observed).sum()) / (1 + len(null)))


def column_shuffle_p(means: Float[np.ndarray, "draw row row"]) -> tuple[np.ndarray, float]:
    """How often shuffled columns give as large a diagonal, and the smallest value that this can take."""
    shuffles = orders(means.shape[-1], 5040)
    diagonals = (each[np.arange(len(each)), shuffles].mean(1) for each in means)
    return np.array([p_value(own[0], own[1:]) for own in diagonals]), 1 / len(shuffles)


def cohens_d(first: Float[np.ndarray, "*draw _"], second: Float[np.ndarray, "*draw _"]) -> np.ndarray:
    one, other = first.shape[-1], second.shape[-1]
    pooled = (one * first.var(-1) + other * second.var(-1)) / (one + other - 2)
    found: np.ndarray = (first.mean(-1) - second.mean(-1)) / np.sqrt(np.where(pooled > 0, pooled, np.inf))
    return found


def sign_flip(differences: Sequence[float]) -> dict[str, float]:
    """Wins, losses and the exact one-sided sign-flip test of paired differences in rates."""
    steps = np.rint(np.multiply(differences, _RESOLUTION)).astype(int)
    chances = np.ones(1)  # of each total of the differences that come out positive
    for size in np.abs(steps):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return {
        "wins": int((steps > 0).sum()),
        "losses": int((steps < 0).sum()),
        "win_rate": float((steps > 0).mean()),
        "difference": float(np.mean(differences)),
        "standard_error": float(np.std(differences, ddof=1) / np.sqrt(len(steps))),
        "p": float(chances[steps[steps > 0].sum() :].sum()),
    }


def spearman(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Along the last axis. Zero if either side is constant."""
    places = (scipy.stats.rankdata(side, axis=-1) for side in (first, second))
    one, other = (unit(each - each.mean(-1, keepdims=True)) for each in places)
    found: np.ndarray = (one * other).sum(-1)
    return found


def mean_spearman(lists: Sequence[Sequence[float]]) -> float:
    return float(np.mean([spearman(*both) for both in combinations(lists, 2)]))


def kendalls_w(lists: Sequence[Sequence[float]]) -> float:
    """Agreement between several orderings, corrected for ties: 1 if they are the same."""
    places = scipy.stats.rankdata(lists, axis=1)
    spread = places.var(1).sum()
    return float(places.sum(0).var() / (len(lists) * spread)) if spread else 0.0
