"""Running text."""

from pathlib import Path

from opclaims.errors import DataError
from opclaims.stimuli.files import read_text

MIN_PASSAGE = 200  # characters


def read_passages(path: Path) -> list[str]:
    """One passage a line. Headings and other short lines are passed over."""
    passages = [line.strip() for line in read_text(path).split("\n") if len(line.strip()) >= MIN_PASSAGE]
    if not passages:
        raise DataError(f"{path}: no line has {MIN_PASSAGE} characters; put each paragraph on one line")
    return passages
