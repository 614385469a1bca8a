"""Hand a module to the engine: learn what can be read of it, and choose the executor that is right for it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from opclaims.engine.architecture import Architecture, first_tensor
from opclaims.engine.borrowing import is_hooked
from opclaims.engine.edits import Edit, Variant
from opclaims.engine.model import Model
from opclaims.errors import ModelError, cause
from opclaims.terms import COMPONENTS, Component, Executor

# Root-mean-square error, as a share of the spread. A wrong mask or scale gives 0.3 or more.
_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.15, torch.float16: 0.03}
_FAINT, _HUGE = 2.0**-12, 2.0**20  # outputs of the head, which a soft cap leaves alone, and flattens


def adopt(module: Any, fast_products: bool = True, borrowed: bool = False, engine: Executor | None = None) -> Model:
    """The engine on `module`: the tree if that gives what plain hooks give, and otherwise those.

    The module may be rebuilt for speed, and is of no other use afterwards, unless it is only `borrowed`.
    """
    try:
        model = Model(module, borrowed)
        model.why_plain = "it was asked for"
        variants, expected = _examine(model, borrowed)
    except (ModelError, torch.OutOfMemoryError):
        raise
    except Exception as failure:
        raise ModelError(
            f"cannot run {type(module).__name__}: {cause(failure)}. If its parts have unusual names, register a layout"
        ) from None
    if engine != "plain":
        model.why_plain = _unfit(model.architecture, borrowed) or _try_tree(model, variants, expected, fast_products)
    if engine == "tree" and model.why_plain:
        raise ModelError(f"the tree executor cannot run {type(module).__name__}, since {model.why_plain}")
    model.forget()
    return model


def _examine(model: Model, borrowed: bool) -> tuple[list[Variant], Tensor]:
    """By plain hooks. It returns variants that branch and are edited, and their logits."""
    architecture, depth = model.architecture, model.depth
    stem = tuple((37 * step + 11) % min(architecture.vocabulary, 1000) for step in range(11))
    whole, branch = stem[:8], stem[:3] + stem[8:]
    _learn_ends(model)
    architecture.separable = all(architecture.writers)
    residual, *parts = model.capture([Variant(branch)], range(depth), COMPONENTS[: 3 if architecture.separable else 1])
    if parts:
        change, written = torch.tensor(np.diff(residual, axis=0)), torch.tensor((parts[0] + parts[1])[1:])
        architecture.separable = bool((change - written).norm() <= _tolerance(architecture) * change.norm())

    def edit(layer: int, position: int, component: Component = "residual") -> Edit:
        return Edit("add", [layer], 0.5 * residual[layer, :, ::-1], [position], component)

    inside = [edit(depth // 2, 2, component) for component in COMPONENTS[1:] if parts]
    edits = [(edit(depth // 4, 1), *inside), (edit(max(0, depth - 2), -2),)]
    variants = [Variant(whole), *(Variant(branch, own) for own in edits)]
    # Passes of one length round alike, so their common start differs only if it sees what follows.
    [other], [alone] = (model.logits([Variant(prompt)]) for prompt in (whole[: len(branch)], branch))
    # A user's hook may well treat the last token apart.
    if not (_error(alone[:3], other[:3]) <= _tolerance(architecture) or (borrowed and is_hooked(architecture.module))):
        raise ModelError(f"{type(architecture.module).__name__} is no decoder: its tokens see those after them")
    architecture.has_lens = _has_lens(model, residual[-1], alone[-1:])
    return variants, torch.cat(model.logits(variants))


def _learn_ends(model: Model) -> None:
    """The stream's width, and the scale and cap on the logits as applied: Gemma-3 may declare a cap and have none."""
    architecture, outputs = model.architecture, []

    def known(_: Any, __: Any, output: Tensor) -> Tensor:
        made = torch.full_like(output, _FAINT, dtype=torch.float32)
        made[..., 1] = _HUGE
        return made

    watching = architecture.blocks[-1].register_forward_hook(lambda _, __, output: outputs.append(first_tensor(output)))
    with watching, architecture.head.register_forward_hook(known), model.running("plain"):
        logits = architecture.forward([[0, 0]])[0, 0]
    if len(outputs) != 1:
        raise ModelError(f"{type(architecture.module).__name__} does not run each of its blocks once for a token")
    [states] = architecture.stream_in(outputs[0])
    architecture.trims_head = len(states) > 1
    architecture.width = states[0].numel()
    architecture.find_writers()
    faint, huge = logits[:2].tolist()
    architecture.vocabulary = min(len(logits), architecture.module.get_input_embeddings().num_embeddings)
    architecture.logit_scale = float(f"{faint / _FAINT:.6g}")
    architecture.softcap = huge if huge < architecture.logit_scale * _HUGE / 2 else None


def _has_lens(model: Model, states: np.ndarray, logits: Tensor) -> bool:
    architecture = model.architecture
    if not architecture.head_fits_stream:
        return False
    with torch.no_grad():
        read = model.head.whole(architecture.tensor(states).to(architecture.dtype))
    return read.shape == logits.shape and _error(read, logits) <= _tolerance(architecture)


def _unfit(architecture: Architecture, borrowed: bool) -> str:
    """What a few short prompts might not show, least of all in half precision."""
    module, usual = architecture.module, {"full_attention", "sliding_attention"}
    adapters = getattr(module, "peft_config", {}).values()
    if any(each.is_prompt_learning or getattr(each, "alora_invocation_tokens", None) for each in adapters):
        return "its adapter acts on whole prompts"
    if len(set(map(str, getattr(module, "hf_device_map", {}).values()))) > 1 or (is_hooked(module) and not borrowed):
        return "its weights are moved or unpacked as it runs"
    if others := sorted(set(getattr(architecture.config, "layer_types", None) or ()) - usual):
        return f"it has layers of the type {others[0]}"
    if getattr(architecture.config, "num_kv_shared_layers", 0):
        return "its layers share their keys"
    convolves = any(isinstance(part, nn.Conv1d) for block in architecture.blocks for part in block.modules())
    if convolves or getattr(module, "_is_stateful", False):
        return "it has recurrent or convolutional layers"
    return "" if architecture.has_lens else "its logits are not read straight from its last block"


def _try_tree(model: Model, variants: list[Variant], expected: Tensor, fast_products: bool) -> str:
    """Why not, if it fails. A module that reads its layers' weights itself fails only while they are packed."""
    model.why_plain = why = ""
    for packed in dict.fromkeys([fast_products and model.can_pack, False]):
        model.pack(packed)
        try:
            error = _error(torch.cat(model.logits(variants)), expected)
        except torch.OutOfMemoryError:
            raise
        except Exception:
            why = "its blocks cannot run a tree of prompts"
        else:
            if error <= _tolerance(model.architecture):
                return ""
            why = f"a tree of prompts changes its logits by {error:.1%}"
    return why


def _tolerance(architecture: Architecture) -> float:
    return _TOLERANCE[torch.bfloat16 if architecture.quantised else architecture.dtype]


def _error(logits: Tensor, expected: Tensor) -> float:
    return float((logits - expected).norm() / (expected - expected.mean(-1, keepdim=True)).norm())
