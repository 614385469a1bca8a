"""Choose the device and dtype."""

import torch

from opclaims.errors import OpclaimsError


def choose(device: str | None, dtype: str | None) -> tuple[str, str]:
    """By default a GPU if there is one; bfloat16 on a GPU that has it, float32 elsewhere, and never float16."""
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = device.partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdigit():
        raise OpclaimsError(f"the device {device!r} is not supported: use cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise OpclaimsError(f"there is no device {device!r}: torch sees {torch.cuda.device_count()} GPUs")
    native = kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return device, dtype or ("bfloat16" if native else "float32")


def describe(device: str) -> str:
    """The kind of hardware, which can change the last digits of a result."""
    if device.startswith("cuda"):
        return torch.cuda.get_device_name(device)
    return f"cpu ({torch.backends.cpu.get_cpu_capability()})"
