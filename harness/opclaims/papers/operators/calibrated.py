"""The control for transfer: the calibrated dose, scored by what is said and whose answer it is, beside an
unrelated prompt that names no operand."""

from collections.abc import Sequence

import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import RATE, about
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, Band, PairVectors, Paradigm
from opclaims.papers.operators.readout import SHORT, Condition, measure
from opclaims.papers.operators.summaries import by
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell
from opclaims.terms import Scale, Summary

_TRANSFERS = {"heldout": "on held-out operands", "frames": "in other frames", "wording": "reworded"}


def calibrated(
    subject: Subject, grid: Grid, scale: Scale, *, dose: float = CALIBRATED_DOSE, layers: Band = None
) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    build, test = paradigm.halves()
    operands = paradigm.spread(scale.pick(6, None))
    built, cells = paradigm.held_out(build, test[: len(operands)])
    tables, vectors = [_arms("heldout", paradigm, dose * built, cells)], dose * paradigm.vectors
    for frame in range(1, len(grid.frames)):
        other = Paradigm(subject, grid, frame, layers)
        tables.append(_arms("frames", other, vectors, other.cells_of(operands)).assign(frame=frame))
    if grid.rewording:
        other = Paradigm(subject, grid.reworded(), band=layers)
        tables.append(_arms("wording", other, vectors, other.cells_of(operands)))
    rows = pd.concat(tables, ignore_index=True)
    summary: Summary = paradigm.guard(test[: len(operands)])
    over, beyond = paradigm.over, "than on an unrelated prompt"
    for name, part in by(rows, "transfer").items():
        arms = by(part, "arm")
        # Frames repeat a cell, and are not independent evidence about it.
        steered, unrelated = (_per_cell(arms[arm]) for arm in ("steered", "unrelated"))
        figures = {
            "ceiling": RATE("clean prompts say their answer", over.rate(arms["clean"], arms["clean"].says_source_word)),
            "says_target": RATE("says the target", over.rate(steered, steered.says_target_word)),
            "says_target_unrelated": RATE(
                "an unrelated prompt says it", over.rate(unrelated, unrelated.says_target_word)
            ),
            "says_target_gain": over.gain(
                f"how much more often the target is said {beyond}", steered, unrelated, "says_target_word"
            ),
            "own_answer_gain": over.gain(
                f"how much more often the operand's own answer leads {beyond}", steered, unrelated, "prefers_own_answer"
            ),
        }
        summary[name] = about(_TRANSFERS[name], figures)
    return Measurement(rows, summary)


def _arms(name: str, paradigm: Paradigm, vectors: PairVectors, cells: Sequence[Cell]) -> pd.DataFrame:
    edit = paradigm.steer(vectors)
    conditions = [
        Condition(
            {"transfer": name, "frame": 0, "arm": arm}, None if arm == "clean" else edit, cells, arm == "unrelated"
        )
        for arm in ("clean", "steered", "unrelated")
    ]
    return measure(paradigm, conditions, generate=SHORT)


def _per_cell(rows: pd.DataFrame) -> pd.DataFrame:
    cells = rows.groupby(["source", "target", "operand"], observed=True, as_index=False)
    return cells[["says_target_word", "prefers_own_answer"]].mean()
