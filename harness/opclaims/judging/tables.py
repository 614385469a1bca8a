"""The tables that a claim's arguments stand for, and a note of what it reads of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opclaims.catalog import registry
from opclaims.catalog.experiments import Experiment
from opclaims.judging.criteria import require_data
from opclaims.judging.tracing import Note, Side, Term
from opclaims.judging.views import Figures
from opclaims.kinds import REPLICATES, Figure
from opclaims.stimuli.domains import Domain
from opclaims.summaries import Found, Place


class Argument(NamedTuple):
    """`swap` is an experiment on the domain under test, `countries_swap` on a shipped one; `countries` has all."""

    experiment: Experiment | None
    domain: Domain | None


class Source(NamedTuple):
    model: str
    domain: Domain
    experiment: Experiment

    def where(self, domain: str, several_models: bool) -> list[str]:
        """Its model and its domain, as far as they do not go without saying in a claim on `domain`."""
        return [self.model.rpartition("/")[2]] * several_models + [self.domain.name] * (self.domain.name != domain)


Fetch = Callable[[Source], Found]


def arguments() -> dict[str, Argument]:
    """Every name that stands for tables."""
    return _arguments(tuple(registry.experiments().values()), tuple(registry.shipped_domains()))


@cache
def _arguments(known: tuple[Experiment, ...], domains: tuple[Domain, ...]) -> dict[str, Argument]:
    experiments, found = {each.name: each for each in known}, {}
    for domain in (domain for domain in domains if not domain.reserve_for):
        found[prefix := domain.name.replace("-", "_")] = Argument(None, domain)
        for name, each in experiments.items():
            if isinstance(domain.stimuli, each.on):
                found[f"{prefix}_{name}"] = Argument(each, domain)
    return found | {name: Argument(each, None) for name, each in experiments.items()}


class Tables:
    """For one claim on one domain, and on one model or across several. A table is fetched when it is first read."""

    def __init__(self, fetch: Fetch, domain: Domain, model: str | Sequence[str]) -> None:
        self._fetch, self.domain, self._model = fetch, domain, model
        self.fetched: dict[Source, Found] = {}
        self.figures: dict[tuple[Source, Place], Figure] = {}
        self.failure: Exception | None = None  # in fetching, which says nothing of the claim
        self.replicate: int | None = None  # the one that its arguments now give; None for the measured values
        self._views: dict[Source, Figures] = {}
        self._note: Note | None = None

    def replicates(self) -> Iterator[int]:
        """While this runs, the arguments give each replicate in turn."""
        try:
            for self.replicate in range(REPLICATES):
                yield self.replicate
        finally:
            self.replicate = None

    @contextmanager
    def traced(self, note: Note) -> Iterator[None]:
        """Inside this, the arguments give numbers that tell `note` of each comparison."""
        try:
            self._note = note
            yield
        finally:
            self._note = None

    def uncertain(self) -> str:
        """The first figure with replicates that has been read, if any."""
        read = ((source.experiment.name, *place) for (source, place), at in self.figures.items() if at.replicates)
        return ".".join(next(read, ()))

    def argument(self, name: str) -> Any:
        experiment, domain = arguments()[name]

        def on(model: str) -> Any:
            def view(each: Experiment) -> Figures:
                return self._view(Source(model, domain or self.domain, each))

            return view(experiment) if experiment else _AnyExperiment(view)

        return on(self._model) if isinstance(self._model, str) else {model: on(model) for model in self._model}

    def _view(self, source: Source) -> Figures:
        def notice(place: Place, figure: Figure) -> None:
            self.figures.setdefault((source, place), figure)

        def give(place: Place, figure: Figure) -> Any:
            if self._note and type(figure.value) in (int, float):
                draws = np.array([figure.value, *figure.replicates], float)
                where = source.where(self.domain.name, several_models=not isinstance(self._model, str))
                return Term(Side(", ".join([*where, figure.words]), draws, ((source, place),)), self._note)
            return (
                figure.value if self.replicate is None or not figure.replicates else figure.replicates[self.replicate]
            )

        return self._views.setdefault(source, Figures(lambda: self._found(source), give, notice))

    def _found(self, source: Source) -> Found:
        if source not in self.fetched:
            try:
                self.fetched[source] = self._fetch(source)
            except Exception as failure:
                self.failure = failure
                raise
        if evidence := source.experiment.evidence(self.fetched[source].summary):
            require_data(not evidence.too_little, str(evidence.too_little))
        return self.fetched[source]


class _AnyExperiment:
    def __init__(self, view: Callable[[Experiment], Figures]) -> None:
        self._view, self._known = view, registry.experiments()

    def __getattr__(self, name: str) -> Figures:
        if name not in self._known:
            raise AttributeError(f"there is no experiment {name!r}")
        return self._view(self._known[name])
