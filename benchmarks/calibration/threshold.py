"""Truths that lie exactly on a threshold: how often is the verdict decisive, and so wrong?"""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from benchmarks.calibration.planted import hits, scatter, verdict
from scipy.special import ndtri

from opclaims.analysis import factorization, subspaces
from opclaims.analysis.extremes import largest, positive
from opclaims.analysis.geometry import cosines
from opclaims.analysis.resampling import peak
from opclaims.judging.claims import Claim
from opclaims.kinds import COUNT, MARGIN, PLACE, RANK, RATE, SHARE, SUBSPACE
from opclaims.papers.nli.summaries import OverPremises
from opclaims.papers.operators.summaries import OverOperands
from opclaims.stimuli.domains import grid_domain
from pytest_opclaims import NEARLY_ALL, RELATIONAL

OPERANDS = (4, 6, 12, 16, 64, 128)
PAIRS = (10, 50, 60, 300, 1800)


def _above(swap):
    assert swap.figure > swap.threshold


CLAIM, DOMAIN = Claim("planted", _above, RELATIONAL), grid_domain("countries")


def grid(count):
    """Five relations, and so twenty swaps an operand."""
    every = pd.MultiIndex.from_product([range(5), range(5), range(count)], names=["source", "target", "operand"])
    return every.to_frame(index=False).query("source != target").astype("category")


# Each of these gives a figure and its true value, which may be another figure.


def margin(random, over, rows):
    return MARGIN("", over.mean(rows, scatter(random, rows))), 0


def skewed_margin(random, over, rows, shape):
    by_operand = random.gamma(shape, size=rows.operand.nunique())
    return MARGIN("", over.mean(rows, by_operand[rows.operand.cat.codes])), shape


def rate(random, over, rows, truth):
    return RATE("", over.rate(rows, hits(random, rows, {"": truth}, 0.95)[""])), truth


def two_rates(random, over, rows):
    found = hits(random, rows, {"first": NEARLY_ALL * 0.5, "second": 0.5}, 0.95)
    return RATE("", over.rate(rows, found["first"])), RATE("", NEARLY_ALL * over.rate(rows, found["second"]))


def rare_difference(random, over, rows):
    found = hits(random, rows, {"first": 0.55, "second": 0.5}, 0.99)
    return RATE("", over.items.difference(1.0 * found["first"] - found["second"], rows.operand, len(rows) // 4)), 0.05


def count(random, over, rows, tied):
    """Every pair flips, but for some whose true margin is zero."""
    pair = rows.groupby(["source", "target"], observed=True).ngroup()
    return COUNT("", positive(over.items.means(6 * (pair >= tied) + scatter(random, rows), rows.operand, pair))), 19.5


def extreme(random, over, rows):
    """The largest of thirty figures that are all truly zero."""
    size = rows.operand.nunique()
    return MARGIN("", largest(over.items.mean(random.standard_normal((size, 30)), range(size)))), 0


def place(random, over, rows):
    """Two equal peaks, one on either side of the threshold."""
    curve = np.array([0, 0, 6, 0, 0, 6, 0]) + random.standard_normal((rows.operand.nunique(), 7))
    return PLACE("", peak(over.items.mean(curve, range(len(curve))), range(7))[1]), 3.5


def rank(random, over, rows):
    return RANK("", over.items.median(np.exp(4 + scatter(random, rows)), rows.operand)), np.exp(4)


def share(random, over, rows):
    """The truth is the interaction's expected share in a grid of this size, which is what the paper reports."""
    size = rows.operand.nunique()
    operators = 5**0.5 * (np.eye(5, 64) - np.eye(5, 64).mean(0))
    states = 3 * operators + 0.3 * random.standard_normal((size, 1, 64)) + 0.3 * random.standard_normal((size, 5, 64))
    kept, noise = 1 - 1 / size, 0.09
    terms = (1.2 * noise * kept, 9 * np.mean(operators**2) + 0.8 * noise / size, 0.8 * noise * kept)
    draws = factorization.shares(over.items.mean(factorization.squares(states), range(size)))["interaction"]
    return SHARE("", draws), terms[2] / sum(terms)


def cosine(random, over, rows):
    """Like the angles, it is no mean, and so comes from a jackknife."""
    vectors = np.array([[1, 0, 0], [0.6, 0.8, 0]]) + 0.1 * random.standard_normal((rows.operand.nunique(), 2, 3))
    return SHARE("", over.items.jackknife(lambda kept: cosines(vectors[kept].mean(0))[0, 1], range(len(vectors)))), 0.6


def pair_rate(random, seed, size, truth):
    over = OverPremises(seed, list(map(str, range(size))), np.zeros(size, int))
    return RATE("", over.rate(random.standard_normal(size) < ndtri(truth))), truth


def selectivity(random, seed, size):
    """Cross-fitted on deltas that owe nothing to the operation, so that its truth is 1."""
    operations, halves = np.repeat(np.arange(6), size), np.arange(6 * size) % 2
    deltas = random.standard_normal((6 * size, 32)) / np.arange(1, 33) ** 0.5
    over = OverPremises(seed, list(map(str, range(6 * size))), operations)
    return SUBSPACE("", subspaces.ratio(over.matrix(subspaces.crossfit_lengths(deltas, operations, halves) ** 2))), 1


ON_GRIDS = {
    "a margin": margin,
    "a margin with skewness 1": partial(skewed_margin, shape=4),
    "a rate of 50%": partial(rate, truth=0.5),
    "a rate of 10%": partial(rate, truth=0.1),
    "a rate of 2%": partial(rate, truth=0.02),
    "one rate against 85% of another": two_rates,
    "a difference of 5 points": rare_difference,
    "all pairs flip; one is at zero": partial(count, tied=1),
    "all pairs flip; all are at zero": partial(count, tied=20),
    "the largest of thirty": extreme,
    "a peak's place": place,
    "a median rank": rank,
    "a share of variance": share,
    "a cosine": cosine,
}
ON_PAIRS = {
    "a rate of 85%": (partial(pair_rate, truth=0.85), PAIRS),
    "a rate of 7%": (partial(pair_rate, truth=0.07), PAIRS),
    "selectivity of 1, pairs an operation": (selectivity, (60, 300)),
}
BEYOND = {"a margin with skewness 2": partial(skewed_margin, shape=1)}  # more than the replicates allow for


def errors(plant, trials):
    """The shares of wrong `holds` and wrong `refuted`. `plant` takes a generator and a seed."""
    random, counts = np.random.default_rng(0), Counter()
    for trial in range(trials):
        figure, threshold = plant(random, trial % 20)
        counts[verdict(CLAIM, DOMAIN, {"swap": {"figure": figure, "threshold": threshold}})] += 1
    return counts["holds"] / trials, counts["refuted"] / trials


def on_grid(plant, size, trials):
    rows = grid(size)
    return errors(lambda random, seed: plant(random, OverOperands(seed), rows), trials)


def on_pairs(plant, size, trials):
    return errors(lambda random, seed: plant(random, seed, size), trials)


def _shown(shares):
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def grid_rows(trials):
    return [
        {"figure": name, **{f"{size} operands": _shown(on_grid(plant, size, trials)) for size in OPERANDS}}
        for name, plant in (ON_GRIDS | BEYOND).items()
    ]


def pair_rows(trials):
    return [
        {"figure": name, **{f"{at} pairs": _shown(on_pairs(plant, at, trials)) if at in sizes else "" for at in PAIRS}}
        for name, (plant, sizes) in ON_PAIRS.items()
    ]
