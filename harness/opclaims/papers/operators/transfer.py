"""Section 4.5: directions built on some operands, one frame or one wording, and tested on another."""

import numpy as np
import pandas as pd

from opclaims.analysis.factorization import directions
from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Edit
from opclaims.papers.operators.paradigm import DOSE, Band, Paradigm
from opclaims.papers.operators.readout import Condition, measure
from opclaims.papers.operators.splits import shuffled_halves
from opclaims.papers.operators.summaries import by, guard
from opclaims.papers.operators.trials import Trial, margins, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell
from opclaims.terms import Scale, Summary

_SEEDS = range(200, 205)


def partitions(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    """The paper's own split and five shuffled ones, then each operand left out in turn."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(12, None))
    splits = [paradigm.halves(), *(shuffled_halves(paradigm.spread(None), seed) for seed in _SEEDS)]
    trials = [
        Trial({"split": str(index)}, dose * paradigm.vectors_from(build), paradigm.cells_of(test[: len(operands)]))
        for index, (build, test) in enumerate(splits)
    ]
    rows = swap_rows(paradigm, trials)
    results = [margins(part) for part in by(rows, "split").values()]

    states = paradigm.states()
    total, count = directions(states) * len(states), len(states)
    own = states - states.mean(1, keepdims=True)

    def without_its_operand(cell: Cell) -> Edit:
        rest = (total - own[cell.operand]) / (count - 1)
        return Edit("add", paradigm.band, dose * (rest[cell.target] - rest[cell.source]))

    left_out = measure(
        paradigm, [Condition({"split": "leave one out"}, without_its_operand, paradigm.cells_of(operands))]
    )
    summary = {
        "guard": guard(paradigm, operands),
        "least_flipped_share": min(result["flipped_pairs"] / result["pairs"] for result in results),
        "least_contrast": min(result["contrast"]["mean"] for result in results),
        "most_contrast": max(result["contrast"]["mean"] for result in results),
        "leave_one_out": {"sign_correct": (left_out.margin > 0).mean()},
    }
    return Measurement(pd.concat([rows, left_out.rename(columns={"margin": "steered"})], ignore_index=True), summary)


def frames(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    return _crossed(
        {f"frame {frame}": Paradigm(subject, grid, frame, band=layers) for frame in range(len(grid.frames))},
        scale,
        dose,
    )


def wording(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    return _crossed(
        {"original": Paradigm(subject, grid, band=layers), "reworded": Paradigm(subject, grid.reworded(), band=layers)},
        scale,
        dose,
    )


def _crossed(forms: dict[str, Paradigm], scale: Scale, dose: float) -> Measurement:
    """Build in each form and test in each. The first form is the canonical one."""
    canonical, paradigm = next(iter(forms.items()))
    operands = paradigm.spread(scale.pick(4, None))
    tables = []
    for test, tested in forms.items():
        cells = tested.cells_of(operands)
        trials = [Trial({"build": build, "test": test}, dose * built.vectors, cells) for build, built in forms.items()]
        tables.append(swap_rows(tested, trials))
    rows = pd.concat(tables, ignore_index=True)
    results = {key: margins(part) for key, part in by(rows, "build", "test").items()}
    crossing = [result for (build, test), result in results.items() if build != test]
    from_canonical = [results[canonical, test] for test in forms]
    contrasts = [result["contrast"]["mean"] for result in from_canonical]
    summary: Summary = {
        "guard": guard(paradigm, operands),
        "by_form": {f"{build} > {test}": result for (build, test), result in results.items()},
        "swaps": len(results) * len(paradigm.pairs),
        "flipped": sum(result["flipped_pairs"] for result in results.values()),
        "crossing_swaps": len(crossing) * len(paradigm.pairs),
        "crossing_flipped": sum(result["flipped_pairs"] for result in crossing),
        "within_contrast": contrasts[0],
        "transferred_contrast": np.mean(contrasts[1:]),
        "contrast_range": np.ptp(contrasts),
        "clean_range": np.ptp([result["clean"] for result in from_canonical]),
    }
    return Measurement(rows, summary)
