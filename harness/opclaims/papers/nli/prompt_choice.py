"""Which prompt a model is asked with. It is chosen on accuracy alone, on pairs that nothing else uses."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from opclaims.analysis.resampling import Draws, Resampler
from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Variant
from opclaims.errors import DataError
from opclaims.kinds import FIXED, RATE, clearly_positive
from opclaims.papers.nli.terms import LEAST_ACCURACY
from opclaims.stimuli.nli import LABELS, NliTask, Pair, Prompt
from opclaims.terms import Scale


def prompt_choice(
    subject: Subject, task: NliTask, scale: Scale, calibration: tuple[Pair, ...], prompts: Mapping[str, Prompt]
) -> Measurement:
    """The first prompt stays, unless another is clearly better, and good enough. No seed or scale changes that."""
    items = [(pair.premise, side) for pair in calibration for side in (pair.clean, pair.corrupted)]
    truth = np.array([label for pair in calibration for label in (pair.baseline_label, pair.modified_label)])
    premises, (default, *others) = np.array([premise for premise, _ in items]), prompts
    said = {default: _answers(subject, prompts[default], items)}
    for name in others:
        with suppress(DataError):  # the tokenizer has no chat template, or two of the labels start alike
            said[name] = _answers(subject, prompts[name], items)

    def balanced(answers: np.ndarray) -> Draws:
        recalls = Resampler().means(answers == truth, premises, truth)
        mean: Draws = recalls.mean(1).clip(0, 1)
        return mean

    accuracy = {name: balanced(answers) for name, answers in said.items()}
    better = (
        name for name, own in accuracy.items() if own[0] >= LEAST_ACCURACY and clearly_positive(own - accuracy[default])
    )
    summary = {
        "chosen": FIXED.exact("the prompt", max(better, key=lambda name: accuracy[name][0], default=default)),
        "accuracy": {name: RATE(f"balanced accuracy under the {name} prompt", own) for name, own in accuracy.items()},
    }
    rows = pd.DataFrame(items, columns=["premise", "hypothesis"]).assign(label=truth, **said)
    return Measurement(rows, summary)


def _answers(subject: Subject, prompt: Prompt, items: list[tuple[str, str]]) -> np.ndarray:
    inputs, labels = prompt.encode(subject.tokenizer, items), prompt.label_tokens(subject.tokenizer)

    def logits() -> dict[str, np.ndarray]:
        return {"logits": subject.model.read(list(map(Variant, inputs)), [labels] * len(inputs)).logits}

    answers: np.ndarray = np.array(LABELS)[subject.arrays((inputs, labels), logits)("logits").argmax(1)]
    return answers
