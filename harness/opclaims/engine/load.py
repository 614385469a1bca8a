"""Load a checkpoint's weights."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import torch
from safetensors import safe_open
from transformers import AutoModelForCausalLM
from transformers.utils import logging

from opclaims.engine.adapters import adapted, holds_adapter
from opclaims.engine.adoption import adopt
from opclaims.engine.checkpoint import Checkpoint
from opclaims.engine.devices import check_loadable
from opclaims.engine.model import Model
from opclaims.errors import ModelError, first_line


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
    with checkpoint.base.weights.unchanged():  # until they are on the device, since they may be read from a mapping
        module = _without_adapter(checkpoint.base, dtype, device)
        if checkpoint.is_adapter and not _is_merged(module, checkpoint, dtype):
            module = adapted(module, checkpoint).get_base_model()
        try:
            return adopt(module.to(device))
        except torch.OutOfMemoryError:
            raise ModelError(f"the weights do not fit on {device} in {dtype}") from None


def _without_adapter(checkpoint: Checkpoint, dtype: str, device: str) -> Any:
    """transformers applies any adapter that it finds beside the weights, so it is then shown only those."""
    if not checkpoint.is_adapter:
        return load_module(checkpoint.folder, dtype, device)
    with TemporaryDirectory() as folder:
        for file in checkpoint.weight_files:
            Path(folder, file.name).symlink_to(file)
        return load_module(Path(folder), dtype, device)


def _is_merged(module: Any, checkpoint: Checkpoint, dtype: str) -> bool:
    if not checkpoint.may_be_merged:
        return False
    with checkpoint.named_base.weights.unchanged():
        return holds_adapter(module, load_module(checkpoint.named_base.folder, dtype), checkpoint)
