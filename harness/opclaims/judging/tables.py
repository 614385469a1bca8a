"""The tables that a claim's arguments stand for, and a note of what it reads of them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opclaims.catalog import registry
from opclaims.catalog.experiments import Experiment
from opclaims.judging.claims import Claim
from opclaims.judging.criteria import require
from opclaims.judging.views import Figures, Place
from opclaims.stimuli.domains import Domain
from opclaims.terms import Summary


class Argument(NamedTuple):
    """`swap` is an experiment on the domain under test, `countries_swap` on a shipped one; `countries` has all."""

    experiment: Experiment | None
    domain: Domain | None


class Source(NamedTuple):
    model: str
    domain: Domain
    experiment: Experiment


def arguments() -> dict[str, Argument]:
    """Every name that stands for tables."""
    experiments, found = registry.experiments(), {}
    for domain in (domain for domain in registry.shipped_domains() if not domain.reserve_for):
        found[prefix := domain.name.replace("-", "_")] = Argument(None, domain)
        for name, each in experiments.items():
            if isinstance(domain.stimuli, each.on):
                found[f"{prefix}_{name}"] = Argument(each, domain)
    return found | {name: Argument(each, None) for name, each in experiments.items()}


def declared(claim: Claim) -> list[tuple[Experiment, Domain | None]]:
    """The tables that its arguments name, each with its shipped domain, or None for the one under test."""
    known = arguments()
    named = (known[name] for name in claim.parameters if name in known)
    return [(experiment, domain) for experiment, domain in named if experiment]


def own_experiments(claim: Claim) -> list[Experiment]:
    """Those that it names on the domain under test."""
    return [experiment for experiment, domain in declared(claim) if not domain]


class Tables:
    """For one claim on one domain, and on one model or across several. A table is fetched when it is first read."""

    def __init__(self, fetch: Callable[[Source], Summary], domain: Domain, model: str | Sequence[str]) -> None:
        self._fetch, self.domain, self._model = fetch, domain, model
        self.summaries: dict[Source, Summary] = {}
        self.figures: dict[tuple[Source, Place], Any] = {}
        self.failure: Exception | None = None  # in fetching, which says nothing of the claim

    def argument(self, name: str) -> Any:
        experiment, domain = arguments()[name]

        def on(model: str) -> Any:
            def view(each: Experiment) -> Figures:
                return self._view(Source(model, domain or self.domain, each))

            return view(experiment) if experiment else _AnyExperiment(view)

        return on(self._model) if isinstance(self._model, str) else {model: on(model) for model in self._model}

    def _view(self, source: Source) -> Figures:
        def notice(place: Place, value: Any) -> None:
            self.figures.setdefault((source, place), value)

        return Figures(lambda: self._summary(source), notice)

    def _summary(self, source: Source) -> Summary:
        if source not in self.summaries:
            try:
                self.summaries[source] = self._fetch(source)
            except Exception as failure:
                self.failure = failure
                raise
        if evidence := source.experiment.evidence(self.summaries[source]):
            require(not evidence.too_little, str(evidence.too_little))
        return self.summaries[source]


class _AnyExperiment:
    def __init__(self, view: Callable[[Experiment], Figures]) -> None:
        self._view = view

    def __getattr__(self, name: str) -> Figures:
        if name not in (known := registry.experiments()):
            raise AttributeError(f"there is no experiment {name!r}")
        return self._view(known[name])
