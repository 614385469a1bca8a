"""A paper: everything that the harness needs to know of one, as a value."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.catalog.experiments import Experiment
from opclaims.stimuli.domains import Domain
from opclaims.terms import Scale


class Job(NamedTuple):
    """A paper's part of a run, on one model."""

    depth: int
    width: int
    scale: Scale
    domains: Sequence[Domain]  # at that scale
    markers: Collection[str]


@dataclass(frozen=True, eq=False)
class Paper:
    """A field that may be text names its value as "module:name", to be imported when it is needed."""

    name: str
    title: str
    domains: Callable[..., Sequence[Domain]]  # takes those of `options` that the user gave, by keyword
    experiments: Sequence[Experiment] = ()
    claims: Path | None = None  # the folder of its claims' files
    models: tuple[str, ...] = ()  # the hub ids of those that it studied
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # argparse's keywords, by name
    read: Callable[[Path], Domain] | None = None  # a user's file of its stimuli
    charts: Mapping[str, Callable[..., Any]] | str = field(default_factory=dict)  # what gives each experiment's
    published: Path | None = None  # its figures, one column a model
    replication: str = ""  # why those are shown beside ours and never tested
    untested: Mapping[str, str] = field(default_factory=dict)  # its claims that are no tests, with the reasons
    slow: Mapping[str, str] = field(default_factory=dict)  # markers of claims that run only when named, described
    prompt_chooser: Experiment | None = None  # for domains with several prompts: its figure `chosen` names one
    storage: Callable[[Job], int] | str | None = None  # the most bytes that its experiments put in the cache
    forecast: Callable[..., Any] | str | None = None  # the cost of its experiments, for `opclaims check`

    @cached_property
    def shipped(self) -> list[Domain]:
        return list(self.domains())
