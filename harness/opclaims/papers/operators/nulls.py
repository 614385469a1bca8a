"""Section 4.1's null battery. Seeds and the order of draws are the authors'."""

import random
from collections.abc import Sequence

import numpy as np
import pandas as pd

from opclaims.analysis.factorization import directions
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.operators import bands
from opclaims.papers.operators.noise import matched, normal
from opclaims.papers.operators.paradigm import DOSE, Band, PairVectors, Paradigm
from opclaims.papers.operators.summaries import guard
from opclaims.papers.operators.trials import Trial, effect, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell
from opclaims.terms import Scale, Summary

REDRAWS = 20


def permuted(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    """Directions rebuilt after shuffling the operator labels of each operand."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(12, None))
    cells = paradigm.cells_of(operands)
    trials = [Trial({"draw": draw}, dose * _relabelled(paradigm, draw, each=True), cells) for draw in range(REDRAWS)]
    rows = swap_rows(paradigm, trials)
    return Measurement(rows, {"guard": guard(paradigm, operands), **_pooled(rows)})


def nulls(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    """The rest of the battery."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    rows = swap_rows(paradigm, battery(paradigm, operands, REDRAWS, dose))
    summary = {name: _pooled(part) for name, part in rows.groupby("null", sort=False)}
    return Measurement(rows, {"guard": guard(paradigm, operands), **summary})


def battery(paradigm: Paradigm, operands: Sequence[int], redraws: int, dose: float) -> list[Trial]:
    cells, real = paradigm.cells_of(operands), dose * paradigm.vectors
    early = bands.band(paradigm.model.depth, "early")[: len(paradigm.band)]
    spans = _spans(paradigm)

    def trial(null: str, vectors: PairVectors, draw: int = 0) -> Trial:
        return Trial({"null": null, "draw": draw}, vectors, cells)

    trials = [trial("real", real)]
    for draw in range(redraws):
        scored = _derangement(len(paradigm.operands), draw)
        scorable = _scorable(paradigm, operands, scored)
        trials.append(trial("shuffled_answers", real, draw)._replace(cells=scorable, scored=scored))
    trials.append(trial("wrong_layer", real[:, : len(early)])._replace(layers=early))
    if len(paradigm.operators) > 2:
        trials.append(trial("other_relation", matched(_third_relation(paradigm), real)))
    for draw in range(redraws):
        weights = normal((len(real), *spans.shape[:2]), seed=2000 + draw)
        trials.append(trial("subspace", matched(np.einsum("plr,lrw->plw", weights, spans), real), draw))
    trials += [
        trial("one_permutation", dose * _relabelled(paradigm, draw, each=False), draw) for draw in range(redraws)
    ]
    return trials


def _pooled(rows: pd.DataFrame) -> Summary:
    draws = (rows.steered - rows.random).groupby(rows.draw).mean()
    return {**effect(rows), "least_draw": draws.min(), "most_draw": draws.max()}


def _relabelled(paradigm: Paradigm, draw: int, each: bool) -> PairVectors:
    generator, states = random.Random(1000 + draw), paradigm.states()
    orders = [list(range(len(paradigm.operators))) for _ in (states if each else [None])]
    for order in orders:
        generator.shuffle(order)
    return paradigm.differences(directions(states[np.arange(len(states))[:, None], np.array(orders)]))


def _spans(paradigm: Paradigm) -> np.ndarray:
    """An orthonormal basis of the operator directions at each layer."""
    independent = directions(paradigm.states())[:-1]  # they sum to zero
    spans: np.ndarray = np.linalg.qr(independent.transpose(1, 2, 0)).Q.swapaxes(1, 2)
    return spans


def _third_relation(paradigm: Paradigm) -> PairVectors:
    generator, operators = random.Random(0), range(len(paradigm.operators))
    thirds = [(pair[0], generator.choice([at for at in operators if at not in pair])) for pair in paradigm.pairs]
    return paradigm.vectors[[paradigm.pairs.index(pair) for pair in thirds]]


def _derangement(count: int, draw: int) -> list[int]:
    generator, order = random.Random(3000 + draw), list(range(count))
    while any(place == operand for place, operand in enumerate(order)):
        generator.shuffle(order)
    return order


def _scorable(paradigm: Paradigm, operands: Sequence[int], scored: list[int]) -> list[Cell]:
    cells = (Cell(*pair, operand) for pair in paradigm.pairs for operand in operands)
    return [cell for cell in cells if not paradigm.why_dropped(cell, scored[cell.operand])]
