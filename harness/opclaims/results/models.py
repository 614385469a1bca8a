"""Which models a run is about, and which of them are the papers' own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opclaims.catalog import registry
from opclaims.catalog.papers import Paper
from opclaims.errors import OpclaimsError
from opclaims.names import safe, slug
from opclaims.results.checkpoints import expanded

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class ModelChoice:
    name: str  # a hub id, id@revision or local folder
    stands_for: str | None = None  # the paper's model that it is
    own_papers_only: bool = False  # it runs the claims of the papers that studied it, and no others

    @property
    def folder(self) -> str:
        """Its place among snapshots and results."""
        return model_folder(self.name)

    def runs(self, paper: Paper) -> bool:
        return not self.own_papers_only or self.stands_for in paper.models


def model_folder(name: str) -> str:
    return slug(Path(name)) if _is_local(name) else safe(name)


def choose_models(names: Sequence[str], copies_of: Sequence[str] = ()) -> list[ModelChoice]:
    """`copies_of` says, in order, which paper's model each local folder in `names` is a copy of."""
    names = [each for name in names for each in ([name] if name == "paper" else expanded(name))]
    known = {name.lower(): name for name in registry.paper_models()}
    local = [name for name in names if _is_local(name)]
    if copies_of and len(copies_of) != len(local):
        raise OpclaimsError(f"give one --as for each local folder, in order: {len(copies_of)} for {len(local)}")
    if unknown := [name for name in copies_of if name.lower() not in known]:
        raise OpclaimsError(f"--as {unknown[0]}: the papers' models are {', '.join(known.values())}")
    hub_id = dict(zip(local, copies_of, strict=False))
    named = [name for name in names or [DEFAULT_MODEL] if name != "paper"]
    choices = [ModelChoice(name, known.get(hub_id.get(name, name.partition("@")[0]).lower())) for name in named]
    if "paper" in names:  # a local copy takes the hub's place
        given = {choice.stands_for for choice in choices}
        choices += [ModelChoice(name, name) for name in known.values() if name not in given]
        order = [None, *known.values()]
        choices.sort(key=lambda choice: order.index(choice.stands_for))
        choices = [ModelChoice(choice.name, choice.stands_for, bool(choice.stands_for)) for choice in choices]
    return list({choice.folder: choice for choice in choices}.values())


def _is_local(name: str) -> bool:
    return name != "paper" and Path(name).expanduser().is_dir()
