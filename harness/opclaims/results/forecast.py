"""How long experiments will take, without running them on the model."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from opclaims.catalog.experiments import Experiment
from opclaims.catalog.subject import Subject
from opclaims.engine.edits import Variant
from opclaims.engine.forest import Forest
from opclaims.engine.model import Model
from opclaims.engine.readings import Reading
from opclaims.errors import DataError
from opclaims.results.study import Study, read_extras
from opclaims.stimuli.domains import Domain


class Cost(NamedTuple):
    seconds: float
    remarks: Sequence[str] = ()


class Forecast:
    """Times the model on one batch. A paper then counts its work in blocks: one token through one layer."""

    def __init__(self, study: Study, files: Mapping[str, Path]) -> None:
        self.study, self.model, self.files = study, study.subject.model, files
        tokens = np.random.default_rng(0).integers(100, size=(max(1, self.model.budget.chunk_size // 8), 8))
        prompts = [Variant(tuple(row)) for row in tokens.tolist()]
        for _ in range(2):  # the first pass warms up
            self.model.forget()
            began = time.perf_counter()
            self.model.read(prompts, [[0]] * len(prompts))
        self.seconds_a_block = (time.perf_counter() - began) / self.blocks(prompts)

    def blocks(self, variants: Sequence[Variant]) -> float:
        work = _Rehearsal(self.model)
        work.count(variants)
        return work.blocks


def rehearsed(forecast: Forecast, experiments: Sequence[Experiment], domain: Domain) -> Cost:
    """By running the experiments on a stand-in for the model that counts their work."""
    work, study = _Rehearsal(forecast.model), forecast.study
    subject, began = Subject(lambda: cast(Model, work), lambda: study.subject.tokenizer), time.perf_counter()
    for experiment in experiments:
        try:
            experiment(subject, domain.stimuli, study.scale, **read_extras(experiment, forecast.files))
        except DataError as error:
            raise DataError(f"{experiment.name} on {domain.name}: {error}") from None
    return Cost(time.perf_counter() - began + work.blocks * forecast.seconds_a_block)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.1f} min"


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
