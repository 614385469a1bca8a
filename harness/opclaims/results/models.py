"""Which models a run is about, and which of them are the papers' own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opclaims.errors import OpclaimsError
from opclaims.names import safe, slug
from opclaims.stimuli.domains import Paper

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

QWEN3_SMALL = "Qwen/Qwen3-1.7B"
QWEN3_LARGE = "Qwen/Qwen3-8B"
GEMMA2 = "google/gemma-2-9b"
PHI3 = "microsoft/Phi-3-mini-4k-instruct"
QWEN2 = "Qwen/Qwen2.5-3B-Instruct"
GEMMA3 = "google/gemma-3-4b-it"

PAPER_MODELS: dict[Paper, tuple[str, ...]] = {
    "operators": (QWEN3_SMALL, QWEN3_LARGE, GEMMA2),
    "nli": (QWEN3_SMALL, PHI3, QWEN2, GEMMA3),
}
_BY_LOWER_CASE = {name.lower(): name for names in PAPER_MODELS.values() for name in names}


@dataclass(frozen=True)
class ModelChoice:
    name: str  # a hub id, id@revision or local folder
    stands_for: str | None = None  # the paper's model that it is
    papers: tuple[Paper, ...] = ("operators", "nli")  # whose claims it runs

    @property
    def folder(self) -> str:
        """Its place among snapshots and results."""
        return model_folder(self.name)


def model_folder(name: str) -> str:
    return slug(Path(name)) if _is_local(name) else safe(name)


def choose_models(names: Sequence[str], copies_of: Sequence[str] = ()) -> list[ModelChoice]:
    """`copies_of` says, in order, which paper's model each local folder in `names` is a copy of."""
    local = [name for name in names if _is_local(name)]
    if copies_of and len(copies_of) != len(local):
        raise OpclaimsError(f"give one --as for each local folder, in order: {len(copies_of)} for {len(local)}")
    if unknown := [name for name in copies_of if name.lower() not in _BY_LOWER_CASE]:
        raise OpclaimsError(f"--as {unknown[0]}: the papers' models are {', '.join(_BY_LOWER_CASE.values())}")
    hub_id = dict(zip(local, copies_of, strict=False))
    named = [name for name in names or [DEFAULT_MODEL] if name != "paper"]
    choices = [
        ModelChoice(name, _BY_LOWER_CASE.get(hub_id.get(name, name.partition("@")[0]).lower())) for name in named
    ]
    if "paper" in names:  # a local copy takes the hub's place
        given = {choice.stands_for: choice.name for choice in choices}
        choices = [choice for choice in choices if not choice.stands_for] + [
            ModelChoice(given.get(name, name), name, tuple(key for key in PAPER_MODELS if name in PAPER_MODELS[key]))
            for name in _BY_LOWER_CASE.values()
        ]
    return list({choice.folder: choice for choice in choices}.values())


def _is_local(name: str) -> bool:
    return name != "paper" and Path(name).expanduser().is_dir()
