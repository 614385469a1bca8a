"""A decoder that runs many variants at once and reads them out. Arrays in and out are numpy."""

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int

from opclaims.engine import attention, products
from opclaims.engine.architecture import Architecture
from opclaims.engine.attention import trusted_kernels
from opclaims.engine.batches import Work
from opclaims.engine.borrowing import attending_by, evaluating, is_hooked
from opclaims.engine.budget import Budget
from opclaims.engine.clean import CleanStates
from opclaims.engine.edits import Variant
from opclaims.engine.forest import Forest
from opclaims.engine.head import Head
from opclaims.engine.plain import PlainRun
from opclaims.engine.readings import Reading, Readings, Request
from opclaims.engine.run import Run
from opclaims.engine.tree import TreeRun
from opclaims.stimuli.tokens import Tokens
from opclaims.terms import Component, Executor


class Model:
    """Make one with `adopt`, which examines the module and chooses the executor.

    Variants are batched in the order given, so put those that share a prompt or an edit next to each other.
    """

    def __init__(self, module: Any, borrowed: bool = False) -> None:
        self.architecture = architecture = Architecture(module)
        self.depth, self._borrowed = len(architecture.blocks), borrowed
        if not borrowed:
            module.requires_grad_(False)
        self.budget = Budget.of(architecture.device)
        self.head = Head(architecture, self.budget)
        self.why_plain = ""  # if the tree cannot be used
        self.guard: Callable[[], AbstractContextManager[object]] = nullcontext  # around any use of the weights
        self.progress: Callable[[int, int], None] = lambda done, total: None
        self.forget()

    @property
    def width(self) -> int:
        return self.architecture.width

    @property
    def separable(self) -> bool:
        """Whether a block's change is attention's output plus the MLP's."""
        return self.architecture.separable

    def forget(self) -> None:
        """Drop what is kept from earlier calls. Nothing is kept of a borrowed module, which its owner may change."""
        vars(self).pop("_clean", None)
        self._readings = Readings()

    @cached_property
    def _clean(self) -> CleanStates:
        architecture = self.architecture
        node_bytes = self.depth * (self.width + 2 * architecture.key_width) * architecture.dtype.itemsize
        return CleanStates(0 if self._borrowed else self.budget.clean_bytes // node_bytes)

    @property
    def can_pack(self) -> bool:
        architecture = self.architecture
        is_ours = not (self._borrowed or architecture.quantised)
        return is_ours and products.available(architecture.device, architecture.dtype)

    def pack(self, packed: bool) -> None:
        """Put the weights in oneDNN's layout, or back."""
        for block in self.architecture.blocks:
            (products.pack if packed else products.unpack)(block)
        self.architecture.find_writers()
        self.head = Head(self.architecture, self.budget, packed)
        self.forget()

    @property
    def executor(self) -> Executor:
        """The tree puts the tokens of many prompts in one row, of which a user's hook would make nonsense."""
        return "plain" if self.why_plain or (self._borrowed and is_hooked(self.architecture.module)) else "tree"

    @contextmanager
    def running(self, executor: Executor) -> Iterator[None]:
        architecture, module = self.architecture, self.architecture.module
        capped = getattr(architecture.config, "attn_logit_softcapping", None)  # which only eager attention applies
        attends = attention.NAME if executor == "tree" else "eager" if capped else None
        # What a borrowed module keeps of a pass in inference mode could not be trained on afterwards.
        without_gradients = torch.no_grad() if self._borrowed else torch.inference_mode()
        attending = attending_by(module, attends) if attends else nullcontext()
        with self.guard(), without_gradients, evaluating(module), trusted_kernels(), attending:
            yield

    def read(
        self,
        variants: Sequence[Variant],
        tokens: Int[np.ndarray, "variant token"] | Sequence[Sequence[int]],
        *,
        rank: bool = False,
        divergence: bool = False,
        generate: int = 0,
    ) -> Reading:
        """The logits of `tokens` and, if asked, a rank, KL(clean, edited) and `generate` greedy tokens."""
        ids = np.asarray(tokens, dtype=np.int64)
        if ids.ndim != 2 and len(variants):
            raise ValueError("tokens must hold a list of token ids for each variant")
        _check_one_each(ids, variants, "lists of tokens")
        self.architecture.check_tokens(ids)
        request = Request(ids, rank, divergence, generate)
        if not len(variants):
            return request.blank()
        if self._borrowed or self._readings.is_full:
            self._readings = Readings()
        serials = self._readings.serials(variants)
        reading, unknown = self._readings.recall(serials, request)
        asked = [variants[row] for row in unknown.tolist()]

        def measure(run: Run, rows: slice, nodes: np.ndarray) -> None:
            own = unknown[rows]
            run.reach(nodes)
            reading.logits[own] = self.head.array(run.select(nodes, ids[own]))
            if divergence:
                reading.divergences[own] = self.head.divergences(run, nodes)
            if rank or generate:
                best, reading.ranks[own] = self.head.greedy(run, nodes, ids[own, 0] if rank else None)
            for step in range(generate):
                if step:
                    nodes = np.array(list(map(run.forest.extend, nodes.tolist(), best.tolist(), asked[rows])))
                    run.reach(nodes)
                    best, _ = self.head.greedy(run, nodes)
                reading.generated[own, step] = best

        self._in_batches(Work(asked, with_clean=divergence, decoded=max(0, generate - 1)), measure)
        self._readings.keep(serials, request, reading, unknown)
        return reading

    def capture(
        self,
        variants: Sequence[Variant],
        layers: Sequence[int],
        components: Sequence[Component] = ("residual",),
        positions: Sequence[int] | None = None,
    ) -> Float[np.ndarray, "component layer variant width"]:
        """States at one position of each variant, by default its last. Later layers are not run."""
        if not all(0 <= layer < self.depth for layer in layers):
            raise ValueError(f"layers {list(layers)} are not all among this model's {self.depth}")
        for component in components:
            self.architecture.check_component(component)
        if positions is not None:
            _check_one_each(positions, variants, "positions")
        found = np.zeros((len(components), len(layers), len(variants), self.width), dtype=np.float32)

        def measure(run: Run, rows: slice, nodes: np.ndarray) -> None:
            if positions is not None:
                nodes = np.array([run.forest.path(node)[at] for node, at in zip(nodes, positions[rows], strict=True)])
            run.capture(nodes, layers, components, found[:, :, rows])

        self._in_batches(Work(variants), measure)
        return found

    def log_probabilities(
        self, variants: Sequence[Variant], continuations: Sequence[Tokens]
    ) -> Float[np.ndarray, "variant"]:
        """The mean log-probability of each continuation's tokens after its variant's prompt."""
        found = np.zeros(len(variants))
        _check_one_each(continuations, variants, "continuations")
        if not all(map(len, continuations)):
            raise ValueError("a continuation needs at least one token")
        self.architecture.check_tokens([token for tokens in continuations for token in tokens])

        def measure(run: Run, rows: slice, nodes: np.ndarray) -> None:
            lengths = np.array([len(tokens) for tokens in continuations[rows]])
            paths = [run.forest.path(node)[-length:] for node, length in zip(nodes, lengths, strict=True)]
            run.reach(scored := np.concatenate(paths))
            scores = self.head.log_probabilities(run, scored, np.concatenate(continuations[rows]))
            found[rows] = np.add.reduceat(scores, lengths.cumsum() - lengths) / lengths

        self._in_batches(Work(variants, forced=continuations), measure)
        return found

    def divergences(self, variants: Sequence[Variant]) -> list[Float[np.ndarray, "position"]]:
        """KL(clean, edited) at every position of each variant."""
        found: list[np.ndarray] = []

        def measure(run: Run, rows: slice, nodes: np.ndarray) -> None:
            paths = [run.forest.path(node) for node in nodes]
            ends = np.cumsum([len(path) for path in paths])
            run.reach(every := np.concatenate(paths))
            found[rows] = np.split(self.head.divergences(run, every), ends[:-1])

        self._in_batches(Work(variants, with_clean=True), measure)
        return found

    def logits(self, variants: Sequence[Variant]) -> list[Float[torch.Tensor, "position vocabulary"]]:
        """All of them, at every position of each variant."""
        found: list[torch.Tensor] = []

        def measure(run: Run, rows: slice, nodes: np.ndarray) -> None:
            paths = [np.array(run.forest.path(node)) for node in nodes]
            run.reach(np.concatenate(paths))
            found[rows] = list(map(run.logits, paths))
            self.head.array(torch.cat(found[rows]))

        self._in_batches(Work(variants), measure)
        return found

    def surviving_share(self, states: np.ndarray, vectors: np.ndarray) -> float:
        """How much of `vectors` is left once they are added to `states` in the model's dtype."""
        before, added = (torch.tensor(array).to(self.architecture.dtype) for array in (states, vectors))
        moved = ((before + added).float() - before.float()).numpy()
        return float((moved * vectors).sum(dtype=float) / np.square(vectors, dtype=float).sum())

    def _in_batches(self, work: Work, measure: Callable[[Run, slice, np.ndarray], None]) -> None:
        """Hand each batch to `measure`, with its variants' rows and last nodes."""
        plain, done = self.executor == "plain" or work.longest > self.architecture.longest_shared, 0
        with self.budget.restored():
            while done < len(work.variants):
                forest, ends = work.batch(done, self.budget.batch_bytes, self.architecture, plain)
                rows = slice(done, done + len(ends))
                try:
                    with self.running("plain" if plain else "tree"):
                        measure(self._run(forest, ends, work.spare, plain), rows, np.array(ends))
                except (MemoryError, RuntimeError) as error:
                    self.budget.halve(error, self.architecture.device)
                else:
                    done = rows.stop
                    self.progress(done, len(work.variants))

    def _run(self, forest: Forest, ends: list[int], spare: int, plain: bool) -> Run:
        if plain:
            return PlainRun(self.architecture, forest, self.budget.chunk_size, ends)
        return TreeRun(self.architecture, forest, self.budget, self.head, self._clean, spare * len(ends))


def _check_one_each(values: Sized, variants: Sized, what: str) -> None:
    if len(values) != len(variants):
        raise ValueError(f"give one for each variant: there are {len(values)} {what} for {len(variants)}")
