"""Split pairs so that related ones never fall on both sides."""

from collections.abc import Hashable, Sequence

import numpy as np
from jaxtyping import Int


def linked(*keys: Sequence[Hashable]) -> Int[np.ndarray, "pair"]:
    """A group for each pair, such that pairs that share any one of the keys share a group."""
    leader = list(range(len(keys[0])))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    for key in keys:
        first: dict[Hashable, int] = {}
        for index, value in enumerate(key):
            leader[find(index)] = find(first.setdefault(value, index))
    return np.array([find(index) for index in range(len(leader))])


def deal(
    operations: Int[np.ndarray, "pair"], groups: Int[np.ndarray, "pair"], count: int, seed: int = 0
) -> Int[np.ndarray, "pair"]:
    """A fold for each pair. Whole groups, largest first, go where their operations are scarcest."""
    _, group = np.unique(groups, return_inverse=True)
    contents = np.zeros((group.max() + 1, operations.max() + 1))
    np.add.at(contents, (group, operations), 1)
    order = np.random.default_rng(42 + seed).permutation(len(contents))
    held, folds = np.zeros((count, contents.shape[1])), np.zeros(len(contents), dtype=np.int64)
    for index in order[np.argsort(-contents.sum(1)[order], kind="stable")]:
        folds[index] = (held @ contents[index]).argmin()
        held[folds[index]] += contents[index]
    assigned: np.ndarray = folds[group]
    return assigned
