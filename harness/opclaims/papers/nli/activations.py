"""What the NLI experiments share: one pass over the clean and corrupted prompts, and the pairs' labels as arrays."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from opclaims.analysis import folds, layers, subspaces
from opclaims.analysis.parallel import in_parallel
from opclaims.analysis.resampling import Draws
from opclaims.analysis.subspaces import Deltas
from opclaims.catalog.subject import Arrays, Compute, Subject
from opclaims.engine.architecture import INSEPARABLE, NO_LENS
from opclaims.engine.attribution import Unembedding
from opclaims.engine.edits import Variant
from opclaims.engine.model import Model
from opclaims.errors import DataError, Unmeasurable
from opclaims.papers.nli.summaries import OverPremises
from opclaims.stimuli.nli import LABELS, NliTask
from opclaims.stimuli.tokens import Tokens
from opclaims.terms import COMPONENTS, Component

_SLICE = 180  # pairs in one cache entry, so that memory stays bounded and a killed capture resumes

Site = tuple[Component, int]  # and a layer


class Activations:
    """Besides `deltas`, `read` gives, with labels in the order of LABELS:

    clean/<layer>                 [pair, width]   the clean residual stream
    logits                        [2, pair, label]       on clean and on corrupted prompts
    clean_lens                    [layer, pair, label]
    lens, raw_lens                [layer, pair, label]   on corrupted prompts
    attention_share, mlp_share    [layer, pair, label]   direct attribution, on corrupted prompts
    other_share                   [1, pair, label]       that of the embedding and the biases
    """

    def __init__(self, subject: Subject, task: NliTask) -> None:
        self.subject, self.task, self.names = subject, task, task.operations
        self.operations = np.array([self.names.index(pair.operation) for pair in task.pairs])
        self.before = np.array([LABELS.index(pair.baseline_label) for pair in task.pairs])
        self.after = np.array([LABELS.index(pair.modified_label) for pair in task.pairs])
        self.label_of = np.array([LABELS.index(label) for _, label in sorted(task.labels.items())])  # each operation
        self.clean, self.corrupted = task.prompts(subject.tokenizer)
        self.over = OverPremises(subject.seed, [pair.premise for pair in task.pairs], self.operations)
        self.label_tokens = task.prompt.label_tokens(subject.tokenizer)

    def read(self, name: str) -> np.ndarray:
        self._check(name)
        return np.concatenate([read(name) for read in self._slices], -2)

    @property
    def label_rows(self) -> Float[np.ndarray, "label width"]:
        """The labels' output embeddings."""
        self._check("label_rows")
        return self._slices[0]("label_rows")

    def _check(self, name: str) -> None:
        if name.startswith(("attention", "mlp", "other")) and not self._slices[0]("separable").all():
            raise Unmeasurable(INSEPARABLE)
        if name.endswith(("lens", "_share", "_rows")) and not self._slices[0]("has_lens").all():
            raise Unmeasurable(NO_LENS)

    @cached_property
    def predicted(self) -> Int[np.ndarray, "side pair"]:
        """The model's labels for the clean prompts and the corrupted ones."""
        return np.asarray(self.read("logits").argmax(-1))

    @property
    def answered(self) -> Bool[np.ndarray, "pair"]:
        """Whether both are right."""
        right: np.ndarray = (self.predicted == [self.before, self.after]).all(0)
        return right

    def lead(self, name: str) -> Float[np.ndarray, "layer pair"]:
        """In a reading of the labels, the changed one's less the clean one's."""
        logits, pairs = self.read(name).astype(float), np.arange(len(self.after))
        found: np.ndarray = logits[:, pairs, self.after] - logits[:, pairs, self.before]
        return found

    @cached_property
    def depth(self) -> int:
        return int(self._slices[0]("depth")[0])

    @property
    def depths(self) -> Float[np.ndarray, "layer"]:
        return layers.relative(np.arange(self.depth), self.depth)

    @property
    def sites(self) -> list[Site]:
        return [(component, layer) for component in COMPONENTS for layer in range(self.depth)]

    def each[Result](self, sites: Iterable[Site], work: Callable[[Deltas], Result]) -> dict[Site, Result]:
        """`work` on the deltas at each site, several at once."""
        sites, _ = list(sites), self._slices  # captured here, and not by each thread
        return dict(zip(sites, in_parallel(lambda site: work(self.deltas(*site)), sites), strict=True))

    def by_layer(self, work: Callable[[Deltas], object]) -> np.ndarray:
        """`work` on the residual stream's deltas, stacked over layers."""
        return np.array(list(self.each([("residual", layer) for layer in range(self.depth)], work).values()))

    def deltas(self, component: Component, layer: int) -> Deltas:
        """Corrupted minus clean, at the final token."""
        return self.read(f"{component}/{layer}")

    def held_out_energies(self, deltas: Deltas, halves: np.ndarray) -> Draws:
        """[draw, subspace, operation]: the paper's equation 4, on pairs that did not fit the subspaces."""
        return self.over.matrix(subspaces.crossfit_lengths(deltas, self.operations, halves) ** 2)

    def folds(self, count: int, by_substitution: bool = False) -> np.ndarray:
        """Folds with like shares of every operation, that split no premise and, if asked, no substitution."""
        pairs = self.task.pairs
        keys: list[list[object]] = [[pair.premise for pair in pairs]]
        if by_substitution:  # a pair that gives no spans shares none
            spans = (frozenset({pair.original_span.lower(), pair.modified_span.lower()}) for pair in pairs)
            keys.append([span if any(span) else index for index, span in enumerate(spans)])
        dealt = folds.deal(self.operations, folds.linked(*keys), count, self.subject.seed)
        for index, name in enumerate(self.names):
            if len(set(dealt[self.operations == index])) < min(count, 3):
                shared = "premises and substitutions" if by_substitution else "premises"
                raise DataError(f"the pairs of {name!r} have too few distinct {shared} for any to be held out")
        return dealt

    @cached_property
    def _slices(self) -> list[Arrays]:
        prompts = [prompt for both in zip(self.clean, self.corrupted, strict=True) for prompt in both]
        starts = range(0, len(prompts), 2 * _SLICE)
        return self.subject.arrays_of([self._slice(prompts[start : start + 2 * _SLICE]) for start in starts])

    def _slice(self, prompts: list[Tokens]) -> tuple[object, Compute]:
        inputs = (prompts, self.label_tokens)
        return inputs, lambda: _capture(self.subject.model, *inputs)


