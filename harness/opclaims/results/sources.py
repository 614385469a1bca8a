"""Where a study's model comes from: files, which can be hashed, or memory, which cannot."""

import gc
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opclaims.catalog.subject import Subject
from opclaims.digests import digest
from opclaims.engine import layouts
from opclaims.engine.spreading import Spread
from opclaims.errors import OpclaimsError
from opclaims.folders import cache_folder
from opclaims.results import provenance
from opclaims.results.activations import disk_store
from opclaims.results.cache import Cache
from opclaims.results.code import code_digest, value_digest
from opclaims.results.progress import Progress
from opclaims.stimuli.tokens import Tokenizer
from opclaims.terms import Executor
from opclaims.twins import Twin
from opclaims.writing import write_text

if TYPE_CHECKING:
    from opclaims.engine.checkpoint import Checkpoint
    from opclaims.engine.model import Model

_PARTS = "parts of the activations"


@dataclass
class SavedModel:
    """On the hub or in a folder. Nothing is fetched or loaded before it is needed."""

    name: str
    cache: Cache
    progress: Progress
    tokenizer: str | None = None
    base: str | None = None
    device: str | None = None
    dtype: str | None = None
    chunk_size: int | None = None
    engine: Executor | None = None
    spread: Spread | None = None
    worker: int = 0  # this process's place among the run's on this machine
    seed: int = 0
    rivals: list["SavedModel"] = field(default_factory=list, repr=False)  # never in memory together with it
    failure: OpclaimsError | None = None  # so that a model that cannot be fetched or loaded is tried once
    _measured: set[str] = field(default_factory=set)

    @cached_property
    def subject(self) -> Subject:
        return Subject(
            partial(self._attempt, self._load),
            lambda: self._attempt(self._tokenizer_files.load_tokenizer),
            disk_store(self.cache, lambda: self.setup),
            self.seed,
            self.progress.counter(_PARTS),
        )

    @cached_property
    def checkpoint(self) -> "Checkpoint":
        from opclaims.engine.checkpoint import locate

        with self.progress.during(f"fetching {self.name}"):
            return self._attempt(partial(locate, self.name, base=self.base))

    @cached_property
    def device_and_dtype(self) -> tuple[str, str]:
        from opclaims.engine import devices

        return devices.choose(self.device, self.dtype, self.worker)

    @cached_property
    def setup(self) -> dict[str, Any]:
        """Everything but the data and the code that can change a measurement."""
        digests = self._attempt(lambda: self._digests() | {"tokenizer": self._tokenizer_files.tokenizer.digest})
        choices = {"engine": self.engine, "spread": self.spread and repr(self.spread), "layouts": _own_layouts()}
        machinery = _machinery(*self.device_and_dtype, self.checkpoint)
        return digests | machinery | {name: choice for name, choice in choices.items() if choice}

    @property
    def executor(self) -> str:
        """The one that it had when it was last loaded, by this run or by one that filled the cache."""
        return self._executor_note.read_text(errors="replace") if self._executor_note.is_file() else ""

    @property
    def revision(self) -> str:
        """The hub's commit, by which its cache names the folder."""
        folders = [self.checkpoint.folder, *self.checkpoint.folder.parents]
        return next((at.name for at in folders if at.parent.name == "snapshots" and len(at.name) == 40), "")

    @property
    def _executor_note(self) -> Path:
        return cache_folder() / "executors" / digest(self.setup)

    def stored(self, key: Callable[[], str], measure: Callable[[], bytes]) -> tuple[bytes, bool]:
        """A table, and whether it was measured before this study."""
        name = f"{key()}.parquet"

        def make() -> Callable[[Path], object]:
            self._measured.add(name)
            return partial(Path.write_bytes, data=measure())

        return self.cache.fetch(name, make).read_bytes(), name not in self._measured

    def release(self) -> None:
        if vars(self.subject).pop("model", None):
            gc.collect()

    @cached_property
    def _tokenizer_files(self) -> "Checkpoint":
        from opclaims.engine.checkpoint import TOKENIZER_FILES, locate

        return locate(self.tokenizer, (*TOKENIZER_FILES, "config.json")) if self.tokenizer else self.checkpoint

    def twin(self, kind: Twin) -> "SavedModel":
        twin = _Twin(**{each.name: getattr(self, each.name) for each in fields(self)}, kind=kind)
        twin.rivals, twin.checkpoint = [self], self.checkpoint
        self.rivals.append(twin)
        return twin

    def _load(self) -> "Model":
        for rival in self.rivals:
            rival.release()
        gc.collect()  # the weights of a study that was dropped
        _ = self.setup
        model = self._weights()
        write_text(self._executor_note, model.executor + f", since {model.why_plain}" * bool(model.why_plain))
        return _tuned(model, self.chunk_size, self.progress)

    def _digests(self) -> dict[str, str]:
        return self.checkpoint.digests

    def _weights(self) -> "Model":
        from opclaims.engine.load import load_model

        return load_model(self.checkpoint, *self.device_and_dtype, self.spread, self.engine)

    def _attempt[Value](self, work: Callable[[], Value]) -> Value:
        if not self.failure:
            try:
                return work()
            except OpclaimsError as error:
                self.failure = type(error)(str(error))  # its traceback would keep the weights in memory
        raise self.failure.with_traceback(None)


