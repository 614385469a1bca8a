"""Read a user's text, TOML, JSON or delimited file, with errors that name the file and the place."""

import csv
import io
import json
import tomllib
import unicodedata
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from opclaims.errors import DataError

MAX_BYTES = 50_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_MIN_COLUMNS = 3

Schema = TypeVar("Schema", bound=BaseModel)


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_text(path: Path) -> str:
    """Text that looks the same reads the same: accents are composed, and a no-break space is a space."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path}: larger than the limit of {MAX_BYTES // 1_000_000} MB")
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")).replace("\xa0", " ")
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: byte {error.start} is not UTF-8; save the file as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    """Floats stay as typed, since an answer such as 1.50 is text."""
    try:
        return tomllib.loads(read_text(path), parse_float=str)
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"{path}: {error}") from None


def parse_json(text: str, path: Path, first_line: int = 1, parse_float: type = str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise DataError(f"{path}, from line {first_line}: the key {key!r} appears twice in one object")
        return mapping

    try:
        return json.loads(text, parse_float=parse_float, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise DataError(f"{path}, from line {first_line}: nested too deeply") from None


def validate(schema: type[Schema], value: object, place: object) -> Schema:
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        raise DataError(": ".join(filter(None, [str(place), field, cause]))) from None


def read_table(path: Path, column_name: str) -> tuple[Row, list[Row]]:
    """The header and body of a delimited file, as text, less titles, empty rows and empty columns.

    The header is the first full row that has `column_name`, or else the first that is about as wide as the rest.
    """
    text = read_text(path)
    delimiter = max(",;\t|", key=lambda delimiter: _usual_width(_split(text[:100_000], delimiter, path))[::-1])
    rows = _split(text, delimiter, path, strict=True)
    width, count = _usual_width(rows)
    if not count:
        raise DataError(f"{path}: expected a header and rows of at least {_MIN_COLUMNS} columns")
    named = (row for row in rows if _filled(row) >= _MIN_COLUMNS and column_name in map(str.lower, row.cells))
    wide = (row for row in rows if _filled(row) >= width - 1)  # a data frame's index is saved without a name
    rows = rows[rows.index(next(chain(named, wide))) :]
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    header, *body = (Row(line, [cells[at] if at < len(cells) else "" for at in used]) for line, cells in rows)
    for column, name in enumerate(header.cells[1:], 1):
        if not name:
            line, cells = next(row for row in body if row.cells[column])
            raise DataError(f"{path}, line {line}: {cells[column]!r} stands in a column that has no header")
        if name.lower() in (earlier.lower() for earlier in header.cells[:column]):
            raise DataError(f"{path}, line {header.line}: the column {name!r} appears twice")
    return header, [row for row in body if row.cells != header.cells]


def _split(text: str, delimiter: str, path: Path, strict: bool = False) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}") from None
    return [row for row in rows if _filled(row)]


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of filled cells among rows wide enough to be data, and how many rows have it."""
    widths = Counter(width for width in map(_filled, rows) if width >= _MIN_COLUMNS)
    return widths.most_common(1)[0] if widths else (0, 0)
