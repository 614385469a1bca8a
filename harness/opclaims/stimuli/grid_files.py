"""Read a grid from the project's TOML, a tidy or wide table, or the JSON of mpodeley/jspace-qwen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from opclaims.errors import DataError
from opclaims.stimuli import wide_tables
from opclaims.stimuli.files import check_size, parse_json, read_text, read_toml, validate
from opclaims.stimuli.grid import DEFAULT_FRAME, MAX_OPERANDS, MAX_OPERATORS, Grid
from opclaims.stimuli.tables import TABLE_SUFFIXES, Row, check_value, first_full_row, read_rows, row_naming, under

MAX_MEGABYTES = {".toml": 1}  # and 5 for any other format, which is quicker to parse
_TIDY = ("operand", "operator", "answer")
_AUTHORS_KINDS = {"arithmetic": "arithmetic", "logic": "logic", "arith_addN": "add-n"}


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def read_grid(path: Path, template: str | None = None, columns: Sequence[str] = ()) -> Grid:
    """For a table, `template` is the frame, and `columns` head the operands and then the operators of a wide one."""
    check_size(path, MAX_MEGABYTES.get(path.suffix.lower(), 5))
    if is_table(path):
        return validate(Grid, _from_table(path, template or DEFAULT_FRAME, columns), path)
    if path.suffix.lower() == ".toml":
        return validate(Grid, read_toml(path), path)
    if path.suffix.lower() == ".json":
        return validate(Grid, _from_authors(path), path)
    raise DataError(f"{path}: a grid is a .toml, .csv, .tsv or .json file")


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


def _from_authors(path: Path) -> dict[str, Any]:
    file = validate(_AuthorsFile, parse_json(read_text(path), path), path)
    return {
        "kind": _AUTHORS_KINDS.get(file.meta.domain, "relational"),
        "frames": file.meta.templates or [file.meta.template],
        "operators": file.meta.operators,
        "answers": {operand: item.answers for operand, item in file.items.items()},
        "arguments": {operand: item.args for operand, item in file.items.items() if item.args != {"a": operand}},
        "space_before_answer": file.meta.answer_leading_space,
        "syncretic": file.meta.desinence_pair,
    }


def _from_table(path: Path, frame: str, columns: Sequence[str]) -> dict[str, Any]:
    answers: dict[str, dict[str, str]] = {}
    cells = _cells(path, columns, mid_sentence=frame == DEFAULT_FRAME)
    for line, (operand, operator, answer) in cells:
        if not (operand and operator):
            raise DataError(f"{path}, line {line}: no {'operator' if operand else 'operand'}")
        if not answer:
            raise DataError(f"{path}, line {line}: missing cell: {operand!r} has no answer for {operator!r}")
        for cell in (operand, answer):
            check_value(cell, f"{path}, line {line}")
        if (earlier := answers.setdefault(operand, {}).setdefault(operator, answer)) != answer:
            raise DataError(
                f"{path}, line {line}: {operand!r} has two answers for {operator!r}, {earlier!r} and {answer!r}. "
                f"A wide grid has one row an operand; a tidy one has the columns {', '.join(_TIDY)}"
            )
    return {
        "frames": [frame],
        "operators": {operator: operator for _, (_, operator, _) in cells},
        "answers": answers,
        # Tokenizers join a space to the word after it, and many do not join it to a digit.
        "space_before_answer": not (frame.endswith(" ") and any(row.cells[2][0].isdigit() for row in cells)),
    }


def _cells(path: Path, columns: Sequence[str], mid_sentence: bool) -> list[Row]:
    """Rows of operand, operator and answer."""
    if len(rows := read_rows(path)) > MAX_OPERANDS * MAX_OPERATORS:
        raise DataError(f"{path}: {len(rows):,} rows are past the limit of {MAX_OPERANDS:,} operands")
    if not columns and (tidy := row_naming(rows, _TIDY)):
        header, body = under(tidy, rows, path)
        places = [header.names.index(name) for name in _TIDY]
        return [Row(line, [row[place] for place in places]) for line, row in body]
    if not columns and ("operator" in (first := first_full_row(rows)).names[1:] or "answer" in first.names):
        raise DataError(f"{path}, line {first.line}: a tidy grid needs the columns {', '.join(_TIDY)}")
    body, key, operators = wide_tables.as_chosen(rows, columns, path) if columns else wide_tables.as_found(rows, path)
    if mid_sentence and not columns:
        operators = dict(zip(operators, _without_heading_style(list(operators.values())), strict=True))
    return [Row(line, [row[key], name, row[column]]) for line, row in body for column, name in operators.items()]


def _without_heading_style(names: list[str]) -> list[str]:
    """Capitals that every heading has are the header's style, and no part of the words. An acronym keeps its own."""
    if all(map(str.isupper, names)):
        return [name.lower() for name in names]
    if all(name[0].isupper() for name in names):
        return [" ".join(word.lower() if word.istitle() else word for word in name.split(" ")) for name in names]
    return names
