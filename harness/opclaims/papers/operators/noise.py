"""Norm-matched random vectors."""

import numpy as np
import torch


def normal(shape: tuple[int, ...], seed: int = 0) -> np.ndarray:
    """Gaussian vectors in the authors' order: torch's CPU generator, one call a vector."""
    generator = torch.Generator().manual_seed(seed)
    drawn = [torch.randn(shape[-1], generator=generator) for _ in range(int(np.prod(shape[:-1])))]
    return torch.stack(drawn).reshape(shape).numpy()


def matched(vectors: np.ndarray, like: np.ndarray, axis: int | tuple[int, ...] = -1) -> np.ndarray:
    """`vectors`, rescaled along `axis` to the norm of `like`."""
    own, wanted = (np.sqrt(np.square(array).sum(axis, keepdims=True)) for array in (vectors, like))
    scaled: np.ndarray = vectors * (wanted / np.maximum(own, 1e-9))
    return scaled
