"""What a swap did, from the rows that `swap_rows` gives."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from opclaims.analysis.bootstrap import bounded
from opclaims.analysis.extremes import positive
from opclaims.analysis.resampling import Draws, with_value
from opclaims.kinds import COUNT, FIXED, MARGIN
from opclaims.papers.operators.summaries import OverOperands, papers_bounds
from opclaims.terms import Summary


class Effect(NamedTuple):
    """`random` and `contrast` are measured with the authors' draws, `noise` and `effect` with fresh ones.

    Every replicate has fresh ones, so that no verdict rests on the luck of one draw.
    """

    pairs: int
    by_pair: Draws  # the steered margins, along a last axis
    flipped: Draws
    flipped_by_random: Draws
    clean: Draws
    steered: Draws
    random: Draws
    contrast: Draws
    noise: Draws
    effect: Draws

    @classmethod
    def of(cls, over: OverOperands, rows: pd.DataFrame, fresh: pd.DataFrame | None = None) -> "Effect":
        """`fresh` has other draws of the steering vectors, where those are random too."""
        fresh = rows if fresh is None or fresh.empty else fresh
        noisy, pairs = fresh[fresh.redrawn.notna()], rows.groupby(["source", "target"], observed=True)
        noise = over.mean(noisy, noisy.redrawn)
        effect = over.mean(fresh, fresh.steered - fresh.clean) - over.mean(noisy, noisy.redrawn - noisy.clean)
        by_pair = pair_means(over, fresh, "steered")
        return cls(
            len(pairs),
            by_pair,
            with_value((pairs.steered.mean() > 0).sum(), positive(by_pair)),
            with_value((pairs.random.mean() > 0).sum(), (pair_means(over, noisy, "redrawn") > 0).sum(1)),
            over.mean(rows, rows.clean),
            with_value(rows.steered.mean(), over.mean(fresh, fresh.steered)),
            with_value(rows.random.mean(), noise),
            with_value((rows.steered - rows.random).mean(), effect),
            noise,
            effect,
        )

    def figures(self, rows: pd.DataFrame | None = None) -> Summary:
        """With `rows`, the contrast gets the paper's bootstrap bounds."""
        contrast = MARGIN("the contrast with the authors' noise", self.contrast)
        bounds = None if rows is None else papers_bounds(rows, rows.steered - rows.random)
        return {
            "pairs": FIXED.exact("ordered pairs", self.pairs),
            "flipped_pairs": COUNT("pairs flipped", self.flipped),
            "flipped_by_random": COUNT("pairs flipped by noise", self.flipped_by_random),
            "clean": MARGIN("the clean margin", self.clean),
            "steered": MARGIN("the steered margin", self.steered),
            "random": MARGIN("the margin under the authors' noise", self.random),
            "contrast": bounded(contrast, bounds) if bounds else {"mean": contrast},
            "noise": MARGIN("the margin under noise", self.noise),
            "effect": MARGIN("the effect beyond noise", self.effect),
        }


def flipped(effects: Iterable[Effect]) -> Draws:
    """The pairs that flip in all of these together."""
    return positive(np.concatenate([each.by_pair for each in effects], 1))


def least_flipped_share(effects: Sequence[Effect]) -> Draws:
    shares = np.min([each.flipped / each.pairs for each in effects], 0)
    found: Draws = np.where(flipped(effects) == sum(each.pairs for each in effects), 1.0, shares)
    return found


def pair_means(over: OverOperands, rows: pd.DataFrame, arm: str) -> Draws:
    """Along a last axis, in the order of the pairs."""
    return over.items.means(rows[arm], rows.operand, rows.groupby(["source", "target"], observed=True).ngroup())
