"""Section 4.1: the margin and the off-task cost against a signed dose."""

import numpy as np
import pandas as pd

from opclaims.analysis.ranks import spearman
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.operators.offtask import offtask_cost
from opclaims.papers.operators.paradigm import DOSE, Band, Paradigm
from opclaims.papers.operators.summaries import guard
from opclaims.papers.operators.trials import Trial, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale

DOSES = (-12.0, -8.0, -4.0, -2.0, -1.0, -0.5, 0.5, 1.0, 2.0, 4.0, 6.0, 8.0, 12.0)


def dose(subject: Subject, grid: Grid, scale: Scale, prose: list[str], *, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    cells = paradigm.cells_of(operands)
    rows = swap_rows(paradigm, [Trial({"alpha": alpha}, alpha * paradigm.vectors, cells) for alpha in DOSES])
    means = rows.groupby("alpha")[["clean", "steered", "random"]].mean()
    curve = pd.DataFrame(
        {
            "contrast": means.steered - means.random,
            "shift": means.steered - means.clean,
            "random_shift": means.random - means.clean,
        }
    )
    costs = {
        alpha: offtask_cost(paradigm, paradigm.steer(alpha * paradigm.vectors), prose[: scale.pick(1, 12)])[
            "offtask_kl"
        ]
        for alpha in DOSES
        if alpha > 0 or scale is Scale.PAPER
    }
    rising = [cost for alpha, cost in costs.items() if alpha > 0]
    named = {"positive": DOSE, "negative": -DOSE, "most_positive": max(DOSES), "most_negative": min(DOSES)}
    summary = {
        "guard": guard(paradigm, operands),
        "by_dose": {f"{alpha:g}": figures.to_dict() for alpha, figures in curve.iterrows()},
        **{name: curve.loc[alpha].to_dict() for name, alpha in named.items()},
        "spearman": spearman(curve.contrast.tolist(), DOSES),
        "wrong_signs": (np.sign(curve.contrast) != np.sign(DOSES)).sum(),
        "random_shift_range": np.ptp(curve.random_shift),
        "offtask_kl": {
            "by_dose": {f"{alpha:g}": cost for alpha, cost in costs.items()},
            "at_least_dose": rising[0],
            "at_most_dose": rising[-1],
            "falls": (np.diff(rising) < 0).sum(),
        },
    }
    return Measurement(rows, summary)
