"""Typed figures. A figure knows its kind, its name in words, and its replicates; a kind knows its tolerance."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from opclaims.terms import Summary

if TYPE_CHECKING:
    import numpy as np

REPLICATES = 399  # with the measured value they make 400, so that a twentieth is a whole number of them
TAIL = (1 + REPLICATES) // 20


class Tolerance(NamedTuple):
    absolute: float
    relative: float = 0


@dataclass(frozen=True)
class Kind:
    """Call one to make a figure."""

    name: str
    float32: Tolerance  # between two float32 runs
    rounded: Tolerance  # if either run is in another dtype
    unit_free: bool = False  # whether its size on one model can be set beside its size on another

    def __call__(self, words: str, draws: "np.ndarray") -> "Figure":
        """`draws` are the measured value and then its replicates, as a `Resampler` gives them."""
        if draws.shape != (1 + REPLICATES,):
            raise ValueError(f"{words}: a figure has a value and {REPLICATES} replicates, not {draws.shape}")
        value, *replicates = draws.tolist()
        varies = any(each != value for each in replicates)
        return Figure(self, words, value, _shortened(replicates, self) if varies else ())

    def exact(self, words: str, value: Any) -> "Figure":
        """A figure without replicates: a number, or a list or mapping of them."""
        return Figure(self, words, value)

    def allowed(self, baseline: float, float32: bool) -> float:
        absolute, relative = self.float32 if float32 else self.rounded
        return absolute + relative * abs(baseline)


@dataclass(frozen=True)
class Figure:
    kind: Kind
    words: str
    value: Any
    replicates: tuple[float, ...] = ()  # what the value might be on other items, and under other random draws
    layer: int | None = None  # the best layer of a curve, if it was read there
    since: str = ""  # the release that redefined it; older snapshots' values are not compared with it

    @property
    def interval(self) -> tuple[float, float] | None:
        return middle(self.replicates)


def middle(replicates: Sequence[float]) -> tuple[float, float] | None:
    """The middle 90% of them. A threshold beyond either end is decided."""
    ordered = sorted(replicates)
    return (ordered[TAIL - 1], ordered[-TAIL]) if ordered else None


def clearly_positive(draws: "np.ndarray") -> bool:
    """By the rule that decides a claim, for a choice inside an experiment."""
    return min(middle(draws[1:].tolist()) or [0]) > 0


def about(subject: str, figures: Summary, layer: int | None = None) -> Summary:
    """A group of figures, with what they are about put before the words of each."""
    return _each(
        figures, lambda at: replace(at, words=f"{subject}: {at.words}", layer=at.layer if layer is None else layer)
    )


def redefined(since: str, figures: Summary) -> Summary:
    """A group of figures that meant something else before that release."""
    return _each(figures, lambda figure: replace(figure, since=since))


def _each(figures: Mapping[str, Any], change: Callable[[Figure], Figure]) -> Summary:
    def changed(item: Any) -> Any:
        return change(item) if isinstance(item, Figure) else _each(item, change) if isinstance(item, Mapping) else item

    return {name: changed(item) for name, item in figures.items()}


def _shortened(replicates: list[float], kind: Kind) -> tuple[float, ...]:
    """To a thirtieth of their spread, since further digits would only fill the snapshots. Places are few, and kept."""
    ordered = sorted(replicates)
    spread = (ordered[-20] - ordered[19]) / 3
    coarse = kind is not PLACE and 0 < spread < math.inf
    digits = max(0, math.ceil(-math.log10(spread / 30))) if coarse else 6
    return tuple(round(each, digits) + 0 for each in replicates)


_ANY = Tolerance(math.inf)

FIXED = Kind("fixed", Tolerance(0), Tolerance(0))  # follows from the data and the tokenizer
PLACE = Kind("place", _ANY, _ANY)  # where a curve peaks, or anything else that a near-tie can move any distance
COUNT = Kind("count", Tolerance(1, 0.01), Tolerance(3, 0.1))
RANK = Kind("rank", Tolerance(1, 0.01), Tolerance(3, 0.3))  # in the vocabulary
ORDER = Kind("order", Tolerance(0.15), Tolerance(0.6))  # a statistic of a few ranks or signs, which moves in steps
RATE = Kind("rate", Tolerance(0.04), Tolerance(0.2), unit_free=True)  # of greedy decodes, signs or predictions
ANGLE = Kind("angle", Tolerance(0.05), Tolerance(3), unit_free=True)  # in degrees
SUBSPACE = Kind("subspace", Tolerance(0.002, 0.002), Tolerance(0.1, 0.3), unit_free=True)  # rests on singular vectors
SHARE = Kind("share", Tolerance(0.002, 0.002), Tolerance(0.03, 0.08), unit_free=True)  # of variance; or a cosine
RAW = Kind("raw", Tolerance(0.05, 0.001), Tolerance(4, 0.1))  # logits without the final norm
MARGIN = Kind("margin", Tolerance(0.01, 0.001), Tolerance(0.5, 0.05))  # logits, divergences, and any untyped number

KINDS = {kind.name: kind for kind in (FIXED, PLACE, COUNT, RANK, ORDER, RATE, ANGLE, SUBSPACE, SHARE, RAW, MARGIN)}
