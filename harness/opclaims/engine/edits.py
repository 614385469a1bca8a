"""Edits and variants: plain values that say what to change, and where."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float
from xxhash import xxh3_128_digest

from opclaims.stimuli.tokens import Tokens
from opclaims.terms import COMPONENTS, Component


class Edit:
    """Add `vectors[i]` to a component at `layers[i]`, or replace the component with it.

    `positions` index the prompt, from its end if negative, and stay put while text is generated.
    None means every position, generated ones included.
    """

    __slots__ = ("component", "first_layer", "key", "kind", "layers", "positions", "vectors")

    def __init__(
        self,
        kind: Literal["add", "replace"],
        layers: Sequence[int],
        vectors: Float[np.ndarray, "layer width"],
        positions: Sequence[int] | None = None,
        component: Component = "residual",
    ) -> None:
        self.kind, self.component = kind, component
        self.layers = tuple(map(int, layers))
        self.vectors = np.ascontiguousarray(vectors, dtype=np.float32)
        self.positions = None if positions is None else tuple(map(int, positions))
        if kind not in ("add", "replace") or component not in COMPONENTS:
            raise ValueError(f"cannot {kind!r} at {component!r}: an edit adds or replaces, at one of {COMPONENTS}")
        if self.vectors.ndim != 2 or not 0 < len(self.vectors) == len(self.layers) == len(set(self.layers)):
            raise ValueError(f"an edit needs one vector for each distinct layer, not {vectors.shape} for {layers}")
        if min(self.layers) < 0 or self.positions == ():
            raise ValueError("an edit needs layers counted from 0, and at least one position")
        # The first block whose work the edit can change.
        self.first_layer = min(self.layers) + (component == "residual")
        # Equal keys do the same to a token.
        self.key = (kind, component, self.layers, xxh3_128_digest(self.vectors.data))

    def __repr__(self) -> str:
        return f"Edit({self.kind} {self.component}, layers={self.layers}, positions={self.positions or 'all'})"

    def touches(self, position: int, prompt_length: int) -> bool:
        if self.positions is None:
            return True
        return position < prompt_length and (position in self.positions or position - prompt_length in self.positions)

    def first_position(self, prompt_length: int) -> int:
        if self.positions is None:
            return 0
        first = prompt_length
        for position in self.positions:
            if not -prompt_length <= position < prompt_length:
                raise ValueError(f"{self} reaches outside a prompt of {prompt_length} tokens")
            first = min(first, position % prompt_length)
        return first


class Variant(NamedTuple):
    """One prompt under edits, which apply in order."""

    prompt: Tokens
    edits: tuple[Edit, ...] = ()
