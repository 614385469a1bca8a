"""Find the header, the operands and the operators of a wide table.

Nothing marks them, and any reading gives a grid that can be measured. So a table that can be read two ways is refused,
and `--columns` settles it.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opclaims.errors import DataError
from opclaims.stimuli.tables import Row, first_full_row, heading, row_naming, under

_CHOOSE = "name the operands' column and then each operator's with --columns"
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_NO_ANSWER = re.compile(r"https?://.*|www\..*|\d{4}-\d\d-\d\d.*|(\S+\s+){8}.*", re.DOTALL)  # a link, a date, a sentence
_GAP = re.compile(r"[-\u2013\u2014?]+|n/a|nan|tbd|todo", re.IGNORECASE)
_TICKS = {"true", "false", "yes", "no"}
_MADE_UP = re.compile(r"(v|x|var|col|column|field)?_?\d+")  # what programs call the columns of a table without a header
_INDEX = re.compile(r"|unnamed:_\d+|index|level_0")
_BOOKKEEPING = re.compile(
    r"unnamed:_\d+|level_\d|.*\.\d|#|index|idx|row(_.*)?|no\.?|nr\.?"
    r"|(.*_)?(ids?|notes?|remarks?|comments?|sources?|urls?|links?)"
    r"|ref(erence)?s?|citation|checked|verified|reviewed|done|todo|split|fold|status|timestamp"
    r"|(last_)?(added|created|edited|updated|modified)(_.*)?|.*_by|annotator|reviewer"
)
# Usual headings, which mark a header even where it is spelt like the rows below.
_OF_OPERANDS = re.compile(
    "subject|entity|item|name|word|term|noun|verb|adjective|base|lemma|infinitive|singular|country|nation|state|city"
    "|river|animal|species|food|fruit|plant|element|person|book|title|film|company|product|team|planet|object"
)
_OF_OPERATORS = re.compile(
    "present|past|participle|gerund|plural|comparative|superlative|antonym|opposite|synonym|translation|capital"
    "|language|currency|continent|region|demonym|nationality|code|habitat|diet|sound|young|baby|class|family|group"
    "|category|type|kind|colou?r|shape|size|material|symbol|phase|number|author|genre|director|founder|profession"
    "|occupation|sport|instrument|year"
)


class Wide(NamedTuple):
    body: list[Row]
    operands: int  # the column
    operators: dict[int, str]  # each one's name, by its column


def as_chosen(rows: list[Row], columns: Sequence[str], path: Path) -> Wide:
    """`columns` are the operands' heading and then the operators', which take the spelling given there."""
    if len(set(map(heading, columns))) < max(len(columns), 3):
        raise DataError(f"{path}: --columns needs the operands' column and two or more operators', each once")
    if not (found := row_naming(rows, [name for name in columns if name])):
        first = first_full_row(rows, path)
        raise DataError(f"{path}: no row has the headings {_listed(columns)}; {first.place} has {_listed(first.cells)}")
    header, body = under(found, rows, path)
    if heading(columns[0]) not in header.names:
        raise DataError(f"{path}, {header.place}: every column has a heading, so give that of the operands")
    operands, *operators = (header.names.index(heading(name)) for name in columns)
    return Wide(body, operands, dict(zip(operators, columns[1:], strict=True)))


def as_found(rows: list[Row], path: Path) -> Wide:
    first = first_full_row(rows, path)
    if (named := row_naming(rows, ["operand"])) and rows.index(named) > rows.index(first):
        raise _two_headers(first, named, path)
    header, body = under(named or first, rows, path)
    if not body:
        raise DataError(f"{path}, {header.place}: there is nothing under the header")
    if not named:
        _check_header(header, body, path)
    columns = {column: [row.cells[column] for row in body] for column in range(len(header.cells))}
    while _is_index(header, columns):
        del columns[min(columns)]
    operands = header.names.index("operand") if named else _operands(header, columns, path)
    _check_operands(body, operands, path)
    del columns[operands]
    ticked = [column for column, values in columns.items() if set(map(str.lower, values)) <= {"", *_TICKS}]
    for column, values in columns.items():
        if doubt := _why_no_operator(header.names[column], values, column in ticked and len(ticked) < len(columns)):
            raise DataError(
                f"{path}, {header.place}: the column {header.cells[column] or column + 1!r} could be an operator "
                f"or a remark, since {doubt}. Remove it, or {_CHOOSE}"
            )
        if gap := next((row for row in body if _GAP.fullmatch(row.cells[column])), None):
            place = f"{path}, {gap.place}"
            raise DataError(
                f"{place}: {gap.cells[column]!r} could be an answer or a gap. Fill or empty it, or {_CHOOSE}"
            )
    return Wide(body, operands, {column: header.cells[column] for column in columns})


def _check_header(header: Row, body: list[Row], path: Path) -> None:
    recurs = any(cell == row.cells[column] for row in body for column, cell in enumerate(header.cells) if cell)
    second = body[0] if len(body) > 2 and _marks_of_a_header(body[0], body[1:]) > 1 else None
    if other := second or next(filter(_usual_headings, body), None):
        raise _two_headers(header, other, path)
    if all(map(_MADE_UP.fullmatch, header.names[1:])) or not _marks_of_a_header(header, body) > recurs:
        raise DataError(
            f"{path}, {header.place}: {_listed(header.cells)} could be the header, or the header could be missing. "
            "Add one; or if this is it, head the operands' column `operand`"
        )


def _check_operands(body: list[Row], column: int, path: Path) -> None:
    names = [row.names[column] for row in body]
    if 2 * sum(bool(_OF_OPERATORS.fullmatch(name)) for name in names) > len(names):
        raise DataError(
            f"{path}: the rows ({_listed(names)}) could be operands or operators. Transpose it, or {_CHOOSE}"
        )
    for row, name in zip(body, names, strict=True):
        if name.startswith("#") or (row is body[-1] and re.fullmatch("(grand_)?totals?", name)):
            doubt = f"{row.cells[column]!r} could be an operand or a {'comment' if name[0] == '#' else 'sum'}"
            raise DataError(f"{path}, {row.place}: {doubt}. Remove it, or {_CHOOSE}")


def _two_headers(one: Row, other: Row, path: Path) -> DataError:
    return DataError(
        f"{path}: the header could be {one.place} ({_listed(one.cells)}) or {other.place} "
        f"({_listed(other.cells)}). Remove the other, or {_CHOOSE}"
    )


def _marks_of_a_header(row: Row, below: list[Row]) -> int:
    """Usual headings, capitals throughout, and words that start unlike everything under them."""
    shouts = "".join(row.cells).isupper() and not any("".join(other.cells).isupper() for other in below)
    words = {column: cell for column, cell in enumerate(row.cells) if cell[:1].isalpha()}
    unlike = sum(_starts_unlike(word, [other.cells[at] for other in below]) for at, word in words.items())
    mixed = len({_start(word) for word in words.values() if not word.isupper()}) > 1  # as data are, and headers are not
    return _usual_headings(row) + shouts + max(0, unlike - mixed)


def _usual_headings(row: Row) -> int:
    """How many it has, if they are more than chance would give a row of data."""
    names = row.names
    usual = {name for name in names if _OF_OPERANDS.fullmatch(name) or _OF_OPERATORS.fullmatch(name)}
    return len(usual) if len(usual) >= (2 if names[0] in ("", *usual) else 3) else 0


def _starts_unlike(word: str, below: list[str]) -> bool:
    return any(below) and all(_start(cell) != _start(word) for cell in below if cell)


def _start(cell: str) -> tuple[bool, bool]:
    return cell[:1].isalpha(), cell[:1].isupper()


def _is_index(header: Row, columns: dict[int, list[str]]) -> bool:
    """Whether the first column is a data frame's own count of its rows, beside columns of words."""
    (column, values), *others = columns.items()
    counts = values == [str(row) for row in range(len(values))]
    return counts and bool(_INDEX.fullmatch(header.names[column])) and any(_are_names(at) for _, at in others)


