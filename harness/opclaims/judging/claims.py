"""Declare a claim: a test function whose asserts are its criterion and whose `require` calls are its preconditions."""

import inspect
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from opclaims.judging.selection import Domains
from opclaims.judging.wording import Wording

Function = TypeVar("Function", bound=Callable[..., None])

_LISTS = ("control_of", "about", "not_about", "across", "broken_on")


@dataclass(frozen=True, eq=False)
class Claim:
    id: str
    function: Callable[..., None]
    domains: Domains
    section: str = ""
    headline: bool = False
    control_of: tuple[str, ...] = ()
    about: tuple[str, ...] = ()  # judged on each of these models of the papers, and on no other
    not_about: tuple[str, ...] = ()  # the papers' models that it leaves out
    across: tuple[str, ...] = ()  # judged once, when all of these are selected; each table is then a dict by model
    broken_on: tuple[str, ...] = ()  # models on which the authors' own data refute it
    slow: str = ""  # one of its paper's slow markers; it runs only when that is named
    uses_weights: bool = True

    @property
    def key(self) -> str:
        """A claim may have a part that is judged model by model, and one across models."""
        return f"{self.id}-across" if self.across else self.id

    @property
    def statement(self) -> str:
        return " ".join((inspect.getdoc(self.function) or self.id).split("\n\n")[0].split())

    @cached_property
    def parameters(self) -> list[str]:
        return [
            name for name, each in inspect.signature(self.function).parameters.items() if each.default is each.empty
        ]

    @cached_property
    def wording(self) -> Wording:
        return Wording(inspect.unwrap(self.function))

    @property
    def file(self) -> Path:
        return Path(inspect.getfile(inspect.unwrap(self.function)))


def claim(id: str, *, domains: Domains, **details: Any) -> Callable[[Function], Function]:
    """`details` are the other fields of `Claim`. Stack the decorator to give one criterion several ids."""
    for name in details.keys() & _LISTS:
        details[name] = (details[name],) if isinstance(details[name], str) else tuple(details[name])

    def declare(function: Function) -> Function:
        vars(function)["claims"] = [Claim(id, function, domains, **details), *claims_of(function)]
        return function

    return declare


def claims_of(function: object) -> list[Claim]:
    found = getattr(function, "claims", []) if inspect.isfunction(function) else []
    return [each for each in found if isinstance(each, Claim)]


@cache
def claims_in(folder: Path | None) -> list[Claim]:
    """Those of a paper, in the order written."""
    modules = (runpy.run_path(str(path)) for path in sorted(folder.rglob("test_*.py"))) if folder else ()
    return [claim for module in modules for value in module.values() for claim in claims_of(value)]
