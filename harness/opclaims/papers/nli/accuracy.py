"""Whether the model can do NLI under this prompt at all, which the paper does not report."""

import numpy as np
import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Variant
from opclaims.kinds import COUNT, FIXED, RATE, clearly_positive, redefined
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.terms import LEAST_ACCURACY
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
            "predicted": names[data.predicted.ravel()],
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
    """A model can do the task if it has 50% balanced accuracy, and gets each label right clearly above chance."""
    truth, predicted = np.concatenate([data.before, data.after]), data.predicted.ravel()
    by_label = {LABELS[label]: np.flatnonzero(truth == label) for label in np.unique(truth)}
    recalls = {name: data.over.rate(predicted[at] == truth[at], at % len(data.before)) for name, at in by_label.items()}
    balanced = np.mean(list(recalls.values()), 0)
    able = balanced[0] >= LEAST_ACCURACY and all(clearly_positive(own - 1 / len(LABELS)) for own in recalls.values())
    return {
        "balanced_accuracy": RATE("balanced NLI accuracy", balanced),
        "recall": {name: RATE(f"accuracy where the label is {name}", own) for name, own in recalls.items()},
        "labels_never_predicted": COUNT.exact("labels that are never predicted", len(set(truth) - set(predicted))),
        **redefined("0.2.0", {"can_do_task": FIXED.exact("whether the model can do NLI", able)}),
    }
