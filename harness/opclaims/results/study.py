"""One model under one set of settings: each experiment is measured once, or read from the cache."""

import gc
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TextIO

from opclaims.digests import digest
from opclaims.errors import OpclaimsError
from opclaims.experiments.catalog import EXPERIMENTS
from opclaims.experiments.subject import Scale, Subject
from opclaims.results import provenance
from opclaims.results.activations import disk_store
from opclaims.results.cache import Cache, default_folder
from opclaims.results.models import ModelChoice, choose_models
from opclaims.results.progress import Progress
from opclaims.results.tables import Table, read_stored, table_saver
from opclaims.stimuli.domains import Domain
from opclaims.stimuli.extras import Extras
from opclaims.stimuli.nli import NliTask

if TYPE_CHECKING:
    from opclaims.engine.checkpoint import Checkpoint
    from opclaims.engine.model import Model

QUICK_PAIRS = 60  # of each NLI operation


@dataclass(frozen=True)
class Settings:
    """None means the default that `opclaims run --help` gives."""

    tokenizer: str | None = None
    scale: Scale | None = None
    device: str | None = None
    dtype: str | None = None
    chunk_size: int | None = None
    use_cache: bool = True
    extras: Extras = field(default_factory=Extras)
    run: str = field(default_factory=lambda: uuid.uuid4().hex)  # studies of one run share work even without the cache
    progress: TextIO | None = None
    worker: int = 0  # this process's place among the run's on this machine


class Study:
    _loaded: ClassVar[Subject | None] = None  # weights are held for one study at a time

    def __init__(self, model: ModelChoice | str, settings: Settings | None = None) -> None:
        self.choice = model if isinstance(model, ModelChoice) else choose_models([model])[0]
        self.settings = settings or Settings()
        self.scale = Scale(self.settings.scale or ("paper" if self.choice.stands_for else "quick"))
        self._cache = Cache(default_folder(), "" if self.settings.use_cache else self.settings.run)
        store = disk_store(self._cache, lambda: self.setup)
        self.subject = Subject(self._load, lambda: self.tokenizer_files.load_tokenizer(), store)
        self._progress = Progress(self.settings.progress)
        self._done: dict[tuple[str, ...], Any] = {}

    def table(self, experiment: str, domain: Domain) -> Table:
        if experiment not in EXPERIMENTS or EXPERIMENTS[experiment].paper != domain.paper:
            known = ", ".join(name for name, each in EXPERIMENTS.items() if each.paper == domain.paper)
            raise OpclaimsError(f"no experiment {experiment!r} runs on {domain.name}; these do: {known}")
        key = ("table", experiment, domain.folder, domain.digest)
        table: Table = self._once(key, partial(self._table, experiment, domain))
        return table

    def give_up(self, error: OpclaimsError) -> None:
        """Do not fetch the model: every table raises this instead."""
        self._done["checkpoint",] = error

    @property
    def checkpoint(self) -> "Checkpoint":
        from opclaims.engine.checkpoint import locate

        def fetch() -> "Checkpoint":
            with self._progress.during(f"fetching {self.choice.name}"):
                return locate(self.choice.name)

        found: Checkpoint = self._once(("checkpoint",), fetch)
        return found

    @property
    def tokenizer_files(self) -> "Checkpoint":
        from opclaims.engine.checkpoint import TOKENIZER_FILES, locate

        if not (name := self.settings.tokenizer):
            return self.checkpoint
        found: Checkpoint = self._once(("tokenizer",), partial(locate, name, (*TOKENIZER_FILES, "config.json")))
        return found

    @cached_property
    def device_and_dtype(self) -> tuple[str, str]:
        from opclaims.engine import devices

        return devices.choose(self.settings.device, self.settings.dtype, self.settings.worker)

    @property
    def dtype_and_scale(self) -> str:
        """The name of a folder under the model's."""
        return f"{self.device_and_dtype[1]}-{self.scale}"

    @cached_property
    def setup(self) -> dict[str, Any]:
        """Everything but the data and the code that can change a measurement."""
        from opclaims.engine import devices

        return {
            "weights": self.checkpoint.weights_digest,
            **({"adapter": self.checkpoint.adapter_digest} if self.checkpoint.is_adapter else {}),
            "tokenizer": self.tokenizer_files.tokenizer_digest,
            "dtype": self.device_and_dtype[1],
            "device": devices.describe(self.device_and_dtype[0]),
            "libraries": provenance.libraries(self.checkpoint.is_adapter),
        }

    def folder_of(self, domain: Domain, experiments: Sequence[str]) -> str:
        """Where results that rest on these experiments go, under the folder of the dtype and scale."""
        used = [extra for name in experiments for extra in EXPERIMENTS[name].extras]
        return domain.folder + self.settings.extras.suffix(used)

    def at_scale(self, domain: Domain) -> Domain:
        if isinstance(domain.stimuli, NliTask):
            return replace(domain, stimuli=domain.stimuli.first(self.scale.pick(QUICK_PAIRS, None)))
        return domain

    def data_digest(self, experiment: str, domain: Domain) -> str:
        """Of all the stimuli that the experiment reads. Snapshots record it, so its recipe must not change."""
        return digest(self.at_scale(domain).digest, repr(EXPERIMENTS[experiment].further_stimuli(self.settings.extras)))

    def _table(self, name: str, domain: Domain) -> Table:
        from opclaims.stimuli.fingerprints import fingerprints

        experiment = EXPERIMENTS[name]
        earlier = {used: self.table(used, domain).summary for used in experiment.uses}
        data, domain = self.data_digest(name, domain), self.at_scale(domain)
        fresh = []

        def make() -> Callable[[Path], None]:
            with self._progress.during(f"measuring {name} on {domain.name}, {self.choice.name}"):
                measurement = experiment.run(self.subject, domain, self.scale, self.settings.extras, **earlier)
            fresh.append(True)
            ids = self._once(("ids", domain.digest), lambda: fingerprints(domain.stimuli, self.subject.tokenizer))
            return table_saver(name, measurement, ids)

        code = provenance.code_digest(experiment.import_path, fingerprints.__module__, table_saver.__module__)
        key = digest(name, code, self.setup, self.scale, data, earlier)
        path = self._cache.fetch(f"{key}.parquet", make)
        summary, token_ids = read_stored(path)
        origin = {**self.setup, "scale": str(self.scale), "data": data, "token_ids": digest(token_ids)}
        folder = self.folder_of(domain, [name])
        return Table(name, domain.name, folder, summary, origin, token_ids, path, cached=not fresh)

    def _once(self, key: tuple[str, ...], work: Callable[[], Any]) -> Any:
        """Errors are remembered too, so that a model that cannot load is tried once."""
        if key not in self._done:
            try:
                self._done[key] = work()
            except OpclaimsError as error:
                self._done[key] = type(error)(str(error))  # its traceback would keep the weights in memory
        if isinstance(self._done[key], OpclaimsError):
            raise self._done[key].with_traceback(None)
        return self._done[key]

    def _load(self) -> "Model":
        from opclaims.engine.load import load_model

        if Study._loaded:
            vars(Study._loaded).pop("model", None)
            gc.collect()
        model: Model = self._once(("load",), partial(load_model, self.checkpoint, *self.device_and_dtype))
        del self._done["load",]  # only a failure is remembered here; the subject holds the weights
        Study._loaded, model.progress = self.subject, self._progress.update
        model.chunk_size = self.settings.chunk_size or model.chunk_size
        return model
