"""What readouts need of an executor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from opclaims.engine.architecture import Architecture
from opclaims.engine.forest import Forest
from opclaims.errors import ModelError
from opclaims.terms import Component


class Run(ABC):
    """One batch of variants. Decoding adds nodes to its forest, and asks again."""

    def __init__(self, architecture: Architecture, forest: Forest) -> None:
        self._architecture, self.forest = architecture, forest

    @abstractmethod
    def reach(self, nodes: np.ndarray) -> None:
        """Once for each growth of the forest. The logits of these nodes and of their twins can then be asked for."""

    @abstractmethod
    def logits(self, nodes: np.ndarray) -> Float[Tensor, "node vocabulary"]: ...

    @abstractmethod
    def select(self, nodes: np.ndarray, tokens: Int[np.ndarray, "node token"]) -> Float[Tensor, "node token"]:
        """Only these tokens' logits."""

    @abstractmethod
    def capture(
        self,
        nodes: np.ndarray,
        layers: Sequence[int],
        components: Sequence[Component],
        into: Float[np.ndarray, "component layer node width"],
    ) -> None:
        """In place of `reach` and any other readout."""

    def _check_forest(self) -> None:
        if (length := max(self.forest.position) + 1) > (limit := self._architecture.max_length):
            raise ModelError(f"a prompt of {length} tokens is past this model's limit of {limit}")
        self._architecture.check_tokens(self.forest.token)


def not_finite(place: str, architecture: Architecture) -> ModelError:
    dtype = str(architecture.dtype).removeprefix("torch.")
    return ModelError(f"the model returns NaN or infinity at {place}, in {dtype}")