def _operands(header: Row, columns: dict[int, list[str]], path: Path) -> int:
    """The first column, unless it may only number or describe the rows of another."""
    (first, values), *others = columns.items()
    numbers = all(any(map(str.isdigit, value)) for value in values) or _BOOKKEEPING.fullmatch(header.names[first])
    for column, other in others:
        described = _OF_OPERATORS.fullmatch(header.names[first]) and _OF_OPERANDS.fullmatch(header.names[column])
        if (numbers or described) and _are_names(other):
            raise DataError(
                f"{path}, {header.place}: the operands could be in the first column "
                f"({_listed([header.cells[first] or 'no heading', *values[:2]])}) or in {header.cells[column]!r}. "
                f"Head their column `operand` and remove any index, or {_CHOOSE}"
            )
    if _INDEX.fullmatch(header.names[first]) and values == [str(row) for row in range(len(values))]:
        raise DataError(f"{path}: the first column could be the operands or an index. Head the operands' `operand`")
    return first


def _are_names(values: list[str]) -> bool:
    given = list(filter(None, values))
    return len(set(given)) == len(given) and not all(map(_NUMBER.fullmatch, given))


def _why_no_operator(name: str, values: list[str], ticked: bool) -> str | None:
    if not name or _BOOKKEEPING.fullmatch(name):
        return "its heading is usual for one" if name else "it has no heading"
    if 2 * len(given := list(filter(None, values))) < len(values):
        return "most rows leave it empty"
    if len(set(given)) == 1 and len(given) > 2:
        return f"every row has {given[0]!r}"
    if ticked:
        return "it alone holds only yes and no"
    odd = next(filter(_NO_ANSWER.fullmatch, values), None)
    return odd and f"it holds {odd[:40]!r}"


def _listed(cells: Sequence[str]) -> str:
    shown = [repr(cell[:30]) for cell in cells if cell]
    return ", ".join(shown[:6]) + ", ..." * (len(shown) > 6)
