"""What a generated text says."""

import re
from collections.abc import Sequence

from opclaims.stimuli.guard import Cell

CLASSES = ("target", "source", "other_operand", "other_relation", "unmatched")


def contains(text: str, answer: str) -> bool:
    """The paper's rule, under which "euro" is in "Europe"."""
    return bool(answer) and answer.lower() in text.lower()


def contains_word(text: str, answer: str) -> bool:
    """The answer, or its plural, as whole words."""
    return contains(text, answer) and bool(re.search(rf"(?<!\w){re.escape(answer.lower())}s?(?!\w)", text.lower()))


def loops(tokens: Sequence[int]) -> bool:
    """Whether at least half of the tokens repeat an earlier one."""
    return len(set(tokens)) <= len(tokens) // 2


def classify(golds: list[list[str]], cell: Cell, text: str) -> str:
    """The first class with an answer in the text. The paper calls the leftover class "degraded"."""
    own = golds[cell.operand]
    answers = ([own[cell.target]], [own[cell.source]], (row[cell.target] for row in golds), own)
    matches = (
        name for name, words in zip(CLASSES, answers, strict=False) if any(contains(text, word) for word in words)
    )
    return next(matches, CLASSES[-1])
