"""The cost of the NLI experiments, counted directly: their statistics are too slow to rehearse."""

import time
from collections.abc import Sequence
from typing import cast

import numpy as np

from opclaims.analysis import parallel, probes
from opclaims.catalog.experiments import Experiment
from opclaims.engine.edits import Variant
from opclaims.papers.nli.crossed import on_crossed
from opclaims.papers.nli.paper import CALIBRATION, CROSSED
from opclaims.results.forecast import Cost, Forecast, duration
from opclaims.stimuli.domains import Domain
from opclaims.stimuli.nli import NliTask, Pair

# Measured on whole runs of the default model.
_PROBES_A_LAYER = {"quick": 18, "paper": 16}  # all of the paper's statistics at one layer, in fits of one probe
# Edits for each test pair, in both regimes.
_EDITS_A_LAYER = 2 * (21 + 9)  # at the paper's doses
_SCALED_EDITS = 2 * 7 * 16 + 6 * 22  # in the search, and for interference


def cost(forecast: Forecast, experiments: Sequence[Experiment], domain: Domain) -> Cost:
    task, study = cast(NliTask, domain.stimuli), forecast.study
    count, depth, width = len(task.pairs), forecast.model.depth, forecast.model.width
    extras = {at.name: at.read(at.default) for at in (CALIBRATION, CROSSED)}
    crossed = on_crossed(study.subject, task, study.scale, cast(tuple[Pair, ...], extras["crossed"])).task
    calibration = task.model_copy(update={"pairs": extras["calibration"]})
    capture = sum(
        times * forecast.blocks([Variant(prompt) for side in own.prompts(study.subject.tokenizer) for prompt in side])
        for own, times in ((task, 1), (crossed, 1), (calibration, len(domain.prompts)))
    )
    operations = np.array([task.operations.index(pair.operation) for pair in task.pairs])
    deltas = np.random.default_rng(0).standard_normal((count, width), np.float32)

    def probe(_: int) -> None:
        probes.correct(probes.subspace_features(deltas, operations, np.arange(count) % 5), operations)

    for _ in range(2):  # the first pass warms up
        began = time.perf_counter()
        fits = len(parallel.in_parallel(probe, range(parallel.thread_count())))
    statistics = (time.perf_counter() - began) / fits * depth * _PROBES_A_LAYER[study.scale]
    steering = min(count / 6, 50 * len(task.operations)) * (_EDITS_A_LAYER * depth + _SCALED_EDITS) * depth / 2
    remarks = [f"steering adds {duration(1.3 * steering * forecast.seconds_a_block)} if the model can do NLI"]
    return Cost(1.5 * capture * forecast.seconds_a_block + statistics, remarks)  # long prompts cost more a token
