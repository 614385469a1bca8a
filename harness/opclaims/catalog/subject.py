"""What every experiment takes and returns."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from opclaims.digests import digest
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import Summary

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from opclaims.engine.model import Model

Arrays = Callable[[str], "np.ndarray"]  # reads one array by name
Compute = Callable[[], dict[str, "np.ndarray"]]


class Measurement(NamedTuple):
    rows: "pd.DataFrame"
    summary: Summary


class Subject:
    """A model and its tokenizer, each loaded on first use, and the activations that experiments share."""

    def __init__(
        self,
        load_model: Callable[[], "Model"],
        load_tokenizer: Callable[[], Tokenizer],
        store: Callable[[str, Compute], Arrays] = lambda key, compute: compute().__getitem__,
        seed: int = 0,
    ) -> None:
        self.seed = seed  # of every random draw that is not a paper's own
        self._load_model, self._load_tokenizer, self._store = load_model, load_tokenizer, store
        self._kept: dict[str, Arrays] = {}

    @cached_property
    def model(self) -> "Model":
        return self._load_model()

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self._load_tokenizer()

    def arrays(self, inputs: object, compute: Compute) -> Arrays:
        """`compute`'s arrays, made once for equal `inputs`, which are JSON values."""
        if (key := digest(compute.__qualname__, inputs)) not in self._kept:
            self._kept[key] = self._store(key, compute)
        return self._kept[key]
