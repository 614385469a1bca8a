"""Decoding on the crossed set, where every operation edits the same sentences, so that no context gives it away."""

import pandas as pd

from opclaims.analysis import probes
from opclaims.analysis.subspaces import Deltas
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import FIXED, about
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.decoding import FOLDS, accuracies, within_labels
from opclaims.papers.nli.terms import COMPONENT_WORDS
from opclaims.stimuli.nli import NliTask, Pair
from opclaims.terms import COMPONENTS, Scale, Summary


def on_crossed(subject: Subject, task: NliTask, scale: Scale, crossed: tuple[Pair, ...]) -> Activations:
    every_way = NliTask(pairs=crossed, prompt=task.prompt, interleaved=True)
    return Activations(subject, every_way.sample(scale.pick(30, len(crossed))))


def crossed_set(
    subject: Subject, task: NliTask, scale: Scale, decoding: Summary, crossed: tuple[Pair, ...]
) -> Measurement:
    """At each component's best layer on the task's own pairs."""
    data = on_crossed(subject, task, scale, crossed)
    folds = data.folds(FOLDS)

    def hits(deltas: Deltas) -> pd.DataFrame:
        features = probes.subspace_features(deltas, data.operations, folds)
        return pd.DataFrame({"accuracy": probes.correct(features, data.operations), **within_labels(data, features)})

    found = data.each([(component, decoding[component]["layer"]) for component in COMPONENTS], hits)
    summary: Summary = {
        component: about(f"{COMPONENT_WORDS[component]}, on the crossed set", accuracies(data, own), layer)
        for (component, layer), own in found.items()
    }
    summary["every_pair"] = FIXED.exact("whether every crossed pair was used", len(data.task.pairs) == len(crossed))
    return Measurement(pd.concat(found, names=["component", "layer", "pair"]).reset_index(), summary)
