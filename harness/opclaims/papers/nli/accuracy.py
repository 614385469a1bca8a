"""Whether the model can do NLI under this prompt at all, which the paper does not report."""

import numpy as np
import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Variant
from opclaims.papers.nli.activations import Activations
from opclaims.stimuli.nli import LABELS, NliTask, Pair
from opclaims.terms import Scale, Summary


def accuracy(subject: Subject, task: NliTask, scale: Scale, hypernyms: tuple[Pair, ...]) -> Measurement:
    """`hypernyms` are abstractions like the paper's own example, which logic says stay entailed."""
    data, names = Activations(subject, task), np.array(LABELS)
    rows = pd.DataFrame(
        {
            "id": [pair.id for pair in task.pairs] * 2,
            "operation": [pair.operation for pair in task.pairs] * 2,
            "side": np.repeat(["clean", "corrupted"], len(task.pairs)),
            "label": names[np.concatenate([data.before, data.after])],
            "predicted": names[_predictions(data)],
        }
    )
    prompts = task.prompt.encode(subject.tokenizer, [(pair.premise, pair.corrupted) for pair in hypernyms])
    said = subject.model.read(list(map(Variant, prompts)), [data.label_tokens] * len(prompts)).logits.argmax(1)
    corrupted = rows[rows.side == "corrupted"]
    summary = {
        **competence(data),
        "confusion": {
            label: {answer: ((rows.label == label) & (rows.predicted == answer)).sum() for answer in LABELS}
            for label in LABELS
        },
        "accuracy_by_operation": (corrupted.label == corrupted.predicted).groupby(corrupted.operation).mean().to_dict(),
        "plain_hypernym_rate": {label: np.mean(said == index) for index, label in enumerate(LABELS)},
    }
    return Measurement(rows, summary)


def competence(data: Activations) -> Summary:
    """Steering is only measured on a model with 50% balanced accuracy that predicts every label of the data."""
    truth, predicted = np.concatenate([data.before, data.after]), _predictions(data)
    balanced = np.mean([np.mean(predicted[truth == label] == label) for label in set(truth)])
    unused = len(set(truth) - set(predicted))
    return {
        "balanced_accuracy": balanced,
        "labels_never_predicted": unused,
        "can_do_task": balanced >= 0.5 and not unused,
    }


def _predictions(data: Activations) -> np.ndarray:
    labels: np.ndarray = np.concatenate([data.read("clean_logits"), data.read("lens")[-1]]).argmax(1)
    return labels
