"""The all-pairs swap beside the clean run and its norm-matched random controls."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from opclaims.papers.operators.noise import draws, matched
from opclaims.papers.operators.paradigm import PairVectors, Paradigm
from opclaims.papers.operators.readout import Condition, measure
from opclaims.papers.operators.splits import spread
from opclaims.stimuli.guard import Cell

NOISE_DRAWS = range(24)  # where a finding rests on the noise
_FEW_DRAWS = 12  # elsewhere there is one an operand, up to this many
_ARMS = ("clean", "steered", "random", "redrawn")


class Trial(NamedTuple):
    labels: Mapping[str, object]
    vectors: PairVectors  # dose included
    cells: Sequence[Cell]
    layers: Sequence[int] | None = None  # by default the band
    scored: Sequence[int] | None = None
    redraws: Sequence[int] | None = None  # fresh draws of noise, each for one operand
    authors_noise: bool = True  # their one draw, which every operand shares
    as_long_as: PairVectors | None = None  # if the vectors are matched to others, these get the very same noise


def swap_rows(paradigm: Paradigm, trials: Sequence[Trial]) -> pd.DataFrame:
    """Each cell's margins: clean, steered, under the authors' `random` vectors, and under `redrawn` ones, if any."""
    conditions = [
        condition._replace(labels={**trial.labels, **condition.labels, "trial": index}, scored=trial.scored)
        for index, trial in enumerate(trials)
        for condition in _arms(paradigm, trial)
    ]
    long, cell = measure(paradigm, conditions), ["trial", "source", "target", "operand"]
    margins = long.groupby([*cell, "arm"], observed=True).margin.mean().unstack().reindex(columns=_ARMS)
    rows = long[long.arm == "clean"].join(margins, on=cell)
    return rows.drop(columns=["arm", "margin", "trial"]).reset_index(drop=True)


def _arms(paradigm: Paradigm, trial: Trial) -> Iterator[Condition]:
    like = trial.vectors if trial.as_long_as is None else trial.as_long_as

    def noisy(arm: str, draw: int | None, cells: Sequence[Cell]) -> Condition:
        vectors = matched(draws(paradigm.seed, like.shape)(draw), like, over_layers=True)
        return Condition({"arm": arm}, paradigm.steer(vectors, trial.layers), cells)

    yield Condition({"arm": "clean"}, None, trial.cells)
    yield Condition({"arm": "steered"}, paradigm.steer(trial.vectors, trial.layers), trial.cells)
    if trial.authors_noise:
        yield noisy("random", None, trial.cells)
    operands = sorted({cell.operand for cell in trial.cells})
    fresh = range(min(len(operands), _FEW_DRAWS)) if trial.redraws is None else trial.redraws
    for draw, operand in zip(fresh, spread(operands, len(fresh)) * len(fresh), strict=False):
        yield noisy("redrawn", draw, [cell for cell in trial.cells if cell.operand == operand])
