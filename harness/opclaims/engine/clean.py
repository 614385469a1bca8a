"""The states of clean tokens, kept from call to call, since nearly every edit starts from the same few prompts."""

import numpy as np
from jaxtyping import Int
from torch import Tensor

from opclaims.engine.forest import ROOT, Forest

NOWHERE = -1


class CleanStates:
    """A prefix tree of places. Each holds a token's keys, values and output at its first `depths[place]` layers."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._places: dict[tuple[int, int], int] = {}
        self._states: dict[int, dict[str, Tensor]] = {}
        self.depths = np.zeros(capacity + 1, dtype=np.int64)  # the last is that of NOWHERE

    def places(self, forest: Forest, nodes: np.ndarray) -> Int[np.ndarray, "node"]:
        """Of clean nodes, with their ancestors first. If they cannot all fit, only those that are known get one."""
        found = self._found(forest, nodes, make=False)
        if len(nodes) > self._capacity:
            return np.where(self.depths[found] > 0, found, NOWHERE)
        if len(self._places) + (found == NOWHERE).sum() > self._capacity:
            self._places.clear()
            self.depths[:] = 0
        return self._found(forest, nodes, make=True)

    def read(self, layer: int, places: Int[Tensor, "node"]) -> dict[str, Tensor]:
        return {name: kept.index_select(0, places) for name, kept in self._states[layer].items()}

    def write(self, layer: int, places: Int[Tensor, "node"], states: dict[str, Tensor]) -> None:
        """They count only once `depths` says so."""
        if layer not in self._states:
            self._states[layer] = {name: own.new_empty(self._capacity, *own.shape[1:]) for name, own in states.items()}
        for name, kept in self._states[layer].items():
            kept.index_copy_(0, places, states[name])

    def _found(self, forest: Forest, nodes: np.ndarray, make: bool) -> np.ndarray:
        places, own = self._places, {ROOT: self._capacity}
        for node in nodes.tolist():
            key = own[forest.parent[node]], forest.token[node]
            own[node] = places.setdefault(key, len(places)) if make else places.get(key, NOWHERE)
        return np.array(list(own.values())[1:], dtype=np.int64)
