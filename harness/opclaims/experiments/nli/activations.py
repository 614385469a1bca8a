"""The final-token differences that paper B's experiments share, with the pairs' labels as arrays."""

from functools import cached_property

import numpy as np
import pandas as pd
from jaxtyping import Float

from opclaims.analysis import folds
from opclaims.engine.edits import COMPONENTS, Component, Variant
from opclaims.errors import DataError
from opclaims.experiments.subject import Arrays, Subject
from opclaims.stimuli.nli import NliTask

_SLICE = 360  # pairs captured at once


class Activations:
    def __init__(self, subject: Subject, task: NliTask) -> None:
        self._subject, self.task = subject, task
        self.names = task.operations
        self.operations = np.array([self.names.index(pair.operation) for pair in task.pairs])
        self.clean, self.corrupted = task.prompts(subject.tokenizer)

    @property
    def depth(self) -> int:
        return int(self._read("depth")[0])

    @property
    def sites(self) -> list[tuple[Component, int]]:
        return [(component, layer) for component in COMPONENTS for layer in range(self.depth)]

    def deltas(self, component: Component, layer: int) -> Float[np.ndarray, "pair width"]:
        """Corrupted minus clean."""
        return self._read(f"{component}/{layer}")

    def folds(self, count: int) -> np.ndarray:
        """Folds with like shares of every operation, in which no premise is split."""
        dealt = folds.deal(self.operations, folds.linked([pair.premise for pair in self.task.pairs]), count)
        spread = pd.Series(dealt).groupby(self.operations).nunique()
        if spread.min() < 2:
            raise DataError(
                f"all the pairs of {self.names[spread.idxmin()]!r} share a premise, so none can be held out"
            )
        return dealt

    @cached_property
    def _read(self) -> Arrays:
        return self._subject.arrays((self.clean, self.corrupted), self._capture)

    def _capture(self) -> dict[str, np.ndarray]:
        model = self._subject.model
        deltas = np.empty((len(COMPONENTS), model.depth, len(self.clean), model.width), dtype=np.float32)
        for start in range(0, len(self.clean), _SLICE):
            part = slice(start, start + _SLICE)
            variants = [
                Variant(prompt) for both in zip(self.clean[part], self.corrupted[part], strict=True) for prompt in both
            ]
            states = model.capture(variants, range(model.depth), COMPONENTS)
            deltas[:, :, part] = states[:, :, 1::2] - states[:, :, ::2]
        named = {
            f"{name}/{at}": array for name, own in zip(COMPONENTS, deltas, strict=True) for at, array in enumerate(own)
        }
        return {"depth": np.array([model.depth]), **named}
