"""The networks that have learnt nothing, beside which a finding about representations is set."""

from enum import StrEnum


class Twin(StrEnum):
    """Each has the model's tokenizer, and seeded random weights."""

    UNTRAINED = "the untrained twin"  # the model's own configuration
    WORD_SUMS = "a sum of random word vectors"  # as wide as the model