@dataclass
class _Twin(SavedModel):
    """It depends on the configuration alone, so a model and its fine-tunes share its tables."""

    kind: Twin = Twin.UNTRAINED

    def _digests(self) -> dict[str, str]:
        code = code_digest("opclaims.engine.twins:twin_of")
        return {"weights": digest(self.kind, self.checkpoint.base.config(), self.seed, code)}

    def _weights(self) -> "Model":
        from opclaims.engine.load import load_twin

        folder, engine = self.checkpoint.base.folder, self.engine if self.kind is Twin.UNTRAINED else None
        return load_twin(folder, self.kind, self.seed, *self.device_and_dtype, self.spread, engine)


@dataclass
class ModelInMemory:
    """The user's own module. A hook or an attribute can change what it computes, so nothing is kept between tables."""

    module: Any
    tokenizer: Any
    progress: Progress
    chunk_size: int | None = None
    seed: int = 0
    engine: Executor | None = None
    executor = revision = ""

    @property
    def subject(self) -> Subject:
        from opclaims.engine.adoption import adopt

        return Subject(
            lambda: _tuned(adopt(self.module, borrowed=True, engine=self.engine), self.chunk_size, self.progress),
            lambda: Tokenizer(self.tokenizer),
            seed=self.seed,
            progress=self.progress.counter(_PARTS),
        )

    @property
    def setup(self) -> dict[str, Any]:
        dtype = str(self.module.dtype).removeprefix("torch.")
        return {"weights": "in memory", "tokenizer": "in memory"} | _machinery(str(self.module.device), dtype)

    def stored(self, key: Callable[[], str], measure: Callable[[], bytes]) -> tuple[bytes, bool]:
        return measure(), False

    def twin(self, kind: Twin) -> "ModelInMemory":
        """On the CPU, since the user's model keeps its place."""
        from opclaims.engine.twins import twin_of

        return replace(self, module=twin_of(self.module.config, kind, self.setup["dtype"], self.seed))

    def release(self) -> None:
        pass


def _machinery(device: str, dtype: str, checkpoint: "Checkpoint | None" = None) -> dict[str, Any]:
    from opclaims.engine import devices

    needs = (checkpoint.is_adapter, "quantization_config" in checkpoint.base.config()) if checkpoint else ()
    return {"dtype": dtype, "device": devices.describe(device), "libraries": provenance.libraries(*needs)}


def _own_layouts() -> str:
    return value_digest(layouts.registered) if layouts.registered else ""


def _tuned(model: "Model", chunk_size: int | None, progress: Progress) -> "Model":
    model.budget.chunk_size = chunk_size or model.budget.chunk_size
    model.progress = progress.counter("variants in this step")
    return model
