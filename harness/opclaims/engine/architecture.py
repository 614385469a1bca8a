"""Where a Hugging Face decoder keeps its parts, and how to call them one at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from opclaims.errors import ModelError, Unmeasurable
from opclaims.terms import COMPONENTS, Component

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

INSEPARABLE = "this model's blocks add more to the stream than attention and the MLP, so the two cannot be told apart"
# Families that normalise both before adding them: Gemma, then GLM.
_LATE_NORMS = [
    ("post_attention_layernorm", "post_feedforward_layernorm"),
    ("post_self_attn_layernorm", "post_mlp_layernorm"),
]


def _child(module: nn.Module, what: str, *names: str) -> Any:
    for name in names:
        if getattr(module, name, None) is not None:
            return getattr(module, name)
    raise NotImplementedError(f"{type(module).__name__} has no {what} under a known name")


def first_tensor(output: Any) -> Tensor:
    """Modules return a tensor, or a tuple that starts with one."""
    tensor: Tensor = output[0] if isinstance(output, tuple) else output
    return tensor


class Architecture:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.config = module.config.get_text_config()
        self.decoder: nn.Module = module.get_decoder()
        self.blocks: list[nn.Module] = list(_child(self.decoder, "list of layers", "layers", "h"))
        self.norm: nn.Module = _child(self.decoder, "final norm", "norm", "ln_f", "final_layer_norm", "final_layernorm")
        self.head: nn.Linear = module.get_output_embeddings()
        self.width: int = self.config.hidden_size
        heads = self.config.num_attention_heads
        head_size = getattr(self.config, "head_dim", None) or self.width // heads
        self.key_width: int = (getattr(self.config, "num_key_value_heads", None) or heads) * head_size
        self.vocabulary: int = self.head.weight.shape[0]
        self.dtype: torch.dtype = self.head.weight.dtype
        self.device: torch.device = self.head.weight.device
        self._inputs: int = module.get_input_embeddings().weight.shape[0]
        self.writers = [self._writers(block) for block in self.blocks]
        self.softcap = self._softcap(module)
        # Past its original length, longrope changes the frequencies of the whole call, so prefixes cannot be shared.
        rope = getattr(self.config, "rope_parameters", None) or {}
        original = rope.get("original_max_position_embeddings") if rope.get("rope_type") == "longrope" else None
        self.max_length: int = original or self.config.max_position_embeddings
        # These are learnt by running the model.
        self.separable = True  # a block's change is the sum of what its two writers give
        self.has_lens = True  # the logits are the head's, of the final norm of the last block's output
        self.windows_seen: bool | None = None  # a layer has told the tree's attention of a window

    def embed(
        self, tokens: Int[Tensor, "node"], positions: Int[Tensor, "node"]
    ) -> tuple[Float[Tensor, "node width"], list[Arguments]]:
        """The first block's input and every block's other arguments, from a forward pass with idle blocks."""
        inputs: list[Tensor] = []
        arguments: list[Arguments] = []

        def idle(hidden: Tensor, *args: Any, **kwargs: Any) -> Tensor:
            inputs.append(hidden)
            arguments.append((args, kwargs))
            return hidden

        try:
            for block in self.blocks:
                vars(block)["forward"] = idle
            self.decoder(input_ids=tokens[None], position_ids=positions[None], use_cache=False)
        finally:
            for block in self.blocks:
                vars(block).pop("forward", None)
        return inputs[0][0], arguments

    def module_at(self, layer: int, component: Component) -> nn.Module:
        return self.blocks[layer] if component == "residual" else self.writers[layer][component]

    def tensor(self, values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.device)

    def check_tokens(self, tokens: Sequence[int] | np.ndarray) -> None:
        if (least := np.min(tokens, initial=0)) < 0:
            raise ValueError(f"{least} is no token")
        if (largest := np.max(tokens, initial=0)) >= (size := min(self._inputs, self.vocabulary)):
            raise ModelError(f"the tokenizer gives token {largest}, and the model knows only {size} tokens")

    def check_component(self, component: str) -> None:
        if component not in COMPONENTS:
            raise ValueError(f"{component!r} is no component: use a list of {', '.join(COMPONENTS)}")
        if component != "residual" and not self.separable:
            raise Unmeasurable(INSEPARABLE)

    def cap(self, logits: Tensor) -> Tensor:
        return logits if self.softcap is None else self.softcap * torch.tanh(logits / self.softcap)

    @staticmethod
    def _writers(block: nn.Module) -> dict[Component, nn.Module]:
        """The modules whose outputs are added to the residual stream."""
        for attention, mlp in _LATE_NORMS:
            if hasattr(block, attention) and hasattr(block, mlp):
                return {"attention": block.get_submodule(attention), "mlp": block.get_submodule(mlp)}
        return {
            "attention": _child(block, "attention", "self_attn", "attn", "attention"),
            "mlp": _child(block, "MLP", "mlp"),
        }

    def _softcap(self, module: nn.Module) -> float | None:
        """The cap on the logits, if the model applies it: multimodal Gemma-3 declares one and does not."""
        cap: float | None = getattr(self.config, "final_logit_softcapping", None)
        if cap is None:
            return None
        token = torch.zeros(1, 1, dtype=torch.long, device=self.device)
        with self.head.register_forward_hook(lambda _, __, logits: torch.full_like(logits, 4 * cap)):
            return cap if module(input_ids=token, use_cache=False).logits.max() < 2 * cap else None
