"""An experiment: a function from a subject, stimuli and a scale to rows and a summary."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.errors import OpclaimsError
from opclaims.signatures import parameters_of
from opclaims.stimuli.base import Stimuli
from opclaims.stimuli.grid import Grid
from opclaims.terms import Summary


def resolved(reference: Any) -> Any:
    """A value that may be given as "module:name", so that its module is imported only when it is needed."""
    return pkgutil.resolve_name(reference) if isinstance(reference, str) else reference


class Extra(NamedTuple):
    """A file that an experiment reads beside its domain. The function takes what `read` gives, under `name`."""

    name: str
    read: Callable[[Path], object]
    default: Path
    help: str = ""  # with one, an option of the same name lets the user give another file


class Evidence(NamedTuple):
    """How much data a summary rests on."""

    kept: int
    total: int
    too_little: str | None = None  # why no verdict can rest on it
    incomplete: str | None = None  # why a claim that holds on it may not hold on the whole
    words: str = ""  # what was measured, where that is less than all the stimuli


@dataclass(frozen=True, eq=False)
class Experiment:
    function: Callable[..., Any] | str
    on: type[Stimuli] = Grid
    needs: tuple[str, ...] = ()  # features that the stimuli must have
    uses: tuple["Experiment", ...] = ()  # the function takes their summaries by keyword
    extras: tuple[Extra, ...] = ()
    alongside: tuple["Experiment", ...] = ()  # measured and reported in any run that measures this one
    evidence: Callable[[Summary], Evidence | None] = lambda summary: None
    notes: Callable[[str, Summary], list[str]] = lambda domain, summary: []  # lines for the terminal
    departures: tuple[str, ...] = ()  # from its paper's equations: sentences, shown with each verdict that rests on it
    since: str = ""  # the release of opclaims that added or redefined it; older snapshots are not compared with it

    @property
    def name(self) -> str:
        return self.function.rpartition(":")[2] if isinstance(self.function, str) else self.function.__name__

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        return resolved(self.function)(*arguments, **settings)

    def suits(self, stimuli: Stimuli) -> bool:
        return isinstance(stimuli, self.on) and all(stimuli.features.get(need) for need in self.needs)

    @property
    def wants(self) -> str:
        return " with ".join([f"stimuli of the type {self.on.__name__}", *self.needs])

    def all_extras(self) -> Iterator[Extra]:
        """Its own, and those of the experiments that it uses."""
        yield from self.extras
        for used in self.uses:
            yield from used.all_extras()

    def changed_settings(self, given: Mapping[str, object]) -> dict[str, object]:
        """Those that differ from their defaults. A setting is any parameter that has a default."""
        if not given:
            return {}
        parameters = parameters_of(resolved(self.function))
        defaults = {name: each.default for name, each in parameters.items() if each.default is not each.empty}
        if unknown := given.keys() - defaults.keys():
            known = ", ".join([*defaults, *(extra.name for extra in self.all_extras())]) or "none"
            raise OpclaimsError(f"{self.name} has no setting {min(unknown)!r}; its settings are: {known}")
        return {name: given[name] for name in sorted(given) if not _same_scalar(given[name], defaults[name])}


def departures(experiments: Iterable[Experiment]) -> list[str]:
    return list(dict.fromkeys(sentence for each in experiments for sentence in each.departures))


def _same_scalar(one: object, other: object) -> bool:
    return isinstance(one, int | float | str | None) and type(one) is type(other) and one == other
