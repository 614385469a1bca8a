"""What every experiment takes and returns."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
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
Store = Callable[[str, Compute, bool], Arrays]  # unless told to wait, it raises TimeoutError where another is at work


class Measurement(NamedTuple):
    rows: "pd.DataFrame"
    summary: Summary


class Subject:
    """A model and its tokenizer, each loaded on first use, and the activations that experiments share."""

    def __init__(
        self,
        load_model: Callable[[], "Model"],
        load_tokenizer: Callable[[], Tokenizer],
        store: Store = lambda key, compute, wait: compute().__getitem__,
        seed: int = 0,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self.seed = seed  # of every random draw that is not a paper's own
        self._load_model, self._load_tokenizer, self._store = load_model, load_tokenizer, store
        self._progress, self._kept = progress, dict[str, Arrays]()

    @cached_property
    def model(self) -> "Model":
        return self._load_model()

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self._load_tokenizer()

    def arrays(self, inputs: object, compute: Compute) -> Arrays:
        """`compute`'s arrays, made once for equal `inputs`, which are JSON values."""
        return self.arrays_of([(inputs, compute)])[0]

    def arrays_of(self, parts: Sequence[tuple[object, Compute]]) -> list[Arrays]:
        """Parts that another worker is making are left till last, so that workers share them out."""
        keys = [digest(compute.__qualname__, inputs) for inputs, compute in parts]
        for wait in (False, True):
            for key, (_, compute) in zip(keys, parts, strict=True):
                if key not in self._kept:
                    self._progress(sum(map(self._kept.__contains__, keys)), len(keys))
                    with nullcontext() if wait else suppress(TimeoutError):
                        self._kept[key] = self._store(key, compute, wait)
        self._progress(len(keys), len(keys))
        return [self._kept[key] for key in keys]
