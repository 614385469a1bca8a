"""Samples with a known truth, shaped like the experiments' rows."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.summaries import Found

OPERAND_SHARE = 0.25  # of the variance within a pair, which all of an operand's cells share


def cells(grid, operands=slice(None)):
    """The swaps whose two answers differ, which is nearly what the guard keeps."""
    names, operators = grid.operands[operands], list(grid.operators)
    every = ((*pair, operand) for pair in permutations(operators, 2) for operand in names)
    kept = [cell for cell in every if len({grid.answers[cell[2]][operator] for operator in cell[:2]}) == 2]
    columns = {"source": operators, "target": operators, "operand": names}
    return pd.DataFrame(kept, columns=list(columns)).astype(
        {at: pd.CategoricalDtype(own) for at, own in columns.items()}
    )


def shared(random, *keys):
    """A standard normal value for each row, equal among rows with equal keys."""
    codes = np.ravel_multi_index([key.cat.codes for key in keys], [len(key.cat.categories) for key in keys])
    return random.standard_normal(codes.max() + 1)[codes]


def scatter(random, rows):
    """Standard normal, and correlated within an operand."""
    own = random.standard_normal(len(rows))
    return OPERAND_SHARE**0.5 * shared(random, rows.operand) + (1 - OPERAND_SHARE) ** 0.5 * own


def hits(random, rows, rates, alike):
    """For each of `rates`. Some facts are easy under every condition: `alike` is that share of the variance."""
    operand, fact = shared(random, rows.operand), shared(random, rows.operand, rows.target)
    ease = OPERAND_SHARE**0.5 * operand + (1 - OPERAND_SHARE) ** 0.5 * fact

    def chance():
        return 0.8 * shared(random, rows.operand, rows.target) + 0.6 * random.standard_normal(len(rows))

    return {name: alike**0.5 * ease + (1 - alike) ** 0.5 * chance() < ndtri(rate) for name, rate in rates.items()}


def verdict(claim, domain, summaries):
    """`summaries` are by experiment, or by domain and experiment."""

    def fetch(source):
        name = source.experiment.name
        return Found.of(summaries.get((source.domain.name, name)) or summaries[name], name)

    found = judge(claim, Tables(fetch, domain, "planted"))
    if found.outcome == "error":
        raise RuntimeError(found.reason)
    return found.outcome
