"""One model under one set of settings: each experiment is measured once, or read from the cache."""

import copy
import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, get_args
from weakref import WeakKeyDictionary

from opclaims.catalog import registry
from opclaims.catalog.experiments import Experiment
from opclaims.catalog.papers import Paper
from opclaims.catalog.subject import Subject
from opclaims.digests import digest
from opclaims.engine.spreading import Spread
from opclaims.errors import OpclaimsError
from opclaims.folders import cache_folder
from opclaims.judging.claims import Claim, claims_in
from opclaims.judging.findings import Jury, findings_in
from opclaims.judging.tables import Fetch, Source
from opclaims.results.cache import Cache
from opclaims.results.code import code_digest, value_digest
from opclaims.results.models import ModelChoice, choose_models
from opclaims.results.progress import Progress
from opclaims.results.sources import ModelInMemory, SavedModel
from opclaims.results.tables import Table, as_parquet, found_in
from opclaims.stimuli.domains import Domain
from opclaims.summaries import Found
from opclaims.terms import Executor, Scale
from opclaims.twins import Twin

if TYPE_CHECKING:
    import pandas as pd


class Study:
    def __init__(
        self,
        model: Any,
        *,
        tokenizer: Any = None,
        base: str | None = None,
        scale: str | None = None,
        device: str | None = None,
        dtype: str | None = None,
        chunk_size: int | None = None,
        engine: Executor | None = None,
        device_map: Any = None,
        max_memory: Any = None,
        seed: int = 0,
        cache: bool = True,
        progress: TextIO | None = None,
        run: str | None = None,
        worker: int = 0,
    ) -> None:
        """`model` is a hub id, a folder, or a transformers model with its `tokenizer`.

        The options are those of the command line. Studies of one `run` share their work even without the cache.
        """
        if not isinstance(seed, int) or not 0 <= seed < 2**31:
            raise OpclaimsError(f"the seed is a whole number from 0 to {2**31 - 1}, not {seed!r}")
        if engine not in (None, *get_args(Executor)):
            raise OpclaimsError(f"the engine is {' or '.join(get_args(Executor))}, not {engine!r}")
        if (spread := Spread.parse(device_map, max_memory)) and device:
            raise OpclaimsError("give a device or a device map, not both")
        self.seed, self._progress = seed, Progress(progress)
        self.source: SavedModel | ModelInMemory
        if isinstance(model, str | os.PathLike | ModelChoice):
            if not isinstance(tokenizer, str | os.PathLike | None):
                raise OpclaimsError("with a saved model, name the tokenizer too: its hub id or folder")
            self.choice = model if isinstance(model, ModelChoice) else _one_model(os.fspath(model))
            store = Cache(cache_folder(), "" if cache else run or uuid.uuid4().hex)
            tokenizer, base = (os.fspath(name) if name else None for name in (tokenizer, base))
            machinery = device, dtype, chunk_size, engine, spread
            self.source = SavedModel(self.choice.name, store, self._progress, tokenizer, base, *machinery, worker, seed)
        else:
            if not callable(tokenizer) or base or device or dtype or spread:
                raise OpclaimsError(
                    "a model in memory is measured as it is: give its tokenizer, and no device or dtype"
                )
            self.choice = ModelChoice(f"{type(model).__name__} in memory")
            self.source = ModelInMemory(model, tokenizer, self._progress, chunk_size, seed, engine)
        if scale not in (None, *Scale):
            raise OpclaimsError(f"the scale is {' or '.join(Scale)}, not {scale!r}")
        self.scale = Scale(scale or ("paper" if self.choice.stands_for else "quick"))
        self.baseline_prompt: Callable[[Domain], str | None] = lambda domain: None  # to be used, and not chosen
        self._trained: Study | None = None  # a twin's model
        self._prompted: dict[Domain, Domain] = {}
        self._twins: dict[Twin, Study] = {}
        self._token_ids: WeakKeyDictionary[Subject, dict[str, dict[str, str]]] = WeakKeyDictionary()

    @property
    def subject(self) -> Subject:
        """The model and its tokenizer."""
        return self.source.subject

    def release(self) -> None:
        """Free the weights. They are loaded again if they are needed."""
        self.source.release()
        self._drop_twins()

    def twin(self, kind: Twin) -> "Study":
        """A study with the same tokenizer, prompts and settings, of a network that has learnt nothing."""
        if kind not in self._twins:
            twin = self._twins[kind] = copy.copy(self)
            twin.choice, twin.source, twin._twins = ModelChoice(kind.value), self.source.twin(kind), {}
            twin._trained = self
        return self._twins[kind]

    def findings(self) -> "pd.DataFrame":
        """The outcome of every paper's findings, on its shipped data."""
        import pandas as pd

        @cache
        def fetch(source: Source) -> Found:
            return (
                (self.twin(source.model) if isinstance(source.model, Twin) else self)
                .table(source.experiment, source.domain)
                .found
            )

        rows = []
        for paper in registry.papers():
            jury = self.jury(paper, claims_in(paper.claims), fetch)
            for finding in findings_in(paper.claims):
                about = {
                    "id": finding.id,
                    "paper": paper.name,
                    "model": self.choice.name,
                    "statement": finding.statement,
                }
                rows += [about | jury.conclude(finding, at).in_words() for at in paper.shipped if finding.suits(at)]
        self._drop_twins()
        return pd.DataFrame(rows)

    def jury(self, paper: Paper, claims: Sequence[Claim], fetch: Fetch) -> Jury:
        return Jury(claims, fetch, self.choice.name, self.choice.stands_for, self.scale, paper.models)

    def prompted(self, domain: Domain) -> Domain:
        """The domain as this model is asked it."""
        if self._trained:
            return self._trained.prompted(domain)
        if domain.prompts and domain not in self._prompted:
            self._prompted[domain] = domain.under(*self._prompt_for(domain))
        return self._prompted.get(domain, domain)

    def table(self, experiment: Experiment | str, domain: Domain | str | os.PathLike[str], /, **settings: Any) -> Table:
        """`domain` may be a shipped one's name, or a file. `settings` are the experiment's own, or its extra files."""
        if isinstance(experiment, str):
            experiment = registry.experiment_named(experiment)
        if not isinstance(domain, Domain):
            domain = _domain(os.fspath(domain), experiment)
        files = {at.name: Path(settings[at.name]) for at in experiment.all_extras() if at.name in settings}
        changed = experiment.changed_settings({name: at for name, at in settings.items() if name not in files})
        return self._table(self.subject, experiment, self.prompted(domain).at_scale(self.scale), files, changed)

    def _prompt_for(self, domain: Domain) -> tuple[str, str]:
        """Its name, and why."""
        if kept := self.baseline_prompt(domain):
            return kept, "as in the baseline"
        choosers = filter(None, (paper.prompt_chooser for paper in registry.papers()))
        chooser = next(each for each in choosers if each.suits(domain.stimuli))
        summary = self._table(self.subject, chooser, domain.at_scale(self.scale), {}, {}).summary
        return summary["chosen"], "; ".join(chooser.notes(domain.name, summary))

    def _drop_twins(self) -> None:
        while self._twins:
            self._twins.popitem()[1].release()

    def _table(
        self,
        subject: Subject,
        experiment: Experiment,
        domain: Domain,
        files: Mapping[str, Path],
        settings: Mapping[str, object],
    ) -> Table:
        if not experiment.suits(domain.stimuli):
            raise OpclaimsError(f"{experiment.name} does not run on {domain.name}: it needs {experiment.wants}")
        earlier = {used.name: self._table(subject, used, domain, files, {}).summary for used in experiment.uses}
        extras, setup = read_extras(experiment, files), self.source.setup
        known = self._token_ids.setdefault(subject, {})
        if domain.digest not in known:
            known[domain.digest] = domain.stimuli.fingerprints(subject.tokenizer)
        token_ids = known[domain.digest]
        origin = {
            **setup,
            "scale": str(self.scale),
            "seed": self.seed,
            "data": data_digest(domain, extras),
            "token_ids": digest(token_ids),
        }

        def key() -> str:
            code = code_digest(experiment.function), value_digest([type(domain.stimuli), extras, settings])
            return digest(experiment.name, code, origin, earlier)

        def measure() -> bytes:
            with self._progress.during(f"measuring {experiment.name} on {domain.name}, {self.choice.name}"):
                return as_parquet(
                    experiment.name, experiment(subject, domain.stimuli, self.scale, **extras, **earlier, **settings)
                )

        content, cached = self.source.stored(key, measure)
        origin |= {"settings": {name: repr(value) for name, value in settings.items()}} if settings else {}
        origin |= {"prompt": domain.prompt} if domain.prompt else {}
        return Table(experiment.name, domain.name, found_in(content), origin, token_ids, content, cached)


def read_extras(experiment: Experiment, files: Mapping[str, Path]) -> dict[str, object]:
    return {extra.name: extra.read(files.get(extra.name, extra.default)) for extra in experiment.extras}


def data_digest(domain: Domain, extras: Mapping[str, object]) -> str:
    """Of all the stimuli that an experiment reads. Snapshots record it, so its recipe must not change."""
    return digest(domain.digest, repr(extras))


def _one_model(name: str) -> ModelChoice:
    if len(choices := choose_models([name])) > 1:
        raise OpclaimsError(f"a study is of one model, and {name} means {', '.join(at.name for at in choices)}")
    return choices[0]


def _domain(name: str, experiment: Experiment) -> Domain:
    shipped = registry.shipped_domains()
    if found := next((domain for domain in shipped if domain.name == name), None):
        return found
    for paper in registry.papers():
        if paper.read and Path(name).expanduser().exists() and any(at.on is experiment.on for at in paper.experiments):
            return paper.read(Path(name).expanduser())
    suitable = ", ".join(domain.name for domain in shipped if experiment.suits(domain.stimuli))
    raise OpclaimsError(f"{name} is neither a file that {experiment.name} can read nor a shipped domain ({suitable})")
