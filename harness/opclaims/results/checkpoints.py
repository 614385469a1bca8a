"""A trainer's checkpoints, named by their run's folder or by a pattern."""

import glob
import math
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from os.path import isfile  # which takes any text for a name, and never raises
from pathlib import Path

from opclaims.errors import OpclaimsError


def expanded(name: str) -> list[str]:
    """In order of step. Any other name stands for itself, and so does a run's folder that holds a model of its own."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return [name] if _is_checkpoint(folder) else _by_step(map(str, folder.iterdir())) or [name]
    if glob.escape(name) == name:
        return [name]
    if not (found := _by_step(glob.glob(str(folder)))):  # noqa: PTH207
        raise OpclaimsError(f"no folder that holds a model matches {name}")
    return found


def gathered(arguments: Sequence[str]) -> list[str]:
    """With `--model` before each of the folders that a shell has made of a pattern after it."""
    rest, found = list(arguments), []
    while rest:
        folders = list(takewhile(_is_checkpoint, rest[1:])) if rest[0] == "--model" else []
        found += [f"--model={folder}" for folder in _by_step(folders)] if len(folders) > 1 else rest[:1]
        del rest[: 1 + len(folders) * (len(folders) > 1)]
    return found


def _is_checkpoint(folder: str | Path) -> bool:
    return any(isfile(Path(folder, name)) for name in ("config.json", "adapter_config.json"))  # noqa: PTH113


def _by_step(folders: Iterable[str]) -> list[str]:
    """One with no number, such as `final`, comes last."""

    def place(folder: str) -> tuple[object, ...]:
        return Path(folder).parent, list(map(int, re.findall(r"\d+", Path(folder).name))) or [math.inf], folder

    return sorted(filter(_is_checkpoint, folders), key=place)
