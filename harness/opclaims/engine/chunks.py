"""Lay a forest's nodes out as chunks: the rows of one call to a block, with who sees whom, and their edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from opclaims.engine.architecture import Architecture, Arguments
from opclaims.engine.attention import Memory, Visibility
from opclaims.engine.changes import Changes
from opclaims.engine.forest import ROOT, Forest

_FEW_NODES = 64


@dataclass
class Chunk:
    layers: range
    replaced: tuple[int, ...]  # layers whose output an edit discards in every row
    rows: slice  # of the pass's residual stream
    twins: Int[Tensor, "node"]  # the rows of the nodes' clean twins
    embedded: Float[Tensor, "node width"]
    arguments: list[Arguments]
    visibility: Visibility
    changes: Changes


class Layout:
    """Gives each node a slot, so that a chunk's slots are adjacent and come after its ancestors'."""

    def __init__(self, architecture: Architecture, forest: Forest, memory: Memory, chunk_size: int) -> None:
        self._architecture, self._forest, self._memory, self._chunk_size = architecture, forest, memory, chunk_size
        self._tensor = architecture.tensor
        self.slot = np.empty(0, dtype=np.int64)
        self.done = 0  # nodes laid out by earlier passes
        self._stopped_early = False

    def rows(self, nodes: Sequence[int] | np.ndarray) -> Tensor:
        """Where nodes of the latest pass are in its residual stream."""
        return self._tensor(self.slot[nodes] - self.done)

    def next_pass(self, depth: int) -> list[Chunk]:
        """Chunks for the nodes added since the last pass, to be run through the first `depth` blocks."""
        forest, self.done = self._forest, len(self.slot)
        entry, exit_ = forest.intervals()
        self._entry, self._exit, self._position = map(self._tensor, (entry, exit_, forest.position))
        fresh = range(self.done, len(forest))
        twins_needed = min(depth, max(forest.start[self.done :]))
        # Clean nodes that stop early are only worth a call of their own when there are many. But once some have
        # stopped, those that come after them have no keys to attend to beyond that layer.
        if forest.whole[self.done :].count(False) < _FEW_NODES and not self._stopped_early:
            twins_needed = depth
        self._stopped_early |= twins_needed < depth

        def span(node: int) -> tuple[bool, int, int, bool, tuple[int, ...]]:
            stop, replaced = depth if forest.whole[node] else twins_needed, forest.replaced(node)
            return forest.twin[node] != node, forest.start[node], -stop, not replaced, replaced

        spans = {node: span(node) for node in fresh}
        order = sorted(fresh, key=lambda node: (spans[node], entry[node]))
        self.slot = np.concatenate([self.slot, self.done + np.argsort(order)])
        chunks = []
        for (_, start, stop, _, replaced), members in groupby(order, spans.__getitem__):
            nodes = np.fromiter(members, dtype=np.int64)
            for part in np.array_split(nodes, -(-len(nodes) // self._chunk_size)):
                chunks.append(self._chunk(part.tolist(), range(start, -stop), replaced))
        return chunks

    def _chunk(self, nodes: list[int], layers: range, replaced: tuple[int, ...]) -> Chunk:
        forest, first = self._forest, int(self.slot[nodes[0]])
        tokens = self._tensor([forest.token[node] for node in nodes])
        embedded, arguments = self._architecture.embed(tokens, self._position[self._tensor(nodes)])
        return Chunk(
            layers=layers,
            replaced=replaced,
            rows=slice(first - self.done, first - self.done + len(nodes)),
            twins=self.rows([forest.twin[node] for node in nodes]),
            embedded=embedded,
            arguments=arguments,
            visibility=self._visibility(nodes, slice(first, first + len(nodes))),
            changes=Changes([forest.edits[node] for node in nodes], self._architecture),
        )

    def _visibility(self, nodes: list[int], slots: slice) -> Visibility:
        # A group shares the gathering of a common prefix, but scores every key for every member.
        size = 32 if self._forest.position[nodes[-1]] < 48 else 96
        count = -(-len(nodes) // size)
        size = -(-len(nodes) // count)
        groups = np.array(nodes + nodes[-1:] * (count * size - len(nodes))).reshape(count, size)
        seen = [self._ancestors(group) for group in groups.tolist()]
        lengths = np.array([len(keys) for keys in seen])
        padded = np.array([keys + keys[:1] * (lengths.max() - len(keys)) for keys in seen])
        real = self._tensor(np.arange(lengths.max()) < lengths[:, None])
        queries, keys = self._tensor(groups), self._tensor(padded)
        when = self._entry[queries][:, :, None]
        visible = (self._entry[keys][:, None] <= when) & (when < self._exit[keys][:, None]) & real[:, None]
        slots_read = self._tensor(self.slot[padded])
        return Visibility(self._memory, slots, slots_read, visible, self._position[queries], self._position[keys])

    def _ancestors(self, nodes: list[int]) -> list[int]:
        parent, seen = self._forest.parent, {ROOT}
        for node in nodes:
            while node not in seen:
                seen.add(node)
                node = parent[node]
        return sorted(seen)[1:]
