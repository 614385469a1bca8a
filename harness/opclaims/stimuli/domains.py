"""Domains: the named stimuli that claims run on, shipped or the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from opclaims.digests import digest
from opclaims.errors import DataError
from opclaims.names import slug
from opclaims.shipped import DATA
from opclaims.stimuli.grid import DEFAULT_FRAME, Grid
from opclaims.stimuli.grid_files import read_grid
from opclaims.stimuli.nli import NliTask
from opclaims.stimuli.nli_files import check_counts, read_pairs, read_prompt

Paper = Literal["operators", "nli"]

MAIN_GRIDS = ("countries", "animals", "arithmetic", "logic", "add-n")
RESERVE_GRIDS = ("countries-wide", "countries-reworded")  # run only when a claim or the user names them
NLI_PAIRS = DATA / "nli" / "pairs"
NLI_PROMPT = DATA / "prompts" / "nli.toml"


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    stimuli: Grid | NliTask
    folder: str  # its place among snapshots and results, which no other file of the same name shares
    reserve: bool = False

    @property
    def paper(self) -> Paper:
        return "operators" if isinstance(self.stimuli, Grid) else "nli"

    @property
    def shipped(self) -> bool:
        return self.folder == self.name and self.name in (*MAIN_GRIDS, *RESERVE_GRIDS, "nli")

    @cached_property
    def digest(self) -> str:
        return digest(self.stimuli.model_dump(mode="json"))


@cache
def shipped_grid(name: str) -> Domain:
    if name == "countries-reworded":
        return Domain(name, read_grid(DATA / "grids" / "countries.toml").reworded(), name)
    return Domain(name, read_grid(DATA / "grids" / f"{name}.toml"), name)


def grid_domain(name: str, template: str = DEFAULT_FRAME) -> Domain:
    """A shipped grid, or a file."""
    if name in MAIN_GRIDS + RESERVE_GRIDS:
        return shipped_grid(name)
    if not (path := Path(name).expanduser()).exists():
        raise DataError(f"{name}: no such file, and not a shipped grid ({', '.join(MAIN_GRIDS + RESERVE_GRIDS)})")
    return Domain(
        path.stem, read_grid(path, template), slug(path, detail="" if template == DEFAULT_FRAME else template)
    )


def grid_domains(names: Sequence[str], template: str = DEFAULT_FRAME) -> list[Domain]:
    """The named grids, or all shipped ones. Two that share a name go by their folders."""
    if not names:
        return [*map(shipped_grid, MAIN_GRIDS), *(replace(shipped_grid(name), reserve=True) for name in RESERVE_GRIDS)]
    found = list({domain.folder: domain for domain in (grid_domain(name, template) for name in names)}.values())
    taken = [domain.name for domain in found]
    return [replace(domain, name=domain.folder) if taken.count(domain.name) > 1 else domain for domain in found]


def nli_domain(data: Path | None = None, prompt: Path | None = None) -> Domain:
    pairs = read_pairs(data or NLI_PAIRS)
    check_counts(pairs, data or NLI_PAIRS)
    given = [path for path in (data, prompt) if path]
    name = "+".join([data.stem if data else "nli", *([prompt.stem] if prompt else [])])
    task = NliTask(pairs=pairs, prompt=read_prompt(prompt or NLI_PROMPT))
    return Domain(name, task, "+".join(map(slug, given)) or "nli")
