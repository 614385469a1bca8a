"""A grid on a model: its states, its operator directions, and the edits made from them."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

import numpy as np
from jaxtyping import Float

from opclaims.analysis import factorization
from opclaims.catalog.subject import Subject
from opclaims.engine.edits import Edit, Variant
from opclaims.errors import DataError, ModelError
from opclaims.kinds import FIXED
from opclaims.papers.operators import bands
from opclaims.papers.operators.splits import spread
from opclaims.papers.operators.summaries import OverOperands
from opclaims.stimuli.gaps import linked
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell, TokenizedGrid
from opclaims.terms import Summary

DOSE = 4.0  # the paper's default
CALIBRATED_DOSE = 0.1  # the paper's best for generation, over the band
QUERY, ENTITY, FIRST = -1, -2, 0  # the paper's positions. Its entity is the second-last token in every frame.

Band = Sequence[int] | None  # the layers that are read and edited; by default, the paper's
Position = int | list[list[int]]  # the same for every prompt, or one for each [operand][operator]
Intervention = Callable[[Cell], Edit | None]
PairVectors = Float[np.ndarray, "pair layer width"]


class Paradigm(TokenizedGrid):
    def __init__(self, subject: Subject, grid: Grid, frame: int = 0, band: Band = None) -> None:
        super().__init__(grid, subject.tokenizer, frame)
        if not self.cells:
            raise DataError(f"the guard drops every cell of the grid: {self.remedy()}")
        self._subject, self.model = subject, subject.model
        self.seed, self.over = subject.seed, OverOperands(subject.seed)
        if self.model.depth < 3:
            raise ModelError(f"a model of {self.model.depth} layers has no band to steer")
        self.band = bands.band(self.model.depth) if band is None else sorted(set(map(int, band)))
        if not (self.band and 0 <= self.band[0] <= self.band[-1] < self.model.depth):
            raise ModelError(f"layers {self.band} are not one or more of this model's, 0 to {self.model.depth - 1}")
        self.middle = self.band[len(self.band) // 2]

    def states(
        self, at: Sequence[int] | None = None, position: Position = QUERY
    ) -> Float[np.ndarray, "operand operator layer width"]:
        """Clean states at the given layers, by default the band. A gap's are NaN."""
        shape, present = self.present.shape, self.present
        sampled = sorted({*bands.sampled(self.model.depth), *self.band})

        def capture() -> dict[str, np.ndarray]:
            places = np.broadcast_to(position, shape)[present].tolist()
            [found] = self.model.capture(list(map(Variant, self.asked)), sampled, positions=places)
            return {str(layer): self.in_grid(states) for layer, states in zip(sampled, found, strict=True)}

        read = self._subject.arrays((self.prompts, present.tolist(), position, sampled), capture)
        return np.stack([read(str(layer)) for layer in at or self.band], 2)

    @cached_property
    def vectors(self) -> PairVectors:
        """v(target) - v(source) over the band, from every operand."""
        return self.differences(factorization.directions(self.states()))

    def held_out(self, build: Sequence[int], test: Sequence[int]) -> tuple[PairVectors, list[Cell]]:
        """Vectors from the first operands, and the others' cells, but for pairs that the first do not link."""
        rows = [np.flatnonzero(self.present[operand]).tolist() for operand in build]
        reach = [linked(operator, rows) for operator in range(len(self.operators))]
        cells = [cell for cell in self.cells_of(test) if cell.target in reach[cell.source]]
        return self.differences(factorization.directions(self.states()[list(build)])), cells

    def differences(self, directions: Float[np.ndarray, "operator layer width"]) -> PairVectors:
        return np.stack([directions[target] - directions[source] for source, target in self.pairs])

    def steer(
        self, vectors: PairVectors, at: Sequence[int] | None = None, position: Position | None = None
    ) -> Intervention:
        """Add each pair's vectors at the given layers, by default the band, and position, by default all."""

        @cache
        def edit(pair: tuple[int, int], where: int | None) -> Edit:
            return Edit("add", at or self.band, vectors[self.pairs.index(pair)], None if where is None else [where])

        if isinstance(position, list):
            return lambda cell: edit(cell[:2], position[cell.operand][cell.source])
        return lambda cell: edit(cell[:2], position)

    def steer_site(self, scope: str, position: Position | None, dose: float) -> Intervention:
        """The operator vectors over the band, or at its middle layer alone."""
        at = self.band if scope == "band" else [self.middle]
        return self.steer(dose * self.vectors[:, [self.band.index(layer) for layer in at]], at, position)

    def cells_of(self, operands: Sequence[int]) -> list[Cell]:
        chosen = set(operands)
        return [cell for cell in self.cells if cell.operand in chosen]

    def spread(self, count: int | None) -> list[int]:
        return spread(range(len(self.operands)), count)

    def guard(self, operands: Sequence[int]) -> Summary:
        """How much data a verdict rests on."""
        chosen = set(operands)
        counts = {
            "kept": len(self.cells_of(operands)),
            "total": sum(cell.operand in chosen for cell in self.all_cells),
            "operands": len(operands),
            "operators": len(self.operators),
        }
        return {"guard": FIXED.exact("the cells that the guard keeps", counts)}

    def halves(self) -> tuple[range, range]:
        """The operands that build the directions, and those held out."""
        return range(len(self.operands) // 2), range(len(self.operands) // 2, len(self.operands))
