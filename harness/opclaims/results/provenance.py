"""The code and libraries that a measurement depends on."""

import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from opclaims.digests import digest, file_digest
from opclaims.shipped import PACKAGE

_LIBRARIES = ("numpy", "pandas", "scikit-learn", "scipy", "tokenizers", "torch", "transformers")
_IMPORT = re.compile(r"^\s*from (opclaims[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def libraries(with_adapter: bool) -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES + ("peft",) * with_adapter}


@cache
def code_digest(*modules: str) -> str:
    """A hash of harness modules, the loader, and every harness module that they import, directly or not."""
    found: dict[str, str] = {}
    waiting = [*modules, "opclaims.engine.load"]
    while waiting:
        name = waiting.pop()
        if name not in found and (path := _source(name)).is_file():
            found[name] = file_digest(path)
            for package, imported in _IMPORT.findall(path.read_text(encoding="utf-8")):
                waiting += [package, *(f"{package}.{member}" for member in re.findall(r"\w+", imported))]
    return digest(sorted(found.items()))


def _source(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
