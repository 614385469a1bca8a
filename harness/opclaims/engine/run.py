"""Run a forest through the model's blocks, layer by layer. This is the hot path."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from opclaims.engine.architecture import Architecture, first_tensor
from opclaims.engine.attention import KeysWritten, Memory
from opclaims.engine.chunks import Chunk, Layout
from opclaims.engine.forest import Forest
from opclaims.errors import ModelError
from opclaims.terms import Component


class Run:
    """One batch of variants. Decoding adds nodes to its forest and advances again."""

    def __init__(self, architecture: Architecture, forest: Forest, chunk_size: int, spare_slots: int = 0) -> None:
        self.forest = forest
        self.memory = Memory(len(forest) + spare_slots, every_layer=spare_slots > 0)
        self._architecture = architecture
        self._layout = Layout(architecture, forest, self.memory, chunk_size)
        self._states: dict[Component, Tensor] = {}

    def advance(
        self,
        depth: int | None = None,
        watched: Sequence[Component] = (),
        after_layer: Callable[[int], None] = lambda layer: None,
    ) -> None:
        """Compute the new nodes through the first `depth` blocks. `after_layer` may read the `watched` states."""
        architecture = self._architecture
        depth = len(architecture.blocks) if depth is None else depth
        if (length := max(self.forest.position) + 1) > architecture.max_length:
            raise ModelError(f"a prompt of {length} tokens is past this model's limit of {architecture.max_length}")
        architecture.check_tokens(max(self.forest.token))
        chunks = self._layout.next_pass(depth)
        self.forest.seal()
        stream = torch.cat([chunk.embedded for chunk in chunks])
        self._states = {component: torch.empty_like(stream) for component in watched} | {"residual": stream}
        totals = stream.new_zeros(depth, dtype=torch.float32)
        for layer in range(depth):
            for chunk in chunks:
                if layer in chunk.layers:
                    self._block(layer, chunk, stream[chunk.rows])
                elif layer + 1 == chunk.layers.start:
                    stream[chunk.rows] = stream[chunk.twins]
                else:
                    continue
                chunk.edit(layer, "residual", stream[chunk.rows])
                totals[layer] += stream[chunk.rows].sum(-1).sum(dtype=torch.float32)
            after_layer(layer)
        if broken := torch.nonzero(~totals.isfinite()).flatten().tolist():
            raise not_finite(f"layer {broken[0]}", architecture)

    def states(self, nodes: np.ndarray, layer: int, component: Component = "residual") -> Float[Tensor, "node width"]:
        """The nodes' states at the layer just computed. A node that has not started yet equals its twin."""
        start, twin, latest = self.forest.start, self.forest.twin, layer + (component == "residual")
        own = [node if start[node] <= latest else twin[node] for node in nodes.tolist()]
        return self._states[component][self._layout.rows(own)]

    def output(self, nodes: np.ndarray) -> Float[Tensor, "node width"]:
        """The last block's output."""
        return self._states["residual"][self._layout.rows(nodes)]

    def _block(self, layer: int, chunk: Chunk, states: Tensor) -> None:
        """In place."""
        args, kwargs = chunk.arguments[layer]
        keys_only = layer in chunk.replaced and self._states.keys() == {"residual"}
        with ExitStack() as hooks, suppress(KeysWritten):
            for component, writer in self._architecture.writers[layer].items():
                if component in self._states or (layer, component) in chunk.changes:
                    hooks.enter_context(writer.register_forward_hook(partial(self._hook, layer, component, chunk)))
            block = self._architecture.blocks[layer]
            states[:] = first_tensor(block(states[None], *args, **kwargs, tree=(layer, chunk.plan, keys_only)))[0]

    def _hook(self, layer: int, component: Component, chunk: Chunk, module: Any, inputs: Any, output: Any) -> None:
        written = first_tensor(output)[0]
        chunk.edit(layer, component, written)
        if component in self._states:
            self._states[component][chunk.rows] = written


def not_finite(place: str, architecture: Architecture) -> ModelError:
    dtype = str(architecture.dtype).removeprefix("torch.")
    return ModelError(f"the model returns NaN or infinity at {place}, in {dtype}")
