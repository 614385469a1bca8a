"""The fitted lens, the logit lens and the random one, as maps from a layer's state to the last layer's."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from jaxtyping import Float

from opclaims.catalog.subject import Subject
from opclaims.engine.attribution import Unembedding
from opclaims.engine.edits import Variant
from opclaims.engine.jacobian import SKIPPED, jacobians
from opclaims.errors import DataError
from opclaims.papers.operators import bands
from opclaims.papers.operators.terms import LENS_BLOCK, LENS_PASSAGES
from opclaims.stimuli.tokens import Tokens
from opclaims.terms import Scale

_HELD_OUT = 8  # the last passages, which fit nothing


class Lenses:
    def __init__(self, subject: Subject, scale: Scale, text: list[str]) -> None:
        self._subject, self.model, self.tokenizer = subject, subject.model, subject.tokenizer
        self.layers = bands.sampled(self.model.depth)
        passages = [ids[: scale.pick(48, 128)] for ids in self.tokenizer.encode(text) if len(ids) > 2 * SKIPPED]
        if len(passages) < 2 * _HELD_OUT:
            raise DataError(
                f"the lens needs {2 * _HELD_OUT} passages of over {2 * SKIPPED} tokens, not {len(passages)}"
            )
        self._fitting, self.held_out = passages[:-_HELD_OUT][: scale.pick(*LENS_PASSAGES)], passages[-_HELD_OUT:]

    @cached_property
    def bands(self) -> dict[str, np.ndarray]:
        """Indices into `layers`. A shallow model may have no sampled layer in a band, and then the last stands in."""
        inside = {name: bands.band(self.model.depth, name) or self.layers[-1:] for name in bands.BANDS}
        return {name: np.searchsorted(self.layers, own) for name, own in inside.items()}

    @cached_property
    def vocabulary(self) -> Unembedding:
        return Unembedding(self.model, list(range(self.model.architecture.vocabulary)))

    def states(self, prompts: Sequence[Tokens], names: Sequence[str] = ("jacobian", "logit")) -> dict[str, np.ndarray]:
        """For each named lens, [layer, prompt, width]: the last token's states, carried to the last layer."""
        [found] = self.model.capture([Variant(prompt) for prompt in prompts], self.layers)
        return {name: found if name == "logit" else found @ getattr(self, name).swapaxes(1, 2) for name in names}

    def first_tokens(self, prompts: Sequence[str], words: Sequence[str]) -> list[int]:
        return [ids[0] for ids in self.tokenizer.continuations(prompts, [f" {word}" for word in words])]

    @cached_property
    def jacobian(self) -> Float[np.ndarray, "layer width width"]:
        total = np.zeros((len(self.layers), self.model.width, self.model.width), np.float32)
        for start in range(0, len(self._fitting), LENS_BLOCK):
            total += self._summed(self._fitting[start : start + LENS_BLOCK])
        return total / len(self._fitting)

    @cached_property
    def random(self) -> Float[np.ndarray, "layer width width"]:
        """The fitted lens's singular values between random orthogonal bases."""
        orthogonal = partial(_orthogonal, self.model.width, np.random.default_rng(self._subject.seed))
        return np.stack([(orthogonal() * np.linalg.svdvals(matrix)) @ orthogonal() for matrix in self.jacobian])

    def _summed(self, block: list[Tokens]) -> np.ndarray:
        def fit() -> dict[str, np.ndarray]:
            return {"sum": np.asarray(sum(jacobians(self.model, prompt, self.layers) for prompt in block))}

        return self._subject.arrays(block, fit)("sum")


def _orthogonal(width: int, random: np.random.Generator) -> np.ndarray:
    basis, triangle = np.linalg.qr(random.standard_normal((width, width), np.float32))
    uniform: np.ndarray = basis * np.sign(np.diag(triangle))
    return uniform
