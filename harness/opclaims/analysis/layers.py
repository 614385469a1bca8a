"""Paper A's choice of layers."""

import numpy as np


def sampled(depth: int) -> list[int]:
    """25 evenly spaced layers, from the first to the last but one."""
    return sorted({int(layer) for layer in np.linspace(0, depth - 2, 25).round()})


def relative(layer: int, depth: int) -> float:
    return layer / (depth - 1)


def band(depth: int) -> list[int]:
    return [layer for layer in sampled(depth) if 38 <= 100 * layer / (depth - 1) <= 92]


def early_band(depth: int) -> list[int]:
    return [layer for layer in sampled(depth) if 100 * layer / (depth - 1) <= 33]
