"""Read a user's text, TOML or JSON file, with errors that name the file and the place."""

import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import chardet
import tomlkit
from pydantic import BaseModel, ValidationError
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Date, DateTime, Float, Integer, Time

from opclaims.errors import DataError

MAX_MEGABYTES = 50
GRID_MEGABYTES = 5
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le")
_LEGACY = (*(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 936, 949, 950)), "mac-roman")  # those of Excel
# A few words do not tell legacy encodings apart, so only Western text is taken from one. This is not such text:
_NOT_WESTERN = re.compile(
    r"""[^\0-\x7f À-ÏÑ-ÖØ-Üß-ïñ-öø-ü \xa0£€°«»\u2013\u2018\u2019—“”…]  # other signs
    | [À-ü]{3} | (?<![A-Za-z])[À-ü]{2}(?![A-Za-z])  # a word of another script
    | [a-zß-ü][À-Ü] | [À-Ü][^\0-\x7fÀ-ü]  # a character of two bytes
    | [a-z][\u2018“”][a-z]""",
    re.VERBOSE,
)


def check_size(path: Path, megabytes: int) -> None:
    if path.is_file() and path.stat().st_size > megabytes * 1_000_000:
        raise DataError(f"{path}: larger than the limit of {megabytes} MB")


def read_text(path: Path) -> str:
    return plain_text(read_exactly(path))


def plain_text(text: str) -> str:
    """Text that looks the same reads the same: accents are composed, and a no-break space is a space."""
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\xa0", " "))


def read_exactly(path: Path) -> str:
    try:
        check_size(path, MAX_MEGABYTES)
        data = path.read_bytes()
        encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_UNICODE + _LEGACY)["encoding"]
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read() if encoding else "\0"
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: byte {error.start} is not {error.encoding}; save the file as UTF-8") from None
    if "\0" in text:
        raise DataError(f"{path}: it is not text in a known encoding; save the file as UTF-8")
    if not str(encoding).lower().startswith(_UNICODE) and (doubt := _NOT_WESTERN.search(text)):
        line = text.count("\n", 0, doubt.start()) + 1
        raise DataError(f"{path}, line {line}: not UTF-8, and its encoding is in doubt; save the file as UTF-8")
    return text


def read_toml(path: Path) -> Any:
    """Numbers and dates stay as typed, since an answer such as 1.50 or +5 is text."""

    def as_typed(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: as_typed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [as_typed(item) for item in value]
        if isinstance(value, Integer | Float | Date | DateTime | Time):
            return value.as_string()
        return str(value) if isinstance(value, str) else value

    try:
        return as_typed(tomlkit.parse(read_text(path)))
    except TOMLKitError as error:
        raise DataError(f"{path}: {error}") from None


def read_grid_json(path: Path) -> Any:
    check_size(path, GRID_MEGABYTES)
    return parse_json(read_text(path), path)


def parse_json(text: str, path: Path, first_line: int = 1, parse_float: Callable[[str], object] = str) -> Any:
    """By default decimals stay as typed. NaN and infinity, which Python writes for a gap, are null."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise DataError(f"{path}, from line {first_line}: the key {key!r} appears twice in one object")
        return mapping

    try:
        return json.loads(text, parse_float=parse_float, parse_constant=lambda _: None, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {first_line + error.lineno - 1}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise DataError(f"{path}, from line {first_line}: nested too deeply") from None


def validate[Schema: BaseModel](schema: type[Schema], value: object, place: object) -> Schema:
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        cause += f", not {problem['input']!r:.60}" * (problem["type"] == "literal_error")
        raise DataError(": ".join(filter(None, [str(place), field, cause]))) from None
