"""Run variants through the model's own forward pass, in batches of one length, with hooks for the edits.

It shares no work between variants. But the model, and whatever is attached to it, sees ordinary, unpadded batches.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opclaims.engine.architecture import Architecture, first_tensor, with_first
from opclaims.engine.changes import Changes
from opclaims.engine.forest import Forest
from opclaims.engine.run import Run, not_finite
from opclaims.terms import Component

Site = tuple[int, Component]
Watcher = tuple[Site, Callable[[Tensor], None]]


class _FarEnough(Exception):
    """Ends a pass after the last block that is read."""


class PlainRun(Run):
    def __init__(self, architecture: Architecture, forest: Forest, chunk_size: int, ends: Sequence[int]) -> None:
        """`ends` are the variants' last nodes. An earlier node is read off the pass of a prompt that holds it."""
        super().__init__(architecture, forest)
        self._chunk_size, ends = chunk_size, [*ends, *(forest.twin[end] for end in ends)]
        self._end = {node: end for end in ends for node in forest.path(end)} | {end: end for end in ends}
        self._logits: dict[int, Tensor] = {}

    def reach(self, nodes: np.ndarray) -> None:
        """Logits are computed as they are asked for."""

    def logits(self, nodes: np.ndarray) -> Tensor:
        new = np.array([node for node in dict.fromkeys(nodes.tolist()) if node not in self._logits])
        for paths, asked, rows, places in self._batches(new):
            with self._hooked(paths):
                logits = self._forward(paths, keep=-min(places))[rows, places].float()
            self._logits.update(zip(new[asked].tolist(), logits, strict=True))
        return torch.stack([self._logits[node] for node in nodes.tolist()])

    def select(self, nodes: np.ndarray, tokens: np.ndarray) -> Tensor:
        logits = self.logits(nodes)
        return logits.gather(1, torch.as_tensor(tokens, device=logits.device))

    def capture(
        self, nodes: np.ndarray, layers: Sequence[int], components: Sequence[Component], into: np.ndarray
    ) -> None:
        def keep(target: np.ndarray, asked: list[int], rows: list[int], places: list[int], states: Tensor) -> None:
            target[asked] = states[rows, places].float().cpu().numpy()

        last = self._architecture.blocks[max(layers)]
        for paths, asked, rows, places in self._batches(nodes):
            watchers = [
                ((layer, component), partial(keep, into[outer, inner], asked, rows, places))
                for outer, component in enumerate(components)
                for inner, layer in enumerate(layers)
            ]
            with self._hooked(paths, watchers), last.register_forward_hook(_stop), suppress(_FarEnough):
                self._forward(paths)
        for states, component in zip(into, components, strict=True):
            states *= self._architecture.scale(component)
        if broken := [layer for at, layer in enumerate(layers) if not np.isfinite(into[:, at]).all()]:
            raise not_finite(f"layer {min(broken)}", self._architecture)

    def _batches(self, nodes: np.ndarray) -> Iterator[tuple[list[list[int]], list[int], list[int], list[int]]]:
        """Prompts of one length, as nodes; and for each node that they serve its index, row and place from the end."""
        self._check_forest()
        position = self.forest.position
        by_length: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, node in enumerate(nodes.tolist()):
            end = self._end.get(node, node)
            by_length[position[end] + 1][end].append(index)
        for length, served in by_length.items():
            ends, step = list(served), max(1, self._chunk_size // length)
            for batch in (ends[low : low + step] for low in range(0, len(ends), step)):
                asked = [index for end in batch for index in served[end]]
                rows = [row for row, end in enumerate(batch) for _ in served[end]]
                yield list(map(self.forest.path, batch)), asked, rows, [position[nodes[at]] - length for at in asked]

    @contextmanager
    def _hooked(self, paths: list[list[int]], watchers: Sequence[Watcher] = ()) -> Iterator[None]:
        """Our hooks come after any that the model has, edits first."""
        architecture, shape = self._architecture, (len(paths), len(paths[0]))
        changes = Changes([self.forest.edits[node] for path in paths for node in path], architecture)

        def edit(site: Site, _: Any, __: Any, output: Any) -> Any:
            whole = first_tensor(output).clone(memory_format=torch.contiguous_format)
            states = architecture.states_in(whole, site[1], *shape)
            changes.apply(*site, rows := states.flatten(0, 1).clone())
            states.copy_(rows.view_as(states))
            return with_first(whole, output)

        def watch(site: Site, keep: Callable[[Tensor], None], _: Any, __: Any, output: Any) -> None:
            keep(architecture.states_in(first_tensor(output).contiguous(), site[1], *shape))

        with ExitStack() as hooks:
            for site in changes.sites:
                hooks.enter_context(architecture.module_at(*site).register_forward_hook(partial(edit, site)))
            for site, keep in watchers:
                hooks.enter_context(architecture.module_at(*site).register_forward_hook(partial(watch, site, keep)))
            yield

    def _forward(self, paths: list[list[int]], keep: int = 1) -> Tensor:
        return self._architecture.forward([[self.forest.token[node] for node in path] for path in paths], keep)


def _stop(*_: Any) -> None:
    raise _FarEnough
