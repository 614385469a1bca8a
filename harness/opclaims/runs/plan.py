"""What a run is asked to do."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from opclaims.catalog import registry
from opclaims.catalog.experiments import Experiment, resolved
from opclaims.catalog.papers import Job, Paper
from opclaims.errors import OpclaimsError
from opclaims.names import slug
from opclaims.records.baselines import Baselines
from opclaims.records.tolerances import Tolerances
from opclaims.results import preflight
from opclaims.results.models import choose_models
from opclaims.results.sources import SavedModel
from opclaims.results.study import Study
from opclaims.results.tables import Table
from opclaims.stimuli.domains import Domain
from opclaims.terms import Scale
from opclaims.twins import Twin


class Plan:
    """Making one reads and checks every data file, and loads no model."""

    def __init__(
        self,
        options: Mapping[str, Any],
        run: str,
        progress: TextIO | None = None,
        worker: int = 0,
        markers: Collection[str] = (),
        compares: bool = False,
    ) -> None:
        """A run that `compares` with snapshots keeps their prompts, even to record, since it may record only some."""
        if options.get("chunk-size", 1) < 1:
            raise OpclaimsError("--chunk-size must be at least 1")
        self.options, self.run, self.markers, self.progress = options, run, markers, progress
        self.folder: Path = options.get("results", Path("results")).absolute() / run
        self.gate: str = options.get("gate", "claims")
        self.tolerances = Tolerances.parse(options.get("tolerance", ()))
        root = options.get("snapshot-root", Path("snapshots")).absolute()
        self.baselines = Baselines(root, "snapshot-root" not in options, options.get("baseline"))
        named = _named_domains(options)
        self.names_data = bool(named)
        self.domains = named or {paper: paper.shipped for paper in registry.papers()}
        extras = registry.extras()
        self.files = {name: path for name in extras if (path := options.get(name.replace("_", "-")))}
        for name, path in self.files.items():
            extras[name].read(path)  # now, so that a bad file stops the run before any measuring
        as_given = ("tokenizer", "base", "device", "dtype", "chunk-size", "engine", "device-map", "max-memory")
        settings: dict[str, Any] = {name.replace("-", "_"): options.get(name) for name in as_given} | {
            "scale": self.baselines.other_scale(Scale(options["scale"]) if "scale" in options else None),
            "seed": options.get("seed", 0),
        }
        self.studies = [
            Study(choice, cache="no-cache" not in options, progress=progress, run=run, worker=worker, **settings)
            for choice in choose_models(options.get("model", []), options.get("as", []))
        ]
        for study in self.studies if compares else ():
            study.baseline_prompt = partial(self.baselines.prompt, study)

    @property
    def only_compares(self) -> bool:
        """Whether the gate is on a change from the baseline, so that a refutation alone fails nothing."""
        return self.gate != "claims"

    @property
    def all_domains(self) -> list[Domain]:
        return list({domain.folder: domain for own in self.domains.values() for domain in own}.values())

    def study_named(self, name: str) -> Study:
        """By its own name, or else by that of the paper's model that it is."""
        by_name = {study.choice.stands_for: study for study in reversed(self.studies)}
        return (by_name | {study.choice.name: study for study in self.studies})[name]

    def table(self, study: Study, experiment: Experiment, domain: Domain, twin: Twin | None = None) -> Table:
        """Weights are held for one model at a time."""
        for other in self.studies:
            if other is not study:
                other.release()
        return (study.twin(twin) if twin else study).table(experiment, domain, **self._files_of([experiment]))

    def folder_of(self, domain: Domain, experiments: Iterable[Experiment]) -> str:
        """Where results that rest on these experiments go. Those on a user's own extra files are kept apart."""
        return domain.folder + "".join(f"+{slug(path)}" for path in self._files_of(experiments).values())

    def readings(self, study: Study) -> list[str]:
        """How the user's own files were read."""
        own = (domain for domain in self.all_domains if not domain.shipped)
        return [f"{domain.name}: {domain.at_scale(study.scale).stimuli.outline()}" for domain in own]

    def preflight(self, studies: Iterable[Study]) -> list[str]:
        """What the user should know before the wait. A model with a problem fails later, and the others still run."""
        if not (models := {study: study.source for study in studies if isinstance(study.source, SavedModel)}):
            return []
        problems = [f"cannot measure {problem}" for problem in preflight.problems(list(models.values()))]
        storage = preflight.storage_notice(sum(map(self.storage, models)))
        return [*problems, *filter(None, [storage, preflight.device_notice(self.options.get("device"))])]

    def storage(self, study: Study) -> int:
        """The most bytes that a whole run on it puts in the cache."""
        if not (isinstance(study.source, SavedModel) and (shape := preflight.shape_of(study.source))):
            return 0
        return sum(
            resolved(paper.storage)(Job(*shape, study.scale, [at.at_scale(study.scale) for at in own], self.markers))
            for paper, own in self.domains.items()
            if paper.storage and study.choice.runs(paper)
        )

    def _files_of(self, experiments: Iterable[Experiment]) -> dict[str, Path]:
        used = {extra.name for experiment in experiments for extra in experiment.all_extras()}
        return {name: path for name, path in self.files.items() if name in used}


def _named_domains(options: Mapping[str, Any]) -> dict[Paper, list[Domain]]:
    """Naming the data of one paper leaves the others out."""
    named = {
        paper: list({domain.folder: domain for domain in paper.domains(**given)}.values())
        for paper in registry.papers()
        if (given := {name.replace("-", "_"): options[name] for name in paper.options if name in options})
    }
    # Claims choose domains by name, so a user's file that shares one goes by its folder.
    own = [domain for domains in named.values() for domain in domains if not domain.shipped]
    taken = Counter(domain.name for domain in [*own, *registry.shipped_domains()])
    return {
        paper: [replace(at, name=at.folder) if at in own and taken[at.name] > 1 else at for at in domains]
        for paper, domains in named.items()
    }
