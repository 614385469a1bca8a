"""A layer's place in a model."""

import numpy as np


def relative[Layers: (float, np.ndarray)](layer: Layers, depth: int) -> Layers:
    share: Layers = layer / (depth - 1)
    return share
