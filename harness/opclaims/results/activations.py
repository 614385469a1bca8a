"""Keep the activations that experiments share in the cache, and read them one array at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError, safe_open

from opclaims.catalog.subject import Arrays, Compute, Store
from opclaims.digests import digest
from opclaims.results.cache import Cache
from opclaims.results.code import code_digest

if TYPE_CHECKING:
    import numpy as np


def disk_store(cache: Cache, setup: Callable[[], object]) -> Store:
    """A `Subject`'s store. `setup` gives everything about the model that can change an activation."""

    def store(key: str, compute: Compute, wait: bool) -> Arrays:
        name = f"{digest(key, code_digest(compute), setup())}.safetensors"
        return partial(_read, cache.fetch(name, lambda: partial(_save, compute()), wait))

    return store


def _read(path: Path, name: str) -> "np.ndarray":
    with safe_open(path, framework="numpy") as file:
        array: np.ndarray = file.get_tensor(name)
        return array


def _save(arrays: dict[str, "np.ndarray"], path: Path) -> None:
    from safetensors.numpy import save_file

    try:
        save_file({name: array.astype(array.dtype, "C", copy=False) for name, array in arrays.items()}, path)
    except SafetensorError as error:  # which is how it reports a full disk
        raise OSError(str(error)) from None
