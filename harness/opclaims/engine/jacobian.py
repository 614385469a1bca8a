"""The Jacobian lens of one prompt: how the last block's output depends on each earlier block's."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from opclaims.engine.architecture import first_tensor
from opclaims.engine.borrowing import attending_by, evaluating
from opclaims.engine.model import Model
from opclaims.engine.run import not_finite
from opclaims.stimuli.tokens import Tokens

SKIPPED = 16  # the first positions, which are unlike the rest


def jacobians(model: Model, prompt: Tokens, layers: Sequence[int]) -> Float[np.ndarray, "layer width width"]:
    """Row i is the gradient of output coordinate i, summed over target positions and averaged over source positions.

    Both run from SKIPPED to the last but one. The prompt is copied along the batch axis, and each copy carries one
    coordinate, so one forward pass serves every backward pass, and each of those serves every layer.
    """
    architecture, valid = model.architecture, slice(SKIPPED, -1)
    copies = min(model.width, max(1, model.chunk_size // len(prompt)))
    outputs: list[Tensor] = []

    def keep(_: Any, __: Any, output: Any) -> None:
        outputs.append(first_tensor(output).requires_grad_())

    module = architecture.module
    with ExitStack() as undo, torch.enable_grad(), evaluating(module), attending_by(module, "eager"):
        for layer in (*layers, -1):
            undo.enter_context(architecture.blocks[layer].register_forward_hook(keep))
        architecture.decoder(input_ids=torch.tensor([prompt] * copies, device=architecture.device), use_cache=False)
        *sources, last = outputs
        totals, rows = last[:, valid].sum(1), []
        for start in range(0, model.width, copies):
            coordinates = torch.arange(start, start + copies, device=architecture.device) % model.width
            gradients = torch.autograd.grad(totals.gather(1, coordinates[:, None]).sum(), sources, retain_graph=True)
            rows.append(torch.stack([gradient[:, valid].float().mean(1) for gradient in gradients]))
    found = torch.cat(rows, 1)[:, : model.width].cpu().numpy()
    if not np.isfinite(found).all():
        raise not_finite("its gradients", architecture)
    return found
