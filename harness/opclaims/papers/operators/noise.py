"""Norm-matched random vectors."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
import torch

from opclaims.analysis.resampling import generator


def normal(shape: tuple[int, ...], seed: int = 0) -> np.ndarray:
    """Gaussian vectors in the authors' order: torch's CPU generator, one call a vector."""
    theirs = torch.Generator().manual_seed(seed)
    drawn = [torch.randn(shape[-1], generator=theirs) for _ in range(int(np.prod(shape[:-1])))]
    return torch.stack(drawn).reshape(shape).numpy()


@lru_cache(1)
def draws(seed: int, shape: tuple[int, ...]) -> Callable[[int | None], np.ndarray]:
    """Gaussian noise by its number, which every experiment on a grid shares. The authors' draw is None."""
    return cache(lambda at: normal(shape) if at is None else generator(seed, "noise", at).standard_normal(shape, "f"))


def matched(vectors: np.ndarray, like: np.ndarray, over_layers: bool = False) -> np.ndarray:
    """`vectors`, rescaled to the norm of `like`: at each layer, or over all of them together."""
    squares = (np.vecdot(array, array)[..., None] for array in (vectors, like))
    own, wanted = (np.sqrt(each.sum(-2, keepdims=True) if over_layers else each) for each in squares)
    scaled: np.ndarray = vectors * (wanted / np.maximum(own, 1e-9))
    return scaled
