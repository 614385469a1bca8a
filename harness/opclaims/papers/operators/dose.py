"""Section 4.1: the margin and the off-task cost against a signed dose."""

import numpy as np

from opclaims.analysis.extremes import largest, least, span
from opclaims.analysis.ranks import spearman
from opclaims.analysis.resampling import Draws
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, MARGIN, ORDER, about
from opclaims.papers.operators.effects import Effect
from opclaims.papers.operators.offtask import offtask_cost
from opclaims.papers.operators.paradigm import DOSE, Band, Paradigm
from opclaims.papers.operators.summaries import by
from opclaims.papers.operators.trials import Trial, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary

DOSES = (-12.0, -8.0, -4.0, -2.0, -1.0, -0.5, 0.5, 1.0, 2.0, 4.0, 6.0, 8.0, 12.0)  # the paper's, all on the plateau
_RISING = (-0.2, -0.05, 0.05, 0.2)


def dose(subject: Subject, grid: Grid, scale: Scale, prose: list[str], *, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    operands, doses = paradigm.spread(scale.pick(4, None)), sorted(DOSES + _RISING)
    cells = paradigm.cells_of(operands)
    rows = swap_rows(paradigm, [Trial({"alpha": alpha}, alpha * paradigm.vectors, cells) for alpha in doses])
    curve = {alpha: Effect.of(paradigm.over, part) for alpha, part in by(rows, "alpha").items()}
    points = {alpha: about(f"dose {alpha:g}", _point(each)) for alpha, each in curve.items()}
    effects = np.stack([each.effect for each in curve.values()], 1)
    contrasts = np.stack([curve[alpha].contrast for alpha in DOSES], 1)
    random, noise = (np.array([getattr(curve[alpha], arm) for alpha in DOSES]) for arm in ("random", "noise"))
    costs = {
        alpha: offtask_cost(paradigm, paradigm.steer(alpha * paradigm.vectors), prose[: scale.pick(1, 12)])[0]
        for alpha in DOSES
        if alpha > 0 or scale is Scale.PAPER
    }
    named = {"positive": DOSE, "negative": -DOSE, "most_positive": max(DOSES), "most_negative": min(DOSES)}
    summary = {
        **paradigm.guard(operands),
        "by_dose": {f"{alpha:g}": figures for alpha, figures in points.items()},
        **{name: points[alpha] for name, alpha in named.items()},
        "spearman": ORDER("the rank correlation of contrast and dose", spearman(contrasts, DOSES)),
        "wrong_signs": COUNT("the paper's doses whose contrast has the wrong sign", (contrasts * DOSES <= 0).sum(1)),
        "least_signed_effect": MARGIN(
            "the smallest effect in the dose's own direction", least(effects * np.sign(doses))
        ),
        "largest_fall": MARGIN("the effect's largest fall from one dose to the next", largest(-np.diff(effects))),
        "random_shift_range": MARGIN("the range of the margin under the authors' noise", span(random.T)),
        "noise_range": MARGIN("the range of the margin under noise, over the paper's doses", span(noise.T)),
        "offtask_kl": _costs(costs),
    }
    return Measurement(rows, summary)


def _point(found: Effect) -> Summary:
    return {
        "effect": MARGIN("the effect beyond noise", found.effect),
        "contrast": MARGIN("the contrast with the authors' noise", found.contrast),
        "shift": MARGIN("the shift in the margin", found.steered - found.clean),
        "random_shift": MARGIN("the shift from the authors' noise", found.random - found.clean),
    }


def _costs(costs: dict[float, Draws]) -> Summary:
    figures = {alpha: MARGIN(f"off-task KL a token at dose {alpha:g}", cost) for alpha, cost in costs.items()}
    rising = [alpha for alpha in costs if alpha > 0]
    steps = np.diff([costs[alpha] for alpha in rising], axis=0)
    return {
        "by_dose": {f"{alpha:g}": figure for alpha, figure in figures.items()},
        "at_least_dose": figures[rising[0]],
        "at_most_dose": figures[rising[-1]],
        "falls": COUNT("steps up in dose at which off-task KL falls", (steps < 0).sum(0)),
    }
