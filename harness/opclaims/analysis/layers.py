"""A layer's place in a model."""

from typing import TypeVar

import numpy as np

Layers = TypeVar("Layers", float, np.ndarray)


def relative(layer: Layers, depth: int) -> Layers:
    share: Layers = layer / (depth - 1)
    return share
