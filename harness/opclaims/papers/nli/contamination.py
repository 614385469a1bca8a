"""RQ3 at the paper's dose: one operation's SVD direction on another's pairs, less what noise does there."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from opclaims.analysis import ranks
from opclaims.analysis.bootstrap import bounded, interval, resampled_columns
from opclaims.analysis.extremes import largest
from opclaims.analysis.resampling import Draws, quotient
from opclaims.analysis.subspaces import on_and_off
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, FIXED, ORDER, RATE, Kind, about
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import principal
from opclaims.papers.nli.steerer import Outcome, Steerer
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
    if not (skill := competence(data))["can_do_task"].value:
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
        chosen = (diagonal > -np.inf, diagonal >= min(diagonal.max(), diagonal.max() / 2), [diagonal.argmax()])
        every, effective, best = (_matrix(steerer, outcomes, layers) for layers in chosen)
        figures = {
            **about("over all layers", _sizes(steerer, every)),
            **_structure(data, every, resampled_columns([own.mean(-1) for own in flips])),
            "stray_matrix": RATE.exact(
                "excess flips to other labels", dict(zip(data.names, stray_by_layer.mean(-1), strict=True))
            ),
            "best_layer_own_excess": RATE("excess flips of own pairs at the best layer", on_and_off(best)[0].mean(1)),
            "effective_layers": about("at the layers where steering works", _sizes(steerer, effective)),
        }
        summary[regime] = about(regime, figures)
    return Measurement(pd.concat(tables, names=["regime", "source", "target", "layer"]).reset_index(), summary)


def _excess(happened: np.ndarray, sources: int, depth: int) -> np.ndarray:
    """[pair, source, layer], less the mean of the random directions, which come after the sources."""
    split = happened.reshape(len(happened), -1, depth).astype(float)
    excess: np.ndarray = split[:, :sources] - split[:, sources:].mean(1, keepdims=True)
    return excess


def _matrix(steerer: Steerer, outcomes: list[Outcome], layers: ArrayLike) -> Draws:
    """[draw, source, target], averaged over `layers`."""
    pairs, sources = np.concatenate(steerer.test), len(outcomes)
    flipped = np.concatenate([outcome.flipped for outcome in outcomes]).reshape(len(pairs), -1, steerer.data.depth)
    flips = flipped[:, :, np.asarray(layers)].mean(-1)
    return steerer.data.over.excess(flips[:, :sources], flips[:, sources:, None], pairs)


def _label_gap(labels: np.ndarray, matrix: Draws) -> Draws:
    same = labels[:, None] == labels
    gap: np.ndarray = matrix[:, same & ~np.eye(len(same), dtype=bool)].mean(1) - matrix[:, ~same].mean(1)
    return gap


def _sizes(steerer: Steerer, matrix: Draws) -> Summary:
    data, (own, other) = steerer.data, on_and_off(matrix)
    summary = {
        "own_excess": RATE("excess flips of an operation's own pairs", own.mean(1)),
        "other_excess": RATE("mean excess flips of another operation's pairs", other.mean((1, 2))),
        "median_other_excess": RATE("median excess flips of another operation's pairs", np.median(other, (1, 2))),
    }
    if data.task.features["label groups"]:
        gap = _label_gap(data.label_of, matrix) + data.over.unseen(np.concatenate(steerer.test))
        summary["label_gap"] = RATE("how much more operations that share a label interfere", gap)
    return summary


def _structure(data: Activations, draws: Draws, resampled: np.ndarray) -> Summary:
    """Statistics of the off-diagonal cells. Those that rank cells carry their item-bootstrap bounds."""
    names, others = data.names, ~np.eye(len(data.names), dtype=bool)
    source, target = np.nonzero(others)
    both = np.concatenate([draws, resampled])
    cells, matrix = both[:, others], draws[0]
    top = np.argsort(-cells, axis=1, kind="stable")[:, :5]
    same = data.label_of[source] == data.label_of[target]
    papers = np.array(
        [(names[row], names[column]) in PAPERS_TOP_FIVE for row, column in zip(source, target, strict=True)]
    )

    def figure(kind: Kind, words: str, values: np.ndarray) -> Summary:
        return bounded(kind(words, values[: len(draws)].astype(float)), interval(values[len(draws) :].astype(float)))

    def by_operation(side: np.ndarray, role: str) -> Summary:
        means = {name: cells[:, side == index].mean(1) for index, name in enumerate(names)}
        return {name: figure(RATE, f"mean interference with {name} as {role}", own) for name, own in means.items()}

    centred = draws[:, others] - draws[:, others].mean(1, keepdims=True)
    summary = {
        "matrix": RATE.exact("excess flips by source and target", dict(zip(names, matrix, strict=True))),
        "other_cells": {
            f"{names[row]} > {names[column]}": RATE(f"excess flips of {names[column]} by {names[row]}", own)
            for row, column, own in zip(source, target, draws[:, others].T, strict=True)
        },
        "cells": FIXED.exact("ordered pairs of operations", len(source)),
        "cells_above_threshold": figure(COUNT, f"those above {THRESHOLD}", (cells > THRESHOLD).sum(1)),
        "largest_excess": RATE("the largest interference", largest(draws[:, others])),
        "skewness": ORDER("the interference's skewness", quotient((centred**3).mean(1), centred.std(1) ** 3, 0)),
        "as_source": by_operation(source, "source"),
        "as_target": by_operation(target, "target"),
        "top_five": about(
            "of the five largest cells",
            {
                "shared_with_paper": figure(COUNT, "those among the paper's five", papers[top].sum(1)),
                "same_label": figure(COUNT, "those that share a label", same[top].sum(1)),
                "hitting_antonymy": figure(
                    COUNT, "those that hit antonymy", (np.array(names)[target] == "antonymy")[top].sum(1)
                ),
            },
        ),
    }
    if data.task.features["label groups"]:
        gap = _label_gap(data.label_of, both)
        null = [_label_gap(data.label_of[order], draws[:1])[0] for order in ranks.orders(len(names), 720)[1:]]
        summary["same_label_excess"] = figure(RATE, "how much more operations that share a label interfere", gap)
        summary["same_label_p"] = ORDER.exact("its p among regroupings", ranks.p_value(gap[0] - 1e-12, null))
    return summary
