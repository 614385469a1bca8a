"""Cut a delimited file into a header and a body, as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from opclaims.errors import DataError
from opclaims.stimuli.files import read_text

MAX_CELLS = 2_000_000
_MIN_COLUMNS = 3
_RULE = re.compile(r":?-{2,}:?|:-:?|-:|={3,}|```\w*|")  # a cell of a line that Markdown draws
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|NUM|NULL|DIV/0|SPILL|ERROR)!)")


class Row(NamedTuple):
    place: str  # in words, such as "line 3"
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def names(self) -> list[str]:
        """The cells as headings, however they are spelt."""
        return [heading(cell) for cell in self.cells]


def heading(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def read_rows(path: Path) -> list[Row]:
    """Every row that holds something, under whichever delimiter gives the largest share of rows of one width."""
    text = read_text(path)

    def evenness(delimiter: str) -> tuple[float, int]:
        """A share, since a wrong delimiter makes more rows of a quoted cell that has several lines."""
        width, count = usual_width(rows := _split(text[:100_000], delimiter, path))
        return count / max(1, len(rows)), width

    return _split(text, max(",;\t|", key=evenness), path, strict=True)


def limited(rows: Iterable[Row], path: Path) -> list[Row]:
    """Those that hold something, if their cells are not too many."""
    kept, total = [], 0
    for row in rows:
        if (total := total + len(row.cells)) > MAX_CELLS:
            raise DataError(f"{path}: more than the limit of {MAX_CELLS:,} cells")
        if not all(map(_RULE.fullmatch, row.cells)):
            kept.append(row)
    return kept


def row_naming(rows: list[Row], names: Collection[str]) -> Row | None:
    """The first row that has all these headings."""
    wanted = set(map(heading, names))
    return next((row for row in rows if row.filled >= _MIN_COLUMNS and wanted <= set(row.names)), None)


def first_full_row(rows: list[Row], path: Path) -> Row:
    """The first that is no title. It may lack its first cell, since a data frame's index is saved without a name."""
    if not (width := usual_width(rows)[0]):
        raise DataError(f"{path}: expected a header and rows of at least {_MIN_COLUMNS} columns")
    start = Counter(_start(row) for row in rows if row.filled == width).most_common(1)[0][0]
    return next(row for row in rows if row.filled >= width - (_start(row) > start))


def under(header: Row, rows: list[Row], path: Path) -> tuple[Row, list[Row]]:
    """The header and its body, less empty columns and repeats of the header."""
    rows = rows[rows.index(header) :]
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    header, *body = (Row(place, [cells[at] if at < len(cells) else "" for at in used]) for place, cells in rows)
    counts = Counter(header.names)
    for column, name in enumerate(header.cells):
        if column and not name:
            place, cells = next(row for row in body if row.cells[column])
            raise DataError(f"{path}, {place}: {cells[column]!r} stands in a column that has no header")
        if counts[heading(name)] > 1 and name:
            raise DataError(f"{path}, {header.place}: the column {name!r} appears twice")
    repeat = [cell.lower() for cell in header.cells]
    return header, [row for row in body if list(map(str.lower, row.cells)) != repeat]


def check_value(cell: str, place: str) -> None:
    if _SPREADSHEET_ERROR.fullmatch(cell):
        raise DataError(f"{place}: {cell} is a spreadsheet's error; put the value in its place")


def _split(text: str, delimiter: str, path: Path, strict: bool = False) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        return limited((Row(f"line {reader.line_num}", list(map(str.strip, at))) for at in filter(any, reader)), path)
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}") from None


def _start(row: Row) -> int:
    return next(column for column, cell in enumerate(row.cells) if cell)


def usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of filled cells among rows wide enough to be data, and how many rows have it."""
    widths = Counter(width for row in rows if (width := row.filled) >= _MIN_COLUMNS)
    return widths.most_common(1)[0] if widths else (0, 0)
