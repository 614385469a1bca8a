"""A hash of the code that an experiment runs.

Files on disk are not enough for a user's function. It may be a notebook's, or its file may have been edited since it
was imported, so what it refers to in memory is hashed as well.
"""

import dis
import inspect
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from opclaims.catalog.experiments import Experiment
from opclaims.catalog.subject import Subject
from opclaims.digests import digest
from opclaims.results.provenance import is_installed, is_own_module, source_digest


def code_digest(function: Callable[..., Any] | str) -> str:
    module = function.partition(":")[0] if isinstance(function, str) else function.__module__
    if isinstance(function, str) or module.partition(".")[0] == "opclaims":
        return _module_digest(module)
    walk = _Walk(function)
    in_memory = walk.described(function)
    return digest(in_memory, source_digest(walk.imports, walk.files, module.partition(".")[0]))


def value_digest(value: object) -> str:
    return digest(_Walk(None).described(value))


@cache
def _module_digest(module: str) -> str:
    return source_digest([module], package=module.partition(".")[0])


class _Walk:
    """Describes a value as JSON, following the user's own functions, classes and modules. Libraries go by name."""

    def __init__(self, root: object) -> None:
        self._root, self._seen = root, dict[tuple[int, tuple[str, ...]], tuple[int, object]]()
        self.files: list[Path] = []
        self.imports: list[str] = []

    def described(self, value: Any, names: tuple[str, ...] = ()) -> object:
        """`names` are those that the code which holds the value uses, and so may read off a module."""
        if value is None or isinstance(value, str | bytes | int | float | complex | range | Path):
            return repr(value)
        if (key := (id(value), names if isinstance(value, ModuleType) else ())) in self._seen:
            return self._seen[key][0]
        self._seen[key] = len(self._seen), value  # which is kept, or its id could be used again
        inner = partial(self.described, names=names)
        if isinstance(value, Mapping):
            return [[inner(name), inner(item)] for name, item in value.items()]
        if isinstance(value, list | tuple):
            return list(map(inner, value))
        if isinstance(value, set | frozenset):
            return list(map(inner, sorted(value, key=repr)))
        if isinstance(value, ModuleType | FunctionType | type):
            return self._definition(value, names)
        if (parts := _parts(value)) is not None:
            return inner(parts)
        return [inner(type(value)), _state(value)]

    def _definition(self, value: Any, names: tuple[str, ...]) -> object:
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        home = value.__globals__ if isinstance(value, FunctionType) else getattr(module, "__dict__", {})
        name, file = home.get("__name__", ""), home.get("__file__")
        top = name.partition(".")[0]
        if value is not self._root and (
            top in ("opclaims", *sys.stdlib_module_names) or (file and is_installed(Path(file)))
        ):
            self.imports.append(name)
            wrapped = getattr(value, "__dict__", {}).get("__wrapped__")  # a library's decorator on the user's function
            return [name, getattr(value, "__qualname__", ""), self.described(wrapped)]
        self.files += [Path(file)] if file and Path(file).is_file() else []
        if isinstance(value, ModuleType):
            return self.described({name: home[name] for name in names if name in home}, names)
        if isinstance(value, type):
            own = {name: item for name, item in vars(value).items() if callable(item) or not name.startswith("_")}
            return self.described([value.__name__, value.__bases__, own])
        codes = list(_nested(value.__code__))
        names = tuple(dict.fromkeys(name for code in codes for name in code.co_names))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        imported = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
        self.imports += [f"{module}.{name}" for module in imported for name in names]
        body = [(code.co_code, [at for at in code.co_consts if not isinstance(at, CodeType)]) for code in codes]
        used = {step.argval: home.get(step.argval) for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used |= {name: import_module(name) for name in imported if is_own_module(name)}
        enclosed = inspect.getclosurevars(value).nonlocals
        return self.described([body, names, used, enclosed, value.__defaults__, value.__kwdefaults__], names)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        yield from _nested(inner)


def _parts(value: Any) -> list[object] | None:
    """What a wrapper holds. The subject is in the key already."""
    if isinstance(value, Subject) or type(value).__module__ in ("opclaims.engine.model", "opclaims.stimuli.tokens"):
        return []
    if isinstance(value, Experiment):
        return [value.function]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    return [value.__wrapped__] if inspect.getattr_static(value, "__wrapped__", None) else None


def _state(value: object) -> str:
    """What cannot be hashed matches nothing, so that the experiment is measured again."""
    import joblib

    try:
        return str(joblib.hash(value))
    except Exception:
        return uuid.uuid4().hex
