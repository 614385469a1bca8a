"""Lay a forest's nodes out as chunks: the rows of one call to a block, with who sees whom, and their edits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from opclaims.engine.architecture import Architecture, Arguments
from opclaims.engine.attention import Memory, Visibility
from opclaims.engine.budget import Budget
from opclaims.engine.changes import Changes
from opclaims.engine.clean import NOWHERE, CleanStates
from opclaims.engine.forest import ROOT, Forest

_FEW_NODES = 64


@dataclass
class Chunk:
    layers: range
    replaced: tuple[int, ...]  # layers whose output an edit discards in every row
    rows: slice  # of the pass's residual stream
    twins: Int[Tensor, "node"]  # the rows of the nodes' clean twins
    arguments: list[Arguments]
    visibility: Visibility
    changes: Changes
    read: Int[Tensor, "_"] | None  # those of its own rows whose last output is wanted, unless all are
    places: Int[Tensor, "node"] | None  # where its states are to be kept, if they are


class Pass(NamedTuple):
    stream: Float[Tensor, "node width"]  # the embeddings
    chunks: list[Chunk]
    recalled: list[Int[Tensor, "_"]]  # at each layer, the places of as many first rows as are already known there
    kept: tuple[np.ndarray, np.ndarray]  # places, and how many of their layers are known after the pass


class Packing:
    """Gives each node a slot, so that a chunk's slots are adjacent and come after its ancestors'."""

    def __init__(self, architecture: Architecture, forest: Forest, memory: Memory, budget: Budget) -> None:
        self._architecture, self._forest, self._memory, self._budget = architecture, forest, memory, budget
        self._tensor = architecture.tensor
        self.slot = np.empty(0, dtype=np.int64)
        self.done = 0  # nodes laid out by earlier passes
        self._stopped_early = False

    def rows(self, nodes: Sequence[int] | np.ndarray) -> Tensor:
        """Where nodes of the latest pass are in its residual stream."""
        return self._tensor(self.slot[nodes] - self.done)

    def next_pass(self, depth: int, read: np.ndarray, clean: CleanStates | None) -> Pass:
        """For the nodes added since the last, to be run through the first `depth` blocks and then `read`."""
        forest, self.done = self._forest, len(self.slot)
        entry, exit_ = forest.intervals()
        self._entry, self._exit, self._position = map(self._tensor, (entry, exit_, forest.position))
        self._token, self._twin = np.array(forest.token), np.array(forest.twin)
        fresh = np.arange(self.done, len(forest))
        edited, start, stop = self._twin[fresh] != fresh, np.array(forest.start[self.done :]), self._stops(depth)
        if not self.done:  # a later node has no keys to attend to below its ancestors' start
            start[edited] = _merged(start[edited], self._budget.free_rows)
        places = np.full(len(fresh), NOWHERE)
        if clean:
            places[~edited] = clean.places(forest, fresh[~edited])
            start[~edited] = clean.depths[places[~edited]]
        wanted = np.isin(fresh, [read, self._twin[read]]) | (places != NOWHERE)

        # Of two clean nodes the ancestor is known to a greater depth, and of two edited ones it starts no later.
        patches = sorted(set(forest.replaced[self.done :]), key=lambda layers: (not layers, layers))
        patch = np.array(list(map({at: index for index, at in enumerate(patches)}.get, forest.replaced[self.done :])))
        spans = np.stack([edited, np.where(edited, start, -start), -stop, patch])
        order = np.lexsort([np.array(entry)[fresh], *spans[::-1]])
        self.slot = np.concatenate([self.slot, self.done + np.argsort(order)])

        architecture, chunks = self._architecture, []
        stream = torch.empty(len(fresh), architecture.width, dtype=architecture.dtype, device=architecture.device)
        for members in np.split(order, 1 + np.flatnonzero(np.diff(spans[:, order]).any(0))):
            layers = range(start[members[0]], stop[members[0]])
            if layers or edited[members[0]]:
                for part in np.array_split(members, -(-len(members) // self._budget.chunk_size)):
                    chunks.append(self._chunk(fresh[part], layers, wanted[part], places[part], stream))
        known = start[order[: (~edited).sum()]]
        recalled, kept = self._tensor(places[order[: len(known)]]), places != NOWHERE
        by_layer = [recalled[: (known > layer).sum()] for layer in range(depth)]
        return Pass(stream, chunks, by_layer, (places[kept], np.maximum(start, stop)[kept]))

    def _stops(self, depth: int) -> Int[np.ndarray, "node"]:
        """Clean nodes that stop early are only worth a call of their own when there are many.

        But once some have stopped, those that come after them have no keys to attend to beyond that layer.
        """
        whole = np.array(self._forest.whole[self.done :])
        twins_needed = min(depth, max(self._forest.start[self.done :]))
        if (~whole).sum() < _FEW_NODES and not self._stopped_early:
            twins_needed = depth
        self._stopped_early |= twins_needed < depth
        return np.where(whole, depth, twins_needed)

    def _chunk(
        self, nodes: np.ndarray, layers: range, wanted: Bool[np.ndarray, "node"], places: np.ndarray, stream: Tensor
    ) -> Chunk:
        forest, first = self._forest, int(self.slot[nodes[0]])
        rows = slice(first - self.done, first - self.done + len(nodes))
        stream[rows], arguments = self._architecture.embed(
            self._tensor(self._token[nodes]), self._position[self._tensor(nodes)]
        )
        return Chunk(
            layers=layers,
            replaced=forest.replaced[nodes[0]],
            rows=rows,
            twins=self.rows(self._twin[nodes]),
            arguments=arguments,
            visibility=self._visibility(nodes, slice(first, first + len(nodes))),
            changes=Changes([forest.edits[node] for node in nodes.tolist()], self._architecture),
            read=None if wanted.all() else self._tensor(np.flatnonzero(wanted) if wanted.any() else [0]),
            places=None if (places == NOWHERE).any() else self._tensor(places),
        )

    def _visibility(self, nodes: np.ndarray, slots: slice) -> Visibility:
        # A group shares the gathering of a common prefix, but scores every key for every member.
        size = 32 if self._forest.position[nodes[-1]] < 48 else 96
        count = -(-len(nodes) // size)
        size = -(-len(nodes) // count)
        groups = np.pad(nodes, (0, count * size - len(nodes)), "edge").reshape(count, size)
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


def _merged(starts: Int[np.ndarray, "node"], free_rows: int) -> Int[np.ndarray, "node"]:
    """A few nodes start early, with others, where that saves calls. Until its edit a node only repeats its twin."""
    layers, group, counts = np.unique(starts, return_inverse=True, return_counts=True)
    for at in range(1, len(layers)):
        if counts[at - 1] + counts[at] <= free_rows:
            layers[at], counts[at] = layers[at - 1], counts[at - 1] + counts[at]
    merged: np.ndarray = layers[group]
    return merged
