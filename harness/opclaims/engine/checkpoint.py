"""Find a model's or tokenizer's files, on the hub or on disk, and say exactly what they hold."""

import math
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from opclaims.digests import digest
from opclaims.engine import weight_files
from opclaims.engine.contents import Contents
from opclaims.engine.hub import download, download_sizes
from opclaims.errors import ModelError, cause
from opclaims.stimuli.tokens import Tokenizer

WEIGHT_FILES = ("config.json", "model*.safetensors", weight_files.INDEX)
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
PICKLED_FILES = ("pytorch_model*.bin", weight_files.PICKLED[1], "adapter_model.bin")  # fetched only for want of others
TOKENIZER_FILES = (
    "tokenizer*",
    "vocab.*",
    "merges.txt",
    "*.model",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
)
MODEL_FILES = WEIGHT_FILES + ADAPTER_FILES + TOKENIZER_FILES


@dataclass
class Checkpoint:
    name: str
    folder: Path
    chosen_base: str | None = None  # for an adapter, in place of the model that it names

    @cached_property
    def is_adapter(self) -> bool:
        return (self.folder / ADAPTER_FILES[0]).is_file()

    @cached_property
    def base(self) -> "Checkpoint":
        """Whose weights are loaded. An adapter goes on those beside it, if there are any."""
        if not self.is_adapter:
            if self.chosen_base:
                raise ModelError(f"--base is for an adapter, and {self.name} has no {ADAPTER_FILES[0]}")
            return self
        if not self.adapter_file.is_file():
            raise ModelError(f"{self.name} has {ADAPTER_FILES[0]}, and no {ADAPTER_FILES[1]} or {PICKLED_FILES[-1]}")
        if self.chosen_base:
            return locate(self.chosen_base)
        return self if weight_files.weight_files(self.folder) else self.named_base

    @property
    def adapter_file(self) -> Path:
        """The one that peft reads."""
        return safe if (safe := self.folder / ADAPTER_FILES[1]).is_file() else self.folder / PICKLED_FILES[-1]

    @property
    def may_be_merged(self) -> bool:
        """Whether the weights lie beside the adapter, and so may hold it already."""
        return self.is_adapter and self.base is self

    @cached_property
    def named_base(self) -> "Checkpoint":
        """The model that the adapter says it was trained on."""
        config = self.config(ADAPTER_FILES[0])
        try:
            base = locate("@".join(filter(None, [config.get("base_model_name_or_path"), config.get("revision")])))
            if base.is_adapter:
                raise ModelError(f"its base, {base.name}, holds an adapter too")
        except ModelError as error:
            if weight_files.weight_files(self.folder):
                raise self.undecided(str(error)) from None
            raise ModelError(f"{error}. Name the base of the adapter {self.name} with --base") from None
        return base

    def undecided(self, why: str) -> ModelError:
        return ModelError(
            f"{self.name} holds weights and an adapter, which may or may not be merged into them: {why}. "
            f"To add the adapter to them give --base {self.name}; to measure them alone, move {ADAPTER_FILES[0]} away"
        )

    @cached_property
    def weights(self) -> Contents:
        """The folder's own. An adapter's arrival counts as a change, since transformers would apply it."""
        return Contents(self.name, lambda: self.weight_files + self._files(ADAPTER_FILES[:1]))

    @cached_property
    def adapter(self) -> Contents:
        return Contents(self.name, lambda: self._files((ADAPTER_FILES[0], self.adapter_file.name)))

    @cached_property
    def tokenizer(self) -> Contents:
        return Contents(self._with_tokenizer.name, lambda: self._with_tokenizer._files(TOKENIZER_FILES))

    @property
    def digests(self) -> dict[str, str]:
        """Of every file that decides the weights."""
        found = {"weights": self.base.weights.digest}
        if self.may_be_merged:
            return found | {"adapter": digest(self.adapter.digest, self.named_base.weights.digest)}
        return found | {"adapter": self.adapter.digest} if self.is_adapter else found

    @property
    def weight_files(self) -> list[Path]:
        if not (files := weight_files.weight_files(self.folder)):
            formats = f"{weight_files.SINGLE}, {weight_files.PICKLED[0]} or their shards"
            raise ModelError(f"{self.name} has no config.json with {formats}")
        return files

    @property
    def parameter_count(self) -> int:
        return sum(map(math.prod, weight_files.shapes(self.base.weight_files).values()))

    def config(self, name: str = "config.json") -> dict[str, Any]:
        return weight_files.read_config(self.folder / name)

    def load_tokenizer(self) -> Tokenizer:
        from transformers import AutoTokenizer

        source = self._with_tokenizer
        if not source._files(TOKENIZER_FILES):
            raise ModelError(f"{self.name} has no tokenizer files; name a tokenizer with --tokenizer")
        with self.tokenizer.unchanged():
            try:
                return Tokenizer(AutoTokenizer.from_pretrained(source.folder, trust_remote_code=False))
            except Exception as error:
                raise ModelError(f"cannot load the tokenizer of {self.name}: {cause(error)}") from None

    @cached_property
    def _with_tokenizer(self) -> "Checkpoint":
        if self._files(TOKENIZER_FILES):
            return self
        run = Checkpoint(str(self.folder.parent), self.folder.parent)  # a trainer may save it only there
        if self.folder.name.startswith("checkpoint-") and run._files(TOKENIZER_FILES):
            return run
        if not self.is_adapter:
            return self
        return self.named_base if self.may_be_merged else self.base

    def _files(self, patterns: tuple[str, ...]) -> list[Path]:
        files = (file for file in sorted(self.folder.iterdir()) if file.is_file())
        return [file for file in files if any(fnmatch(file.name, pattern) for pattern in patterns)]


def locate(name: str, patterns: tuple[str, ...] = MODEL_FILES, base: str | None = None) -> Checkpoint:
    """A local folder, or `id[/subfolder][@revision]` on the hub, whose files matching `patterns` are then fetched."""
    if name and (folder := Path(name).expanduser()).is_dir():
        return Checkpoint(name, folder.absolute(), base)
    if not (folder := download(name, patterns)).is_dir():
        raise ModelError(f"cannot fetch {name}: the repository has no model in that folder")
    if patterns is MODEL_FILES and not _has_weights(folder):
        shards = tuple(file.name for file in weight_files.weight_files(folder)) or PICKLED_FILES
        folder = download(name, shards)
    return Checkpoint(name, folder, base)


def bytes_to_fetch(name: str) -> int:
    """What `locate` would download. It asks the hub for each file, so it also finds a gated or unknown model."""
    if Path(name).expanduser().is_dir():
        return 0
    with suppress(ModelError):
        if _has_weights(download(name, MODEL_FILES, offline=True)):
            return 0
    sizes = download_sizes(name, MODEL_FILES)
    if not any(file.endswith(".safetensors") for file in sizes):
        sizes |= download_sizes(name, PICKLED_FILES)
    return sum(sizes.values())


def _has_weights(folder: Path) -> bool:
    files = weight_files.weight_files(folder) or [Checkpoint("", folder).adapter_file]
    return all(file.is_file() for file in files)
