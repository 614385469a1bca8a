"""Download from the Hugging Face hub, with errors that say what to do."""

from typing import Any

from huggingface_hub import errors, snapshot_download
from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

from opclaims.errors import ModelError, first_line


def download(name: str, patterns: tuple[str, ...], **options: Any) -> Any:
    repository, _, revision = name.partition("@")
    try:
        with disable_progress_bars():
            return snapshot_download(
                repository, revision=revision or None, allow_patterns=list(patterns), ignore_patterns=["*/*"], **options
            )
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
