"""Find a model's or tokenizer's files, on the hub or on disk, and say exactly what they hold."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from opclaims.digests import digest, file_digest
from opclaims.engine.hub import download
from opclaims.errors import ModelError, first_line
from opclaims.stimuli.files import parse_json, read_text
from opclaims.stimuli.tokens import Tokenizer

WEIGHT_FILES = ("config.json", "model*.safetensors", "model.safetensors.index.json")
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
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
    commit: str | None = None  # on the hub

    @cached_property
    def base(self) -> "Checkpoint":
        """The model that a PEFT adapter was trained on; for anything else, itself."""
        if not self.is_adapter:
            return self
        config = self.config("adapter_config.json")
        if not (self.folder / "adapter_model.safetensors").is_file():
            raise ModelError(f"{self.name} has no adapter_model.safetensors; pickled weights are never loaded")
        base = locate("@".join(filter(None, [config.get("base_model_name_or_path"), config.get("revision")])))
        if base.is_adapter:
            raise ModelError(f"the base model of the adapter {self.name} is itself an adapter")
        return base

    @property
    def is_adapter(self) -> bool:
        return (self.folder / "adapter_config.json").is_file()

    @cached_property
    def weights_digest(self) -> str:
        """Of the base model, for an adapter."""
        if not any(self.base.folder.glob("*.safetensors")):
            raise ModelError(f"{self.base.name} has no .safetensors weights; pickled weights are never loaded")
        return self.base._digest((*WEIGHT_FILES, "*.safetensors"))

    @cached_property
    def adapter_digest(self) -> str | None:
        return self._digest(ADAPTER_FILES) if self.is_adapter else None

    @cached_property
    def tokenizer_digest(self) -> str:
        return self._with_tokenizer._digest(TOKENIZER_FILES)

    @property
    def parameter_count(self) -> int:
        from safetensors import SafetensorError, safe_open

        count = 0
        for path in self.base._files(("model*.safetensors",)):
            try:
                with safe_open(path, framework="numpy") as file:
                    count += sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
            except SafetensorError as error:
                raise ModelError(f"{path} is damaged: {first_line(error)}") from None
        return count

    def config(self, name: str = "config.json") -> dict[str, Any]:
        config = parse_json(read_text(self.folder / name), self.folder / name)
        if not isinstance(config, dict):
            raise ModelError(f"{self.folder / name} is not a configuration")
        return config

    def load_tokenizer(self) -> Tokenizer:
        from transformers import AutoTokenizer

        source = self._with_tokenizer
        if not source._files(TOKENIZER_FILES):
            raise ModelError(f"{self.name} has no tokenizer files; name a tokenizer with --tokenizer")
        try:
            return Tokenizer(AutoTokenizer.from_pretrained(source.folder, trust_remote_code=False))
        except Exception as error:
            raise ModelError(f"cannot load the tokenizer of {self.name}: {first_line(error)}") from None

    @property
    def _with_tokenizer(self) -> "Checkpoint":
        return self if self._files(TOKENIZER_FILES) else self.base

    def _files(self, patterns: tuple[str, ...]) -> list[Path]:
        files = (file for file in sorted(self.folder.iterdir()) if file.is_file())
        return [file for file in files if any(fnmatch(file.name, pattern) for pattern in patterns)]

    def _digest(self, patterns: tuple[str, ...]) -> str:
        """By content, so that a local copy of a hub model is recognised."""
        return digest({file.name: self._content(file) for file in self._files(patterns)})

    def _content(self, file: Path) -> str:
        blob = file.resolve().name  # the hub's cache names a large file by its SHA-256
        return blob if self.commit and re.fullmatch("[0-9a-f]{64}", blob) else file_digest(file)


def locate(name: str, patterns: tuple[str, ...] = MODEL_FILES) -> Checkpoint:
    """A local folder, or `id` or `id@revision` on the hub, whose files matching `patterns` are then fetched."""
    if name and (folder := Path(name).expanduser()).is_dir():
        return Checkpoint(name, folder.absolute())
    found = Path(download(name, patterns))
    return Checkpoint(name, found, commit=found.name)


def bytes_to_fetch(name: str) -> int:
    """What `locate` would download. It asks the hub for each file, so it also finds a gated or unknown model."""
    if Path(name).expanduser().is_dir():
        return 0
    with suppress(ModelError):
        if any(Path(download(name, MODEL_FILES, local_files_only=True)).glob("*.safetensors")):
            return 0
    return sum(file.file_size or 0 for file in download(name, MODEL_FILES, dry_run=True) if file.will_download)
