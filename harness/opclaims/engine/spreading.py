"""How a model that no one device holds is spread over GPUs, memory and disk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.errors import OpclaimsError
from opclaims.stimuli.files import parse_json, read_text

_STRATEGIES = ("auto", "balanced", "balanced_low_0", "sequential")


class Spread(NamedTuple):
    """As transformers takes them."""

    device_map: str | dict[str, Any] = "auto"
    max_memory: dict[int | str, Any] | None = None

    @classmethod
    def parse(cls, device_map: Any, max_memory: Any) -> "Spread | None":
        """From the library's values, or from text: a strategy or a JSON file, and a list such as 0=20GB,cpu=60GB."""
        if not (device_map or max_memory):
            return None
        if device_map and not isinstance(device_map, Mapping) and device_map not in _STRATEGIES:
            if not (path := Path(device_map)).is_file():
                raise OpclaimsError(f"the device map {device_map} is no JSON file, nor one of {', '.join(_STRATEGIES)}")
            if not isinstance(device_map := parse_json(read_text(path), path), dict):
                raise OpclaimsError(f"{path}: a device map gives each module's name a device")
        if isinstance(max_memory, str):
            parts = [[word.strip() for word in part.split("=")] for part in max_memory.split(",")]
            if any(len(part) != 2 for part in parts):
                raise OpclaimsError(f"give the memory of each device as in 0=20GB,cpu=60GB, not {max_memory!r}")
            max_memory = {int(device) if device.isdecimal() else device: size for device, size in parts}
        return cls(device_map or "auto", max_memory or None)
