"""A Hugging Face decoder's parts, and how to call them one at a time."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from opclaims.engine.layouts import LATE_NORMS, Layout, Names, layout_of
from opclaims.errors import ModelError, Unmeasurable
from opclaims.terms import COMPONENTS, Component

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

INSEPARABLE = "a block's change in this model is not attention's plus the MLP's, so the two cannot be told apart"
NO_LENS = "this model's logits are not those of its final norm and head, so it has no logit lens"
_NO_LIMIT = 2**31


def _child(module: nn.Module, names: Names) -> Any:
    for name in [names] if isinstance(names, str) else names:
        with suppress(AttributeError):
            return module.get_submodule(name)
    return None


def first_tensor(output: Any) -> Tensor:
    """Modules return a tensor, or a sequence that starts with one."""
    tensor: Tensor = output[0] if isinstance(output, tuple | list) else output
    return tensor


def with_first(tensor: Tensor, output: Any) -> Any:
    return type(output)([tensor, *output[1:]]) if isinstance(output, tuple | list) else tensor


class Architecture:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.config = config = module.config.get_text_config()
        own = layout_of(config.model_type)
        self.layout, self._likely = own or Layout(), [own] if own else [*LATE_NORMS, Layout()]
        self.decoder = _decoder(module, self.layout)
        self.blocks: list[nn.Module] = list(_child(self.decoder, self.layout.blocks))
        self.norm: nn.Module = _child(self.decoder, self.layout.norm) or nn.Identity()
        self.head: nn.Linear = module.get_output_embeddings()
        self.dtype: torch.dtype = module.dtype
        self.device = _where_it_runs(module.get_input_embeddings())
        self.max_length: int = getattr(config, "max_position_embeddings", None) or _NO_LIMIT
        # These are learnt by running the model.
        self.width: int = config.hidden_size  # of all the streams together, where there are several
        self.vocabulary: int = config.vocab_size
        self.trims_head = True  # asking for few logits spares the head, and no block, the other positions
        self.logit_scale = 1.0
        self.softcap: float | None = None
        self.separable = True  # a block's change is the sum of what its two writers give
        self.has_lens = True  # the logits are the head's, of the final norm of the last block's output
        self.windows_seen: bool | None = None  # a layer has told the tree's attention of a window
        self.find_writers()

    def find_writers(self) -> None:
        """Again whenever layers are replaced. Several streams have none, since no one module's output is added."""
        likely = self._likely if self.width == self.config.hidden_size else []
        self.writers = [_writers(block, likely) for block in self.blocks]

    @cached_property
    def key_width(self) -> int:
        """For sizing batches. Some layers may have another."""
        stated, heads = self.config.to_dict(), self.config.num_attention_heads
        return int((stated.get("num_key_value_heads") or heads) * (stated.get("head_dim") or self.width // heads))

    @property
    def longest_shared(self) -> int:
        """Past this length a tree would be wrong: longrope then changes the frequencies of the whole call, and some
        families apply their window only through a mask."""
        rope = getattr(self.config, "rope_parameters", None) or {}
        original = rope.get("original_max_position_embeddings") if rope.get("rope_type") == "longrope" else None
        window = getattr(self.config, "sliding_window", None) if self.windows_seen is False else None
        return min(original or _NO_LIMIT, window or _NO_LIMIT)

    @property
    def head_fits_stream(self) -> bool:
        return bool(getattr(self.head, "in_features", self.width) == self.width)

    @property
    def quantised(self) -> bool:
        return bool(getattr(self.module, "is_quantized", False))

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

    def forward(self, prompts: Sequence[Sequence[int]], keep: int = 1) -> Float[Tensor, "prompt position vocabulary"]:
        """The model's own pass, and the logits at the last `keep` positions."""
        ids = torch.tensor(prompts, device=self.device)
        logits: Tensor = self.module(input_ids=ids, use_cache=False, logits_to_keep=keep * self.trims_head).logits
        return logits[:, -keep:].to(self.device)

    def module_at(self, layer: int, component: Component) -> nn.Module:
        return self.blocks[layer] if component == "residual" else self.writers[layer][component]

    def stream_in(self, output: Tensor) -> Tensor:
        return self.layout.stream(output) if self.layout.stream else output

    def states_in(self, output: Tensor, component: Component, prompts: int, length: int) -> Tensor:
        """A view of a module's output, by prompt and position. An adapter may have put tokens before the prompts'."""
        output = self.stream_in(output) if component == "residual" else output
        width = output.shape[1] if output.ndim == 2 else output[0, 0].numel()
        if (
            width != self.width
            or (output.ndim > 2 and len(output) != prompts)
            or output.numel() < prompts * length * width
        ):
            raise NotImplementedError(f"its {component} states have the shape {tuple(output.shape)}")
        return output.view(prompts, -1, self.width)[:, -length:]

    def scale(self, component: Component) -> float:
        """What a writer's output is multiplied by as it is added to the stream."""
        return 1.0 if component == "residual" else getattr(self.config, "residual_multiplier", 1.0)

    def tensor(self, values: Sequence[int] | np.ndarray) -> Tensor:
        return torch.as_tensor(np.asarray(values), device=self.device)

    def check_tokens(self, tokens: Sequence[int] | np.ndarray) -> None:
        if (least := np.min(tokens, initial=0)) < 0:
            raise ValueError(f"{least} is no token")
        if (largest := np.max(tokens, initial=0)) >= self.vocabulary:
            raise ModelError(f"the tokenizer gives token {largest}, and the model knows only {self.vocabulary} tokens")

    def check_component(self, component: str) -> None:
        if component not in COMPONENTS:
            raise ValueError(f"{component!r} is no component: use a list of {', '.join(COMPONENTS)}")
        if component != "residual" and not all(self.writers):
            raise Unmeasurable(INSEPARABLE)

    def cap(self, logits: Tensor) -> Tensor:
        """What the model does to its head's output."""
        scaled = logits if self.logit_scale == 1 else logits * self.logit_scale
        return scaled if self.softcap is None else self.softcap * torch.tanh(scaled / self.softcap)


def _decoder(module: Any, layout: Layout) -> nn.Module:
    """The part that holds the blocks. For a few families transformers names another."""
    for part in (module.get_decoder(), module.base_model, *module.children()):
        if _child(part, layout.blocks):
            return cast(nn.Module, part)
    raise NotImplementedError("its list of blocks is under no known name")


def _writers(block: nn.Module, layouts: list[Layout]) -> dict[Component, nn.Module]:
    """Both, or neither."""
    for layout in layouts:
        attention, mlp = _child(block, layout.attention), _child(block, layout.mlp)
        if attention is not None and mlp is not None:
            return {"attention": attention, "mlp": mlp}
    return {}


def _where_it_runs(layer: Any) -> torch.device:
    """Weights that accelerate has offloaded are on no device between calls."""
    chosen = getattr(getattr(layer, "_hf_hook", None), "execution_device", None)
    return torch.device(layer.weight.device if chosen is None else chosen)
