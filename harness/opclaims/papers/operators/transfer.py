"""Section 4.5: directions built on some operands, one frame or one wording, and tested on another."""

from functools import cache

import numpy as np
import pandas as pd

from opclaims.analysis.extremes import span
from opclaims.analysis.factorization import Fit
from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Edit
from opclaims.kinds import COUNT, FIXED, MARGIN, ORDER, RATE, about
from opclaims.papers.operators.effects import Effect, flipped, least_flipped_share
from opclaims.papers.operators.paradigm import DOSE, Band, Paradigm
from opclaims.papers.operators.readout import Condition, measure
from opclaims.papers.operators.splits import shuffled_halves
from opclaims.papers.operators.summaries import by
from opclaims.papers.operators.trials import Trial, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell
from opclaims.terms import Scale, Summary

_SEEDS = range(200, 205)


def partitions(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    """The paper's own split and five shuffled ones, then each operand left out in turn."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(12, None))
    splits = [paradigm.halves(), *(shuffled_halves(paradigm.spread(None), seed) for seed in _SEEDS)]
    built = (paradigm.held_out(build, test[: len(operands)]) for build, test in splits)
    trials = [Trial({"split": str(index)}, dose * vectors, cells) for index, (vectors, cells) in enumerate(built)]
    rows = swap_rows(paradigm, trials)
    results = [Effect.of(paradigm.over, part) for part in by(rows, "split").values()]

    fit = Fit(paradigm.states())
    without = cache(lambda operand: fit.directions([operand]))

    def without_its_operand(cell: Cell) -> Edit:
        rest = without(cell.operand)
        return Edit("add", paradigm.band, dose * (rest[cell.target] - rest[cell.source]))

    left_out = measure(
        paradigm, [Condition({"split": "leave one out"}, without_its_operand, paradigm.cells_of(operands))]
    )
    summary = {
        **paradigm.guard(operands),
        "least_flipped_share": ORDER("the smallest share of pairs flipped on any split", least_flipped_share(results)),
        "least_contrast": MARGIN("the smallest contrast on any split", np.min([at.contrast for at in results], 0)),
        "most_contrast": MARGIN("the largest contrast on any split", np.max([at.contrast for at in results], 0)),
        "leave_one_out": {
            "sign_correct": RATE(
                "cells flipped by directions built without their operand",
                paradigm.over.rate(left_out, left_out.margin > 0),
            )
        },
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
    results = {key: Effect.of(paradigm.over, part) for key, part in by(rows, "build", "test").items()}
    crossing = [result for (build, test), result in results.items() if build != test]
    from_canonical = [results[canonical, test] for test in forms]
    contrasts, effects = (np.array([getattr(at, name) for at in from_canonical]) for name in ("contrast", "effect"))
    summary: Summary = {
        **paradigm.guard(operands),
        "by_form": {
            f"{build} > {test}": about(f"built in {build}, tested in {test}", result.figures())
            for (build, test), result in results.items()
        },
        "swaps": FIXED.exact("swaps tested", sum(result.pairs for result in results.values())),
        "flipped": COUNT("swaps flipped", flipped(results.values())),
        "crossing_swaps": FIXED.exact("swaps tested in another form", sum(result.pairs for result in crossing)),
        "crossing_flipped": COUNT("swaps flipped in another form", flipped(crossing)),
        "pairs": FIXED.exact("ordered pairs in every form", min(result.pairs for result in results.values())),
        "clean_range": MARGIN("the range of the clean margins", span(np.stack([at.clean for at in from_canonical], 1))),
    }
    for name, values in (("contrast", contrasts), ("effect", effects)):
        summary |= {
            f"within_{name}": MARGIN(f"the {name} in the form that built the directions", values[0]),
            f"transferred_{name}": MARGIN(f"the {name} in the other forms", values[1:].mean(0)),
            f"{name}_range": MARGIN(f"the range of the {name} over the tested forms", span(values.T)),
        }
    return Measurement(rows, summary)
