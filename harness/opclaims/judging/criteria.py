"""Preconditions and comparisons for use inside a claim."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from opclaims.judging.views import Figures


class Inconclusive(Exception):
    """The claim cannot be judged on this model and data."""


def require(condition: object, otherwise: str) -> None:
    """A precondition. The verdict shows `otherwise`, and the figures read so far."""
    if not condition:
        raise Inconclusive(otherwise)


def require_precision(interval: Any, paper_width: float) -> None:
    """A "no difference" must not rest on an interval over twice as wide as the paper's."""
    require(interval.high - interval.low <= 2 * paper_width, "the interval is over twice as wide as the paper's")


def exceeds(first: Any, second: Any, by: float = 0) -> bool:
    """Whether `first` is over `second + by`. Each is a number or an interval. A gap within noise is inconclusive."""
    one, other = (figure if isinstance(figure, int | float) else figure.mean for figure in (first, second))
    gap = one - other - by
    inward = ("low", "high") if gap > 0 else ("high", "low")  # the sides on which the two intervals face each other
    reaches = [
        figure[side] - figure.mean
        for figure, side in zip((first, second), inward, strict=True)
        if not isinstance(figure, int | float) and side in figure
    ]
    require(not any(reaches) or abs(gap) > math.hypot(*reaches), "the ranking is within item-bootstrap noise")
    return bool(gap > 0)


def all_exceed(firsts: Iterable[Any], seconds: Iterable[Any], by: float = 0) -> bool:
    """Whether each of `firsts` exceeds each of `seconds`. One clear exception settles it, however noisy the rest."""
    doubts = []
    for first, second in itertools.product(firsts, seconds):
        try:
            if not exceeds(first, second, by):
                return False
        except Inconclusive as doubt:
            doubts.append(doubt)
    if doubts:
        raise doubts[0]
    return True


def averaged(figures: Sequence[Any]) -> Figures:
    """The mean of independent figures, with their intervals, if they have them, combined."""
    mean = sum(figure.mean for figure in figures) / len(figures)
    found = {"mean": mean}
    if all("low" in figure for figure in figures):
        reach = math.hypot(*(figure.high - figure.low for figure in figures)) / (2 * len(figures))
        found |= {"low": mean - reach, "high": mean + reach}
    return Figures(lambda: found, lambda place, value: None)
