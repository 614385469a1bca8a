"""RQ1: how much more an operation's deltas project on its own subspace than other operations' do."""

import pandas as pd

from opclaims.analysis import layers, subspaces
from opclaims.experiments.nli.activations import Activations
from opclaims.experiments.subject import Measurement, Scale, Subject
from opclaims.stimuli.nli import NliTask


def selectivity(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    records = []
    for component, layer in data.sites:
        deltas = data.deltas(component, layer)
        lengths = subspaces.lengths(deltas, subspaces.bases(deltas, data.operations))
        records.append((component, layer, subspaces.ratio(subspaces.matrix(lengths, data.operations))))
    rows = pd.DataFrame(records, columns=["component", "layer", "ratio"])
    summary = {
        component: {
            "ratio": part.ratio.max(),
            "depth": layers.relative(int(part.ratio.argmax()), data.depth),
            "ratio_by_layer": part.ratio.tolist(),
        }
        for component, part in rows.groupby("component", sort=False)
    }
    return Measurement(rows, summary)
