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
from opclaims.engine.head import Head
from opclaims.engine.run import Run, not_finite
from opclaims.terms import Component


class TreeRun(Run):
    def __init__(
        self, architecture: Architecture, forest: Forest, chunk_size: int, head: Head, spare_slots: int
    ) -> None:
        super().__init__(architecture, forest)
        self._head, self._memory = head, Memory(len(forest) + spare_slots, every_layer=spare_slots > 0)
        self._layout = Layout(architecture, forest, self._memory, chunk_size)
        self._states: dict[Component, Tensor] = {}

    def logits(self, nodes: np.ndarray) -> Tensor:
        return self._head.whole(self._output(nodes))

    def select(self, nodes: np.ndarray, tokens: np.ndarray) -> Tensor:
        return self._head.select(self._output(nodes), tokens)

    def capture(
        self, nodes: np.ndarray, layers: Sequence[int], components: Sequence[Component], into: np.ndarray
    ) -> None:
        def keep(layer: int) -> None:
            for index in np.flatnonzero(np.equal(layers, layer)):
                for states, component in zip(into, components, strict=True):
                    states[index] = self._latest(nodes, layer, component).float().cpu().numpy()

        self._advance(max(layers) + 1, components, keep)

    def _output(self, nodes: np.ndarray) -> Float[Tensor, "node width"]:
        """The last block's output."""
        if len(self._layout.slot) < len(self.forest):
            self._advance(len(self._architecture.blocks))
        return self._states["residual"][self._layout.rows(nodes)]

    def _advance(
        self, depth: int, watched: Sequence[Component] = (), after_layer: Callable[[int], None] = lambda layer: None
    ) -> None:
        """Compute the new nodes through the first `depth` blocks. `after_layer` may read the `watched` states."""
        architecture = self._architecture
        self._check_forest()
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
                chunk.changes.apply(layer, "residual", stream[chunk.rows])
                totals[layer] += stream[chunk.rows].sum(dtype=torch.float32)
            after_layer(layer)
        architecture.windows_seen = self._memory.windowed
        if broken := torch.nonzero(~totals.isfinite()).flatten().tolist():
            raise not_finite(f"layer {broken[0]}", architecture)

    def _latest(self, nodes: np.ndarray, layer: int, component: Component) -> Float[Tensor, "node width"]:
        """The nodes' states at the layer just computed. A node that has not started yet equals its twin."""
        start, twin, latest = self.forest.start, self.forest.twin, layer + (component == "residual")
        own = [node if start[node] <= latest else twin[node] for node in nodes.tolist()]
        return self._states[component][self._layout.rows(own)]

    def _block(self, layer: int, chunk: Chunk, states: Tensor) -> None:
        """In place."""
        args, kwargs = chunk.arguments[layer]
        keys_only = layer in chunk.replaced and self._states.keys() == {"residual"}
        with ExitStack() as hooks, suppress(KeysWritten):
            for component, writer in self._architecture.writers[layer].items():
                if component in self._states or (layer, component) in chunk.changes.sites:
                    hooks.enter_context(writer.register_forward_hook(partial(self._hook, layer, component, chunk)))
            block = self._architecture.blocks[layer]
            states[:] = first_tensor(block(states[None], *args, **kwargs, tree=(layer, chunk.visibility, keys_only)))[0]

    def _hook(self, layer: int, component: Component, chunk: Chunk, module: Any, inputs: Any, output: Any) -> None:
        written = first_tensor(output)[0]
        chunk.changes.apply(layer, component, written)
        if component in self._states:
            self._states[component][chunk.rows] = written
