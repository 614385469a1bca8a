"""The libraries and source files that a measurement depends on."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import distribution, distributions, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path

from opclaims.digests import digest, file_digest
from opclaims.folders import PACKAGE

_LIBRARIES = ("numpy", "pandas", "scikit-learn", "scipy", "tokenizers", "torch", "transformers")
_QUANTISERS = ("bitsandbytes", "compressed-tensors", "gptqmodel", "hqq", "optimum-quanto", "torchao")
_EVERY_MEASUREMENT = (
    "opclaims.engine.load",
    "opclaims.stimuli.grid",
    "opclaims.stimuli.nli",
    "opclaims.results.tables",
)


@cache
def libraries(with_adapter: bool = False, quantised: bool = False) -> dict[str, str]:
    installed = [name for name in _QUANTISERS * quantised if any(distributions(name=name))]
    return {name: version(name) for name in (*_LIBRARIES, *["peft"] * with_adapter, *installed)}


def source_digest(modules: Iterable[str], files: Iterable[Path] = (), package: str = "") -> str:
    """A hash of modules and files, and of all that they import, directly or not. Nothing is imported to find it.

    A library that the user's code imports counts by its record of installed files, unless it is `package`.
    """
    found: dict[object, str] = {}
    roots: list[str | Path] = [*modules, *files, *_EVERY_MEASUREMENT]
    waiting = [(each, True) for each in roots]
    asked = set(waiting)
    for wanted, by_user in waiting:
        for path in [wanted] if isinstance(wanted, Path) else _sources(wanted, by_user):
            top = wanted.partition(".")[0] if isinstance(wanted, str) else package
            if top not in ("opclaims", package) and is_installed(path):
                found[top] = _installation(top)
            elif path not in found:
                found[path] = file_digest(path)
                new = {(each, not path.is_relative_to(PACKAGE)) for each in _imports(path, found[path])} - asked
                waiting += new
                asked |= new
    return digest(sorted(found.values()))


def is_installed(path: Path) -> bool:
    return path.is_relative_to(sysconfig.get_path("stdlib")) or bool({"site-packages", "dist-packages"} & {*path.parts})


def is_own_module(module: str) -> bool:
    """Whether it is the user's, and no library's."""
    paths = _sources(module, by_user=True) if module else []
    return bool(paths) and not any(is_installed(path) or path.is_relative_to(PACKAGE) for path in paths)


def _sources(module: str, by_user: bool) -> list[Path]:
    """The files that importing it runs. The harness's own libraries are in `libraries`."""
    top, *parts = module.split(".")
    if top == "opclaims":  # whose root names everything, and runs none of it
        return list(_under(PACKAGE, parts)) if parts else [PACKAGE / "__init__.py"]
    try:
        spec = find_spec(top) if by_user and top not in sys.stdlib_module_names else None
    except ValueError:  # a module that was made by hand, such as __main__
        spec = None
    if not spec:
        return []
    own = [Path(spec.origin)] if spec.origin and spec.has_location else []
    return own + [path for folder in spec.submodule_search_locations or () for path in _under(Path(folder), parts)]


def _under(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        yield from (path for path in (folder / part / "__init__.py", folder / f"{part}.py") if path.is_file())
        folder /= part


@cache
def _imports(path: Path, content: str) -> list[str | Path]:
    """Modules by name, and relative imports as files. `content` is the file's hash."""
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # compiled, or in the middle of an edit
        return []
    found: list[str | Path] = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
        names = [".".join(filter(None, [node.module, alias.name])) for alias in node.names]
        if node.level:
            folder = path.parents[node.level - 1]
            found += [*folder.glob("__init__.py"), *(at for name in names for at in _under(folder, name.split(".")))]
        else:  # the root of opclaims gives names that live elsewhere
            found += [*names, *["opclaims"] * (node.module == "opclaims")]
    return found


@cache
def _installation(package: str) -> str:
    return digest([distribution(name).read_text("RECORD") for name in _distributions().get(package, ())])


_distributions = cache(packages_distributions)
