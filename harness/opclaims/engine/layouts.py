"""Where each family of decoders keeps its parts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

Names = str | tuple[str, ...]  # of a submodule, dotted. Of several, the first that exists is taken


@dataclass(frozen=True)
class Layout:
    """`blocks` and `norm` are found from the decoder. `attention` and `mlp` are found from a block, and are the
    modules whose outputs it adds to the residual stream."""

    blocks: Names = ("layers", "h", "blocks")
    norm: Names = ("norm", "ln_f", "norm_f", "layer_norm", "final_layer_norm", "final_layernorm", "embedding_norm")
    attention: Names = ("self_attn", "attn", "attention", "self_attention", "linear_attn", "mamba", "conv")
    mlp: Names = ("mlp", "feed_forward", "ffn", "block_sparse_moe")
    stream: Callable[["Tensor"], "Tensor"] | None = None  # a view of it, where a block's output holds more


# For blocks that normalise both outputs before adding them, as Gemma's and GLM's do.
LATE_NORMS = [
    Layout(attention="post_attention_layernorm", mlp="post_feedforward_layernorm"),
    Layout(attention="post_self_attn_layernorm", mlp="post_mlp_layernorm"),
]
_SHIPPED = {
    "bloom": Layout(attention="self_attention.dense", mlp="mlp.dense_4h_to_h"),
    "opt": Layout(mlp="fc2"),
    "gemma3n_text": Layout(stream=lambda streams: streams[0]),  # the one that attention and the MLP read
}
registered: dict[str, Layout] = {}


def register_layout(model_type: str, layout: Layout) -> None:
    """`model_type` is that of the model's configuration; for a multimodal model, that of its text part."""
    registered[model_type] = layout


def layout_of(model_type: str) -> Layout | None:
    return (_SHIPPED | registered).get(model_type)
