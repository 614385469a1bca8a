"""Choose the device and dtype, and see whether a model fits."""

import shutil
import warnings

import psutil
import torch

from opclaims.engine.checkpoint import Checkpoint
from opclaims.engine.weight_files import check_no_other_weights
from opclaims.errors import ModelError, OpclaimsError, first_line


def choose(device: str | None, dtype: str | None, worker: int = 0) -> tuple[str, str]:
    """By default a GPU if there is one; bfloat16 on a GPU that has it, float32 elsewhere, and never float16.

    Where no one GPU is named, a machine's workers take its GPUs in turn.
    """
    trouble = gpu_trouble() if device != "cpu" else None
    device = device or ("cuda" if not trouble and torch.cuda.is_available() else "cpu")
    kind, _, index = device.partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdigit():
        raise OpclaimsError(f"the device {device!r} is not supported: use cpu, cuda or cuda:N")
    if kind == "cuda" and trouble:
        raise OpclaimsError(f"the device {device!r} cannot be used: {trouble}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise OpclaimsError(f"there is no device {device!r}: torch sees {torch.cuda.device_count()} GPUs")
    if device == "cuda":
        device = f"cuda:{worker % torch.cuda.device_count()}"
    native = kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return device, dtype or ("bfloat16" if native else "float32")


def gpu_trouble() -> str | None:
    """Why torch cannot use the NVIDIA GPU that this machine has. It counts GPUs without starting their driver."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return None
        if torch.cuda.device_count() or caught:
            try:
                torch.cuda.init()
            except (RuntimeError, AssertionError) as error:
                cause = first_line(str(caught[0].message) if caught else error)
                return f"{cause[:200]} (torch is built for CUDA {torch.version.cuda}; see the page on running)"
    return "this is a build of torch for CPUs only" if not torch.version.cuda and shutil.which("nvidia-smi") else None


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
    """Refuse, without reading the weights, a model that is quantised or too large, or a folder that holds two."""
    check_no_other_weights(checkpoint.base.folder, checkpoint.base.weight_files)
    if quantisation := checkpoint.base.config().get("quantization_config"):
        method = quantisation.get("quant_method", "bitsandbytes")
        raise ModelError(f"the checkpoint is quantised ({method}), which is not supported; use the original weights")
    needed = weight_bytes(checkpoint, dtype)
    for place, name in ((device, device), ("cpu", "the host, through which they are loaded,")):
        if needed > (there := memory_bytes(place)):
            raise ModelError(f"the weights need {needed / 1e9:.1f} GB in {dtype}, and {name} has {there / 1e9:.1f} GB")
