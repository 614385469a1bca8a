"""Stimuli that some experiments need beside their domain. Experiments name them in the catalog."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from opclaims.errors import DataError
from opclaims.names import slug
from opclaims.shipped import DATA
from opclaims.stimuli.files import read_text
from opclaims.stimuli.nli import Pair
from opclaims.stimuli.nli_files import read_pairs

MIN_PASSAGE = 200  # characters


@dataclass(frozen=True)
class Extras:
    prose_file: Path | None = None

    @cached_property
    def prose(self) -> list[str]:
        """Off-task text, one passage a line. Headings and other short lines are passed over."""
        path = self.prose_file or DATA / "prompts" / "offtask.txt"
        passages = [line.strip() for line in read_text(path).split("\n") if len(line.strip()) >= MIN_PASSAGE]
        if not passages:
            raise DataError(f"{path}: no line has {MIN_PASSAGE} characters; put each paragraph on one line")
        return passages

    @cached_property
    def crossed(self) -> tuple[Pair, ...]:
        return read_pairs(DATA / "nli" / "crossed.jsonl")

    @cached_property
    def hypernyms(self) -> tuple[Pair, ...]:
        return read_pairs(DATA / "nli" / "hypernyms.jsonl")

    def suffix(self, used: Sequence[str]) -> str:
        """Keeps results on the user's prose apart from those on the shipped prose."""
        return f"+{slug(self.prose_file)}" if self.prose_file and "prose" in used else ""
