"""Find where to steer, and how hard, coarse to fine. Doses are multiples of the layer's mean difference in length."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

MULTIPLES = (0.5, 1.0, 2.0)
_DOUBLINGS = 2.0 ** np.arange(-3, 4)
_WITHIN_A_DOUBLING = 2.0 ** (np.arange(-7, 0) / 8)


class Setting(NamedTuple):
    multiple: float
    layer: int


Trial = tuple[str, Setting]  # of a direction, by name


def best_settings(names: Sequence[str], depth: int, score: Callable[[list[Trial]], np.ndarray]) -> dict[str, Setting]:
    """Every few layers first, and then around the best of those. Of equals, the least dose and then the first layer."""
    step = round(depth**0.5)
    scores: dict[str, dict[Setting, float]] = {name: {} for name in names}

    def best_after(trials: list[Trial]) -> dict[str, Setting]:
        new = [(name, setting) for name, setting in trials if setting not in scores[name]]
        for (name, setting), found in zip(new, score(new), strict=True):
            scores[name][setting] = found
        return {name: max(sorted(own), key=own.__getitem__) for name, own in scores.items()}

    def around(best: Setting) -> set[Setting]:
        near = range(max(0, best.layer - step + 1), min(depth, best.layer + step))
        return {best._replace(layer=layer) for layer in near} | {best._replace(multiple=each) for each in MULTIPLES}

    coarse = [Setting(multiple, layer) for multiple in MULTIPLES[1:] for layer in range(depth - 1, -1, -step)]
    rough = best_after(list(product(names, coarse)))
    return best_after([(name, setting) for name in names for setting in sorted(around(rough[name]))])


def halfway(flip_rates: Callable[[np.ndarray], np.ndarray]) -> float:
    """The least multiple that flips half of the pairs, to within 9%. Failing that, the one that flips most."""
    rates = flip_rates(_DOUBLINGS)
    if rates.max() < 1 / 2:
        return float(_DOUBLINGS[rates.argmax()])
    enough = _DOUBLINGS[(rates >= 1 / 2).argmax()]
    finer = enough * _WITHIN_A_DOUBLING
    return float(finer[flip_rates(finer) >= 1 / 2].min(initial=enough))
