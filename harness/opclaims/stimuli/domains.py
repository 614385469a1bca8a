"""Domains: the named stimuli that claims run on, shipped or the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from opclaims.digests import digest
from opclaims.errors import DataError
from opclaims.folders import DATA
from opclaims.names import safe, slug
from opclaims.stimuli.base import Stimuli
from opclaims.stimuli.grid import DEFAULT_FRAME, Grid
from opclaims.stimuli.grid_files import is_table, read_grid
from opclaims.stimuli.nli import NliTask
from opclaims.stimuli.nli_files import check_counts, read_pairs, read_prompt
from opclaims.terms import Scale

NLI_PAIRS = DATA / "nli" / "pairs"
NLI_PROMPT = DATA / "prompts" / "nli.toml"
_GRIDS = DATA / "grids"
_REWORDED = {"countries-reworded": "countries"}


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    stimuli: Stimuli
    origin: str = ""  # for a user's files, a folder name that no other file of the same name shares
    reserve_for: str = ""  # the domain whose controls it serves. Only a claim that names it runs on it
    since: str = ""  # the release of opclaims that last changed it; older snapshots are not compared with it

    @classmethod
    def of_file(cls, path: Path, stimuli: Stimuli, reading: str = "") -> "Domain":
        """A user's. `reading` tells apart two ways to read the same file."""
        return cls(path.stem, stimuli, slug(path, reading))

    @property
    def folder(self) -> str:
        """Its place among snapshots and results."""
        return self.origin or safe(self.name)

    @property
    def shipped(self) -> bool:
        return not self.origin

    @cached_property
    def digest(self) -> str:
        return digest(self.stimuli.model_dump(mode="json"))

    def at_scale(self, scale: Scale) -> "Domain":
        if scale not in self._scaled:
            self._scaled[scale] = replace(self, stimuli=self.stimuli.at_scale(scale))
        return self._scaled[scale]

    @cached_property
    def _scaled(self) -> dict[Scale, "Domain"]:
        return {}


def grid_domain(name: str | Path, template: str | None = None, columns: Sequence[str] = ()) -> Domain:
    """A shipped grid, or a file. `template` and `columns` say how to read a table."""
    return grid_domains([str(name)], template, columns)[0]


def grid_domains(names: Sequence[str], template: str | None = None, columns: Sequence[str] = ()) -> list[Domain]:
    if (template or columns) and not any(is_table(Path(name)) for name in names):
        option = "--template" if template else "--columns"
        raise DataError(f"{option} is for a CSV or TSV grid, and --domain names none. Other grids hold their own")
    return [_grid_domain(name, template, columns) for name in names]


def nli_domain(data: Path | None = None, prompt: Path | None = None) -> Domain:
    pairs = read_pairs(data or NLI_PAIRS)
    check_counts(pairs, data or NLI_PAIRS)
    name = "+".join([data.stem if data else "nli", *([prompt.stem] if prompt else [])])
    task = NliTask(pairs=pairs, prompt=read_prompt(prompt or NLI_PROMPT), interleaved=not data)
    return Domain(name, task, "+".join(slug(path) for path in (data, prompt) if path))


def _grid_domain(name: str, template: str | None, columns: Sequence[str]) -> Domain:
    shipped = sorted([*(path.stem for path in _GRIDS.glob("*.toml")), *_REWORDED])
    if name in shipped:
        return Domain(name, _shipped_grid(name))
    if not (path := Path(name).expanduser()).exists():
        raise DataError(f"{name}: no such file, and not a shipped grid ({', '.join(shipped)})")
    reading = [template] * (template not in (None, DEFAULT_FRAME)) + list(columns)
    detail = "\n".join(map(str, reading)) if is_table(path) else ""
    return Domain.of_file(path, read_grid(path, template, columns), detail)


@cache
def _shipped_grid(name: str) -> Grid:
    return _shipped_grid(_REWORDED[name]).reworded() if name in _REWORDED else read_grid(_GRIDS / f"{name}.toml")
