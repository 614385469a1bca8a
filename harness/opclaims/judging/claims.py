"""Declare a claim: a test function whose asserts are its criterion and whose `require` calls are its preconditions."""

import inspect
import runpy
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from opclaims.catalog.experiments import Experiment
from opclaims.judging.selection import Domains
from opclaims.judging.tables import arguments
from opclaims.judging.wording import Wording
from opclaims.signatures import parameters_of
from opclaims.stimuli.domains import Domain

Function = TypeVar("Function", bound=Callable[..., Any])

_LISTS = ("control_of", "about", "not_about", "across", "broken_on", "strength", "decided_by", "caveats")


@dataclass(frozen=True, eq=False)
class Claim:
    id: str
    function: Callable[..., Any]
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
    strength: tuple[str, ...] = ()  # figures of its own tables, as "swap.effect", whose fall is a regression
    description: bool = False  # of one model's numbers or doses: judged on its paper's models, and elsewhere only shown
    repeats: str = ""  # the claim that it is, on one domain. The two count once
    since: str = ""  # the release of opclaims that added it, so that an older baseline is not expected to hold it

    @property
    def key(self) -> str:
        """A claim may have a part that is judged model by model, and one across models."""
        return f"{self.id}-across" if self.across else self.id

    @property
    def statement(self) -> str:
        return " ".join((inspect.getdoc(self.function) or self.id).split("\n\n")[0].split())

    @cached_property
    def parameters(self) -> list[str]:
        return [name for name, each in parameters_of(self.function).items() if each.default is each.empty]

    @cached_property
    def wording(self) -> Wording:
        return Wording(inspect.unwrap(self.function))

    @cached_property
    def file(self) -> Path:
        return Path(inspect.getfile(inspect.unwrap(self.function)))

    def is_about(self, paper_model: str | None) -> bool:
        """Whether it is judged on a model alone that is this one of the papers', or none of them."""
        return not self.across and paper_model not in self.not_about and (not self.about or paper_model in self.about)

    def is_judged_on(self, paper_model: str | None, papers_models: Collection[str]) -> bool:
        """Whether it gets a verdict there, and not only its figures."""
        return not self.description or paper_model in papers_models

    def suits(self, domain: Domain) -> bool:
        return self.domains.admit(domain) and all(each.suits(domain.stimuli) for each in self.own_experiments)

    @property
    def tables(self) -> list[tuple[Experiment, Domain | None]]:
        """Those that its arguments name, each with its shipped domain, or None for the one under test."""
        known = arguments()
        named = (known[name] for name in self.parameters if name in known)
        return [(experiment, domain) for experiment, domain in named if experiment]

    @property
    def own_experiments(self) -> list[Experiment]:
        """Those that it names on the domain under test."""
        return [experiment for experiment, domain in self.tables if not domain]


def claim(id: str, *, domains: Domains, **details: Any) -> Callable[[Function], Function]:
    """`details` are the other fields of `Claim`. Stack the decorator to give one criterion several ids."""
    return declare(Claim, id, domains, details)


def declare(kind: type[Claim], id: str, domains: Domains, details: dict[str, Any]) -> Callable[[Function], Function]:
    for name in details.keys() & _LISTS:
        details[name] = (details[name],) if isinstance(details[name], str) else tuple(details[name])

    def attach(function: Function) -> Function:
        vars(function)["claims"] = [kind(id, function, domains, **details), *claims_of(function)]
        return function

    return attach


def claims_of(function: object) -> list[Claim]:
    found = getattr(function, "claims", []) if inspect.isfunction(function) else []
    return [each for each in found if isinstance(each, Claim)]


def claims_in(folder: Path | None) -> list[Claim]:
    """Those of a paper, in the order written."""
    return [each for each in declared_in(folder) if type(each) is Claim]


@cache
def declared_in(folder: Path | None) -> list[Claim]:
    """Its claims and its findings."""
    modules = (runpy.run_path(str(path)) for path in sorted(folder.rglob("test_*.py"))) if folder else ()
    return [claim for module in modules for value in module.values() for claim in claims_of(value)]
