"""Load a model or a tokenizer, and refuse a model on which the engine would be wrong."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from safetensors import safe_open
from transformers import AutoModelForCausalLM
from transformers.utils import logging

from opclaims.engine.checkpoint import Checkpoint
from opclaims.engine.devices import check_loadable
from opclaims.engine.edits import Edit, Variant
from opclaims.engine.forest import Forest
from opclaims.engine.model import Model
from opclaims.engine.run import Run
from opclaims.errors import ModelError, first_line

# Root-mean-square error of the logits, as a share of their spread. A wrong mask or scale gives 0.3 or more.
_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.15, torch.float16: 0.03}
_ADAPTERS = ("LORA", "ADALORA", "IA3", "LOHA", "LOKR")  # those that only change what single layers compute


def load_module(folder: Path, dtype: str, device: str = "cpu") -> Any:
    """The plain Hugging Face module, not yet on its device. Nothing is unpickled and no remote code is run."""
    options = {"use_safetensors": True, "trust_remote_code": False, "output_loading_info": True}
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with _unmapped() if device == "cpu" else nullcontext():
            loaded: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, dtype), **options)
    except Exception as error:
        raise ModelError(f"cannot load the model: {first_line(error)}") from None
    finally:
        logging.set_verbosity(verbosity)
    module, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"{len(missing)} weights are missing from the checkpoint, such as {missing[0]}")
    return module


@contextmanager
def _unmapped() -> Iterator[None]:
    """Have transformers read each weight in turn, for which it has no option.

    A mapped file stays resident until its last weight is dropped, so repacking or casting on a CPU would hold the
    weights twice. And what its reading threads allocate is not reused once it is freed.
    """

    def opened(*arguments: Any, **options: Any) -> Any:
        return safe_open(*arguments, **options | {"backend": "pread"})

    one_thread = mock.patch.dict(os.environ, HF_DEACTIVATE_ASYNC_LOAD="1")
    with one_thread, mock.patch("transformers.modeling_utils.safe_open", opened):
        yield


def load_model(checkpoint: Checkpoint, device: str = "cpu", dtype: str = "float32") -> Model:
    check_loadable(checkpoint, device, dtype)
    module = load_module(checkpoint.base.folder, dtype, device)
    if checkpoint.is_adapter:
        module = _with_adapter(module, checkpoint)
    try:
        return adopt(module.to(device))
    except torch.OutOfMemoryError:
        raise ModelError(f"the weights do not fit on {device} in {dtype}") from None


def _with_adapter(module: Any, checkpoint: Checkpoint) -> Any:
    """Unmerged: merging rounds a small update away in bfloat16, and leaks one to a tied head into the embedding."""
    from peft import PeftModel

    config = checkpoint.config("adapter_config.json")
    kind = "activated LoRA" if config.get("alora_invocation_tokens") else config.get("peft_type")
    if kind not in _ADAPTERS:
        raise ModelError(f"adapters of the type {kind} are not supported; these are: {', '.join(_ADAPTERS)}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", ".*missing adapter keys")
            return PeftModel.from_pretrained(module, str(checkpoint.folder), torch_device="cpu").get_base_model()
    except Exception as error:
        raise ModelError(f"cannot load the adapter: {first_line(error)[:300]}") from None


def adopt(module: Any, fast_products: bool = True) -> Model:
    """Hand a loaded module to the engine, once it gives the module's own logits on branching prompts."""
    module.eval().requires_grad_(False)
    config = module.config.get_text_config()
    stem = tuple((37 * step + 11) % min(config.vocab_size, 1000) for step in range(12))
    prompts = [stem[:8], stem[:3] + stem[8:]]
    try:
        with torch.inference_mode():
            if getattr(config, "attn_logit_softcapping", None):
                module.set_attn_implementation("eager")  # the only stock attention that applies the cap
            batches = [torch.tensor([prompt], device=module.device) for prompt in prompts]
            expected = torch.cat([module(input_ids=ids, use_cache=False).logits[0] for ids in batches]).float()
            model = Model(module, fast_products)
            error = _error(model, prompts, expected)
    except (ModelError, torch.OutOfMemoryError):
        raise
    except Exception as failure:
        raise ModelError(f"the architecture {type(module).__name__} is not supported: {first_line(failure)}") from None
    if not error <= _TOLERANCE[model.architecture.dtype]:
        raise ModelError(
            f"the architecture {type(module).__name__} is not supported: "
            f"the engine's logits differ from the model's own by {error:.1%}"
        )
    return model


def _error(model: Model, prompts: list[tuple[int, ...]], expected: torch.Tensor) -> float:
    architecture, forest = model.architecture, Forest()
    nothing = Edit("add", [model.depth // 2], np.zeros((1, model.width)), positions=[-2])
    ends = [forest.add(Variant(prompts[0])), forest.add(Variant(prompts[1], (nothing,)))]
    run = Run(architecture, forest, model.chunk_size)
    run.advance()
    nodes = np.concatenate([forest.path(end) for end in ends])
    model.head.greedy(run, nodes)  # names NaN in the head
    # A family that applies its window only through the mask is right for prompts that fit in the window.
    window = getattr(architecture.config, "sliding_window", None)
    if window and not run.memory.windowed:
        architecture.max_length = min(architecture.max_length, window)
    spread = (expected - expected.mean(-1, keepdim=True)).norm()
    return float((model.head.whole(run.output(nodes)) - expected).norm() / spread)
