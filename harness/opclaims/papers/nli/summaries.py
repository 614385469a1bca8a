"""Replicates of figures on pairs. A verdict speaks of these operations, and of other premises."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from opclaims.analysis.resampling import Draws, Resampler
from opclaims.analysis.subspaces import Groups, Lengths

Pairs = np.ndarray | slice  # those that the values are of

_ALL = slice(None)


class OverPremises:
    """Only `mean` and `matrix` may be called from several threads, since the order of the others counts."""

    def __init__(self, seed: int, premises: Sequence[str], operations: Groups) -> None:
        self.items, self._premises, self._operations = Resampler(seed), np.array(premises, object), operations
        self.members = [np.flatnonzero(operations == index) for index in range(operations.max() + 1)]

    def mean(self, values: ArrayLike, pairs: Pairs = _ALL) -> Draws:
        return self.items.mean(values, self._premises[pairs])

    def rate(self, hits: ArrayLike, pairs: Pairs = _ALL, refitted: bool = False) -> Draws:
        return self.items.rate(hits, self._premises[pairs], len(self._premises[pairs]), refitted)

    def difference(self, gains: ArrayLike, pairs: Pairs = _ALL, refitted: bool = False) -> Draws:
        return self.items.difference(gains, self._premises[pairs], len(self._premises[pairs]), refitted)

    def rate_of_draws(self, hits: np.ndarray, pairs: Pairs) -> Draws:
        """`hits` are [pair, draw], of a few random directions or of one fixed one."""
        rate = self.rate(hits.mean(1), pairs)
        return (rate + self.items.luck(hits.mean(0), "direction")).clip(0, 1) if hits.shape[1] > 1 else rate

    def excess(self, flips: np.ndarray, noise: np.ndarray, pairs: np.ndarray) -> Draws:
        """[draw, source, target]: `flips`, which are [pair, source], less those of `noise`, [pair, direction, source].

        The cells share one allowance for flips that were not seen.
        """
        targets = (self._operations[pairs] == index for index in range(len(self.members)))
        columns = [
            self.mean(flips[at] - noise[at].mean(1), pairs[at]) - self.items.luck(noise[at].mean(0), "direction")
            for at in targets
        ]
        cells: Draws = np.stack(columns, -1) + self.unseen(pairs)[:, None, None]
        return cells

    def unseen(self, pairs: np.ndarray) -> Draws:
        return self.difference(np.zeros(len(pairs)), pairs)

    def by_operation(self, values: ArrayLike, refitted: bool = False) -> Draws:
        """Each operation's mean, along a last axis."""
        return self.items.means(values, self._premises, self._operations, refitted)

    def matrix(self, lengths: Lengths) -> Draws:
        """[draw, subspace, operation]: the mean length of each operation's deltas in each subspace."""
        return self.by_operation(lengths, refitted=True).clip(min=0)
