"""What was read after a variant's prompt, kept so that no experiment repeats another's work."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from opclaims.engine.edits import Variant

_MOST_VARIANTS, _MOST_NUMBERS = 2**20, 2**23  # past either, about 300 MB, everything is forgotten
_COLUMNS = 2**32  # more than any model has tokens


@dataclass
class Reading:
    """What `Model.read` finds after each variant's prompt. What was not asked for is zero."""

    logits: Float[np.ndarray, "variant token"]
    ranks: Int[np.ndarray, "variant"]  # of each variant's first token; 0 is best
    divergences: Float[np.ndarray, "variant"]
    generated: Int[np.ndarray, "variant step"]

    @property
    def margins(self) -> Float[np.ndarray, "variant"]:
        """The first token's logit minus the second's."""
        margins: np.ndarray = self.logits[:, 0] - self.logits[:, 1]
        return margins


class Request(NamedTuple):
    tokens: Int[np.ndarray, "variant token"]
    rank: bool
    divergence: bool
    generate: int

    def blank(self) -> Reading:
        count = len(self.tokens)
        return Reading(
            np.zeros(self.tokens.shape, dtype=np.float32),
            np.zeros(count, dtype=np.int64),
            np.zeros(count, dtype=np.float32),
            np.zeros((count, self.generate), dtype=np.int64),
        )


class _Numbers:
    """A map from whole numbers, read and written an array at a time."""

    def __init__(self) -> None:
        self.keys, self._values = np.array([np.iinfo(np.int64).max]), np.zeros(1)  # no search runs off the end

    def get(self, keys: np.ndarray) -> tuple[np.ndarray, Bool[np.ndarray, "..."]]:
        at = np.searchsorted(self.keys, keys)
        return self._values[at], self.keys[at] == keys

    def put(self, keys: np.ndarray, values: np.ndarray) -> None:
        keys, first = np.unique(keys, return_index=True)
        at = np.searchsorted(self.keys, keys)
        self.keys, self._values = np.insert(self.keys, at, keys), np.insert(self._values, at, values.ravel()[first])


class Readings:
    """Each number is kept alone, by its variant and its token or step, so a call may ask for any part of another's."""

    def __init__(self) -> None:
        self._serials: dict[Hashable, int] = {}
        self._kept = {name: _Numbers() for name in ("logits", "ranks", "divergences", "generated")}

    @property
    def is_full(self) -> bool:
        return len(self._serials) > _MOST_VARIANTS or sum(len(at.keys) for at in self._kept.values()) > _MOST_NUMBERS

    def serials(self, variants: Sequence[Variant]) -> Int[np.ndarray, "variant"]:
        """Equal variants get the same."""
        known = self._serials
        keys = ((tuple(prompt), *[(edit.key, edit.positions) for edit in edits]) for prompt, edits in variants)
        return np.array([known.setdefault(key, len(known)) for key in keys], dtype=np.int64)

    def recall(self, serials: np.ndarray, request: Request) -> tuple[Reading, Int[np.ndarray, "_"]]:
        """A reading, and the rows of it that are still to be measured."""
        reading, whole = request.blank(), np.ones(len(serials), dtype=bool)
        for kept, keys, values in self._parts(serials, request, reading):
            values[:], found = kept.get(keys)
            whole &= found.all(1)
        return reading, np.flatnonzero(~whole)

    def keep(self, serials: np.ndarray, request: Request, reading: Reading, rows: np.ndarray) -> None:
        """A longer text stays whole: after a near-tie, the start of one and the end of another would be no text."""
        _, longer = self._kept["generated"].get(serials[rows] * _COLUMNS + request.generate)
        for kept, keys, values in self._parts(serials, request, reading):
            own = rows[~longer] if kept is self._kept["generated"] else rows
            kept.put(keys[own], values[own])

    def _parts(
        self, serials: np.ndarray, request: Request, reading: Reading
    ) -> Iterator[tuple[_Numbers, np.ndarray, np.ndarray]]:
        """For each part that is asked for: where it is kept, its keys, and a view of its values."""
        first = serials[:, None] * _COLUMNS
        yield self._kept["logits"], first + request.tokens, reading.logits
        if request.rank:
            yield self._kept["ranks"], first + request.tokens[:, :1], reading.ranks[:, None]
        if request.divergence:
            yield self._kept["divergences"], first, reading.divergences[:, None]
        if request.generate:
            yield self._kept["generated"], first + np.arange(request.generate), reading.generated
