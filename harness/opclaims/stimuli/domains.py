"""Domains: the named stimuli that claims run on, shipped or the user's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from opclaims.stimuli.nli_files import check_counts, read_pairs, read_prompt, read_prompts
from opclaims.terms import Scale

NLI_PAIRS = DATA / "nli" / "pairs"
NLI_PROMPTS = DATA / "nli" / "prompts"
_GRIDS = DATA / "grids"
_REWORDED = {"countries-reworded": "countries"}


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    stimuli: Stimuli
    origin: str = ""  # for a user's files, a folder name that no other file of the same name shares
    reserve_for: str = ""  # the domain whose controls it serves. Only a claim that names it runs on it
    since: str = ""  # the release of opclaims that last changed it; older snapshots are not compared with it
    # Values for the stimuli's `prompt`, of which one is chosen for each model. They hold the first until then.
    prompts: Mapping[str, object] = field(default_factory=dict)
    prompt: str = ""  # the one that was chosen
    why_prompt: str = ""

    @classmethod
    def of_file(cls, path: Path, stimuli: Stimuli, reading: str = "") -> "Domain":
        """A user's. `reading` tells apart two ways to read the same file."""
        return cls(path.absolute().name if path.is_dir() else path.stem, stimuli, slug(path, reading))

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

    def under(self, prompt: str, why: str) -> "Domain":
        """With one of its prompts."""
        stimuli = self.stimuli.model_copy(update={"prompt": self.prompts[prompt]})
        return replace(self, stimuli=stimuli, prompts={}, prompt=prompt, why_prompt=why)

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
        raise DataError(f"{option} is for a table, and --domain names none. Other grids hold their own")
    return [_grid_domain(name, template, columns) for name in names]


def nli_domain(data: Path | None = None, prompt: Path | None = None) -> Domain:
    """`prompt` is a file, or a shipped prompt's name. Without it, a shipped one is chosen for each model."""
    pairs, shipped = read_pairs(data or NLI_PAIRS), read_prompts(NLI_PROMPTS)
    check_counts(pairs, data or NLI_PAIRS)
    name, origin = (data.stem, [slug(data)]) if data else ("nli", [])
    if not prompt:
        task = NliTask(pairs=pairs, prompt=next(iter(shipped.values())), interleaved=not data)
        return Domain(name, task, "".join(origin), prompts=shipped)
    if prompt.exists():
        given, folder = read_prompt(prompt), slug(prompt)
    elif str(prompt) in shipped:
        given, folder = shipped[str(prompt)], f"{prompt}-prompt"
    else:
        raise DataError(f"{prompt}: no such file, and not a shipped prompt ({', '.join(shipped)})")
    task = NliTask(pairs=pairs, prompt=given, interleaved=not data)
    return Domain(f"{name}+{prompt.stem}", task, "+".join([*origin, folder]))


def _grid_domain(name: str, template: str | None, columns: Sequence[str]) -> Domain:
    shipped = sorted([*(path.stem for path in _GRIDS.glob("*.toml")), *_REWORDED])
    if name in shipped:
        return Domain(name, _shipped_grid(name))
    if not (path := Path(name).expanduser()).exists():
        raise DataError(f"{name}: no such file, and not a shipped grid ({', '.join(shipped)})")
    reading = [template] * (template not in (None, DEFAULT_FRAME)) + list(columns)
    detail = "\n".join(map(str, reading)) if reading and is_table(path) else ""
    return Domain.of_file(path, read_grid(path, template, columns), detail)


@cache
def _shipped_grid(name: str) -> Grid:
    return _shipped_grid(_REWORDED[name]).reworded() if name in _REWORDED else read_grid(_GRIDS / f"{name}.toml")
