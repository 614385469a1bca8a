"""Tables that come as a workbook or as JSON, as rows of text."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from opclaims.errors import DataError, first_line
from opclaims.stimuli.files import MAX_MEGABYTES, plain_text
from opclaims.stimuli.tables import Row, limited, usual_width


def workbook_rows(path: Path) -> list[Row]:
    """Of the one visible sheet that holds a table. A cell gives its stored value, and a formula its last result."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in ZipFile(file).infolist()) > MAX_MEGABYTES * 1_000_000:
                raise DataError(f"{path}: unpacked, it is larger than the limit of {MAX_MEGABYTES} MB")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {at.title: limited(_rows_of(at), path) for at in book.worksheets if at.sheet_state == "visible"}
    except DataError:
        raise
    except Exception as error:
        raise DataError(f"{path}: it cannot be read as a workbook: {first_line(error)}") from None
    tables = {title: rows for title, rows in sheets.items() if usual_width(rows)[1] > 1}
    if len(tables) > 1:
        raise DataError(f"{path}: the sheets {', '.join(map(repr, tables))} each hold a table. Hide all but one")
    return next(iter(tables.values()), [])


def json_rows(content: Any, path: Path) -> list[Row]:
    """Of `{operand: {operator: answer}}`, or of a list of records."""
    if isinstance(content, dict):
        named = {f"the entry {key!r}": ([key], record) for key, record in content.items()}
    else:
        items = content if isinstance(content, list) else [content]
        named = {f"item {index}": ([], record) for index, record in enumerate(items, 1)}
    for place, (_, record) in named.items():
        if not isinstance(record, dict) or any(isinstance(value, dict | list) for value in record.values()):
            hint = ". If this is one relation's file, name its folder" * ("the entry 'samples'" in named)
            raise DataError(f"{path}, {place}: expected an object whose values are text or numbers{hint}")
    keys = list(dict.fromkeys(key for _, record in named.values() for key in record))
    header = Row("the keys", ["operand"] * isinstance(content, dict) + keys)
    body = (Row(place, list(map(_text, [*key, *map(record.get, keys)]))) for place, (key, record) in named.items())
    return [header, *limited(body, path)]


def _rows_of(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # which some programs state wrongly
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield Row(f"row {number}", list(map(_text, values)))


def _text(value: object) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)
    return plain_text(text).strip()
