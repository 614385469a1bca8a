"""Figures for summaries, from the rows that `readout.measure` gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import Interval, operator_interval
from opclaims.papers.operators.paradigm import Paradigm
from opclaims.terms import Summary


def by(rows: pd.DataFrame, *columns: str) -> dict[Any, pd.DataFrame]:
    """The table's parts, in order of appearance."""
    return dict(iter(rows.groupby(list(columns) if len(columns) > 1 else columns[0], sort=False, observed=True)))


def estimate(rows: pd.DataFrame, values: pd.Series | np.ndarray, level: float = 0.95) -> Interval:
    """The mean of one value for each row, with its operator-bootstrap interval."""
    sources, targets = (rows[column].cat.codes.to_numpy() for column in ("source", "target"))
    return operator_interval(np.asarray(values), sources, targets, level)


def gain(rows: pd.DataFrame, other: pd.DataFrame, column: str, level: float = 0.95) -> Interval:
    """The paired difference between two conditions on the same cells."""
    return estimate(rows, rows[column].to_numpy(float) - other[column].to_numpy(float), level)


def behaviour(rows: pd.DataFrame) -> Summary:
    """What the model does under one condition."""
    return {
        **rows[["margin", "says_target", "says_source", "says_other"]].mean().to_dict(),
        "median_rank": rows["rank"].median(),
        "top_1": (rows["rank"] == 0).mean(),
    }


def guard(paradigm: Paradigm, operands: Sequence[int]) -> Summary:
    """How much data a verdict rests on."""
    return {
        "kept": len(paradigm.cells_of(operands)),
        "total": len(paradigm.pairs) * len(operands),
        "operands": len(operands),
        "operators": len(paradigm.operators),
    }
