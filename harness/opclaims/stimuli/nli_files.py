"""Read NLI pairs from JSON Lines, JSON or a table, and a prompt from TOML or plain text."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from opclaims.errors import DataError
from opclaims.stimuli.files import parse_json, read_table, read_text, read_toml, validate
from opclaims.stimuli.nli import Pair, Prompt

MAX_PAIRS = 50_000
MAX_OPERATIONS = 20
MIN_PAIRS = 10  # of each operation: half of them must be enough to fit a rank-4 subspace

_JSON = (".jsonl", ".ndjson", ".json")
_TABLES = (".csv", ".tsv")


def read_pairs(path: Path) -> tuple[Pair, ...]:
    """The pairs of one file, or of every data file in a folder, in name order."""
    files = [path]
    if path.is_dir():
        visible = (file for file in path.iterdir() if not file.name.startswith("."))
        files = sorted(file for file in visible if file.suffix.lower() in _JSON + _TABLES)
    pairs: list[Pair] = []
    for file in files:
        records = _records(file)
        if len(pairs) + len(records) > MAX_PAIRS:
            raise DataError(f"{path}: more than the limit of {MAX_PAIRS:,} pairs")
        pairs += [validate(Pair, _plain_keys(record), f"{file}, {place}") for place, record in records]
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


def _records(path: Path) -> list[tuple[str, Any]]:
    suffix = path.suffix.lower()
    if suffix in _TABLES:
        header, body = read_table(path, "premise")
        return [(f"line {line}", dict(zip(header.cells, cells, strict=True))) for line, cells in body]
    text = read_text(path)
    if suffix not in _JSON:
        raise DataError(f"{path}: pairs come in a .jsonl, .json, .csv or .tsv file, or a folder of them")
    if text.lstrip().startswith("["):
        return [(f"item {index}", record) for index, record in enumerate(parse_json(text, path), 1)]
    lines = enumerate(text.split("\n"), 1)
    return [(f"line {number}", parse_json(line, path, number)) for number, line in lines if line.strip()]


def _plain_keys(record: Any) -> Any:
    if not isinstance(record, dict):
        return record
    given = {key: value for key, value in record.items() if value not in (None, "")}
    return {re.sub(r"[\s-]+", "_", key.strip().lower()): value for key, value in given.items()}
