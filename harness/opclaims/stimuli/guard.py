"""A grid in token ids, and the guard that drops the cells whose margin would mean nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from opclaims.stimuli.tokens import Tokenizer, Tokens, merging

if TYPE_CHECKING:
    from opclaims.stimuli.grid import Grid


_MIN_OPERATORS, _MIN_OPERANDS = 3, 3  # fewer leave the bootstrap nothing to resample
_EXAMPLES = 3
NO_TOKEN = -1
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
    """Tables here are indexed [operand][operator]. A gap has a prompt, and no answer."""

    def __init__(self, grid: "Grid", tokenizer: Tokenizer, frame: int = 0) -> None:
        self.grid, self.tokenizer = grid, tokenizer
        self.operands, self.operators = grid.operands, list(grid.operators)
        self._frame = frame
        self.texts = self._table(lambda operand, operator: grid.prompt(operand, operator, frame))
        self.golds = self._table(lambda operand, operator: grid.answers[operand].get(operator, "").strip())
        self.present = np.array([list(map(bool, row)) for row in self.golds])
        self.prompts: list[list[Tokens]] = [tokenizer.encode(row) for row in self.texts]
        self._endings = self._table(lambda name, at: grid.continuation(name, at) if at in grid.answers[name] else "")
        self.answers = [tokenizer.tokens_after(*row) for row in zip(self.texts, self._endings, strict=True)]
        self.answered = np.array([list(map(bool, row)) for row in self.answers])  # not where it merges into its prompt
        self.first = [[answer[0] if answer else NO_TOKEN for answer in row] for row in self.answers]
        starts = (tokenizer.decode([answer[:1] for answer in row]) for row in self.answers)
        self._blank = self.answered & [[not text.strip() for text in row] for row in starts]
        self.pairs = list(permutations(range(len(self.operators)), 2))
        both = (np.flatnonzero(self.present[:, pair].all(1)).tolist() for pair in self.pairs)
        self.all_cells = [Cell(*pair, at) for pair, own in zip(self.pairs, both, strict=True) for at in own]
        self.cells = [cell for cell in self.all_cells if not self.why_dropped(cell)]

    def why_dropped(self, cell: Cell, scored: int | None = None) -> str | None:
        """`scored` is another operand whose answer counts as the target."""
        source, target, operand = cell
        scored = operand if scored is None else scored
        if NO_TOKEN in (self.first[operand][source], self.first[scored][target]):
            return "an answer merges into the end of its prompt"
        if self.first[operand][source] == self.first[scored][target]:
            return "the two answers start with the same token"
        if self._blank[operand, source] or self._blank[scored, target]:
            return _BARE_SPACE
        return None

    def remedy(self) -> str:
        """For a grid of which no cell is kept."""
        for operand, operator in np.argwhere(self.present & ~self.answered):
            return merging(self.texts[operand][operator], self._endings[operand][operator])
        if not self._blank.any():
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
        return sum(len(answer) == 1 for row in self.answers for answer in row) / int(self.present.sum())

    @property
    def asked(self) -> list[Tokens]:
        """The prompts of the cells that exist, row by row."""
        return [self.prompts[operand][operator] for operand, operator in np.argwhere(self.present)]

    def in_grid(self, values: np.ndarray) -> np.ndarray:
        """From one for each prompt that is asked, to a table with NaN in the gaps."""
        table = np.full((*self.present.shape, *values.shape[1:]), np.nan, values.dtype)
        table[self.present] = values
        return table

    def next_operands(self, count: int) -> np.ndarray:
        """[operand, operator, step]: in a ring, the operands after this one that have an answer for that operator."""
        found, every = np.zeros((*self.present.shape, count), dtype=int), np.arange(len(self.operands))
        for operator, answered in enumerate(self.answered.T):
            ring = np.flatnonzero(answered) if answered.any() else every
            found[:, operator] = ring[(np.searchsorted(ring, every, "right")[:, None] + np.arange(count)) % len(ring)]
        return found

    def entity_positions(self) -> list[list[int]]:
        """The index of the operand's last token in each prompt."""

        def position(operand: str, operator: str) -> int:
            place = (operand, operator, self._frame)
            return self.tokenizer.token_at(self.grid.prompt(*place), self.grid.entity_end(*place) - 1)

        return self._table(position)

    def _table[Value](self, entry: Callable[[str, str], Value]) -> list[list[Value]]:
        return [[entry(operand, operator) for operator in self.operators] for operand in self.operands]
