"""Subsets of the operands."""

import random
from collections.abc import Sequence


def spread[Item](items: Sequence[Item], count: int | None) -> list[Item]:
    """At most `count`, evenly spaced; all of them for None."""
    kept = min(len(items), count or len(items))
    return [items[at * len(items) // kept] for at in range(kept)]


def shuffled_halves[Item](items: Sequence[Item], seed: int) -> tuple[list[Item], list[Item]]:
    """As the authors shuffle them."""
    order = list(items)
    random.Random(seed).shuffle(order)
    return order[: len(order) // 2], order[len(order) // 2 :]
