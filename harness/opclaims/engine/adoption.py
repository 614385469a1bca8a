"""Hand a module to the engine, and refuse one on which the engine would be wrong."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from opclaims.engine.attention import trusted_kernels
from opclaims.engine.borrowing import attending_by, evaluating
from opclaims.engine.edits import Edit, Variant
from opclaims.engine.model import Model
from opclaims.errors import ModelError, first_line
from opclaims.stimuli.tokens import Tokens
from opclaims.terms import COMPONENTS

# Root-mean-square error, as a share of the spread. A wrong mask or scale gives 0.3 or more.
_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.15, torch.float16: 0.03}


def adopt(module: Any, fast_products: bool = True, borrowed: bool = False) -> Model:
    """The engine on `module`, once it gives the module's own logits on branching prompts.

    The module is rebuilt for speed, and is of no other use afterwards, unless it is only `borrowed`.
    """
    unsupported = f"the architecture {type(module).__name__} is not supported"
    try:
        config = module.config.get_text_config()
        stem = tuple((37 * step + 11) % min(config.vocab_size, 1000) for step in range(12))
        prompts = [stem[:8], stem[:3] + stem[8:]]
        capped = getattr(config, "attn_logit_softcapping", None)  # only eager attention applies the cap
        eager = attending_by(module, "eager") if capped else nullcontext()
        with torch.no_grad(), evaluating(module), trusted_kernels(), eager:
            batches = [torch.tensor([prompt], device=module.device) for prompt in prompts]
            expected = torch.cat([module(input_ids=ids, use_cache=False).logits[0] for ids in batches]).float()
            model = Model(module, fast_products, borrowed)
        error = _check(model, prompts, expected)
    except (ModelError, torch.OutOfMemoryError):
        raise
    except Exception as failure:
        raise ModelError(f"{unsupported}: {first_line(failure)}") from None
    if not error <= _TOLERANCE[model.architecture.dtype]:
        raise ModelError(f"{unsupported}: the engine's logits differ from the model's own by {error:.1%}")
    model.forget()
    return model


def _check(model: Model, prompts: list[Tokens], expected: torch.Tensor) -> float:
    """The error of the logits. It also tells the architecture which of its parts can be read apart."""
    architecture, tolerance = model.architecture, _TOLERANCE[model.architecture.dtype]
    nothing = Edit("add", [model.depth // 2], np.zeros((1, model.width)), positions=[-2])
    error = _error(torch.cat(model.logits([Variant(prompts[0]), Variant(prompts[1], (nothing,))])), expected)
    # A family that applies its window only through the mask is right for prompts that fit in the window.
    window = getattr(architecture.config, "sliding_window", None)
    if window and architecture.windows_seen is False:
        architecture.max_length = min(architecture.max_length, window)
    residual, attention, mlp = model.capture([Variant(prompts[1])], range(model.depth), COMPONENTS)
    change = np.diff(residual, axis=0)
    architecture.separable = bool(
        np.linalg.norm(change - attention[1:] - mlp[1:]) <= tolerance * np.linalg.norm(change)
    )
    with torch.no_grad():
        last = model.head.whole(architecture.tensor(residual[-1][None]).to(architecture.dtype))
    architecture.has_lens = _error(last[0], expected[-1:]) <= tolerance
    return error


def _error(logits: torch.Tensor, expected: torch.Tensor) -> float:
    return float((logits - expected).norm() / (expected - expected.mean(-1, keepdim=True)).norm())
