"""Attention over a prefix tree, registered with transformers so that every family's own layers call it.

Queries are cut into groups of neighbours in the tree. A group gathers the keys of its members' ancestors
once, and a mask says who sees which. So the cost is linear in the number of nodes, and no prompt is padded.
"""

from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface

NAME = "opclaims_tree"
# Passed along by some families, and without effect on the result.
_IGNORED = {"dropout", "position_ids", "use_cache", "encoder_attention_mask", "cache_position"}


def trusted_kernels() -> AbstractContextManager[object]:
    """Not cuDNN's, which an H100 would pick: it plans anew for each shape, and is reported to corrupt results."""
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


class KeysWritten(Exception):
    """Ends a call to a block of which only the keys and values are wanted."""


class Memory:
    """Keys and values by slot. Only decoding needs them for more than the current layer."""

    def __init__(self, slots: int, every_layer: bool) -> None:
        self._slots, self._every_layer = slots, every_layer
        self._stored: dict[object, Tensor] = {}
        self._by_layer: dict[int, dict[str, Tensor]] = defaultdict(dict)
        self.windowed = False  # whether any layer has named a window

    def write(self, layer: int, slots: slice, states: dict[str, Float[Tensor, "node head size"]]) -> None:
        """`states` are a "key" and a "value"."""
        for name, rows in states.items():
            key = (name, layer if self._every_layer else rows.shape[1:])
            if key not in self._stored:
                self._stored[key] = rows.new_empty(self._slots, *rows.shape[1:])
            self._stored[key][slots] = rows
            self._by_layer[layer][name] = self._stored[key]

    def read(self, layer: int, slots: slice = slice(None)) -> dict[str, Float[Tensor, "node head size"]]:
        return {name: stored[slots] for name, stored in self._by_layer[layer].items()}


@dataclass
class Visibility:
    """Who sees whom in one chunk of nodes."""

    memory: Memory
    slots: slice  # where the chunk's own keys go
    keys: Int[Tensor, "group key"]  # the slots that each group reads
    visible: Bool[Tensor, "group query key"]
    query_positions: Int[Tensor, "group query"]
    key_positions: Int[Tensor, "group key"]
    _masks: dict[int | None, Tensor] = field(default_factory=dict)

    def mask(self, window: int | None, dtype: torch.dtype) -> Float[Tensor, "group 1 query key"]:
        if window not in self._masks:
            visible = self.visible
            if window is not None:
                self.memory.windowed = True
                visible = visible & (self.query_positions[:, :, None] - self.key_positions[:, None] < window)
            self._masks[window] = torch.where(visible, 0.0, -torch.inf).to(dtype)[:, None]
        return self._masks[window]


def tree_attention(
    module: torch.nn.Module,
    query: Float[Tensor, "1 head node size"],
    key: Float[Tensor, "1 shared_head node size"],
    value: Float[Tensor, "1 shared_head node size"],
    attention_mask: None,
    *,
    tree: tuple[int, Visibility, bool],
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    s_aux: Float[Tensor, "head"] | None = None,
    **others: Any,
) -> tuple[Float[Tensor, "1 node head size"], None]:
    """`s_aux` are sinks: a score in each head that takes attention, and gives nothing."""
    given = {name for name, argument in others.items() if argument is not None and not name.startswith("output_")}
    if unknown := sorted(given - _IGNORED):
        raise NotImplementedError(f"its attention takes {', '.join(unknown)}")
    layer, visibility, keys_only = tree
    own = {"key": key[0].transpose(0, 1), "value": value[0].transpose(0, 1)}
    visibility.memory.write(layer, visibility.slots, own)
    if keys_only:
        raise KeysWritten
    groups, members, _ = visibility.visible.shape
    nodes, slots, stored = query.shape[2], visibility.keys.flatten(), visibility.memory.read(layer)
    keys, values = (stored[name].index_select(0, slots).unflatten(0, (groups, -1)).transpose(1, 2) for name in own)
    queries = query[0].transpose(0, 1)
    if spare := groups * members - nodes:
        queries = torch.cat([queries, queries[-1:].expand(spare, -1, -1)])
    queries = queries.unflatten(0, (groups, members)).transpose(1, 2)
    mask = visibility.mask(sliding_window, query.dtype)
    repeats, usual = queries.shape[1] // keys.shape[1], softcap is None and s_aux is None
    if repeats > 1 and (not usual or query.is_cuda):  # CUDA's masked kernel wants equal head counts
        keys, values = keys.repeat_interleave(repeats, 1), values.repeat_interleave(repeats, 1)
    if usual:
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, mask, scale=scaling, enable_gqa=keys.shape[1] < queries.shape[1]
        )
    else:
        scores = (queries @ keys.mT).float() * (scaling or queries.shape[-1] ** -0.5)
        scores = (scores if softcap is None else softcap * torch.tanh(scores / softcap)) + mask
        if s_aux is not None:
            scores = torch.cat([scores, s_aux.float()[:, None, None].expand(*scores.shape[:-1], 1)], -1)
        mixed = scores.softmax(-1)[..., : values.shape[-2]].to(values.dtype) @ values
    return mixed.transpose(1, 2).flatten(0, 1)[None, :nodes], None


AttentionInterface.register(NAME, tree_attention)
