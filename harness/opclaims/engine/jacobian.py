"""The Jacobian lens of one prompt: how the last block's output depends on each earlier block's."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from opclaims.engine.architecture import Architecture, first_tensor
from opclaims.engine.borrowing import attending_by, evaluating
from opclaims.engine.model import Model
from opclaims.engine.run import not_finite
from opclaims.stimuli.tokens import Tokens

SKIPPED = 16  # the first positions, which are unlike the rest
_VALID = slice(SKIPPED, -1)


def jacobians(model: Model, prompt: Tokens, layers: Sequence[int]) -> Float[np.ndarray, "layer width width"]:
    """Row i is the gradient of output coordinate i, summed over target positions and averaged over source positions.

    Both run from SKIPPED to the last but one. The prompt is copied along the batch axis, and each copy carries one
    coordinate, so one forward pass serves every backward pass, and each of those serves every layer.
    """
    architecture, budget, module = model.architecture, model.budget, model.architecture.module
    with model.guard(), budget.restored(), torch.enable_grad(), evaluating(module), attending_by(module, "eager"):
        while True:
            try:
                one, two = (_saved_bytes(architecture, [prompt] * copies, layers) for copies in (1, 2))
                copies = min(model.width, budget.chunk_size // len(prompt), budget.graph_bytes // (two - one))
                return _by_copies(architecture, prompt, layers, max(1, copies))
            except (MemoryError, RuntimeError) as error:
                budget.halve(error, architecture.device)


def _by_copies(architecture: Architecture, prompt: Tokens, layers: Sequence[int], copies: int) -> np.ndarray:
    *sources, last = _outputs(architecture, [prompt] * copies, layers)

    def valid(output: Tensor) -> Tensor:
        return architecture.states_in(output.contiguous(), "residual", copies, len(prompt))[:, _VALID]

    totals, width = valid(last).sum(1), architecture.width
    found = np.zeros((len(layers), width, width), np.float32)
    for start in range(0, width, copies):
        coordinates = torch.arange(start, start + copies, device=totals.device) % width
        gradients = torch.autograd.grad(totals.gather(1, coordinates[:, None]).sum(), sources, retain_graph=True)
        rows = torch.stack([valid(gradient).float().mean(1).to(totals.device) for gradient in gradients])
        found[:, start : start + copies] = rows[:, : width - start].cpu().numpy()
    if not np.isfinite(found).all():
        raise not_finite("its gradients", architecture)
    return found


def _outputs(architecture: Architecture, prompts: list[Tokens], layers: Sequence[int]) -> list[Tensor]:
    """Of the given blocks and the last."""
    outputs: list[Tensor] = []

    def keep(_: Any, __: Any, output: Any) -> None:
        outputs.append(first_tensor(output).requires_grad_())

    with ExitStack() as hooks:
        for layer in (*layers, -1):
            hooks.enter_context(architecture.blocks[layer].register_forward_hook(keep))
        architecture.forward(prompts)
    return outputs


def _saved_bytes(architecture: Architecture, prompts: list[Tokens], layers: Sequence[int]) -> int:
    """What a forward pass would hold for its gradients, weights included. Here it holds none of it."""
    sizes: list[int] = []
    with torch.autograd.graph.saved_tensors_hooks(lambda saved: sizes.append(saved.nbytes), torch.as_tensor):
        _outputs(architecture, prompts, layers)
    return sum(sizes)
