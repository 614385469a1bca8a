"""Which files of a folder hold its weights. A folder that holds two different sets is refused."""

from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError, safe_open

from opclaims.errors import ModelError, first_line
from opclaims.stimuli.files import parse_json, read_text

SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
PICKLED = ("pytorch_model.bin", "pytorch_model.bin.index.json")  # read only if there is neither of those


def read_config(path: Path) -> dict[str, Any]:
    config = parse_json(read_text(path), path)
    if not isinstance(config, dict):
        raise ModelError(f"{path} is not a configuration")
    return config


def weight_files(folder: Path) -> list[Path]:
    """Those that transformers reads, the configuration included; none if the folder holds no weights."""
    if not (config := folder / "config.json").is_file():
        return []
    named = read_config(config).get("transformers_weights")
    formats = [[named]] if named else [(SINGLE, INDEX), PICKLED]
    present = next(filter(None, ([folder / at for at in names if (folder / at).is_file()] for names in formats)), [])
    if len(present) > 1:
        raise _two_sets(folder, present[0].name, f"the shards that {present[1].name} lists")
    if present and present[0].suffix == ".json":
        present += {folder / shard for shard in read_config(present[0]).get("weight_map", {}).values()}
    return sorted([config, *present]) if present else []


def shapes(files: list[Path]) -> dict[str, list[int]]:
    """Of each weight, by name. None is read."""
    found: dict[str, list[int]] = {}
    for path in (path for path in files if path.suffix != ".json"):
        try:
            if path.suffix == ".safetensors":
                with safe_open(path, framework="pt") as file:
                    found |= {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
            else:
                tensors = torch.load(path, map_location="meta", weights_only=True)
                found |= {name: list(tensor.shape) for name, tensor in tensors.items()}
        except (UnpicklingError, AttributeError):
            raise ModelError(f"{path} is damaged, or holds more than weights, which is never unpickled") from None
        except (SafetensorError, OSError, RuntimeError, EOFError) as error:
            raise ModelError(f"{path} is damaged: {first_line(error)}") from None
    return found


def check_no_other_weights(folder: Path, files: list[Path]) -> None:
    """Many folders hold the same weights in both formats. A trainer may also have saved new ones in the other."""
    for other in set(folder.glob("pytorch_model*.bin")).difference(files):
        with suppress(RuntimeError, UnpicklingError):  # no recent trainer writes a file that cannot be mapped
            theirs = torch.load(other, map_location="cpu", weights_only=True, mmap=True)
            for path in (path for path in files if path.suffix == ".safetensors"):
                with safe_open(path, framework="pt") as file:
                    matrices = (name for name in theirs.keys() & file.keys() if theirs[name].ndim == 2)
                    if not all(alike(file.get_slice(name)[:1], theirs[name][:1]) for name in matrices):
                        raise _two_sets(folder, path.name, other.name)


def alike(one: torch.Tensor, other: torch.Tensor) -> bool:
    """Equal but for having been saved in half precision."""
    return one.shape == other.shape and torch.allclose(one.float(), other.float(), rtol=2**-7, atol=1e-6)


def _two_sets(folder: Path, one: str, other: str) -> ModelError:
    return ModelError(f"{folder} holds two sets of weights: {one}, and {other}. Move away the one that you do not mean")
