"""The control for selectivity: fit and score on different pairs, against shuffled operation labels."""

import numpy as np
import pandas as pd

from opclaims.analysis import ranks, subspaces
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import ORDER, SUBSPACE, about
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.terms import COMPONENT_WORDS
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Component, Scale, Summary

SHUFFLES = 19  # the fewest that can give p = 0.05
_POWERS = {"ratio": 1, "squared_ratio": 2}


def crossfit(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    halves = data.folds(2)
    labellings = [data.operations, *subspaces.shuffled_within(data.operations, halves, SHUFFLES, subject.seed)]

    def ratios(deltas: subspaces.Deltas) -> list[list[float]]:
        found = zip(subspaces.crossfit_lengths(deltas, np.array(labellings), halves), labellings, strict=True)
        return [
            [float(subspaces.ratio(subspaces.matrix(at**power, each))) for power in _POWERS.values()]
            for at, each in found
        ]

    sites = data.each(data.sites, ratios)
    records = [(*site, shuffle, *both) for site, own in sites.items() for shuffle, both in enumerate(own)]
    rows = pd.DataFrame(records, columns=["component", "layer", "shuffle", *_POWERS])
    summary = {
        name: about(f"{COMPONENT_WORDS[name]}, cross-fitted", _against_shuffles(data, name, part, halves))
        for name, part in rows.groupby("component", sort=False)
    }
    return Measurement(rows, summary)


def _against_shuffles(data: Activations, component: Component, rows: pd.DataFrame, halves: np.ndarray) -> Summary:
    """Each shuffle gets the same search over layers as the true labels, which are shuffle 0."""
    true, bests = rows[rows.shuffle == 0], rows.groupby("shuffle")[list(_POWERS)].max()
    summary = {
        "p": ORDER.exact(
            "the share of labellings that are as selective", ranks.p_value(bests.ratio[0], bests.ratio[1:])
        ),
        "ratio_by_layer": SUBSPACE.exact("selectivity at each layer", true.ratio.tolist()),
    }
    for name, power in _POWERS.items():
        words = "peak selectivity" + " by squared lengths" * (power == 2)
        lengths = subspaces.crossfit_lengths(data.deltas(component, true[name].argmax()), data.operations, halves)
        summary[name] = SUBSPACE(words, subspaces.ratio(data.over.matrix(lengths**power)))
        summary[f"best_shuffled_{name}"] = SUBSPACE.exact(f"the best {words} of shuffled labels", bests[name][1:].max())
    return summary
