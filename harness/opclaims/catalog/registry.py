"""The papers and experiments that this process knows: installed ones, and those that the user's code has declared."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from inspect import unwrap
from typing import Any

from opclaims.catalog.experiments import Experiment, Extra
from opclaims.catalog.papers import Paper
from opclaims.errors import OpclaimsError, first_line
from opclaims.stimuli.domains import Domain

_registered: dict[str, Paper] = {}
_declared: dict[tuple[str, str], Experiment] = {}  # by name and file, so that running a file again replaces its own


def register(paper: Paper) -> Paper:
    """For a paper that has no entry point. Call it in a root conftest.py."""
    _registered[paper.name] = paper
    return paper


def experiment(function: Callable[..., Any] | None = None, /, **details: Any) -> Any:
    """Declare an experiment, bare or with the other fields of `Experiment`."""
    if function is None:
        return partial(experiment, **details)
    made = Experiment(function, **details)
    _declared[made.name, _home(made)] = made
    return made


def papers() -> list[Paper]:
    found = [*_installed(), *(paper for paper in _registered.values() if paper not in _installed())]
    names = [paper.name for paper in found]
    if twice := [name for name in names if names.count(name) > 1]:
        raise OpclaimsError(f"two papers are named {twice[0]!r}")
    return found


def experiments() -> dict[str, Experiment]:
    found: dict[str, Experiment] = {}
    for each in [*(each for paper in papers() for each in paper.experiments), *_declared.values()]:
        if _home(earlier := found.setdefault(each.name, each)) != _home(each):
            raise OpclaimsError(f"two experiments are named {each.name!r}: in {_home(earlier)} and in {_home(each)}")
    return found


def experiment_named(name: str) -> Experiment:
    if name not in (known := experiments()):
        raise OpclaimsError(
            f"there is no experiment {name!r}; these are known: {', '.join(known)}. --load FILE adds your own"
        )
    return known[name]


def paper_of(experiment: str) -> Paper | None:
    return next((paper for paper in papers() if any(each.name == experiment for each in paper.experiments)), None)


def shipped_domains() -> list[Domain]:
    return [domain for paper in papers() for domain in paper.shipped]


def paper_models() -> list[str]:
    return list(dict.fromkeys(model for paper in papers() for model in paper.models))


def extras() -> dict[str, Extra]:
    return {extra.name: extra for each in experiments().values() for extra in each.extras}


@cache
def _installed() -> list[Paper]:
    found = []
    for point in entry_points(group="opclaims.papers"):
        try:
            found.append(point.load())
        except Exception as error:
            raise OpclaimsError(f"cannot load the paper {point.name} ({point.value}): {first_line(error)}") from None
    return sorted(found, key=lambda paper: paper.title)


def _home(experiment: Experiment) -> str:
    function = experiment.function
    return function if isinstance(function, str) else unwrap(function).__globals__.get("__file__", "a notebook")
