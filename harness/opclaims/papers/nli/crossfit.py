"""The control for selectivity: fit and score on different pairs, against shuffled operation labels."""

import pandas as pd

from opclaims.analysis import ranks, subspaces
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.nli.activations import Activations
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale, Summary

SHUFFLES = 19  # the fewest that can give p = 0.05


def crossfit(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    halves = data.folds(2)
    labellings = [data.operations, *subspaces.shuffled_within(data.operations, halves, SHUFFLES)]

    def ratios(deltas: subspaces.Deltas) -> list[float]:
        means = (subspaces.matrix(subspaces.crossfit_lengths(deltas, each, halves), each) for each in labellings)
        return list(map(subspaces.ratio, means))

    records = [(*site, *shuffle) for site, own in data.each(data.sites, ratios).items() for shuffle in enumerate(own)]
    rows = pd.DataFrame(records, columns=["component", "layer", "shuffle", "ratio"])
    return Measurement(rows, {name: _against_shuffles(part) for name, part in rows.groupby("component", sort=False)})


def _against_shuffles(rows: pd.DataFrame) -> Summary:
    """Each shuffle gets the same search over layers as the true labels, which are shuffle 0."""
    true, *shuffled = rows.groupby("shuffle").ratio.max()
    return {
        "ratio": true,
        "best_shuffled_ratio": max(shuffled),
        "p": ranks.p_value(true, shuffled),
        "ratio_by_layer": rows[rows.shuffle == 0].ratio.tolist(),
    }
