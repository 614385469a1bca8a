"""The paper's choice of layers."""

import numpy as np

BANDS = {"early": (0, 33), "workspace": (38, 92), "late": (92, 100)}  # depth, in percent


def sampled(depth: int) -> list[int]:
    """25 evenly spaced layers, from the first to the last but one."""
    return sorted({int(layer) for layer in np.linspace(0, depth - 2, 25).round()})


def band(depth: int, name: str = "workspace") -> list[int]:
    low, high = BANDS[name]
    return [layer for layer in sampled(depth) if low <= 100 * layer / (depth - 1) <= high]
