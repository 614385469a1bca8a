"""RQ3: one operation's SVD direction on another's pairs, less what random directions do there."""

import numpy as np
import pandas as pd

from opclaims.analysis import ranks
from opclaims.analysis.bootstrap import interval, resampled_columns
from opclaims.analysis.subspaces import on_and_off
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import principal
from opclaims.papers.nli.steerer import Steerer
from opclaims.papers.nli.terms import REGIMES
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale, Summary

DOSE = 20.0
THRESHOLD = 0.07
PAPERS_TOP_FIVE = {
    ("specification", "antonymy"),
    ("specification", "quantification"),
    ("co-hyponymy", "antonymy"),
    ("quantification", "abstraction"),
    ("specification", "abstraction"),
}


def contamination(subject: Subject, task: NliTask, scale: Scale, *, dose: float = DOSE) -> Measurement:
    data = Activations(subject, task)
    if not (skill := competence(data))["can_do_task"]:
        return Measurement(pd.DataFrame(), skill)
    steerer, count = Steerer(data), len(data.names)
    vectors = list(dose * np.concatenate([steerer.fitted(principal), steerer.random()]))
    summary: Summary = {**skill, "guard": steerer.guard}
    tables = {}
    for regime in REGIMES:
        outcomes = [steerer.sweep(regime, pairs, vectors) for pairs in steerer.test]
        flips, strays = (
            [_excess(getattr(outcome, kind), count, data.depth) for outcome in outcomes]
            for kind in ("flipped", "strayed")
        )
        by_layer, stray_by_layer = (np.stack([own.mean(0) for own in kind], 1) for kind in (flips, strays))
        index = pd.MultiIndex.from_product([data.names, data.names, range(data.depth)])
        tables[regime] = pd.DataFrame(
            {"excess_flips": by_layer.ravel(), "excess_strays": stray_by_layer.ravel()}, index
        )
        diagonal = np.trace(by_layer) / count
        effective = on_and_off(by_layer[:, :, diagonal >= min(diagonal.max(), diagonal.max() / 2)].mean(-1))
        summary[regime] = {
            **_structure(data, by_layer.mean(-1), resampled_columns([own.mean(-1) for own in flips])),
            "stray_matrix": dict(zip(data.names, stray_by_layer.mean(-1), strict=True)),
            "best_layer_own_excess": diagonal.max(),
            "effective_layers": {"own_excess": effective[0].mean(), "other_excess": effective[1].mean()},
        }
    return Measurement(pd.concat(tables, names=["regime", "source", "target", "layer"]).reset_index(), summary)


def _excess(happened: np.ndarray, sources: int, depth: int) -> np.ndarray:
    """[pair, source, layer], less the mean of the random directions, which come after the sources."""
    split = happened.reshape(len(happened), -1, depth).astype(float)
    excess: np.ndarray = split[:, :sources] - split[:, sources:].mean(1, keepdims=True)
    return excess


def _structure(data: Activations, matrix: np.ndarray, drawn: np.ndarray) -> Summary:
    """Statistics of the off-diagonal cells. Those that rank cells carry their item-bootstrap interval."""
    names, others = data.names, ~np.eye(len(matrix), dtype=bool)
    source, target = np.nonzero(others)
    cells = np.concatenate([matrix[None], drawn])[:, others]  # the observed matrix, then the resampled ones
    top = np.argsort(-cells, axis=1, kind="stable")[:, :5]
    same = data.label_of[source] == data.label_of[target]
    papers = np.array(
        [(names[row], names[column]) in PAPERS_TOP_FIVE for row, column in zip(source, target, strict=True)]
    )

    def figure(values: np.ndarray) -> object:
        return interval(float(values[0]), values[1:].astype(float))

    centred = cells[0] - cells[0].mean()
    summary = {
        "matrix": dict(zip(names, matrix, strict=True)),
        "cells": len(source),
        "cells_above_threshold": figure((cells > THRESHOLD).sum(1)),
        "largest_excess": cells[0].max(),
        "skewness": np.mean(centred**3) / (centred.std() ** 3 or 1),
        "as_source": {name: figure(cells[:, source == index].mean(1)) for index, name in enumerate(names)},
        "as_target": {name: figure(cells[:, target == index].mean(1)) for index, name in enumerate(names)},
        "top_five": {
            "shared_with_paper": figure(papers[top].sum(1)),
            "same_label": figure(same[top].sum(1)),
            "hitting_antonymy": figure((np.array(names)[target] == "antonymy")[top].sum(1)),
        },
    }
    if same.any() and not same.all():
        gap = cells[:, same].mean(1) - cells[:, ~same].mean(1)
        regrouped = (data.label_of[order] for order in ranks.orders(len(names), 720)[1:])
        null = [
            cells[0, at[source] == at[target]].mean() - cells[0, at[source] != at[target]].mean() for at in regrouped
        ]
        summary |= {"same_label_excess": figure(gap), "same_label_p": ranks.p_value(gap[0] - 1e-12, null)}
    return summary
