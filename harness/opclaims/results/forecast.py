"""How long experiments will take, without running them on the model."""

import time
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from opclaims.analysis import parallel, probes
from opclaims.engine.edits import Variant
from opclaims.engine.forest import Forest
from opclaims.engine.model import Model, Reading
from opclaims.errors import DataError
from opclaims.experiments.catalog import EXPERIMENTS
from opclaims.experiments.subject import Subject
from opclaims.results.study import Study
from opclaims.stimuli.domains import Domain
from opclaims.stimuli.nli import NliTask

# Measured on whole runs of the default model.
_PROBES_A_LAYER = {"quick": 18, "paper": 16}  # all of the NLI paper's statistics at one layer, in fits of one probe
_EDITS_A_LAYER = 2 * (21 + 9 + 12)  # that the three steering experiments try on each test pair, in both regimes


class Forecast:
    """Grid experiments are rehearsed on a stand-in that counts their work. NLI's work is counted directly."""

    def __init__(self, study: Study) -> None:
        self._study, self._model = study, study.subject.model
        prompts = [
            Variant(tuple(row))
            for row in np.random.default_rng(0).integers(100, size=(self._model.chunk_size // 8, 8)).tolist()
        ]
        work = _Rehearsal(self._model)
        for model in (self._model, work, self._model):  # the first pass warms up
            began = time.perf_counter()
            model.read(prompts, [[0]] * len(prompts))
        self._seconds_a_block = (time.perf_counter() - began) / work.blocks

    def operators(self, names: Sequence[str], domain: Domain) -> float:
        work, study = _Rehearsal(self._model), self._study
        subject, began = Subject(lambda: cast(Model, work), lambda: study.subject.tokenizer), time.perf_counter()
        for name in names:
            try:
                EXPERIMENTS[name].run(subject, domain, study.scale, study.settings.extras)
            except DataError as error:
                raise DataError(f"{name} on {domain.name}: {error}") from None
        return time.perf_counter() - began + work.blocks * self._seconds_a_block

    def nli(self, task: NliTask) -> tuple[float, float]:
        """Without steering, and what steering adds if the model can do the task."""
        work, count, depth = _Rehearsal(self._model), len(task.pairs), self._model.depth
        work.count([Variant(prompt) for side in task.prompts(self._study.subject.tokenizer) for prompt in side])
        operations = np.array([task.operations.index(pair.operation) for pair in task.pairs])
        deltas = np.random.default_rng(0).standard_normal((count, self._model.width), np.float32)

        def probe(_: int) -> None:
            probes.correct(probes.subspace_features(deltas, operations, np.arange(count) % 5), operations)

        for _ in range(2):  # the first pass warms up
            began = time.perf_counter()
            fits = len(parallel.in_parallel(probe, range(parallel.thread_count())))
        statistics = (time.perf_counter() - began) / fits * depth * _PROBES_A_LAYER[self._study.scale]
        tested = min(count / 6, 50 * len(task.operations))
        steering = tested * _EDITS_A_LAYER * depth * depth / 2 * self._seconds_a_block
        return 1.5 * work.blocks * self._seconds_a_block + statistics, 1.3 * steering  # long prompts cost more a token


class _Rehearsal:
    """Answers like a narrow model, at random, and counts how many times one token would pass through one block."""

    width = 16

    def __init__(self, model: Model) -> None:
        self.depth, self.blocks, self.head = model.depth, 0.0, self
        # A block has about 12 width^2 weights.
        self._head_in_blocks = model.architecture.vocabulary / (12 * model.width)
        self._random = np.random.default_rng(0)

    def count(self, variants: Sequence[Variant], steps: int = 0, heads: float = 0) -> None:
        forest = Forest()
        ends = len({forest.add(variant) for variant in variants})
        self.blocks += (
            len(forest) * self.depth - sum(forest.start) + ends * (steps * self.depth + heads * self._head_in_blocks)
        )

    def read(
        self, variants: Sequence[Variant], tokens: Any, generate: int = 0, divergence: bool = False, **_: bool
    ) -> Reading:
        self.count(variants, max(0, generate - 1), generate + divergence)
        zeros = np.zeros(len(variants), np.int64)
        return Reading(
            self._noise(*np.shape(tokens)), zeros, self._noise(len(variants)), np.tile(zeros[:, None], generate)
        )

    def capture(self, variants: Sequence[Variant], layers: Sequence[int], **_: Any) -> np.ndarray:
        self.count(variants)
        return self._noise(1, len(layers), len(variants), self.width)

    def log_probabilities(self, variants: Sequence[Variant], continuations: Any) -> np.ndarray:
        self.count(variants, 1, 2)
        return self._noise(len(variants))

    def divergences(self, variants: Sequence[Variant]) -> list[np.ndarray]:
        self.count(variants, heads=len(variants[0].prompt))
        return [self._noise(len(variant.prompt)) for variant in variants]

    def rows(self, tokens: np.ndarray) -> np.ndarray:
        return self._noise(*tokens.shape, self.width)

    def surviving_share(self, states: np.ndarray, vectors: np.ndarray) -> float:
        return 1.0

    def _noise(self, *shape: int) -> np.ndarray:
        return self._random.standard_normal(shape, np.float32)
