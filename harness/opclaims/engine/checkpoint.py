"""Find a model's or tokenizer's files, on the hub or on disk, and say exactly what they hold."""

import re
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from huggingface_hub import errors, snapshot_download
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from opclaims.digests import digest, file_digest
from opclaims.errors import ModelError, first_line
from opclaims.stimuli.tokens import Tokenizer

WEIGHT_FILES = ("config.json", "model*.safetensors", "model.safetensors.index.json")
TOKENIZER_FILES = (
    "tokenizer*",
    "vocab.*",
    "merges.txt",
    "*.model",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.*",
)


@dataclass
class Checkpoint:
    name: str
    folder: Path
    commit: str | None = None  # on the hub

    @cached_property
    def weights_digest(self) -> str:
        if not any(self.folder.glob("*.safetensors")):
            raise ModelError(f"{self.name} has no .safetensors weights; pickled weights are never loaded")
        return self._digest((*WEIGHT_FILES, "*.safetensors"))

    @cached_property
    def tokenizer_digest(self) -> str:
        return self._digest(TOKENIZER_FILES)

    def load_tokenizer(self) -> Tokenizer:
        from transformers import AutoTokenizer

        if not self._files(TOKENIZER_FILES):
            raise ModelError(f"{self.name} has no tokenizer files; name a tokenizer with --tokenizer")
        try:
            return Tokenizer(AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False))
        except Exception as error:
            raise ModelError(f"cannot load the tokenizer of {self.name}: {first_line(error)}") from None

    def _files(self, patterns: tuple[str, ...]) -> list[Path]:
        files = (file for file in sorted(self.folder.iterdir()) if file.is_file())
        return [file for file in files if any(fnmatch(file.name, pattern) for pattern in patterns)]

    def _digest(self, patterns: tuple[str, ...]) -> str:
        """By content, so that a local copy of a hub model is recognised."""
        return digest({file.name: self._content(file) for file in self._files(patterns)})

    def _content(self, file: Path) -> str:
        blob = file.resolve().name  # the hub's cache names a large file by its SHA-256
        return blob if self.commit and re.fullmatch("[0-9a-f]{64}", blob) else file_digest(file)


def locate(name: str, patterns: tuple[str, ...] = WEIGHT_FILES + TOKENIZER_FILES) -> Checkpoint:
    """A local folder, or `id` or `id@revision` on the hub, whose files matching `patterns` are then fetched."""
    if (folder := Path(name).expanduser()).is_dir():
        return Checkpoint(name, folder.absolute())
    repository, _, revision = name.partition("@")
    try:
        with disable_progress_bars():
            found = snapshot_download(
                repository, revision=revision or None, allow_patterns=list(patterns), ignore_patterns=["*/*"]
            )
    except Exception as error:
        raise ModelError(f"cannot fetch {name}: {_cause(error)}") from None
    return Checkpoint(name, Path(found), commit=Path(found).name)


def _cause(error: Exception) -> str:
    if isinstance(error, errors.HFValidationError):
        return "it is neither a folder nor a hub id"
    if isinstance(error, errors.GatedRepoError):
        return "it is gated. Accept its licence on huggingface.co, then set HF_TOKEN"
    if isinstance(error, errors.RevisionNotFoundError):
        return "the hub has no such revision"
    if isinstance(error, errors.RepositoryNotFoundError):
        return "no such folder, and no such model on the hub. If it is private, set HF_TOKEN"
    if status := getattr(getattr(error.__cause__ or error, "response", None), "status_code", None):
        return f"the hub answered {status}. The model may be unknown, private or gated (set HF_TOKEN)"
    if isinstance(error, errors.LocalEntryNotFoundError):
        return "the hub cannot be reached (no network, or offline mode), and the model is not in the local cache"
    return first_line(error)
