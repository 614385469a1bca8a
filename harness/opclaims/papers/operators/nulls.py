"""Section 4.1's null battery: each null under the authors' draws, which are published, and under fresh ones."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from opclaims.analysis import factorization
from opclaims.analysis.resampling import generator
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import MARGIN, about
from opclaims.papers.operators import bands
from opclaims.papers.operators.effects import Effect
from opclaims.papers.operators.noise import matched, normal
from opclaims.papers.operators.paradigm import DOSE, Band, PairVectors, Paradigm
from opclaims.papers.operators.trials import NOISE_DRAWS, Trial, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell
from opclaims.terms import Scale, Summary

REDRAWS = 20  # the authors', each on every operand
FRESH_DRAWS = (48, 144)  # by scale. Each is on one operand, so that resampling the operands resamples these too

_WORDS = {
    "real": "the real swap",
    "shuffled_answers": "scoring another operand's answer",
    "wrong_layer": "at early layers",
    "other_relation": "aimed at a third relation",
    "subspace": "noise in the operators' span",
    "one_permutation": "one permutation of the labels",
}


def permuted(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    """Directions rebuilt after shuffling the operator labels of each operand."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(12, None))
    centred = factorization.centred(paradigm.states())

    def relabelled(seed: int) -> PairVectors:
        orders = _orders(len(centred), len(paradigm.operators), seed)
        shuffled = (own[order] for own, order in zip(centred, orders, strict=True))
        return paradigm.differences(np.asarray(sum(shuffled)) * (dose / len(centred)))

    rows = swap_rows(paradigm, _drawn(paradigm, scale, {}, relabelled, 1000, operands))
    return Measurement(rows, paradigm.guard(operands) | about("permuted labels", _pooled(paradigm, rows)))


def nulls(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE, layers: Band = None) -> Measurement:
    """The rest of the battery."""
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    rows = swap_rows(paradigm, _battery(paradigm, scale, operands, dose))
    summary = {name: about(_WORDS[name], _pooled(paradigm, part)) for name, part in rows.groupby("null", sort=False)}
    return Measurement(rows, paradigm.guard(operands) | summary)


def _battery(paradigm: Paradigm, scale: Scale, operands: Sequence[int], dose: float) -> list[Trial]:
    cells, real = paradigm.cells_of(operands), dose * paradigm.vectors
    early = bands.band(paradigm.model.depth, "early")[: len(paradigm.band)]
    spans = _spans(paradigm)

    def trial(null: str, vectors: PairVectors, draw: int = 0) -> Trial:
        return Trial({"null": null, "draw": draw}, vectors, cells, redraws=() if draw else None)

    def in_span(seed: int) -> PairVectors:
        return matched((normal((len(real), *spans.shape[:2]), seed)[:, :, None] @ spans)[:, :, 0], real)

    def reordered(seed: int) -> PairVectors:
        """These are other pairs' real vectors to the last bit, and so are run once for all the draws."""
        [order] = _orders(1, len(paradigm.operators), seed)
        return np.stack([real[paradigm.pairs.index((order[one], order[other]))] for one, other in paradigm.pairs])

    trials = [trial("real", real)]
    for draw in range(REDRAWS):
        scored = _derangement(len(paradigm.operands), draw)
        scorable = _scorable(paradigm, operands, scored)
        trials.append(trial("shuffled_answers", real, draw)._replace(cells=scorable, scored=scored))
    trials.append(trial("wrong_layer", real[:, : len(early)])._replace(layers=early))
    if len(paradigm.operators) > 2:
        trials.append(trial("other_relation", matched(_third_relation(paradigm), real))._replace(as_long_as=real))
    in_their_span = _drawn(paradigm, scale, {"null": "subspace"}, in_span, 2000, operands)
    trials += [each._replace(as_long_as=real) for each in in_their_span]
    return trials + _drawn(paradigm, scale, {"null": "one_permutation"}, reordered, 1000, operands)


def _drawn(
    paradigm: Paradigm,
    scale: Scale,
    labels: dict[str, object],
    vectors: Callable[[int], PairVectors],
    first_seed: int,
    operands: Sequence[int],
) -> list[Trial]:
    """The authors' draws, whose seeds count up from `first_seed`; then the fresh ones."""
    cells, spread = paradigm.cells_of(operands), paradigm.spread(len(NOISE_DRAWS))
    trials = [Trial({**labels, "draw": draw}, vectors(first_seed + draw), cells, redraws=()) for draw in range(REDRAWS)]
    for draw, seed in enumerate(
        generator(paradigm.seed, labels).integers(2**31, size=scale.pick(*FRESH_DRAWS)).tolist()
    ):
        own, noise = paradigm.cells_of([spread[draw % len(spread)]]), NOISE_DRAWS[draw : draw + 1]
        trials.append(Trial({**labels, "draw": REDRAWS + draw}, vectors(seed), own, redraws=noise, authors_noise=False))
    return trials


def _pooled(paradigm: Paradigm, rows: pd.DataFrame) -> Summary:
    authors, fresh = rows[rows.draw < REDRAWS], rows[rows.draw >= REDRAWS]
    draws = (authors.steered - authors.random).groupby(authors.draw).mean()
    return {
        **Effect.of(paradigm.over, authors, fresh).figures(authors),
        "least_draw": MARGIN.exact("the smallest contrast of the authors' draws", draws.min()),
        "most_draw": MARGIN.exact("the largest contrast of the authors' draws", draws.max()),
    }


def _orders(count: int, operators: int, seed: int) -> list[list[int]]:
    shuffler, orders = random.Random(seed), [list(range(operators)) for _ in range(count)]
    for order in orders:
        shuffler.shuffle(order)
    return orders


def _spans(paradigm: Paradigm) -> np.ndarray:
    """An orthonormal basis of the operators' directions at each layer."""
    independent = factorization.directions(paradigm.states())[:-1]  # they sum to zero
    spans: np.ndarray = np.linalg.qr(independent.transpose(1, 2, 0)).Q.swapaxes(1, 2).copy()
    return spans


def _third_relation(paradigm: Paradigm) -> PairVectors:
    chooser, operators = random.Random(0), range(len(paradigm.operators))
    thirds = [(pair[0], chooser.choice([at for at in operators if at not in pair])) for pair in paradigm.pairs]
    return paradigm.vectors[[paradigm.pairs.index(pair) for pair in thirds]]


def _derangement(count: int, draw: int) -> list[int]:
    shuffler, order = random.Random(3000 + draw), list(range(count))
    while any(place == operand for place, operand in enumerate(order)):
        shuffler.shuffle(order)
    return order


def _scorable(paradigm: Paradigm, operands: Sequence[int], scored: list[int]) -> list[Cell]:
    cells = (Cell(*pair, operand) for pair in paradigm.pairs for operand in operands)
    return [cell for cell in cells if not paradigm.why_dropped(cell, scored[cell.operand])]
