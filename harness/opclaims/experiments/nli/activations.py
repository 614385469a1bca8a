"""What paper B's experiments share: one pass over the clean and corrupted prompts, and the pairs' labels as arrays."""

from functools import cached_property

import numpy as np
from jaxtyping import Float

from opclaims.analysis import folds
from opclaims.engine.attribution import Unembedding
from opclaims.engine.edits import COMPONENTS, Component, Variant
from opclaims.errors import DataError
from opclaims.experiments.subject import Arrays, Subject
from opclaims.stimuli.nli import LABELS, NliTask

_SLICE = 180  # pairs captured at once


class Activations:
    """Besides `deltas`, `read` gives, with labels in the order of LABELS:

    clean/<layer>                 [pair, width]   the clean residual stream
    clean_logits                  [pair, label]
    lens, raw_lens                [layer, pair, label]   on corrupted prompts; the last layer's `lens` is the logits
    attention_share, mlp_share    [layer, pair, label]   direct attribution, on corrupted prompts
    other_share                   [1, pair, label]       that of the embedding and the biases
    label_rows                    [label, width]  the labels' output embeddings
    """

    def __init__(self, subject: Subject, task: NliTask) -> None:
        self.subject, self.task, self.names = subject, task, task.operations
        self.operations = np.array([self.names.index(pair.operation) for pair in task.pairs])
        self.before = np.array([LABELS.index(pair.baseline_label) for pair in task.pairs])
        self.after = np.array([LABELS.index(pair.modified_label) for pair in task.pairs])
        self.label_of = np.array([LABELS.index(label) for _, label in sorted(task.labels.items())])  # each operation
        self.clean, self.corrupted = task.prompts(subject.tokenizer)
        self.label_tokens = task.prompt.label_tokens(subject.tokenizer)

    @cached_property
    def read(self) -> Arrays:
        return self.subject.arrays((self.clean, self.corrupted, self.label_tokens), self._capture)

    @cached_property
    def depth(self) -> int:
        return len(self.read("lens"))

    @property
    def sites(self) -> list[tuple[Component, int]]:
        return [(component, layer) for component in COMPONENTS for layer in range(self.depth)]

    def deltas(self, component: Component, layer: int) -> Float[np.ndarray, "pair width"]:
        """Corrupted minus clean, at the final token."""
        return self.read(f"{component}/{layer}")

    def folds(self, count: int, by_substitution: bool = False) -> np.ndarray:
        """Folds with like shares of every operation, that split no premise and, if asked, no substitution."""
        pairs = self.task.pairs
        keys: list[list[object]] = [[pair.premise for pair in pairs]]
        if by_substitution:  # a pair that gives no spans shares none
            spans = (frozenset({pair.original_span.lower(), pair.modified_span.lower()}) for pair in pairs)
            keys.append([span if any(span) else index for index, span in enumerate(spans)])
        dealt = folds.deal(self.operations, folds.linked(*keys), count)
        for index, name in enumerate(self.names):
            if len(set(dealt[self.operations == index])) < min(count, 3):
                shared = "premises and substitutions" if by_substitution else "premises"
                raise DataError(f"the pairs of {name!r} have too few distinct {shared} for any to be held out")
        return dealt

    def _capture(self) -> dict[str, np.ndarray]:
        model, count = self.subject.model, len(self.clean)
        unembedding = Unembedding(model, self.label_tokens)
        by_layer = {name: np.empty((model.depth, count, model.width), np.float32) for name in (*COMPONENTS, "clean")}
        slices = []
        for start in range(0, count, _SLICE):
            part = slice(start, start + _SLICE)
            prompts = [prompt for both in zip(self.clean[part], self.corrupted[part], strict=True) for prompt in both]
            states = model.capture([Variant(prompt) for prompt in prompts], range(model.depth), COMPONENTS)
            clean, corrupted = states[:, :, ::2], states[:, :, 1::2]
            for name, values in zip(by_layer, (*(corrupted - clean), clean[0]), strict=True):
                by_layer[name][:, part] = values
            slices.append(_logit_readings(unembedding, *corrupted))
        return {
            **{f"{name}/{layer}": array for name, layers in by_layer.items() for layer, array in enumerate(layers)},
            **{name: np.concatenate([each[name] for each in slices], 1) for name in slices[0]},
            "clean_logits": unembedding.lens(by_layer["clean"][-1]),
            "label_rows": model.head.rows(np.array(self.label_tokens)),
        }


def _logit_readings(
    unembedding: Unembedding, residual: np.ndarray, attention: np.ndarray, mlp: np.ndarray
) -> dict[str, np.ndarray]:
    embedding = residual[:1] - attention[:1] - mlp[:1]
    shares, biases = unembedding.attribute(np.concatenate([embedding, attention, mlp]), residual[-1])
    return {
        "lens": unembedding.lens(residual),
        "raw_lens": unembedding.raw_lens(residual),
        "attention_share": shares[1 : 1 + len(attention)],
        "mlp_share": shares[1 + len(attention) :],
        "other_share": shares[:1] + biases,
    }
