"""Replicates: what a figure might be on other items. docs/verdicts.md gives the reasons for each step.

A statistic is split into one deviation for each item, and a replicate adds up the deviations under random
multipliers. An item's multipliers follow from its name, so any two figures on the same items are paired, whichever
experiment or model they come from.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy.special import chdtri

from opclaims.digests import digest
from opclaims.kinds import REPLICATES, TAIL

Draws = Float[np.ndarray, "draw *rest"]  # the measured value, and then its replicates
Items = Iterable[object]  # for each row, the name of the item that it belongs to

_UNSEEN = 1.5  # trials' worth of doubt in a rate. An all-zero sample of n then allows 3.5 in n, as an exact bound does
_SKEW = 0.65  # a skewness of 1 moves t's 95th percentile by this share of itself, over the root of n (Edgeworth)
_MOST_LEFT_OUT = 32  # a jackknife of more items leaves them out in this many groups


class Resampler:
    """Make one for each measurement, from the subject's seed."""

    def __init__(self, seed: int = 0) -> None:
        self._seed, self._rates = seed, 0

    def mean(self, values: ArrayLike, items: Items, refitted: bool = False) -> Draws:
        """Over the first axis. Rows of one item count as one piece of evidence.

        `refitted` is for rows that were each scored by a fit to the others, which can double the variance.
        """
        rows = np.asarray(values, dtype=float)
        codes, names = _coded(items)
        estimate, deviations = rows.mean(0), np.zeros((len(names), *rows.shape[1:]))
        np.add.at(deviations, codes, (rows - estimate) / len(rows))
        return self._around(estimate, deviations * (1 + refitted) ** 0.5, names)

    def means(self, values: ArrayLike, items: Items, groups: ArrayLike, refitted: bool = False) -> Draws:
        """Of each group of rows, in sorted order, along a last axis."""
        rows, names, group = np.asarray(values), np.asarray(items), np.asarray(groups)
        return np.stack([self.mean(rows[group == at], names[group == at], refitted) for at in np.unique(group)], -1)

    def rate(self, hits: ArrayLike, items: Items, trials: int | None = None, refitted: bool = False) -> Draws:
        """A mean of hits and misses. `trials` is how many rows can differ by chance; by default, one an item."""
        return self.difference(hits, items, trials, refitted).clip(0, 1)

    def difference(self, gains: ArrayLike, items: Items, trials: int | None = None, refitted: bool = False) -> Draws:
        """A mean of one condition's hits less another's. Few hits, or none, leave room for some that were not seen."""
        draws, trials = self.mean(gains, items, refitted), trials or len(_coded(items)[1])
        self._rates += 1
        random = generator(self._seed, "rate", self._rates, trials)
        draws[1:] += random.laplace(0, _UNSEEN / trials, draws[1:].shape)
        return draws.clip(-1, 1)

    def median(self, values: ArrayLike, items: Items) -> Draws:
        """By Woodruff's method: the doubt about the share of rows under the median, read back as a quantile."""
        rows = np.asarray(values, dtype=float)
        under = self.rate((np.sign(np.median(rows) - rows) + 1) / 2, items, len(rows))
        found: np.ndarray = np.quantile(rows, (0.5 + under[0] - under).clip(0, 1))
        return found

    def luck(self, by_draw: ArrayLike, name: str) -> Draws:
        """What to add to a mean over a few random draws that every item shares. Its measured value is zero."""
        draws = self.mean(by_draw, [f"{name} {at}" for at in range(len(np.asarray(by_draw)))])
        moves: np.ndarray = draws - draws[0]
        return moves

    def jackknife(self, statistic: Callable[[np.ndarray], ArrayLike], items: Items) -> Draws:
        """For what is no mean. `statistic` takes a mask of the rows to use."""
        codes, names = _coded(items)
        codes, names = np.argsort(np.argsort(names))[codes] % _MOST_LEFT_OUT, sorted(names)[:_MOST_LEFT_OUT]
        estimate = np.asarray(statistic(codes >= 0), dtype=float)
        rests = np.array([statistic(codes != at) for at in range(len(names))] if len(names) > 2 else [estimate], float)
        return self._around(estimate, (rests.mean(0) - rests) * (1 - 1 / len(rests)), names[: len(rests)])

    def _around(self, estimate: np.ndarray, deviations: np.ndarray, names: list[str]) -> Draws:
        """One item says nothing of the spread, so its whole value is in doubt."""
        if len(names) == 1:
            deviations = estimate[None]
        moves = np.tensordot(_weights(self._seed, tuple(names)), deviations, 1)
        return np.concatenate([estimate[None], estimate + moves])


def quotient(above: np.ndarray, below: np.ndarray, otherwise: float = 1.0) -> np.ndarray:
    """`otherwise` where the divisor is not positive: where nothing moves, or a replicate strays past zero."""
    found: np.ndarray = np.divide(
        above, below, out=np.full(np.broadcast(above, below).shape, otherwise, float), where=below > 0
    )
    return found


def ends(draws: Draws) -> np.ndarray:
    """The low and the high end of each figure's interval, along a first axis."""
    found: np.ndarray = np.sort(draws[1:], 0)[[TAIL - 1, -TAIL]]
    return found


def with_value(value: float, draws: Draws) -> Draws:
    """For a figure that is measured with one fixed random draw, and judged with others."""
    return np.concatenate([[value], draws[1:]])


def peak(curves: Float[np.ndarray, "draw place"], places: ArrayLike) -> tuple[Draws, Draws]:
    """The height at the measured peak, and where each replicate peaks. The first of equals wins."""
    return curves[:, curves[0].argmax()], np.asarray(places)[curves.argmax(1)]


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """Random numbers that no other seed or purpose shares."""
    return np.random.default_rng([seed, int(digest(*purpose), 16)])


def _coded(items: Items) -> tuple[np.ndarray, list[str]]:
    codes, names = pd.factorize(np.asarray(items, dtype=object))
    return codes, list(map(str, names))


@lru_cache(64)
def _weights(seed: int, names: tuple[str, ...]) -> Float[np.ndarray, "replicate item"]:
    """Widened as Student's t is, for a spread that these few items gave, and for a skew that they may not show."""
    freedom = max(1, len(names) - 1)
    levels = np.random.default_rng(seed).permutation(np.arange(0.5, REPLICATES)) / REPLICATES
    widths = np.sqrt(len(names) / chdtri(freedom, levels)) * (1 + _SKEW / np.sqrt(len(names)))
    weights: np.ndarray = widths[:, None] * np.stack([_multipliers(seed, name) for name in names], 1)
    return weights


@lru_cache(2**14)
def _multipliers(seed: int, name: str) -> Float[np.ndarray, "replicate"]:
    """Exponential, as in the Bayesian bootstrap, so that replicates lean the way that the items do."""
    drawn = generator(seed, name).exponential(size=REPLICATES)
    standard: np.ndarray = (drawn - drawn.mean()) / drawn.std()
    return standard
