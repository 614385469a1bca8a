"""A decoder that runs many variants at once and reads them out. Arrays in and out are numpy."""

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from jaxtyping import Float, Int

from opclaims.engine import attention, products
from opclaims.engine.architecture import Architecture
from opclaims.engine.borrowing import attending_by, evaluating, is_hooked
from opclaims.engine.edits import Variant
from opclaims.engine.forest import Forest
from opclaims.engine.head import Head
from opclaims.engine.plain import PlainRun
from opclaims.engine.run import Run
from opclaims.engine.tree import TreeRun
from opclaims.errors import ModelError
from opclaims.stimuli.tokens import Tokens
from opclaims.terms import Component

_CHUNK_SIZE = {"cpu": 512, "cuda": 16384}
_CPU_BATCH_BYTES = 2**29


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


class Model:
    """Make one with `adopt`, which checks it against the module's own logits.

    Variants are batched in the order given, so put those that share a prompt or an edit next to each other.
    """

    def __init__(self, module: Any, fast_products: bool = True, borrowed: bool = False) -> None:
        self.architecture = architecture = Architecture(module)
        self.depth, self.width, self._borrowed = len(architecture.blocks), architecture.width, borrowed
        if not borrowed:
            module.requires_grad_(False)
        packed = fast_products and not borrowed and products.available(architecture.device, architecture.dtype)
        if packed:
            for block in architecture.blocks:
                products.pack(block)
        self.head = Head(architecture, packed)
        on_gpu = architecture.device.type == "cuda"
        self.chunk_size = _CHUNK_SIZE[architecture.device.type]  # nodes in one call to a block
        self.batch_bytes = torch.cuda.mem_get_info(architecture.device)[0] // 4 if on_gpu else _CPU_BATCH_BYTES
        self.progress: Callable[[int, int], None] = lambda done, total: None

    @property
    def executor(self) -> Literal["tree", "plain"]:
        """The tree puts the tokens of many prompts in one row, of which a user's hook would make nonsense."""
        return "plain" if self._borrowed and is_hooked(self.architecture.module) else "tree"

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
        ids, count = np.asarray(tokens, dtype=np.int64), len(variants)
        if ids.ndim != 2 and count:
            raise ValueError("tokens must hold a list of token ids for each variant")
        _check_one_each(ids, variants, "lists of tokens")
        self.architecture.check_tokens(ids)
        reading = Reading(
            np.zeros(ids.shape, dtype=np.float32),
            np.zeros(count, dtype=np.int64),
            np.zeros(count, dtype=np.float32),
            np.zeros((count, generate), dtype=np.int64),
        )

        def measure(run: Run, rows: slice, nodes: np.ndarray) -> None:
            reading.logits[rows] = self.head.array(run.select(nodes, ids[rows]))
            if divergence:
                reading.divergences[rows] = self.head.divergences(run, nodes)
            if rank or generate:
                best, reading.ranks[rows] = self.head.greedy(run, nodes, ids[rows, 0] if rank else None)
            for step in range(generate):
                if step:
                    nodes = np.array(list(map(run.forest.extend, nodes.tolist(), best.tolist(), variants[rows])))
                    best, _ = self.head.greedy(run, nodes)
                reading.generated[rows, step] = best

        self._in_batches(variants, measure, with_clean=divergence, decoded=max(0, generate - 1))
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

        self._in_batches(variants, measure)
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
            scores = self.head.log_probabilities(run, np.concatenate(paths), np.concatenate(continuations[rows]))
            found[rows] = np.add.reduceat(scores, lengths.cumsum() - lengths) / lengths

        self._in_batches(variants, measure, forced=continuations)
        return found

    def divergences(self, variants: Sequence[Variant]) -> list[Float[np.ndarray, "position"]]:
        """KL(clean, edited) at every position of each variant."""
        found: list[np.ndarray] = []

        def measure(run: Run, rows: slice, nodes: np.ndarray) -> None:
            paths = [run.forest.path(node) for node in nodes]
            ends = np.cumsum([len(path) for path in paths])
            found[rows] = np.split(self.head.divergences(run, np.concatenate(paths)), ends[:-1])

        self._in_batches(variants, measure, with_clean=True)
        return found

    def logits(self, variants: Sequence[Variant]) -> list[Float[torch.Tensor, "position vocabulary"]]:
        """All of them, at every position of each variant."""
        found: list[torch.Tensor] = []

        def measure(run: Run, rows: slice, nodes: np.ndarray) -> None:
            found[rows] = [run.logits(np.array(run.forest.path(node))) for node in nodes]
            self.head.array(torch.cat(found[rows]))

        self._in_batches(variants, measure)
        return found

    def surviving_share(self, states: np.ndarray, vectors: np.ndarray) -> float:
        """How much of `vectors` is left once they are added to `states` in the model's dtype."""
        before, added = (torch.tensor(array).to(self.architecture.dtype) for array in (states, vectors))
        moved = ((before + added).float() - before.float()).numpy()
        return float((moved * vectors).sum(dtype=float) / np.square(vectors, dtype=float).sum())

    def _in_batches(
        self,
        variants: Sequence[Variant],
        measure: Callable[[Run, slice, np.ndarray], None],
        *,
        with_clean: bool = False,
        decoded: int = 0,
        forced: Sequence[Tokens] | None = None,
    ) -> None:
        """Fill forests up to the memory budget, and hand each to `measure` with its variants' last nodes."""
        spare = 2 * decoded  # a generated token and its clean twin
        node_bytes = self.width * self.architecture.dtype.itemsize * (6 + (2 * self.depth if decoded else 0))
        if plain := self.executor == "plain":
            node_bytes = 4 * self.architecture.vocabulary  # it keeps the logits that it is asked for
        done = 0
        while done < len(variants):
            forest, nodes = Forest(), list[int]()
            for index in range(done, len(variants)):
                variant = variants[index]
                node = forest.add(variant)
                if with_clean:
                    forest.add(Variant(variant.prompt))
                for token in forced[index][:-1] if forced else ():
                    node = forest.extend(node, token, variant)
                nodes.append(node)
                if (len(forest) + spare * len(nodes)) * node_bytes > self.batch_bytes:
                    break
            rows = slice(done, done + len(nodes))
            try:
                with self._run(forest, nodes, spare, plain) as run:
                    measure(run, rows, np.array(nodes))
            except (MemoryError, RuntimeError) as error:
                self._use_less_memory(error)
            else:
                done = rows.stop
                self.progress(done, len(variants))

    @contextmanager
    def _run(self, forest: Forest, ends: list[int], spare: int, plain: bool) -> Iterator[Run]:
        architecture, module = self.architecture, self.architecture.module
        # What a borrowed module keeps of a pass in inference mode could not be trained on afterwards.
        with torch.no_grad() if self._borrowed else torch.inference_mode(), evaluating(module):
            if plain:
                yield PlainRun(architecture, forest, self.chunk_size, ends)
            else:
                with attending_by(module, attention.NAME):
                    yield TreeRun(architecture, forest, self.chunk_size, self.head, spare * len(ends))

    def _use_less_memory(self, error: Exception) -> None:
        """Halve every size after running out of memory, so that the batch can be tried again."""
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "can't allocate memory" not in str(error):
            raise error
        if self.chunk_size == 1:
            raise ModelError(f"out of memory on {self.architecture.device}, even one token at a time") from None
        self.chunk_size //= 2
        self.batch_bytes //= 2
        self.head.block_size //= 2


def _check_one_each(values: Sized, variants: Sized, what: str) -> None:
    if len(values) != len(variants):
        raise ValueError(f"give one for each variant: there are {len(values)} {what} for {len(variants)}")
