"""The all-pairs swap beside the clean run and its norm-matched random control."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from opclaims.papers.operators.noise import matched, normal
from opclaims.papers.operators.paradigm import PairVectors, Paradigm
from opclaims.papers.operators.readout import Condition, measure
from opclaims.papers.operators.summaries import estimate
from opclaims.stimuli.guard import Cell
from opclaims.terms import Summary


class Trial(NamedTuple):
    labels: Mapping[str, object]
    vectors: PairVectors  # dose included
    cells: Sequence[Cell]
    layers: Sequence[int] | None = None  # by default the band
    scored: Sequence[int] | None = None


def swap_rows(paradigm: Paradigm, trials: Sequence[Trial]) -> pd.DataFrame:
    """The clean, steered and random margins of each trial's cells."""
    noise = {shape: normal(shape) for shape in {trial.vectors.shape for trial in trials}}
    conditions = []
    for labels, vectors, cells, layers, scored in trials:
        random = matched(noise[vectors.shape], vectors, axis=(1, 2))
        edits = {"clean": None, "steered": paradigm.steer(vectors, layers), "random": paradigm.steer(random, layers)}
        conditions += [Condition({**labels, "arm": arm}, edit, cells, scored=scored) for arm, edit in edits.items()]
    long = measure(paradigm, conditions)
    rows = long[long.arm == "clean"].drop(columns=["arm", "margin"]).reset_index(drop=True)
    return rows.assign(**{arm: part.margin.to_numpy() for arm, part in long.groupby("arm", sort=False)})


def pair_means(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(["source", "target"], observed=True)[["clean", "steered", "random"]].mean()


def margins(rows: pd.DataFrame) -> Summary:
    """Flips and mean margins, without the cost of an interval."""
    pairs = pair_means(rows)
    return {
        "pairs": len(pairs),
        "flipped_pairs": (pairs.steered > 0).sum(),
        "flipped_by_random": (pairs.random > 0).sum(),
        **rows[["clean", "steered", "random"]].mean().to_dict(),
        "contrast": {"mean": (rows.steered - rows.random).mean()},
    }


def effect(rows: pd.DataFrame) -> Summary:
    return {**margins(rows), "contrast": estimate(rows, rows.steered - rows.random)}
