"""The work to be timed: the variants that the real experiments hand to the engine, each distinct one once."""

from dataclasses import dataclass
from itertools import chain
from unittest import mock

import numpy as np

from opclaims.engine.edits import Edit, Variant
from opclaims.papers.operators import composition, nulls, readout, sweep
from opclaims.papers.operators.paradigm import DOSE, Paradigm
from opclaims.papers.operators.trials import Trial, swap_rows
from opclaims.terms import COMPONENTS, Scale


@dataclass
class Work:
    variants: list
    tokens: np.ndarray | None = None  # None for capture
    generate: int = 0

    def on_engine(self, model):
        """With nothing kept from an earlier call."""
        model.forget()
        if self.tokens is None:
            return model.capture(self.variants, range(model.depth), COMPONENTS)
        reading = model.read(self.variants, self.tokens, generate=self.generate)
        return reading.logits, reading.generated

    def on_peer(self, peer):
        return (
            peer.capture(self.variants) if self.tokens is None else peer.read(self.variants, self.tokens, self.generate)
        )

    def part(self, rows):
        return Work(
            [self.variants[row] for row in rows], None if self.tokens is None else self.tokens[rows], self.generate
        )


def _recorded(paradigm, experiment, generate=0):
    """What `experiment` asks of the model, which does not run it."""
    with mock.patch.object(paradigm.model, "read", side_effect=InterruptedError) as read:
        try:
            experiment()
        except InterruptedError:
            variants, tokens = read.call_args.args
    first = {}
    for row, (prompt, edits) in enumerate(variants):
        first.setdefault((prompt, *(edit.key for edit in edits)), row)
    return Work(variants, tokens[:, :2], generate).part(list(first.values()))


def _swaps(trials):
    """With the authors' noise alone, so that the work is what their own code does."""

    def build(subject, grid, task):
        paradigm = Paradigm(subject, grid)
        return _recorded(paradigm, lambda: swap_rows(paradigm, [at._replace(redraws=()) for at in trials(paradigm)]))

    return build


def _battery(paradigm):
    """The first two of the authors' draws of each null."""
    trials = nulls._battery(paradigm, Scale.QUICK, paradigm.spread(None), DOSE)
    return [trial for trial in trials if trial.labels["draw"] < 2]


def ladder(subject, grid, task):
    paradigm = Paradigm(subject, grid)
    rungs = [readout.Condition({}, composition.patch(paradigm, rung), paradigm.cells) for rung in composition.LADDER]
    return _recorded(paradigm, lambda: readout.measure(paradigm, rungs), readout.SHORT)


def capture(subject, grid, task):
    return Work([Variant(prompt) for prompt in chain(*zip(*task.sample(60).prompts(subject.tokenizer), strict=True))])


def steering(subject, grid, task):
    """Two pairs of each operation, under 21 vectors at every layer: as many as the sweep tries on each prompt."""
    model, random = subject.model, np.random.default_rng(0)
    prompts, _ = task.sample(2).prompts(subject.tokenizer)
    vectors = random.standard_normal((model.depth, 21, 1, model.width)) * 10 / model.width**0.5
    edits = [Edit("add", [layer], vector, [-1]) for layer, own in enumerate(vectors) for vector in own]
    variants = [Variant(prompt, (edit,)) for prompt in prompts for edit in edits]
    return Work(variants, np.tile(task.prompt.label_tokens(subject.tokenizer), (len(variants), 1)))


WORKLOADS = {
    "swap": _swaps(lambda paradigm: [Trial({}, DOSE * paradigm.vectors, paradigm.cells)]),
    "nulls": _swaps(_battery),
    "ladder": ladder,
    "sweep": _swaps(lambda paradigm: sweep.layer_trials(paradigm, paradigm.spread(None), DOSE)),
    "capture": capture,
    "steering": steering,
}
