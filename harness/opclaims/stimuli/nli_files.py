"""Read NLI pairs from JSON Lines, JSON or a table, and a prompt from TOML or plain text."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from opclaims.errors import DataError
from opclaims.stimuli.files import parse_json, read_text, read_toml, validate
from opclaims.stimuli.nli import Pair, Prompt
from opclaims.stimuli.sheets import workbook_rows
from opclaims.stimuli.tables import check_value, first_full_row, heading, read_rows, row_naming, under

MAX_PAIRS = 50_000
MAX_OPERATIONS = 20
MIN_PAIRS = 10  # of each operation: half of them must be enough to fit a rank-4 subspace

DEFAULT_PROMPT = "six-shot"

_JSON = (".jsonl", ".ndjson", ".json")
_TABLES = (".csv", ".tsv", ".xlsx")
_REQUIRED = [name for name, field in Pair.model_fields.items() if field.is_required()]


def read_pairs(path: Path) -> tuple[Pair, ...]:
    """The pairs of one file, or of every data file in a folder, in name order."""
    files = [path]
    if path.is_dir():
        visible = (file for file in path.iterdir() if not file.name.startswith((".", "~$")))
        files = sorted(file for file in visible if file.suffix.lower() in _JSON + _TABLES)
    pairs: list[Pair] = []
    homes: dict[tuple[str, ...], Path] = {}
    for file in files:
        for place, record in _records(file, MAX_PAIRS - len(pairs)):
            pairs.append(pair := validate(Pair, _plain_keys(record, f"{file}, {place}"), f"{file}, {place}"))
            if (home := homes.setdefault((pair.premise, pair.clean, pair.corrupted, pair.operation), file)) != file:
                raise DataError(f"{file}, {place}: {home.name} has the same pair. Keep one copy, or name one file")
    if not pairs:
        raise DataError(f"{path}: no pairs found")
    return tuple(pairs)


def check_counts(pairs: tuple[Pair, ...], path: Path) -> None:
    """Refuse a set on which operations cannot be compared."""
    counts = Counter(pair.operation for pair in pairs)
    if not 2 <= len(counts) <= MAX_OPERATIONS:
        raise DataError(f"{path}: 2 to {MAX_OPERATIONS} operations can be compared, and there are {len(counts)}")
    operation, count = counts.most_common()[-1]
    if count < MIN_PAIRS:
        raise DataError(f"{path}: the operation {operation!r} has {count} pairs, and each needs {MIN_PAIRS}")


def read_prompt(path: Path) -> Prompt:
    if path.suffix.lower() == ".toml":
        return validate(Prompt, read_toml(path), path)
    return validate(Prompt, {"template": re.sub(r" +\n", "\n", read_text(path)).strip()}, path)


def read_prompts(folder: Path) -> dict[str, Prompt]:
    """By name, with the default first."""
    paths = sorted(folder.glob("*.toml"), key=lambda path: (path.stem != DEFAULT_PROMPT, path.stem))
    return {path.stem: read_prompt(path) for path in paths}


def _records(path: Path, most: int) -> Iterable[tuple[str, Any]]:
    """Each record with its place."""

    def limited(items: list[Any]) -> list[Any]:
        if len(items) > most:
            raise DataError(f"{path}: more than the limit of {MAX_PAIRS:,} pairs")
        return items

    if path.suffix.lower() in _TABLES:
        rows = workbook_rows(path) if path.suffix.lower() == ".xlsx" else read_rows(path)
        if not (found := row_naming(rows, _REQUIRED)):
            first = first_full_row(rows, path)
            missing = ", ".join(name for name in _REQUIRED if name not in first.names)
            raise DataError(f"{path}, {first.place}: the header is missing, or lacks {missing}")
        header, body = under(found, rows, path)
        return ((place, dict(zip(header.cells, cells, strict=True))) for place, cells in limited(body))
    text = read_text(path)
    if path.suffix.lower() not in _JSON:
        raise DataError(f"{path}: pairs come in a .jsonl, .json, .csv, .tsv or .xlsx file, or a folder of them")
    if text.lstrip().startswith("["):
        return ((f"item {index}", record) for index, record in enumerate(limited(parse_json(text, path)), 1))
    lines = limited([(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()])
    return ((f"line {number}", parse_json(line, path, number)) for number, line in lines)


def _plain_keys(record: Any, place: str) -> Any:
    if not isinstance(record, dict):
        return record
    if problem := _why_unclear(tuple(record)):
        raise DataError(f"{place}: {problem}")
    given = {heading(key): value for key, value in record.items() if value not in (None, "")}
    for name in given.keys() & Pair.model_fields.keys():
        check_value(str(given[name]), place)
    return given


@cache
def _why_unclear(keys: tuple[str, ...]) -> str | None:
    """Other fields are ignored, so a misspelt optional one would be too."""
    names = Counter(map(heading, keys))
    for name, count in names.items():
        if count > 1:
            return f"the field {name!r} appears twice"
        meant = get_close_matches(name, Pair.model_fields.keys() - names.keys(), 1, cutoff=0.85)
        if name not in Pair.model_fields and meant:
            return f"{name!r} could be {meant[0]!r} or a field to ignore; rename or remove it"
    return None
