"""Run a forest through the model's blocks, layer by layer. This is the hot path."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from opclaims.engine.architecture import Architecture, first_tensor, with_first
from opclaims.engine.attention import KeysWritten, Memory
from opclaims.engine.budget import Budget
from opclaims.engine.chunks import Chunk, Packing
from opclaims.engine.clean import CleanStates
from opclaims.engine.forest import Forest
from opclaims.engine.head import Head
from opclaims.engine.run import Run, not_finite
from opclaims.terms import Component


class TreeRun(Run):
    def __init__(
        self,
        architecture: Architecture,
        forest: Forest,
        budget: Budget,
        head: Head,
        clean: CleanStates,
        spare_slots: int,
    ) -> None:
        super().__init__(architecture, forest)
        self._head, self._clean = head, clean
        self._memory = Memory(len(forest) + spare_slots, every_layer=spare_slots > 0)
        self._packing = Packing(architecture, forest, self._memory, budget)
        self._states: dict[Component, Tensor] = {}

    def reach(self, nodes: np.ndarray) -> None:
        self._advance(len(self._architecture.blocks), nodes)

    def logits(self, nodes: np.ndarray) -> Tensor:
        return self._head.whole(self._states["residual"][self._packing.rows(nodes)])

    def select(self, nodes: np.ndarray, tokens: np.ndarray) -> Tensor:
        return self._head.select(self._states["residual"], self._packing.rows(nodes), tokens)

    def capture(
        self, nodes: np.ndarray, layers: Sequence[int], components: Sequence[Component], into: np.ndarray
    ) -> None:
        """A node that has not started yet equals its twin."""
        start, twins = np.array(self.forest.start)[nodes], np.array(self.forest.twin)[nodes]

        def keep(layer: int) -> None:
            for index in np.flatnonzero(np.equal(layers, layer)):
                for states, component in zip(into, components, strict=True):
                    rows = self._packing.rows(np.where(start <= layer + (component == "residual"), nodes, twins))
                    torch.from_numpy(states[index]).copy_(self._states[component][rows])
                    if (scale := self._architecture.scale(component)) != 1:
                        states[index] *= scale

        self._advance(max(layers) + 1, nodes, components, keep)

    def _advance(
        self,
        depth: int,
        read: np.ndarray,
        watched: Sequence[Component] = (),
        after_layer: Callable[[int], None] = lambda layer: None,
    ) -> None:
        """Compute the new nodes through the first `depth` blocks. `after_layer` may read the `watched` states."""
        architecture = self._architecture
        self._check_forest()
        # Only prompts' tokens recur, and only their residual stream is kept.
        recurring = not len(self._packing.slot) and set(watched) <= {"residual"}
        stream, chunks, recalled, (places, depths) = self._packing.next_pass(
            depth, read, self._clean if recurring else None
        )
        self.forest.seal()
        self._states = {at: torch.empty_like(stream) for at in watched if at != "residual"} | {"residual": stream}
        totals = stream.new_zeros(depth, dtype=torch.float32)
        for layer in range(depth):
            self._recall(layer, recalled[layer])
            for chunk in chunks:
                if layer in chunk.layers:
                    self._block(layer, chunk, stream[chunk.rows], last=layer == depth - 1)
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
        self._clean.depths[places] = depths

    def _recall(self, layer: int, places: Int[Tensor, "node"]) -> None:
        if len(places):
            known, rows = self._clean.read(layer, places), slice(len(places))
            self._states["residual"][rows] = known.pop("residual")
            self._memory.write(layer, rows, known)

    def _block(self, layer: int, chunk: Chunk, states: Float[Tensor, "node width"], last: bool) -> None:
        """In place."""
        block, (args, kwargs) = self._architecture.blocks[layer], chunk.arguments[layer]
        keys_only = layer in chunk.replaced and self._states.keys() == {"residual"}
        with ExitStack() as hooks, suppress(KeysWritten):
            if last and chunk.read is not None and (mlp := getattr(block, "mlp", None)):
                hooks.enter_context(_only_on(mlp, chunk.read, states))
            for component, writer in self._architecture.writers[layer].items():
                if component in self._states or (layer, component) in chunk.changes.sites:
                    hooks.enter_context(writer.register_forward_hook(partial(self._hook, layer, component, chunk)))
            states[:] = first_tensor(block(states[None], *args, **kwargs, tree=(layer, chunk.visibility, keys_only)))[0]
        if chunk.places is not None:
            self._clean.write(layer, chunk.places, {"residual": states, **self._memory.read(layer, chunk.rows)})

    def _hook(self, layer: int, component: Component, chunk: Chunk, module: Any, inputs: Any, output: Any) -> None:
        written = first_tensor(output).view(-1, self._architecture.width)
        chunk.changes.apply(layer, component, written)
        if component in self._states:
            self._states[component][chunk.rows] = written


@contextmanager
def _only_on(mlp: nn.Module, rows: Int[Tensor, "_"], states: Float[Tensor, "node width"]) -> Iterator[None]:
    """It gives zero for the other rows. In the last block that is run, no token attends to what it gives."""

    def spread(_: Any, __: Any, output: Any) -> Any:
        whole = torch.zeros_like(states).index_copy_(0, rows, first_tensor(output)[0])[None]
        return with_first(whole, output)

    with (
        mlp.register_forward_pre_hook(lambda _, inputs: (inputs[0][:, rows], *inputs[1:])),
        mlp.register_forward_hook(spread),
    ):
        yield
