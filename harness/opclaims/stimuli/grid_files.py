"""Read a grid from the project's TOML, a tidy or wide table, or the JSON of the operator paper's repository."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from opclaims.errors import DataError
from opclaims.stimuli.files import TABLE_SUFFIXES, Row, parse_json, read_table, read_text, read_toml, validate
from opclaims.stimuli.grid import DEFAULT_FRAME, Grid

_TIDY = ("operand", "operator", "answer")
_REMARKS = ("notes", "remark", "remarks", "comment", "comments")
_AUTHORS_KINDS = {"arithmetic": "arithmetic", "logic": "logic", "arith_addN": "add-n"}


def read_grid(path: Path, template: str = DEFAULT_FRAME) -> Grid:
    """`template` is the frame for a table, which has none of its own."""
    suffix = path.suffix.lower()
    if suffix == ".toml":
        return validate(Grid, read_toml(path), path)
    if suffix == ".json":
        return validate(Grid, _from_authors(path), path)
    if suffix in TABLE_SUFFIXES:
        return validate(Grid, {"frames": [template], **_from_table(path)}, path)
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


def _from_table(path: Path) -> dict[str, Any]:
    header, body = read_table(path, "operand")
    names = [name.lower() for name in header.cells]
    if set(_TIDY) <= set(names):
        cells = [Row(line, [row[names.index(name)] for name in _TIDY]) for line, row in body]
    elif "operator" in names[1:] or "answer" in names:
        raise DataError(f"{path}, line {header.line}: a tidy grid needs the columns {', '.join(_TIDY)}")
    elif remarks := [name for name in header.cells if name.lower() in _REMARKS]:
        raise DataError(f"{path}, line {header.line}: in a wide grid {remarks[0]!r} would be an operator; remove it")
    else:
        key = names.index("operand") if "operand" in names else 0
        operators = {column: name for column, name in enumerate(header.cells) if name and column != key}
        cells = [Row(line, [row[key], name, row[column]]) for line, row in body for column, name in operators.items()]
    answers: dict[str, dict[str, str]] = {}
    for line, (operand, operator, answer) in cells:
        if not (operand and operator):
            raise DataError(f"{path}, line {line}: no {'operator' if operand else 'operand'}")
        if not answer:
            raise DataError(f"{path}, line {line}: missing cell: {operand!r} has no answer for {operator!r}")
        if (earlier := answers.setdefault(operand, {}).setdefault(operator, answer)) != answer:
            raise DataError(
                f"{path}, line {line}: {operand!r} has two answers for {operator!r}, {earlier!r} and {answer!r}. "
                f"A wide grid has one row an operand; a tidy one has the columns {', '.join(_TIDY)}"
            )
    return {"operators": {operator: operator for _, (_, operator, _) in cells}, "answers": answers}
