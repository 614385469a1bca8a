"""What the steering experiments share: the split of the pairs, the vectors, and the flips that they cause."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import softmax

from opclaims.analysis.geometry import unit
from opclaims.engine.edits import Edit, Variant
from opclaims.errors import DataError
from opclaims.kinds import FIXED, Figure
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.terms import REGIMES, Regime

RANDOM_SEEDS = 3
HALF = 1 / 2  # of the pairs are held out at scaled doses, which gives those tests their power

_FOLDS = 6  # in the paper one is the test set: 50 of 300

ByLayer = Float[np.ndarray, "layer width"]


class Outcome(NamedTuple):
    before: Int[np.ndarray, "pair 1"]  # predicted labels
    after: Int[np.ndarray, "pair edit"]
    target: Int[np.ndarray, "pair 1"]
    chance: Float[np.ndarray, "pair edit"]  # of the target, among the three labels

    @property
    def flipped(self) -> Bool[np.ndarray, "pair edit"]:
        """Not at the target before, and at it after."""
        found: np.ndarray = (self.before != self.target) & (self.after == self.target)
        return found

    @property
    def strayed(self) -> Bool[np.ndarray, "pair edit"]:
        """Moved to a label other than the target."""
        found: np.ndarray = (self.after != self.before) & (self.after != self.target)
        return found


class Steerer:
    """Vectors are built, and settings chosen, on some of each operation's pairs. They are tested on the rest."""

    def __init__(self, data: Activations, held_out: float = 1 / _FOLDS, most_tested: int = 50) -> None:
        self.data, self.model = data, data.subject.model
        try:
            folds = data.folds(_FOLDS, by_substitution=True)
        except DataError:  # such as negation that is always "not"
            folds = data.folds(_FOLDS)
        self.build, self.test = [], []
        for index in range(len(data.names)):
            own = np.flatnonzero(data.operations == index)
            present = np.unique(folds[own])
            tested = np.isin(folds[own], present[-max(1, int(held_out * len(present))) :])
            self.build.append(own[~tested])
            self.test.append(own[tested][:most_tested])

    def selection(self, operation: int, most: int) -> np.ndarray:
        """Pairs to choose a setting on, from all through the file."""
        own = self.build[operation]
        spread: np.ndarray = own[np.linspace(0, len(own) - 1, min(most, len(own))).astype(int)]
        return spread

    @property
    def guard(self) -> Figure:
        return FIXED.exact("the pairs that test steering", dict.fromkeys(("kept", "total"), sum(map(len, self.test))))

    def cases(self) -> Iterator[tuple[Regime, int]]:
        return ((regime, operation) for regime in REGIMES for operation in range(len(self.data.names)))

    def fitted(self, fit: Callable[[np.ndarray], np.ndarray]) -> Float[np.ndarray, "operation layer *rest"]:
        """`fit` of each operation's training deltas, at each layer."""
        return self.data.by_layer(lambda deltas: [fit(deltas[members]) for members in self.build]).swapaxes(0, 1)

    def random(self) -> Float[np.ndarray, "seed layer width"]:
        random = np.random.default_rng(self.data.subject.seed)
        return unit(random.standard_normal((RANDOM_SEEDS, self.data.depth, self.model.width)))

    def sweep(self, regime: Regime, pairs: np.ndarray, vectors: Sequence[ByLayer]) -> Outcome:
        """Each vector at each layer in turn. Edits are ordered by vector, then layer."""
        edits = [self.edit(regime, layer, vector) for by_layer in vectors for layer, vector in enumerate(by_layer)]
        return self.run(regime, pairs, [edits] * len(pairs))

    def edit(self, regime: Regime, layer: int, vector: np.ndarray, everywhere: bool = False) -> Edit:
        return Edit(
            "add", [layer], vector[None] if regime == "forward" else -vector[None], None if everywhere else [-1]
        )

    def run(self, regime: Regime, pairs: np.ndarray, edits: Sequence[Sequence[Edit]]) -> Outcome:
        """Forward steers clean prompts toward the changed label; inverse steers corrupted ones back."""
        data = self.data
        prompts, targets = (data.clean, data.after) if regime == "forward" else (data.corrupted, data.before)
        variants = [
            Variant(prompts[pair], applied)
            for pair, own in zip(pairs, edits, strict=True)
            for applied in [(), *((edit,) for edit in own)]
        ]
        logits = self.model.read(variants, np.tile(data.label_tokens, (len(variants), 1))).logits
        labels = logits.argmax(1).reshape(len(pairs), -1)
        chances = softmax(logits.astype(float), 1).reshape(*labels.shape, -1)
        return Outcome(
            labels[:, :1], labels[:, 1:], targets[pairs, None], chances[np.arange(len(pairs)), 1:, targets[pairs]]
        )
