"""Edits as tensor operations on rows of states."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from torch import Tensor

from opclaims.engine.architecture import Architecture
from opclaims.engine.edits import Edit
from opclaims.terms import Component


class Change(NamedTuple):
    """Like edits at one site: row `rows[i]` gets `vectors[which[i]]`."""

    kind: str
    rows: Int[Tensor, "row"]
    which: Int[Tensor, "row"]
    vectors: Float[Tensor, "edit width"]


class Changes:
    def __init__(self, edits_by_row: Sequence[Sequence[Edit]], architecture: Architecture) -> None:
        alike: dict[tuple[object, ...], list[tuple[int, Edit]]] = defaultdict(list)
        for row, edits in enumerate(edits_by_row):
            for turn, edit in enumerate(edits):
                alike[turn, edit.kind, edit.component, edit.layers].append((row, edit))
        self.sites: dict[tuple[int, Component], list[Change]] = {}
        for _, members in sorted(alike.items()):
            index: dict[Edit, int] = {}
            which = architecture.tensor([index.setdefault(edit, len(index)) for _, edit in members])
            rows, edit = architecture.tensor([row for row, _ in members]), members[0][1]
            depth, width = len(architecture.blocks), architecture.width
            if max(edit.layers) >= depth or any(edit.vectors.shape[1] != width for edit in index):
                raise ValueError(f"{edit} does not fit a model of {depth} layers and width {width}")
            architecture.check_component(edit.component)
            table = architecture.tensor(np.stack([edit.vectors for edit in index], 1))
            table = (table / architecture.scale(edit.component)).to(architecture.dtype)
            for layer, vectors in zip(edit.layers, table, strict=True):
                self.sites.setdefault((layer, edit.component), []).append(Change(edit.kind, rows, which, vectors))

    def apply(self, layer: int, component: Component, states: Float[Tensor, "row width"]) -> None:
        """In place."""
        for kind, rows, which, vectors in self.sites.get((layer, component), ()):
            change = states.index_add_ if kind == "add" else states.index_copy_
            change(0, rows.to(states.device), vectors.index_select(0, which).to(states))
