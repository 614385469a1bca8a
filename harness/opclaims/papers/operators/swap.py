"""Sections 4.1 and 4.5: every ordered swap, in sample and on held-out operands."""

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.analysis.extremes import least, positive
from opclaims.analysis.factorization import filled
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, MARGIN, ORDER, SHARE, about
from opclaims.papers.operators.effects import Effect, least_flipped_share, pair_means
from opclaims.papers.operators.paradigm import DOSE, Band, Paradigm
from opclaims.papers.operators.readout import Condition, measure
from opclaims.papers.operators.trials import NOISE_DRAWS, Trial, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary


def swap(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    vectors, over = dose * paradigm.vectors, paradigm.over
    rows = swap_rows(paradigm, [Trial({}, vectors, paradigm.cells, redraws=NOISE_DRAWS)])
    elsewhere = Condition({}, paradigm.steer(vectors), paradigm.cells, unrelated=True)
    rows["unrelated"] = measure(paradigm, [elsewhere]).margin
    sources = filled(paradigm.states())[0, [source for source, _ in paradigm.pairs]]
    summary = {
        **paradigm.guard(paradigm.spread(None)),
        **Effect.of(over, rows).figures(rows),
        **_by_pair(paradigm, rows),
        "without_one_operator": about("without any one operator", _without_one_operator(paradigm, rows)),
        "unrelated_prompt": {
            "steered": MARGIN("the steered margin on an unrelated prompt", over.mean(rows, rows.unrelated)),
            "moved": MARGIN(
                "how far an unrelated prompt moves a steered margin",
                over.mean(rows, (rows.steered - rows.unrelated).abs()),
            ),
            "size": MARGIN("the size of a steered margin", over.mean(rows, rows.steered.abs())),
        },
        "surviving_share": SHARE.exact(
            "the share of the dose that survives rounding", paradigm.model.surviving_share(sources, vectors)
        ),
    }
    return Measurement(rows, summary)


def heldout(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    build, test = paradigm.halves()
    vectors, cells = paradigm.held_out(build, test)
    trial = Trial({}, dose * vectors, cells, redraws=NOISE_DRAWS)
    rows = swap_rows(paradigm, [trial])
    rows["in_sample"] = measure(paradigm, [Condition({}, paradigm.steer(dose * paradigm.vectors), trial.cells)]).margin
    found = Effect.of(paradigm.over, rows)
    within = found.effect + paradigm.over.mean(rows, rows.in_sample - rows.steered)
    figures = found.figures(rows) | {
        "in_sample_effect": MARGIN("the effect of directions that they helped build", within)
    }
    return Measurement(rows, paradigm.guard(test) | about("on held-out operands", figures))


def _by_pair(paradigm: Paradigm, rows: pd.DataFrame) -> Summary:
    pairs = dict(iter(rows.groupby(["source", "target"], observed=True)))
    clean, steered, random = (pair_means(paradigm.over, rows, arm) for arm in ("clean", "steered", "random"))
    bounds = [item_interval(part.steered.to_numpy()) for part in pairs.values()]
    lows = steered - steered[0] + [low for low, _ in bounds]
    summary: Summary = {
        "by_pair": {
            " > ".join(pair): about(
                " to ".join(pair),
                {
                    "clean": MARGIN("the clean margin", clean[:, at]),
                    "steered": bounded(MARGIN("the steered margin", steered[:, at]), bounds[at]),
                    "random": MARGIN.exact("the margin under the authors' noise", random[0, at]),
                },
            )
            for at, pair in enumerate(pairs)
        },
        "pairs_clean_negative": COUNT("pairs whose clean margin favours the source", positive(-clean)),
        "pairs_clear_of_zero": COUNT("pairs whose bootstrap interval is above zero", positive(lows)),
    }
    if (shared := paradigm.grid.syncretic) and shared in pairs:
        stronger = steered[:, [list(pairs).index(pair) for pair in (shared, shared[::-1])]].max(1, keepdims=True)
        summary["syncretic_place"] = COUNT(
            "swaps no stronger than the two that share a word", (steered <= stronger).sum(1)
        )
    return summary


def _without_one_operator(paradigm: Paradigm, rows: pd.DataFrame) -> Summary:
    rests = (rows[(rows.source != operator) & (rows.target != operator)] for operator in paradigm.operators)
    kept = [Effect.of(paradigm.over, rest) for rest in [rest for rest in rests if rest.redrawn.count()] or [rows]]
    return {
        "least_effect": MARGIN("the smallest effect", least(np.stack([rest.effect for rest in kept], 1))),
        "least_contrast": MARGIN("the smallest contrast", np.min([rest.contrast for rest in kept], 0)),
        "most_contrast": MARGIN("the largest contrast", np.max([rest.contrast for rest in kept], 0)),
        "least_flipped_share": ORDER("the smallest share of pairs flipped", least_flipped_share(kept)),
    }
