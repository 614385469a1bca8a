"""Choose the device and dtype, and see whether a model fits."""

import psutil
import torch

from opclaims.engine.checkpoint import Checkpoint
from opclaims.errors import ModelError, OpclaimsError


def choose(device: str | None, dtype: str | None, worker: int = 0) -> tuple[str, str]:
    """By default a GPU if there is one; bfloat16 on a GPU that has it, float32 elsewhere, and never float16.

    Where no one GPU is named, a machine's workers take its GPUs in turn.
    """
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = device.partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdigit():
        raise OpclaimsError(f"the device {device!r} is not supported: use cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise OpclaimsError(f"there is no device {device!r}: torch sees {torch.cuda.device_count()} GPUs")
    if device == "cuda":
        device = f"cuda:{worker % torch.cuda.device_count()}"
    native = kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return device, dtype or ("bfloat16" if native else "float32")


def describe(device: str) -> str:
    """The kind of hardware, which can change the last digits of a result."""
    if device.startswith("cuda"):
        return torch.cuda.get_device_name(device)
    return f"cpu ({torch.backends.cpu.get_cpu_capability()})"


def weight_bytes(checkpoint: Checkpoint, dtype: str) -> int:
    size: int = getattr(torch, dtype).itemsize
    return checkpoint.parameter_count * size


def memory_bytes(device: str) -> int:
    on_gpu = device.startswith("cuda")
    return int(torch.cuda.get_device_properties(device).total_memory if on_gpu else psutil.virtual_memory().total)


def check_loadable(checkpoint: Checkpoint, device: str, dtype: str) -> None:
    """Refuse, without reading the weights, a model that is quantised or too large."""
    if quantisation := checkpoint.base.config().get("quantization_config"):
        method = quantisation.get("quant_method", "bitsandbytes")
        raise ModelError(f"the checkpoint is quantised ({method}), which is not supported; use the original weights")
    needed, present = weight_bytes(checkpoint, dtype), memory_bytes(device)
    if needed > present:
        raise ModelError(f"the weights need {needed / 1e9:.1f} GB in {dtype}, and {device} has {present / 1e9:.1f} GB")
