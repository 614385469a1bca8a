"""Sections 4.1 and 4.5: every ordered swap, in sample and on held-out operands."""

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import item_interval
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.operators.paradigm import DOSE, Band, Paradigm
from opclaims.papers.operators.readout import Condition, measure
from opclaims.papers.operators.summaries import guard
from opclaims.papers.operators.trials import Trial, effect, margins, pair_means, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary


def swap(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    vectors = dose * paradigm.vectors
    rows = swap_rows(paradigm, [Trial({}, vectors, paradigm.cells)])
    elsewhere = Condition({}, paradigm.steer(vectors), paradigm.cells, unrelated=True)
    rows["unrelated"] = measure(paradigm, [elsewhere]).margin
    sources = paradigm.states()[0, [source for source, _ in paradigm.pairs]]
    summary = {
        "guard": guard(paradigm, paradigm.spread(None)),
        **effect(rows),
        **_by_pair(rows, grid),
        "without_one_operator": _without_one_operator(rows, paradigm.operators),
        "unrelated_prompt": {
            "steered": rows.unrelated.mean(),
            "moved": (rows.steered - rows.unrelated).abs().mean(),
            "size": rows.steered.abs().mean(),
        },
        "surviving_share": paradigm.model.surviving_share(sources, vectors),
    }
    return Measurement(rows, summary)


def heldout(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    build, test = paradigm.halves()
    rows = swap_rows(paradigm, [Trial({}, dose * paradigm.vectors_from(build), paradigm.cells_of(test))])
    return Measurement(rows, {"guard": guard(paradigm, test), **effect(rows)})


def _by_pair(rows: pd.DataFrame, grid: Grid) -> Summary:
    means = pair_means(rows)
    steered = {
        pair: item_interval(part.to_numpy()) for pair, part in rows.groupby(["source", "target"], observed=True).steered
    }
    summary = {
        "by_pair": {" > ".join(pair): {**row.to_dict(), "steered": steered[pair]} for pair, row in means.iterrows()},
        "pairs_clean_negative": (means.clean < 0).sum(),
        "pairs_clear_of_zero": sum(interval["low"] > 0 for interval in steered.values()),
    }
    if grid.syncretic and grid.syncretic in steered:
        places = means.steered.rank(method="max")
        summary["syncretic_place"] = int(max(places[grid.syncretic], places[grid.syncretic[::-1]]))
    return summary


def _without_one_operator(rows: pd.DataFrame, operators: list[str]) -> Summary:
    rests = (rows[(rows.source != operator) & (rows.target != operator)] for operator in operators)
    kept = [margins(rest) for rest in rests if len(rest)] or [margins(rows)]
    contrasts = [rest["contrast"]["mean"] for rest in kept]
    return {
        "least_contrast": min(contrasts),
        "most_contrast": max(contrasts),
        "least_flipped_share": np.min([rest["flipped_pairs"] / rest["pairs"] for rest in kept]),
    }
