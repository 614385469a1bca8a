"""Fill `{name}` fields. Unlike `str.format`, a value or a stray brace is never interpreted."""

import re
from collections.abc import Mapping

_FIELD = re.compile(r"\{(\w+)\}")


def fields(template: str) -> list[str]:
    return _FIELD.findall(template)


def fill(template: str, values: Mapping[str, str]) -> str:
    return _FIELD.sub(lambda field: values[field[1]], template)


def end_of_last_field(template: str, values: Mapping[str, str]) -> int:
    """The character offset, in the filled template, just past its last field."""
    *_, last = _FIELD.finditer(template)
    return len(fill(template[: last.end()], values))
