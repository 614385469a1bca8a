"""Preconditions, the one bound, and comparisons for use inside a claim."""

import itertools
from collections.abc import Iterable
from typing import Any

NEGLIGIBLE = 0.15  # "nothing" and "near zero" are under this share of the effect that they refer to
NEARLY_ALL = 1 - NEGLIGIBLE  # "as much as" is at least this share


class Inconclusive(Exception):
    """The claim cannot be judged on this model."""


class TooLittleData(Inconclusive):
    """The claim cannot be judged on these items."""


def require(condition: object, otherwise: str) -> None:
    """A precondition on the model. The verdict shows `otherwise`, and the figures read so far."""
    if not condition:
        raise Inconclusive(otherwise)


def require_data(condition: object, otherwise: str) -> None:
    """A precondition on the items, which says nothing of the model."""
    if not condition:
        raise TooLittleData(otherwise)


def exceeds(first: Any, second: Any, by: float = 0) -> bool:
    """Whether `first` is over `second + by`. Each is a number, or a group of figures with a `mean`."""
    one, other = (figure if isinstance(figure, int | float) else figure.mean for figure in (first, second))
    return bool(one > other + by)


def all_exceed(firsts: Iterable[Any], seconds: Iterable[Any], by: float = 0) -> bool:
    """Whether each of `firsts` exceeds each of `seconds`."""
    return all(exceeds(first, second, by) for first, second in itertools.product(firsts, seconds))
