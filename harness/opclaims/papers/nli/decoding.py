"""RQ1 and Appendix D.9: classify the operation, and the label, from projected deltas."""

import numpy as np
import pandas as pd

from opclaims.analysis import probes, subspaces
from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.analysis.parallel import in_parallel
from opclaims.analysis.resampling import ends, generator
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import FIXED, PLACE, RATE, about
from opclaims.papers.nli.activations import Activations, Site, peaks
from opclaims.papers.nli.terms import COMPONENT_WORDS
from opclaims.stimuli.nli import LABELS, NliTask
from opclaims.terms import Scale, Summary

FOLDS = 5
_WORDS = {
    "accuracy": "accuracy",
    "label_accuracy": "accuracy for the label",
    "rank_4_random_accuracy": "accuracy from a random subspace of rank 4",
    "linear_svm_accuracy": "a linear SVM's accuracy",
    "rbf_svm_accuracy": "an RBF SVM's accuracy",
    **{f"within_{label}_accuracy": f"accuracy among operations that give {label}" for label in LABELS},
}

# Whether each probe, a column, is right about each pair. NaN for pairs that it is not asked about.
type Hits = pd.DataFrame


def decoding(subject: Subject, task: NliTask, scale: Scale, *, every_layer: bool = False) -> Measurement:
    """The SVMs and the probes within a label run at each component's best layer, or at `every_layer`."""
    data = Activations(subject, task)
    folds, _ = data.folds(FOLDS), data.depth
    found = in_parallel(lambda site: _hits(data, site, folds, every_layer), data.sites)
    hits = dict(zip(data.sites, found, strict=True))
    rows = pd.DataFrame(
        {"component": component, "layer": layer, **own.mean()} for (component, layer), own in hits.items()
    )
    bests = data.each(peaks(rows, "accuracy"), lambda deltas: _at_best(data, deltas, folds, scale.pick(20, 100)))

    summary: Summary = {
        "chance": FIXED.exact("accuracy by chance", 1 / len(data.names)),
        "every_pair": FIXED.exact("whether every pair was used", task.sampled_from <= len(task.pairs)),
    }
    for (component, best), own in bests.items():
        words, curve = COMPONENT_WORDS[component], [hits[component, layer] for layer in range(data.depth)]
        summary[component] = about(f"{words} at its best layer", _best_figures(data, *own), best)
        summary[component] |= about(words, _curve_figures(data, curve))
    curves = data.over.rate(np.stack([own.accuracy for own in hits.values()], 1), refitted=True)
    rows["accuracy_low"], rows["accuracy_high"] = ends(curves)
    return Measurement(rows, summary)


def within_labels(data: Activations, features: list[probes.Fold]) -> dict[str, pd.Series]:
    """The operation decoded among pairs that share a label."""
    found = {}
    for index, label in enumerate(LABELS):
        among = (data.after == index) & (data.label_of[data.operations] == index)
        if len(set(data.operations[among])) > 1:
            right = probes.correct(features, data.operations, among=among)
            found[f"within_{label}_accuracy"] = pd.Series(right, np.flatnonzero(among), float).reindex(
                range(len(among))
            )
    return found


def accuracies(data: Activations, hits: Hits) -> Summary:
    asked = {name: own.dropna() for name, own in hits.items()}
    return {name: RATE(_WORDS[name], data.over.rate(own, own.index.to_numpy(), True)) for name, own in asked.items()}


def _hits(data: Activations, site: Site, folds: np.ndarray, further: bool) -> Hits:
    """The paper's baseline is a random subspace of one operation's rank, drawn anew for each layer."""
    deltas = data.deltas(*site)
    features = probes.subspace_features(deltas, data.operations, folds)
    hits = {"accuracy": probes.correct(features, data.operations)}
    if len(set(data.after)) > 1:
        hits["label_accuracy"] = probes.correct(features, data.after)
    random = generator(data.subject.seed, site)
    hits["rank_4_random_accuracy"] = _at_random(data, deltas, folds, subspaces.RANK, random)
    return pd.DataFrame(hits | (_further(data, features) if further else {}), dtype=float)


def _further(data: Activations, features: list[probes.Fold]) -> dict[str, np.ndarray]:
    others = {f"{name}_accuracy": probes.correct(features, data.operations, name) for name in probes.SVMS}
    return others | within_labels(data, features)


def _at_random(
    data: Activations, deltas: np.ndarray, folds: np.ndarray, size: int, random: np.random.Generator
) -> np.ndarray:
    projected = deltas @ subspaces.random_bases(1, size, deltas.shape[1], random)[0].T
    return probes.correct(probes.fixed(folds, projected), data.operations)


def _at_best(
    data: Activations, deltas: np.ndarray, folds: np.ndarray, random_draws: int
) -> tuple[Hits, np.ndarray, np.ndarray]:
    """With two baselines of the same dimension: random subspaces, as [pair, draw], and pooled components."""
    features = probes.subspace_features(deltas, data.operations, folds)
    hits = pd.DataFrame(
        {"accuracy": probes.correct(features, data.operations), **_further(data, features)}, dtype=float
    )
    random, size = np.random.default_rng(data.subject.seed), len(data.names) * subspaces.RANK
    at_random = np.stack([_at_random(data, deltas, folds, size, random) for _ in range(random_draws)], 1)
    pooled = probes.folded(folds, lambda training: deltas @ subspaces.basis(deltas[training], size).T)
    return hits, at_random, probes.correct(pooled, data.operations)


def _best_figures(data: Activations, hits: Hits, at_random: np.ndarray, pooled: np.ndarray) -> Summary:
    figures, gains = accuracies(data, hits), hits.accuracy.to_numpy() - pooled
    lead = RATE("the lead over as many pooled components", data.over.difference(gains, refitted=True))
    return figures | {
        "accuracy": bounded(figures["accuracy"], item_interval(hits.accuracy.to_numpy())),
        "random_accuracy": RATE(
            "accuracy from as many random dimensions", data.over.rate_of_draws(at_random, slice(None))
        ),
        "random_95th_accuracy": RATE.exact("the 95th percentile of those draws", np.quantile(at_random.mean(0), 0.95)),
        "accuracy_over_pooled_pca": bounded(lead, item_interval(gains)),
    }


def _curve_figures(data: Activations, curve: list[Hits]) -> Summary:
    right = {
        name: np.stack([hits[name] for hits in curve], 1) for name in ("accuracy", "label_accuracy") if name in curve[0]
    }
    best = {name: data.over.mean(own).round(9).argmax(1) for name, own in right.items()}
    parts = {
        "first_layer": data.depths == 0,
        "middle_third": (data.depths >= 1 / 3) & (data.depths <= 2 / 3),
        "last_third": data.depths > 2 / 3,
    }
    summary = {
        "layer": PLACE("the best layer for decoding", best["accuracy"]),
        "accuracy_by_layer": RATE.exact("accuracy at each layer", right["accuracy"].mean(0)),
        "mean_over_layers": about("over all layers", accuracies(data, sum(curve[1:], curve[0]) / len(curve))),
    }
    for name, layers in parts.items():
        rate = data.over.rate(right["accuracy"][:, layers].mean(1), refitted=True)
        summary[f"{name}_accuracy"] = RATE(f"accuracy in the {name.replace('_', ' ')}", rate)
    if "label_accuracy" in best:
        gap = np.abs(data.depths[best["label_accuracy"]] - data.depths[best["accuracy"]])
        summary["depth_from_label_peak"] = PLACE("the depth between the best layers for label and operation", gap)
    return summary
