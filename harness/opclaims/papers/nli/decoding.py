"""RQ1 and Appendix D.9: classify the operation, and the label, from projected deltas."""

import numpy as np
import pandas as pd

from opclaims.analysis import layers, probes, subspaces
from opclaims.analysis.bootstrap import item_interval
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.nli.activations import Activations, peaks
from opclaims.stimuli.nli import LABELS, NliTask
from opclaims.terms import Scale, Summary

FOLDS = 5
_OTHER_CLASSIFIERS = ("linear_svm", "rbf_svm")


def decoding(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    folds = data.folds(FOLDS)
    scores = data.each(data.sites, lambda deltas: _scores(data, deltas, folds, scale))
    rows = pd.DataFrame({"component": component, "layer": layer, **own} for (component, layer), own in scores.items())
    bests = data.each(peaks(rows, "accuracy"), lambda deltas: _at_best(data, deltas, folds, scale.pick(20, 100)))

    summary: Summary = {"chance": 1 / len(data.names)}
    for (component, best), figures in bests.items():
        curve = rows[rows.component == component].drop(columns="component").set_index("layer")
        depths = layers.relative(curve.index.to_numpy(), data.depth)
        summary[component] = {
            **figures,
            "layer": best,
            "accuracy_by_layer": curve.accuracy.tolist(),
            "mean_over_layers": curve.mean().to_dict(),
            "first_layer_accuracy": curve.accuracy[0],
            "middle_third_accuracy": curve.accuracy[(depths >= 1 / 3) & (depths <= 2 / 3)].mean(),
            "last_third_accuracy": curve.accuracy[depths > 2 / 3].mean(),
        }
        if "label_accuracy" in curve:
            gap = abs(int(curve.label_accuracy.idxmax()) - best)
            summary[component]["depth_from_label_peak"] = layers.relative(gap, data.depth)
    return Measurement(rows, summary)


def _scores(data: Activations, deltas: np.ndarray, folds: np.ndarray, scale: Scale) -> dict[str, float]:
    features = probes.subspace_features(deltas, data.operations, folds)
    scores = {"accuracy": probes.correct(features, data.operations).mean()}
    if len(set(data.after)) > 1:
        scores["label_accuracy"] = probes.correct(features, data.after).mean()
    return scores | (_further(data, features) if scale is Scale.PAPER else {})


def _further(data: Activations, features: list[probes.Fold]) -> dict[str, float]:
    """The other classifiers, and the operation decoded among pairs that share a label."""
    scores = {f"{name}_accuracy": probes.correct(features, data.operations, name).mean() for name in _OTHER_CLASSIFIERS}
    for index, label in enumerate(LABELS):
        among = (data.after == index) & (data.label_of[data.operations] == index)
        if len(set(data.operations[among])) > 1:
            scores[f"within_{label}_accuracy"] = probes.correct(features, data.operations, among=among).mean()
    return scores


def _at_best(data: Activations, deltas: np.ndarray, folds: np.ndarray, random_draws: int) -> Summary:
    """With baselines of the same dimension at the same layer."""
    features = probes.subspace_features(deltas, data.operations, folds)
    right, size = probes.correct(features, data.operations), len(data.names) * subspaces.RANK
    random, at_random = np.random.default_rng(0), []
    for _ in range(random_draws):
        projected = deltas @ subspaces.random_bases(1, size, deltas.shape[1], random)[0].T
        at_random.append(probes.correct(probes.fixed(folds, projected), data.operations).mean())
    pooled = probes.folded(folds, lambda training: deltas @ subspaces.basis(deltas[training], size).T)
    return {
        "accuracy": item_interval(right),
        **_further(data, features),
        "random_accuracy": np.mean(at_random),
        "random_95th_accuracy": np.quantile(at_random, 0.95),
        "accuracy_over_pooled_pca": item_interval(right.astype(float) - probes.correct(pooled, data.operations)),
    }
