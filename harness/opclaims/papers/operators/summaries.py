"""Figures for summaries, from the rows that `readout.measure` gives."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from opclaims.analysis.bootstrap import Bounds, bounded, operator_interval
from opclaims.analysis.resampling import Draws, Resampler
from opclaims.kinds import MARGIN, RANK, RATE, Kind
from opclaims.terms import Summary

_SAYS = {"target": "the target", "source": "the source", "other": "the next operand's answer"}


def by(rows: pd.DataFrame, *columns: str) -> dict[Any, pd.DataFrame]:
    """The table's parts, in order of appearance."""
    return dict(iter(rows.groupby(list(columns) if len(columns) > 1 else columns[0], sort=False, observed=True)))


def papers_bounds(rows: pd.DataFrame, values: ArrayLike, level: float = 0.95) -> Bounds:
    """For the mean of one value a row, by the paper's bootstrap over operators."""
    sources, targets = (rows[column].cat.codes.to_numpy() for column in ("source", "target"))
    return operator_interval(np.asarray(values), sources, targets, level)


class OverOperands:
    """Replicates of figures on cells. A verdict speaks of these relations, and of other operands."""

    def __init__(self, seed: int) -> None:
        self.items = Resampler(seed)

    def mean(self, rows: pd.DataFrame, values: ArrayLike) -> Draws:
        return self.items.mean(values, rows.operand)

    def rate(self, rows: pd.DataFrame, hits: ArrayLike) -> Draws:
        return self.items.rate(hits, rows.operand, _facts(rows))

    def gain(
        self, words: str, rows: pd.DataFrame, other: pd.DataFrame, column: str, kind: Kind = RATE, level: float = 0.95
    ) -> Summary:
        """The paired difference between two conditions on the same cells."""
        gains = rows[column].to_numpy(float) - other[column].to_numpy(float)
        draws = self.items.difference(gains, rows.operand, _facts(rows)) if kind is RATE else self.mean(rows, gains)
        return bounded(kind(words, draws), papers_bounds(rows, gains, level))

    def behaviour(self, rows: pd.DataFrame) -> Summary:
        """What the model does under one condition."""
        return {
            "margin": MARGIN("the margin", self.mean(rows, rows.margin)),
            **{f"says_{at}": RATE(f"says {words}", self.rate(rows, rows[f"says_{at}"])) for at, words in _SAYS.items()},
            "median_rank": RANK("the target's median rank", self.items.median(rows["rank"], rows.operand)),
            "top_1": RATE("the target comes first", self.rate(rows, rows["rank"] == 0)),
        }


def _facts(rows: pd.DataFrame) -> int:
    """Cells that ask for the same answer mostly hit or miss together, and so are one trial."""
    return len(set(zip(rows.operand.cat.codes, rows.target.cat.codes, strict=True)))
