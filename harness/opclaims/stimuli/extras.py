"""Stimuli that some experiments need beside their domain. Experiments name them in the catalog."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from opclaims.errors import DataError
from opclaims.names import slug
from opclaims.shipped import DATA
from opclaims.stimuli.files import read_text, read_toml
from opclaims.stimuli.lens import LensStimuli
from opclaims.stimuli.nli import Pair
from opclaims.stimuli.nli_files import read_pairs

MIN_PASSAGE = 200  # characters


@dataclass(frozen=True)
class Extras:
    prose_file: Path | None = None
    lens_text_file: Path | None = None

    @cached_property
    def prose(self) -> list[str]:
        """Text that has nothing to do with a grid."""
        return _passages(self.prose_file or DATA / "prompts" / "offtask.txt")

    @cached_property
    def lens_text(self) -> list[str]:
        """Text on which the Jacobian lens is fitted."""
        return _passages(self.lens_text_file or DATA / "lens" / "text.txt")

    @cached_property
    def lens_stimuli(self) -> LensStimuli:
        return LensStimuli.model_validate(read_toml(DATA / "lens" / "stimuli.toml"))

    @cached_property
    def crossed(self) -> tuple[Pair, ...]:
        return read_pairs(DATA / "nli" / "crossed.jsonl")

    @cached_property
    def hypernyms(self) -> tuple[Pair, ...]:
        return read_pairs(DATA / "nli" / "hypernyms.jsonl")

    @property
    def given(self) -> dict[str, Path]:
        """The user's own files, by the name of the stimuli that they replace."""
        files = {"prose": self.prose_file, "lens_text": self.lens_text_file}
        return {name: path for name, path in files.items() if path}

    def suffix(self, used: Sequence[str]) -> str:
        """Keeps results on the user's text apart from those on the shipped text."""
        return "".join(f"+{slug(path)}" for name, path in self.given.items() if name in used)


def _passages(path: Path) -> list[str]:
    """One passage a line. Headings and other short lines are passed over."""
    passages = [line.strip() for line in read_text(path).split("\n") if len(line.strip()) >= MIN_PASSAGE]
    if not passages:
        raise DataError(f"{path}: no line has {MIN_PASSAGE} characters; put each paragraph on one line")
    return passages
