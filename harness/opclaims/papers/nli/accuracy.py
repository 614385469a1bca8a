"""Whether the model can do NLI under this prompt at all, which the paper does not report."""

import numpy as np
import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Variant
from opclaims.kinds import COUNT, FIXED, RATE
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
    right, premises = (rows.label == rows.predicted).to_numpy()[len(task.pairs) :], [pair.premise for pair in hypernyms]
    confusion = {
        label: {answer: ((rows.label == label) & (rows.predicted == answer)).sum() for answer in LABELS}
        for label in LABELS
    }
    summary = {
        **competence(data),
        "confusion": COUNT.exact("prompts by true label and by answer", confusion),
        "accuracy_by_operation": {
            name: RATE(f"accuracy after {name}", data.over.rate(right[own], own))
            for name, own in zip(data.names, data.over.members, strict=True)
        },
        "plain_hypernym_rate": {
            label: RATE(f"plain hypernyms are called {label}", data.over.items.rate(said == index, premises))
            for index, label in enumerate(LABELS)
        },
    }
    return Measurement(rows, summary)


def competence(data: Activations) -> Summary:
    """Steering is only measured on a model with 50% balanced accuracy that predicts every label of the data."""
    truth, predicted = np.concatenate([data.before, data.after]), _predictions(data)
    by_label = (np.flatnonzero(truth == label) for label in np.unique(truth))
    balanced = np.mean([data.over.rate(predicted[at] == truth[at], at % len(data.before)) for at in by_label], 0)
    unused = len(set(truth) - set(predicted))
    return {
        "balanced_accuracy": RATE("balanced NLI accuracy", balanced),
        "labels_never_predicted": COUNT.exact("labels that are never predicted", unused),
        "can_do_task": FIXED.exact("whether the model can do NLI", balanced[0] >= 0.5 and not unused),
    }


def _predictions(data: Activations) -> np.ndarray:
    labels: np.ndarray = np.concatenate([data.read("clean_lens")[-1], data.read("lens")[-1]]).argmax(1)
    return labels