def peaks(rows: pd.DataFrame, column: str) -> list[Site]:
    """Each component's first best layer, in a table with a row for each site."""
    best = rows.loc[rows.groupby("component", sort=False)[column].idxmax()]
    return list(zip(best.component, best.layer.tolist(), strict=True))


def _capture(model: Model, prompts: list[Tokens], label_tokens: list[int]) -> dict[str, np.ndarray]:
    """`prompts` are clean and corrupted in turn."""
    separable, has_lens = model.separable, model.architecture.has_lens
    components = COMPONENTS if separable else COMPONENTS[:1]
    variants = [Variant(prompt) for prompt in prompts]
    states = model.capture(variants, range(model.depth), components)
    clean, corrupted = states[:, :, ::2], states[:, :, 1::2]
    by_layer = dict(zip(components, corrupted - clean, strict=True), clean=clean[0])
    found = {f"{name}/{layer}": array for name, own in by_layer.items() for layer, array in enumerate(own)}
    found |= {"depth": np.array([model.depth]), "separable": np.array([separable]), "has_lens": np.array([has_lens])}
    if not has_lens:
        logits = model.read(variants, [label_tokens] * len(variants)).logits
        return found | {"logits": np.stack([logits[::2], logits[1::2]])}
    unembedding = Unembedding(model, label_tokens)
    lenses = np.stack([unembedding.lens(clean[0]), unembedding.lens(corrupted[0])])
    return found | {
        "logits": lenses[:, -1],
        "clean_lens": lenses[0],
        "lens": lenses[1],
        "raw_lens": unembedding.raw_lens(corrupted[0]),
        "label_rows": model.head.rows(np.array(label_tokens)),
        **(_attributions(unembedding, *corrupted) if separable else {}),
    }


def _attributions(
    unembedding: Unembedding, residual: np.ndarray, attention: np.ndarray, mlp: np.ndarray
) -> dict[str, np.ndarray]:
    embedding = residual[:1] - attention[:1] - mlp[:1]
    shares, biases = unembedding.attribute(np.concatenate([embedding, attention, mlp]), residual[-1])
    return {
        "attention_share": shares[1 : 1 + len(mlp)],
        "mlp_share": shares[1 + len(mlp) :],
        "other_share": shares[:1] + biases,
    }
