"""Section 4.5: directions built on some operands, one frame or one wording, and tested on another."""

import numpy as np
import pandas as pd

from opclaims.analysis.factorization import directions
from opclaims.engine.edits import Edit
from opclaims.experiments.operators.paradigm import DOSE, Paradigm
from opclaims.experiments.operators.readout import Condition, measure
from opclaims.experiments.operators.splits import shuffled_halves
from opclaims.experiments.operators.summaries import by, guard
from opclaims.experiments.operators.swaps import Trial, margins, swap_rows
from opclaims.experiments.subject import Measurement, Scale, Subject, Summary
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell

_SEEDS = range(200, 205)


def partitions(subject: Subject, grid: Grid, scale: Scale) -> Measurement:
    """The paper's own split and five shuffled ones, then each operand left out in turn."""
    paradigm = Paradigm(subject, grid)
    operands = paradigm.spread(scale.pick(12, None))
    splits = [paradigm.halves(), *(shuffled_halves(paradigm.spread(None), seed) for seed in _SEEDS)]
    trials = [
        Trial({"split": str(index)}, DOSE * paradigm.vectors_from(build), paradigm.cells_of(test[: len(operands)]))
        for index, (build, test) in enumerate(splits)
    ]
    rows = swap_rows(paradigm, trials)
    results = [margins(part) for part in by(rows, "split").values()]

    states = paradigm.states()
    total, count = directions(states) * len(states), len(states)
    own = states - states.mean(1, keepdims=True)

    def without_its_operand(cell: Cell) -> Edit:
        rest = (total - own[cell.operand]) / (count - 1)
        return Edit("add", paradigm.band, DOSE * (rest[cell.target] - rest[cell.source]))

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


def frames(subject: Subject, grid: Grid, scale: Scale) -> Measurement:
    return _crossed({f"frame {frame}": Paradigm(subject, grid, frame) for frame in range(len(grid.frames))}, scale)


def wording(subject: Subject, grid: Grid, scale: Scale) -> Measurement:
    return _crossed({"original": Paradigm(subject, grid), "reworded": Paradigm(subject, grid.reworded())}, scale)


def _crossed(forms: dict[str, Paradigm], scale: Scale) -> Measurement:
    """Build in each form and test in each. The first form is the canonical one."""
    canonical, paradigm = next(iter(forms.items()))
    operands = paradigm.spread(scale.pick(4, None))
    tables = []
    for test, tested in forms.items():
        cells = tested.cells_of(operands)
        trials = [Trial({"build": build, "test": test}, DOSE * built.vectors, cells) for build, built in forms.items()]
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
