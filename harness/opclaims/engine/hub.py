"""Download from the Hugging Face hub, with errors that say what to do."""

import glob
import posixpath
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, snapshot_download
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from opclaims.errors import ModelError, first_line

# A mirror may ask for a wait of years, which overflows as the client connects. No argument overrides the variable.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def download(name: str, patterns: tuple[str, ...], offline: bool = False) -> Path:
    """The folder with these files."""
    return Path(_fetch(name, patterns, local_files_only=offline), _parts(name)[1])


def download_sizes(name: str, patterns: tuple[str, ...]) -> dict[str, int]:
    """The bytes of each file that are still to be fetched."""
    return {at.filename: (at.file_size or 0) * at.will_download for at in _fetch(name, patterns, dry_run=True)}


def _parts(name: str) -> tuple[str, str, str | None]:
    """The repository, a subfolder and the revision."""
    path, _, revision = name.partition("@")
    parts = path.split("/")
    if {".", ".."} & set(parts):
        return path, "", None
    return "/".join(parts[:2]), "/".join(parts[2:]), revision or None


def _fetch(name: str, patterns: tuple[str, ...], **options: Any) -> Any:
    repository, inside, revision = _parts(name)
    wanted, deeper = ([posixpath.join(glob.escape(inside), at) for at in own] for own in (patterns, ["*/*"]))
    try:
        with disable_progress_bars():
            return snapshot_download(
                repository, revision=revision, allow_patterns=wanted, ignore_patterns=deeper, **options
            )
    except errors.IncompleteSnapshotError as error:  # offline. transformers fetches only the files that it reads
        return error.snapshot_path
    except Exception as error:
        raise ModelError(f"cannot fetch {name}: {_cause(error)}") from None


def _cause(error: BaseException) -> str:
    if isinstance(error, errors.DryRunError) and error.__cause__:
        error = error.__cause__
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
    if isinstance(error, errors.LocalEntryNotFoundError | ConnectionError) or "Connect" in type(error).__name__:
        return "the hub cannot be reached (no network, or offline mode), and the model is not in the local cache"
    return first_line(error)
