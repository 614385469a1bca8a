"""The main figures again, on the pairs that the model labels rightly both before and after the change."""

import numpy as np
import pandas as pd

from opclaims.analysis import probes, subspaces
from opclaims.analysis.resampling import peak
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import COUNT, PLACE, RATE, SUBSPACE, about
from opclaims.papers.nli.accuracy import competence
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.decoding import FOLDS
from opclaims.papers.nli.summaries import OverPremises
from opclaims.papers.nli.terms import COMPONENT_WORDS
from opclaims.stimuli.nli import NliTask
from opclaims.stimuli.nli_files import MIN_PAIRS
from opclaims.terms import COMPONENTS, Scale, Summary


def answered(subject: Subject, task: NliTask, scale: Scale, decoding: Summary, selectivity: Summary) -> Measurement:
    """Probes, subspaces and layers are those of all the pairs. An operation with few such pairs is left out."""
    data = Activations(subject, task)
    if not (summary := competence(data))["can_do_task"].value:
        return Measurement(pd.DataFrame(), summary)
    counts = np.bincount(data.operations[data.answered], minlength=len(data.names))
    operations = np.flatnonzero(counts >= MIN_PAIRS)
    rows = pd.DataFrame({"operation": data.names, "answered": counts, "left_out": counts < MIN_PAIRS})
    summary["pairs"] = COUNT.exact("pairs that are answered rightly", dict(zip(data.names, counts, strict=True)))
    summary["operations"] = COUNT.exact(f"operations with {MIN_PAIRS} such pairs", len(operations))
    if len(operations) > 1:
        summary |= about("on pairs that the model answers rightly", _figures(data, operations, decoding, selectivity))
    return Measurement(rows, summary)


def _figures(data: Activations, operations: np.ndarray, decoding: Summary, selectivity: Summary) -> Summary:
    kept = np.flatnonzero(data.answered & np.isin(data.operations, operations))
    premises = [data.task.pairs[at].premise for at in kept]
    over = OverPremises(data.subject.seed, premises, np.searchsorted(operations, data.operations[kept]))
    folds, halves, summary = data.folds(FOLDS), data.folds(2), Summary()
    for component, words in ((each, COMPONENT_WORDS[each]) for each in COMPONENTS):
        best, most = (table[component]["layer"] for table in (decoding, selectivity))
        features = probes.subspace_features(data.deltas(component, best), data.operations, folds)
        accuracy = over.rate(probes.correct(features, data.operations)[kept], refitted=True)
        lengths = subspaces.crossfit_lengths(data.deltas(component, most), data.operations, halves)
        ratio = subspaces.ratio(over.matrix(lengths[kept][:, operations] ** 2))
        summary[component] = {
            **about(words, {"accuracy": RATE("accuracy", accuracy)}, best),
            **about(words, {"heldout_squared_ratio": SUBSPACE("selectivity by held-out energy", ratio)}, most),
        }
    evidence = over.by_operation((data.lead("lens") - data.lead("clean_lens")).T[kept]).mean(2)
    return summary | {"peak_depth": PLACE("the depth at which the evidence peaks", peak(evidence, data.depths)[1])}
