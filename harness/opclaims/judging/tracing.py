"""Numbers that say what they are, so that a criterion can be told in the figures' own words. No verdict rests on this.

A claim is run once more on these. Whatever it computes from them keeps its words and replicates, and each comparison
that it makes is noted. A function that reads only the number, as `math.sqrt` does, gives a plain one.
"""

import dis
import operator
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from opclaims.figures import shown
from opclaims.kinds import middle

Note = Callable[["Test", FrameType], None]

_RELATIONS = {
    "over": operator.gt,
    "at least": operator.ge,
    "under": operator.lt,
    "at most": operator.le,
    "equal to": operator.eq,
    "other than": operator.ne,
}
_MIRRORED = {"over": "under", "under": "over", "at least": "at most", "at most": "at least"}


class Side(NamedTuple):
    words: str  # none for a constant
    draws: np.ndarray  # the value, and then its replicates if it has any
    origins: tuple[Any, ...] = ()  # the figures that it was computed from
    scaled: bool = False  # by a constant, as a threshold is
    marks: str = "“”"  # which set its words apart inside another's

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def interval(self) -> tuple[float, float] | None:
        return middle(self.draws[1:].tolist())

    @property
    def phrase(self) -> str:
        return f"{self.marks[:1]}{self.words}{self.marks[1:]}" if self.words else shown(self.value)


class Test(NamedTuple):
    """One comparison: `figure` must be `relation` the `threshold`."""

    figure: Side
    relation: str
    threshold: Side

    @property
    def passes(self) -> np.ndarray:
        passes: np.ndarray = _RELATIONS[self.relation](self.figure.draws, self.threshold.draws)
        return passes

    @property
    def distance(self) -> Side:
        return Side("", self.figure.draws - self.threshold.draws)


def _arithmetic(compute: Callable[[Any, Any], Any], word: str, reflected: bool = False) -> Any:
    def method(own: "Term", other: object) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        first, second = (_side(other), own.side) if reflected else (own.side, _side(other))
        compute(first.value, second.value)  # a division by zero is an error here too
        with np.errstate(all="ignore"):
            draws, origins = compute(first.draws, second.draws), first.origins + second.origins
        named, constant = (first, second) if first.words else (second, first)
        if word == "plus" and not constant.words and constant.value == 0:  # as `sum` begins
            return own
        if word == "times" and not constant.words:
            return Term(Side(f"{100 * constant.value:.4g}% of {named.phrase}", draws, origins, True, ""), own.note)
        return Term(Side(f"{first.phrase} {word} {second.phrase}", draws, origins, marks="()"), own.note)

    return method


def _comparison(relation: str) -> Any:
    def method(own: "Term", other: object) -> Any:
        if not isinstance(other, int | float):
            return NotImplemented
        test, caller = Test(own.side, relation, _side(other)), sys._getframe(1)
        if test.figure.scaled and test.threshold.words and not test.threshold.scaled:
            test = Test(test.threshold, _MIRRORED.get(relation, relation), test.figure)
        # `min`, `max` and `sorted` compare too, but only to choose a figure.
        if dis.opname[caller.f_code.co_code[caller.f_lasti]] == "COMPARE_OP":
            own.note(test, caller)
        return bool(test.passes[0])

    return method


class Term(float):
    side: Side
    note: Note

    def __new__(cls, side: Side, note: Note) -> "Term":
        term = super().__new__(cls, side.value)
        term.side, term.note = side, note
        return term

    def __abs__(self) -> "Term":
        return Term(
            Side(f"the size of {self.side.phrase}", np.abs(self.side.draws), self.side.origins, marks=""), self.note
        )

    def __neg__(self) -> "Term":
        return Term(Side(f"minus {self.side.phrase}", -self.side.draws, self.side.origins, marks=""), self.note)

    __hash__ = float.__hash__
    __add__, __radd__ = (_arithmetic(operator.add, "plus", at) for at in (False, True))
    __sub__, __rsub__ = (_arithmetic(operator.sub, "less", at) for at in (False, True))
    __mul__, __rmul__ = (_arithmetic(operator.mul, "times", at) for at in (False, True))
    __truediv__, __rtruediv__ = (_arithmetic(operator.truediv, "divided by", at) for at in (False, True))
    __gt__, __ge__, __lt__, __le__, __eq__, __ne__ = map(_comparison, _RELATIONS)


def called(words: str, number: float) -> float:
    """The number itself. Where a criterion is told in words, these stand for how it was computed."""
    return Term(number.side._replace(words=words, marks="“”"), number.note) if isinstance(number, Term) else number


def _side(number: float) -> Side:
    return number.side if isinstance(number, Term) else Side("", np.array([float(number)]))
