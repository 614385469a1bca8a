"""A grid in token ids, and the guard that drops the cells whose margin would mean nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations
from typing import TYPE_CHECKING, NamedTuple

from opclaims.stimuli.tokens import Tokenizer, Tokens

if TYPE_CHECKING:
    from opclaims.stimuli.grid import Grid


_MIN_OPERATORS, _MIN_OPERANDS = 3, 3  # fewer leave the bootstrap nothing to resample
_EXAMPLES = 3
_BARE_SPACE = "an answer starts with a bare space token"


def why_too_little(kept: int, total: int, operators: int, operands: int) -> str | None:
    """Why no verdict can rest on `kept` cells of `total`."""
    if 2 * kept < total:
        return f"the guard keeps {kept} of {total} cells"
    if operators < _MIN_OPERATORS:
        return f"the grid needs {_MIN_OPERATORS} operators"
    if operands < _MIN_OPERANDS:
        return f"the test needs {_MIN_OPERANDS} operands"
    return None


class Cell(NamedTuple):
    """One swap on one operand, as indices into the grid."""

    source: int
    target: int
    operand: int


class TokenizedGrid:
    """Tables here are indexed [operand][operator]."""

    def __init__(self, grid: "Grid", tokenizer: Tokenizer, frame: int = 0) -> None:
        self.grid, self.tokenizer = grid, tokenizer
        self.operands, self.operators = grid.operands, list(grid.operators)
        self._frame = frame
        self.texts = self._table(lambda operand, operator: grid.prompt(operand, operator, frame))
        self.golds = self._table(lambda operand, operator: grid.answers[operand][operator].strip())
        self.prompts: list[list[Tokens]] = [tokenizer.encode(row) for row in self.texts]
        endings = self._table(grid.continuation)
        self.answers = [tokenizer.continuations(*row) for row in zip(self.texts, endings, strict=True)]
        self.first = [[answer[0] for answer in row] for row in self.answers]
        self._blank = [[not text.strip() for text in tokenizer.decode([[at] for at in row])] for row in self.first]
        self.pairs = list(permutations(range(len(self.operators)), 2))
        self.all_cells = [Cell(*pair, operand) for pair in self.pairs for operand in range(len(self.operands))]
        self.cells = [cell for cell in self.all_cells if not self.why_dropped(cell)]

    def why_dropped(self, cell: Cell, scored: int | None = None) -> str | None:
        """`scored` is another operand whose answer counts as the target."""
        source, target, operand = cell
        scored = operand if scored is None else scored
        if self.first[operand][source] == self.first[scored][target]:
            return "the two answers start with the same token"
        if self._blank[operand][source] or self._blank[scored][target]:
            return _BARE_SPACE
        return None

    def remedy(self) -> str:
        """For a grid of which no cell is kept."""
        if not any(map(any, self._blank)):
            return "the two answers of each start with the same token. Use operators whose answers start differently"
        return (
            f"{_BARE_SPACE}, as numbers do under this tokenizer. End the frame with a space: for a table, "
            f'--template "{self.grid.frames[self._frame].rstrip(" ")} "; in TOML, also set space_before_answer = false'
        )

    def diagnosis(self) -> Iterator[str]:
        yield f"{self.coverage:.0%} of answers are one token"
        yield f"the guard keeps {len(self.cells)} of {len(self.all_cells)} cells"
        dropped = defaultdict(list)
        for cell in self.all_cells:
            if reason := self.why_dropped(cell):
                golds = sorted(self.golds[cell.operand][at] for at in cell[:2])
                dropped[reason].append(f"{self.operands[cell.operand]} ({' / '.join(golds)})")
        for reason, cells in dropped.items():
            distinct = list(dict.fromkeys(cells))
            more = ", ..." if len(distinct) > _EXAMPLES else ""
            yield f"{len(cells)} dropped because {reason}: {', '.join(distinct[:_EXAMPLES])}{more}"
        if reason := why_too_little(len(self.cells), len(self.all_cells), len(self.operators), len(self.operands)):
            yield f"its claims will be inconclusive: {reason}"

    @property
    def coverage(self) -> float:
        """The share of answers that are one token."""
        return sum(len(answer) == 1 for row in self.answers for answer in row) / sum(map(len, self.answers))

    def entity_positions(self) -> list[list[int]]:
        """The index of the operand's last token in each prompt."""

        def position(operand: str, operator: str) -> int:
            place = (operand, operator, self._frame)
            return self.tokenizer.token_at(self.grid.prompt(*place), self.grid.entity_end(*place) - 1)

        return self._table(position)

    def _table[Value](self, entry: Callable[[str, str], Value]) -> list[list[Value]]:
        return [[entry(operand, operator) for operator in self.operators] for operand in self.operands]
