"""Choose the device and dtype, and see whether a model fits."""

import shutil
import warnings

import psutil
import torch

from opclaims.engine.checkpoint import Checkpoint
from opclaims.engine.configs import EXPANDED, config_in, quantisation
from opclaims.engine.spreading import Spread
from opclaims.engine.weight_files import check_no_other_weights
from opclaims.errors import ModelError, OpclaimsError, first_line
from opclaims.twins import Twin

SPREAD_THEM = "--device-map auto spreads them over GPUs, memory and disk"


def choose(device: str | None, dtype: str | None, worker: int = 0) -> tuple[str, str]:
    """By default an NVIDIA GPU if there is one; bfloat16 on one that has it, float32 elsewhere, and never float16.

    Where no one GPU is named, a machine's workers take its GPUs in turn.
    """
    trouble = gpu_trouble() if device != "cpu" else None
    device = device or ("cuda" if not trouble and torch.cuda.is_available() else "cpu")
    kind, _, index = device.partition(":")
    if kind not in ("cpu", "cuda", "mps") or not (index or "0").isdigit():
        raise OpclaimsError(f"the device {device!r} is not supported: use cpu, cuda, cuda:N or mps")
    if kind == "mps" and not torch.backends.mps.is_available():
        raise OpclaimsError("the device 'mps' cannot be used: torch finds no Apple GPU")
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
    return "mps" if device.startswith("mps") else f"cpu ({torch.backends.cpu.get_cpu_capability()})"


def weight_bytes(checkpoint: Checkpoint, dtype: str) -> int:
    method, size = quantisation(checkpoint.base.config()), int(getattr(torch, dtype).itemsize)
    if method in EXPANDED:
        from opclaims.engine.twins import weightless_size

        return weightless_size(config_in(checkpoint.base.folder), Twin.UNTRAINED, dtype)
    return (
        sum(at.stat().st_size for at in checkpoint.base.weight_files) if method else checkpoint.parameter_count * size
    )


def memory_bytes(device: str) -> int:
    on_gpu = device.startswith("cuda")
    return int(torch.cuda.get_device_properties(device).total_memory if on_gpu else psutil.virtual_memory().total)


def check_loadable(checkpoint: Checkpoint, device: str, dtype: str, spread: Spread | None = None) -> None:
    """Refuse, without reading the weights, a model that is too large, or a folder that holds two."""
    check_no_other_weights(checkpoint.base.folder, checkpoint.base.weight_files)
    needed = weight_bytes(checkpoint, dtype)
    for place, name in ((device, device), ("cpu", "the host, through which they are loaded,")):
        if needed > (there := memory_bytes(place)) and not spread:
            sizes = f"{needed / 1e9:.1f} GB in {dtype}, and {name} has {there / 1e9:.1f} GB"
            raise ModelError(f"the weights need {sizes}; {SPREAD_THEM}")
