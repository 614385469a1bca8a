"""Section 4.4: the difference between two operators that share their answer word."""

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Edit
from opclaims.kinds import FIXED, MARGIN
from opclaims.papers.operators.noise import matched, normal
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, Band, Paradigm
from opclaims.papers.operators.readout import Condition, measure
from opclaims.papers.operators.summaries import by
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell
from opclaims.terms import Scale, Summary

_PAPERS_DOSE, _PAPERS_OPERANDS = 6.0, 8
_RANDOM_DRAWS = 5
_HELD_OUT = "operands with different words for the two operators"


def marker(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """The paper's test, then the control: both signs, on the operands that did not build it, against random vectors."""
    paradigm = Paradigm(subject, grid, band=layers)
    first, second = map(paradigm.operators.index, grid.syncretic or ())
    third = next(at for at in range(len(paradigm.operators)) if at not in (first, second))
    sharing = [operand for operand, row in enumerate(paradigm.golds) if row[first] == row[second] != ""]
    summary: Summary = {
        **paradigm.guard(paradigm.spread(None)),
        "sharing_operands": FIXED.exact("operands with one word for both operators", len(sharing)),
    }
    if not sharing:
        return Measurement(pd.DataFrame(), summary | {"heldout_operands": FIXED.exact(_HELD_OUT, 0)})
    states = paradigm.states()[sharing]
    vector = (states[:, first] - states[:, second]).mean(0)
    noise = matched(normal((_RANDOM_DRAWS, *vector.shape), paradigm.seed), vector[None], over_layers=True)

    def condition(test: str, arm: str, vectors: np.ndarray | None, cells: list[Cell], draw: int = 0) -> Condition:
        edit = None if vectors is None else Edit("add", paradigm.band, vectors)
        return Condition({"test": test, "arm": arm, "draw": draw}, lambda cell: edit, cells)

    cells = [cell for cell in paradigm.cells if cell[:2] == (third, first) and cell.operand < _PAPERS_OPERANDS]
    conditions = [condition("paper", "clean", None, cells), condition("paper", "steered", _PAPERS_DOSE * vector, cells)]
    for test, pair, dose in (
        ("added", (second, first), CALIBRATED_DOSE),
        ("subtracted", (first, second), -CALIBRATED_DOSE),
    ):
        heldout = [cell for cell in paradigm.cells if cell[:2] == pair]  # the guard keeps those whose words differ
        conditions += [condition(test, "clean", None, heldout), condition(test, "steered", dose * vector, heldout)]
        conditions += [condition(test, "random", dose * vectors, heldout, draw) for draw, vectors in enumerate(noise)]
    rows = measure(paradigm, conditions)
    for test, part in by(rows, "test").items():
        summary |= _papers(paradigm, part) if test == "paper" else {test: _over_noise(paradigm, part, test)}
    if heldout:
        clean = rows[(rows.test != "paper") & (rows.arm == "clean")]
        summary["heldout_clean"] = MARGIN(
            "the clean margin on held-out operands", paradigm.over.mean(clean, clean.margin)
        )
    return Measurement(rows, summary | {"heldout_operands": FIXED.exact(_HELD_OUT, len(heldout))})


def _papers(paradigm: Paradigm, rows: pd.DataFrame) -> Summary:
    return {
        arm: MARGIN(f"the {arm} margin on a third relation's prompts", paradigm.over.mean(part, part.margin))
        for arm, part in by(rows, "arm").items()
    }


def _over_noise(paradigm: Paradigm, rows: pd.DataFrame, test: str) -> Summary:
    arms, over = rows.groupby(["operand", "arm"], observed=True).margin.mean().unstack(), paradigm.over.items
    gains, by_draw = (arms.steered - arms.random).to_numpy(), rows[rows.arm == "random"].groupby("draw").margin.mean()
    draws = over.mean(gains, arms.index) - over.luck(by_draw, "marker")
    return bounded(MARGIN(f"the marker's lead over noise when {test}", draws), item_interval(gains))
