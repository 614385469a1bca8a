"""Permutation tests, effect sizes and rank statistics on a few numbers."""

from collections.abc import Sequence
from itertools import combinations, permutations
from math import factorial

import numpy as np
import scipy  # which loads its statistics on first use; claims import this module
from jaxtyping import Float, Int

_RESOLUTION = 1000  # rates are compared in thousandths, as integers, so that ties stay ties


def orders(count: int, most: int) -> Int[np.ndarray, "order place"]:
    """Every permutation, or `most` random ones if there are more. The identity comes first."""
    if factorial(count) <= most:
        return np.array(list(permutations(range(count))))
    drawn = np.tile(np.arange(count), (most, 1))
    drawn[1:] = np.random.default_rng(0).permuted(drawn[1:], axis=1)
    return drawn


def p_value(observed: float, null: Sequence[float] | np.ndarray) -> float:
    """One-sided, counting the observation as one of the draws."""
    return float((1 + np.greater_equal(null, observed).sum()) / (1 + len(null)))


def column_shuffle_p(means: Float[np.ndarray, "row row"]) -> tuple[float, float]:
    """How often shuffled columns give as large a diagonal, and the smallest value that this can take."""
    true, *shuffled = means[np.arange(len(means)), orders(len(means), 5040)].mean(1)
    return p_value(true, shuffled), 1 / (1 + len(shuffled))


def cohens_d(first: Float[np.ndarray, "_"], second: Float[np.ndarray, "_"]) -> float:
    pooled = (len(first) * first.var() + len(second) * second.var()) / (len(first) + len(second) - 2)
    return float((first.mean() - second.mean()) / np.sqrt(pooled)) if pooled else 0.0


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


def spearman(first: Sequence[float] | np.ndarray, second: Sequence[float] | np.ndarray) -> float:
    """Zero if either side is constant."""
    return float(scipy.stats.spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else 0.0


def mean_spearman(lists: Sequence[Sequence[float]]) -> float:
    return float(np.mean([spearman(*both) for both in combinations(lists, 2)]))


def kendalls_w(lists: Sequence[Sequence[float]]) -> float:
    """Agreement between several orderings, corrected for ties: 1 if they are the same."""
    places = scipy.stats.rankdata(lists, axis=1)
    spread = places.var(1).sum()
    return float(places.sum(0).var() / (len(lists) * spread)) if spread else 0.0
