"""The crossed set, where every operation edits the same sentences, so that no context gives it away."""

import pandas as pd

from opclaims.analysis import probes, subspaces
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import FIXED, SUBSPACE, about
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.decoding import FOLDS, accuracies, within_labels
from opclaims.papers.nli.terms import COMPONENT_WORDS
from opclaims.stimuli.nli import QUICK_PAIRS, NliTask, Pair
from opclaims.terms import COMPONENTS, Scale, Summary


def on_crossed(subject: Subject, task: NliTask, scale: Scale, crossed: tuple[Pair, ...]) -> Activations:
    """In the file's order, which keeps a premise's pairs together, so that it is run once."""
    premises = list(dict.fromkeys(pair.premise for pair in crossed))
    kept = set(premises[: scale.pick(QUICK_PAIRS, len(premises))])
    return Activations(subject, NliTask(pairs=tuple(at for at in crossed if at.premise in kept), prompt=task.prompt))


def crossed_set(
    subject: Subject, task: NliTask, scale: Scale, decoding: Summary, selectivity: Summary, crossed: tuple[Pair, ...]
) -> Measurement:
    """At each component's best layers on the task's own pairs."""
    data = on_crossed(subject, task, scale, crossed)
    folds, halves = data.folds(FOLDS), data.folds(2)

    def hits(deltas: subspaces.Deltas) -> pd.DataFrame:
        features = probes.subspace_features(deltas, data.operations, folds)
        return pd.DataFrame({"accuracy": probes.correct(features, data.operations), **within_labels(data, features)})

    found = data.each([(component, decoding[component]["layer"]) for component in COMPONENTS], hits)
    summary: Summary = {}
    for (component, best), own in found.items():
        words, most = f"{COMPONENT_WORDS[component]}, on the crossed set", selectivity[component]["layer"]
        ratio = subspaces.ratio(data.held_out_energies(data.deltas(component, most), halves))
        summary[component] = {
            **about(words, accuracies(data, own), best),
            **about(words, {"heldout_squared_ratio": SUBSPACE("selectivity by held-out energy", ratio)}, most),
        }
    summary["every_pair"] = FIXED.exact("whether every crossed pair was used", len(data.task.pairs) == len(crossed))
    rows = pd.concat(found, names=["component", "layer", "pair"])
    return Measurement(rows.reset_index(), summary)
