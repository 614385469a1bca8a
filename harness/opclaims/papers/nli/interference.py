"""RQ3 on any model's scale: every operation's SVD direction on one pool of clean pairs, at a dose that flips half."""

import numpy as np
import pandas as pd

from opclaims.analysis.geometry import unit, without
from opclaims.analysis.resampling import Draws, generator, quotient
from opclaims.catalog.subject import Measurement, Subject
from opclaims.judging.criteria import NEGLIGIBLE
from opclaims.kinds import COUNT, FIXED, PLACE, RATE, about
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import label_directions, mean_length, principal
from opclaims.papers.nli.dissociation import dissociation, peak_selectivity
from opclaims.papers.nli.search import halfway
from opclaims.papers.nli.steerer import HALF, Steerer
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale, Summary

RANDOM_DIRECTIONS = 20
_MOST_POOLED, _SELECTION_PAIRS = 150, 50  # of each operation
_READINGS = {"whole": "at doses that flip half", "label_removed": "without the labels' directions"}
_GROUPS = {"same_label": "the same label", "other_label": "another label"}


def interference(subject: Subject, task: NliTask, scale: Scale, heldout_steering: Summary) -> Measurement:
    """Each direction is at the layer that was chosen for it, beside random ones of its length at that layer."""
    data = Activations(subject, task)
    if not (skill := competence(data))["can_do_task"].value:
        return Measurement(pd.DataFrame(), skill)
    steerer = Steerer(data, HALF, _MOST_POOLED)
    layers = [heldout_steering["forward"]["layer"]["svd"][name] for name in data.names]
    multiples, vectors = zip(*(_pushes(steerer, source, layer) for source, layer in enumerate(layers)), strict=True)
    edits = [steerer.edit("forward", at, vector) for at, own in zip(layers, vectors, strict=True) for vector in own]
    pool = np.concatenate(steerer.test)
    flips = steerer.run("forward", pool, [edits] * len(pool)).flipped.reshape(len(pool), len(layers), -1)
    noise = flips[:, :, len(_READINGS) :].swapaxes(1, 2)
    matrices = {name: data.over.excess(flips[:, :, at], noise, pool) for at, name in enumerate(_READINGS)}
    working = np.flatnonzero(np.diag(matrices["whole"][0]) > NEGLIGIBLE)

    index = pd.MultiIndex.from_product([pool, data.names], names=["pair", "source"])
    columns = {name: flips[:, :, at].ravel() for at, name in enumerate(_READINGS)}
    rows = pd.DataFrame({**columns, "random": noise.mean(1).ravel()}, index).reset_index()
    rows.insert(2, "target", np.array(data.names)[data.operations[rows.pair]])
    own = rows[rows.source == rows.target].groupby("source")
    summary: Summary = {
        **skill,
        "guard": steerer.guard,
        "operations": FIXED.exact("operations", len(layers)),
        "working_directions": COUNT.exact("directions that flip 15 points more own pairs than noise", len(working)),
        "multiple": PLACE.exact("the dose, in mean differences", dict(zip(data.names, multiples, strict=True))),
        "own_flip_rate": RATE.exact("own pairs flipped", own.whole.mean().to_dict()),
        "random_flip_rate": RATE.exact("own pairs flipped by noise of that length", own.random.mean().to_dict()),
    }
    for name, matrix in matrices.items():
        cells = RATE.exact("excess flips by source and target", dict(zip(data.names, matrix[0], strict=True)))
        summary[name] = about(_READINGS[name], {"matrix": cells, **sizes(matrix, data.label_of, working)})
    summary["dissociation"] = dissociation(data.names, peak_selectivity(data), matrices["whole"], working)
    return Measurement(rows, summary)


def _pushes(steerer: Steerer, source: int, layer: int) -> tuple[float, np.ndarray]:
    """The dose, and at its length each reading of the direction, and then the random ones."""
    data, pairs = steerer.data, steerer.selection(source, _SELECTION_PAIRS)
    deltas = data.deltas("residual", layer)
    direction, size = principal(deltas[steerer.build[source]]), mean_length(deltas[steerer.build[source]])

    def flip_rates(multiples: np.ndarray) -> np.ndarray:
        edits = [steerer.edit("forward", layer, multiple * size * direction) for multiple in multiples]
        rates: np.ndarray = steerer.run("forward", pairs, [edits] * len(pairs)).flipped.mean(0)
        return rates

    bare = without(direction[None], label_directions(data, deltas, np.concatenate(steerer.build)))
    random = generator(data.subject.seed, "interference").standard_normal((RANDOM_DIRECTIONS, len(direction)))
    multiple = halfway(flip_rates)
    return multiple, multiple * size * unit(np.concatenate([[direction], bare, random]))


def sizes(matrix: Draws, label_of: np.ndarray, working: np.ndarray) -> Summary:
    """Of the working directions alone, since one that does nothing interferes with nothing."""
    if not len(working):
        return {}
    cells, is_own = matrix[:, working], working[:, None] == np.arange(len(label_of))
    own, same = cells[:, is_own].mean(1), label_of[working, None] == label_of
    groups = {name: cells[:, at] for name, at in zip(_GROUPS, (same & ~is_own, ~same), strict=True) if at.any()}
    summary: Summary = {
        "own_excess": RATE("excess flips of an operation's own pairs", own),
        "median_other_excess": RATE(
            "median excess flips of another operation's pairs", np.median(cells[:, ~is_own], 1)
        ),
    }
    for name, others in groups.items():
        median, words = np.median(others, 1), f"median excess flips of another operation with {_GROUPS[name]}"
        summary[name] = {
            "median_excess": RATE(words, median),
            "against_own": PLACE(f"{words}, as a share of its own", quotient(median, own, 0)),
        }
    if len(groups) == len(_GROUPS):
        gap = groups["same_label"].mean(1) - groups["other_label"].mean(1)
        summary["label_gap"] = RATE("how much more operations that share a label interfere", gap)
    return summary
