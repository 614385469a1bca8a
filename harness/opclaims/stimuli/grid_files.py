"""Read a grid from the project's TOML, a table, a folder of relations, or the JSON of mpodeley/jspace-qwen."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from opclaims.errors import DataError
from opclaims.stimuli import wide_tables
from opclaims.stimuli.files import GRID_MEGABYTES, check_size, read_grid_json, read_toml, validate
from opclaims.stimuli.grid import DEFAULT_FRAME, MAX_OPERANDS, MAX_OPERATORS, Grid
from opclaims.stimuli.relation_files import from_relations
from opclaims.stimuli.sheets import json_rows, workbook_rows
from opclaims.stimuli.tables import Row, check_value, first_full_row, heading, read_rows, row_naming, under

_TOML_MEGABYTES = 1  # it is slower to parse than the other formats
_DELIMITED = (".csv", ".tsv", ".txt")
_TIDY = ("operand", "operator", "answer")
_OTHER_NAMES = (  # of a long table's three columns
    re.compile("operand|subject|subj|sub(_label)?|entity|head|item"),
    re.compile("operator|relation(_name)?|rel|predicate|property|attribute|variable"),
    re.compile("answer|object|obj(_label)?|value|tail|target"),
)
_NAME_THEM = "name the columns of its operands, operators and answers with --columns"
_AUTHORS_KINDS = {"arithmetic": "arithmetic", "logic": "logic", "arith_addN": "add-n"}


def is_table(path: Path) -> bool:
    """Any other grid holds its own prompts."""
    if path.suffix.lower() == ".json" and path.is_file():
        return not _is_authors(read_grid_json(path))
    return path.suffix.lower() in (*_DELIMITED, ".xlsx")


def read_grid(path: Path, template: str | None = None, columns: Sequence[str] = ()) -> Grid:
    """For a table, `template` is the frame, and `columns` head the operands and then the operators of a wide one, or
    the operands, operators and answers of a long one."""
    return validate(Grid, _fields(path, template or DEFAULT_FRAME, columns), path)


def _fields(path: Path, frame: str, columns: Sequence[str]) -> Any:
    if path.is_dir():
        return from_relations(path)
    suffix = path.suffix.lower()
    check_size(path, _TOML_MEGABYTES if suffix == ".toml" else GRID_MEGABYTES)
    if suffix == ".toml":
        return read_toml(path)
    if suffix == ".json":
        if _is_authors(content := read_grid_json(path)):
            return _from_authors(content, path)
        rows = json_rows(content, path)
    elif suffix == ".xlsx":
        rows = workbook_rows(path)
    elif suffix in _DELIMITED:
        rows = read_rows(path)
    else:
        raise DataError(f"{path}: a grid is a .toml, .csv, .tsv, .xlsx or .json file, or a folder of relations")
    return _from_table(rows, path, frame, columns)


def _is_authors(content: Any) -> bool:
    return isinstance(content, dict) and bool({"meta", "items"} & content.keys())


class _Meta(BaseModel):
    domain: str = ""
    template: str
    templates: list[str] | None = None
    operators: dict[str, Any]
    desinence_pair: list[str] | None = None
    answer_leading_space: bool = True


class _Item(BaseModel):
    args: dict[str, Any]
    answers: dict[str, Any]


class _AuthorsFile(BaseModel):
    meta: _Meta
    items: dict[str, _Item]


def _from_authors(content: Any, path: Path) -> dict[str, Any]:
    file = validate(_AuthorsFile, content, path)
    return {
        "kind": _AUTHORS_KINDS.get(file.meta.domain, "relational"),
        "frames": file.meta.templates or [file.meta.template],
        "operators": file.meta.operators,
        "answers": {operand: item.answers for operand, item in file.items.items()},
        "arguments": {operand: item.args for operand, item in file.items.items() if item.args != {"a": operand}},
        "space_before_answer": file.meta.answer_leading_space,
        "syncretic": file.meta.desinence_pair,
    }


def _from_table(rows: list[Row], path: Path, frame: str, columns: Sequence[str]) -> dict[str, Any]:
    answers: dict[str, dict[str, str]] = {}
    cells = _cells(rows, path, columns, mid_sentence=frame == DEFAULT_FRAME)
    for place, (operand, operator, answer) in cells:
        if not (operand and operator):
            raise DataError(f"{path}, {place}: no {'operator' if operand else 'operand'}")
        for cell in (operand, answer):
            check_value(cell, f"{path}, {place}")
        own = answers.setdefault(operand, {})
        if answer and (earlier := own.setdefault(operator, answer)) != answer:
            raise DataError(
                f"{path}, {place}: {operand!r} has two answers for {operator!r}, {earlier!r} and {answer!r}. "
                f"A wide table has one row an operand. If this is a long one, {_NAME_THEM}"
            )
    return {
        "frames": [frame],
        "operators": {operator: operator for _, (_, operator, _) in cells},
        "answers": answers,
        # Tokenizers join a space to the word after it, and many do not join it to a digit.
        "space_before_answer": not (frame.endswith(" ") and any(row.cells[2][:1].isdigit() for row in cells)),
    }


def _cells(rows: list[Row], path: Path, columns: Sequence[str], mid_sentence: bool) -> list[Row]:
    """Rows of operand, operator and answer."""
    if len(rows) > MAX_OPERANDS * MAX_OPERATORS:
        raise DataError(f"{path}: {len(rows):,} rows are past the limit of {MAX_OPERANDS:,} operands")
    if long := _as_long(rows, columns, path):
        return long
    if not columns and ("operator" in (first := first_full_row(rows, path)).names[1:] or "answer" in first.names):
        raise DataError(f"{path}, {first.place}: a long table needs the columns {', '.join(_TIDY)}; or {_NAME_THEM}")
    body, key, operators = wide_tables.as_chosen(rows, columns, path) if columns else wide_tables.as_found(rows, path)
    if path.suffix.lower() in _DELIMITED and body:
        _check_no_field_is_lost(rows, body, path)
    if mid_sentence and not columns:
        operators = dict(zip(operators, _without_heading_style(list(operators.values())), strict=True))
    return [Row(place, [row[key], name, row[column]]) for place, row in body for column, name in operators.items()]


def _as_long(rows: list[Row], columns: Sequence[str], path: Path) -> list[Row]:
    """Under any names but its own, a table is long only if its operands recur, which a wide one's cannot."""
    tidy = None if columns else row_naming(rows, _TIDY)
    names = _TIDY if tidy else columns or _long_names(first_full_row(rows, path))
    if len(set(map(heading, names))) != 3 or not all(names) or not (found := tidy or row_naming(rows, names)):
        return []
    header, body = under(found, rows, path)
    chosen = [header.names.index(heading(name)) for name in names]
    cells = [Row(place, [row[column] for column in chosen]) for place, row in body]
    facts = {tuple(row.cells[:2]) for row in cells}
    return cells if tidy or 1.5 * len({operand for operand, _ in facts}) <= len(facts) else []


def _long_names(header: Row) -> list[str]:
    return [name for usual in _OTHER_NAMES for name in list(filter(usual.fullmatch, header.names))[:1]]


def _check_no_field_is_lost(rows: list[Row], body: list[Row], path: Path) -> None:
    """In delimited text a gap keeps its separator. Where one is missing, the answers after it may have moved."""
    lengths = {row.place: len(row.cells) for row in rows}
    usual = max(lengths[row.place] for row in body)
    for row in body:
        if lengths[row.place] < usual and 1 < row.filled < len(row.cells):
            raise DataError(f"{path}, {row.place}: it has fewer fields than other rows; a gap needs its separator too")


def _without_heading_style(names: list[str]) -> list[str]:
    """Capitals that every heading has are the header's style, and no part of the words. An acronym keeps its own."""
    if all(map(str.isupper, names)):
        return [name.lower() for name in names]
    if all(name[0].isupper() for name in names):
        return [" ".join(word.lower() if word.istitle() else word for word in name.split(" ")) for name in names]
    return names
