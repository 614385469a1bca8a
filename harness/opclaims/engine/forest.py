"""Which tokens need computing at all: variants packed as prefix trees, with no tensors yet.

A node is one token after one history. A clean node has no edit in its history. An edited node has a clean
twin, the same tokens without the edits, and equals it below the variant's first edited layer, so it starts there.
"""

from collections.abc import Hashable

from opclaims.engine.edits import Edit, Variant
from opclaims.stimuli.tokens import Tokens

ROOT = -1


class Forest:
    def __init__(self) -> None:
        self.token: list[int] = []
        self.position: list[int] = []
        self.parent: list[int] = []  # always an earlier node
        self.twin: list[int] = []  # a clean node's is itself
        self.start: list[int] = []  # the first block that runs on the node
        self.edits: list[tuple[Edit, ...]] = []
        self.whole: list[bool] = []  # False for a clean node that only serves as a twin, and so can stop early
        # The blocks that run on a node only to have their output replaced. Only a variant's first edited node has
        # any: no edited node comes before it, so such nodes can be run together.
        self.replaced: list[tuple[int, ...]] = []
        self._nodes: dict[Hashable, int] = {}
        self._clean_paths: dict[Tokens, list[int]] = {}

    def __len__(self) -> int:
        return len(self.token)

    def add(self, variant: Variant) -> int:
        """The node of the variant's last token."""
        prompt, edits = variant
        if isinstance(prompt, str):
            raise TypeError("a variant's prompt is token ids: encode the text first")
        prompt = tuple(prompt)
        path = self._clean_paths.get(prompt) or self._clean_path(prompt)
        first, start = len(prompt), _first_layer(edits)
        for edit in edits:
            first = min(first, edit.first_position(len(prompt)))
        node = path[first - 1] if first else ROOT
        self._keep_whole(node)
        for twin in path[first:]:
            node = self._edited(node, twin, start, variant)
        return node

    def extend(self, node: int, token: int, variant: Variant) -> int:
        """The node of one more token after `node`, past the end of the variant's prompt."""
        twin = self._clean(self.twin[node], token)
        if variant.edits:
            return self._edited(node, twin, _first_layer(variant.edits), variant)
        self._keep_whole(twin)
        return twin

    def path(self, node: int) -> list[int]:
        nodes = []
        while node != ROOT:
            nodes.append(node)
            node = self.parent[node]
        return nodes[::-1]

    def seal(self) -> None:
        """Share nothing more with the nodes so far: they have been run, some only part of the way."""
        self._nodes.clear()
        self._clean_paths.clear()

    def intervals(self) -> tuple[list[int], list[int]]:
        """Depth-first entry and exit times: `a` is `b` or its ancestor when entry[a] <= entry[b] < exit[a]."""
        size = [1] * (len(self) + 1)  # the last stands for ROOT
        for node in reversed(range(len(self))):
            size[self.parent[node]] += size[node]
        entry, free = [0] * len(self), [0] * (len(self) + 1)
        for node, parent in enumerate(self.parent):
            entry[node] = free[parent]
            free[parent] += size[node]
            free[node] = entry[node] + 1
        return entry, [time + size[node] for node, time in enumerate(entry)]

    def _clean_path(self, prompt: Tokens) -> list[int]:
        if not prompt:
            raise ValueError("a prompt needs at least one token")
        node = ROOT
        path = self._clean_paths[prompt] = [node := self._clean(node, token) for token in prompt]
        return path

    def _clean(self, parent: int, token: int) -> int:
        node = self._nodes.get((parent, token))
        if node is None:
            node = self._nodes[parent, token] = self._append(parent, token, len(self), 0, (), whole=False)
        return node

    def _edited(self, parent: int, twin: int, start: int, variant: Variant) -> int:
        key: tuple[object, ...] = (parent, twin, start)
        here: tuple[Edit, ...] = ()
        for edit in variant.edits:
            if edit.touches(self.position[twin], len(variant.prompt)):
                key, here = (*key, edit.key), (*here, edit)
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = self._append(parent, self.token[twin], twin, start, here, whole=True)
            for edit in here if parent == ROOT or self.twin[parent] == parent else ():
                if edit.kind == "replace" and edit.component == "residual":
                    self.replaced[node] += tuple(layer for layer in edit.layers if layer >= start)
        return node

    def _append(self, parent: int, token: int, twin: int, start: int, edits: tuple[Edit, ...], whole: bool) -> int:
        self.position.append(0 if parent == ROOT else self.position[parent] + 1)
        self.token.append(token)
        self.parent.append(parent)
        self.twin.append(twin)
        self.start.append(start)
        self.edits.append(edits)
        self.whole.append(whole)
        self.replaced.append(())
        return len(self.token) - 1

    def _keep_whole(self, node: int) -> None:
        while node != ROOT and not self.whole[node]:
            self.whole[node] = True
            node = self.parent[node]


def _first_layer(edits: tuple[Edit, ...]) -> int:
    return edits[0].first_layer if len(edits) == 1 else min((edit.first_layer for edit in edits), default=0)
