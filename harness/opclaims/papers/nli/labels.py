"""Appendix D.9: operation structure with the label held fixed, or projected out."""

import numpy as np
import pandas as pd

from opclaims.analysis import subspaces
from opclaims.analysis.geometry import without
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.nli.activations import Activations
from opclaims.stimuli.nli import NliTask
from opclaims.terms import COMPONENTS, Scale, Summary


def labels(subject: Subject, task: NliTask, scale: Scale, selectivity: Summary) -> Measurement:
    """The paper's figures are means over all layers. The cross-fitted controls are at each component's peak."""
    data = Activations(subject, task)
    tables = data.each(data.sites, lambda deltas: _at_site(data, deltas))
    rows = pd.concat(tables, names=["component", "layer"]).reset_index(["component", "layer"]).reset_index(drop=True)
    means = rows.drop(columns="layer").groupby(["component", "operation"]).mean()
    halves, peaks = data.folds(2), [(component, selectivity[component]["layer"]) for component in COMPONENTS]
    crossfit = pd.DataFrame(data.each(peaks, lambda deltas: _crossfit(data, deltas, halves)).values())
    summary = {
        **means.mean().to_dict(),
        "least_within_label_ratio": means.within_label_ratio.min(),
        "least_residualised_ratio": means.residualised_ratio.min(),
        "crossfit": {**crossfit.mean().to_dict(), "least_within_label_ratio": crossfit.within_label_ratio.min()},
    }
    return Measurement(rows, summary)


def _at_site(data: Activations, deltas: np.ndarray) -> pd.DataFrame:
    operations, (_, groups) = data.operations, np.unique(data.label_of, return_inverse=True)
    own, pooled = subspaces.bases(deltas, operations), subspaces.bases(deltas, groups[operations])
    means = subspaces.matrix(subspaces.lengths(deltas, own), operations)
    rest = without(deltas, pooled.reshape(-1, deltas.shape[1]))
    parts = [operations == index for index in range(len(own))]
    return pd.DataFrame(
        {
            "operation": data.names,
            "ratio": subspaces.ratios(means),
            "within_label_ratio": _within_label(means, data.label_of),
            "overlap": np.square(own @ pooled[groups].swapaxes(1, 2)).sum((1, 2)) / subspaces.RANK,
            "label_variance": [1 - np.square(rest[at]).sum() / (np.square(deltas[at]).sum() or 1) for at in parts],
            "svd_residualised_ratio": _ratios(rest, operations),
            "residualised_ratio": _ratios(without(deltas, _label_directions(data, deltas)), operations),
        }
    )


def _crossfit(data: Activations, deltas: np.ndarray, halves: np.ndarray) -> dict[str, float]:
    """Removing the label's directions is compared with removing as many of the deltas' top components."""

    def means(values: np.ndarray) -> np.ndarray:
        return subspaces.matrix(subspaces.crossfit_lengths(values, data.operations, halves), data.operations)

    directions, plain = _label_directions(data, deltas), means(deltas)
    return {
        "ratio": subspaces.ratio(plain),
        "within_label_ratio": np.nanmean(_within_label(plain, data.label_of)),
        "residualised_ratio": subspaces.ratio(means(without(deltas, directions))),
        "pca_removed_ratio": subspaces.ratio(means(without(deltas, subspaces.basis(deltas, len(directions))))),
    }


def _label_directions(data: Activations, deltas: np.ndarray) -> np.ndarray:
    """Each label's mean delta, and the differences of the labels' output embeddings."""
    class_means = [deltas[data.after == label].mean(0) for label in np.unique(data.after)]
    return np.concatenate([class_means, np.diff(data.label_rows, axis=0)])


def _ratios(deltas: np.ndarray, operations: np.ndarray) -> np.ndarray:
    return subspaces.ratios(subspaces.matrix(subspaces.in_sample_lengths(deltas, operations), operations))


def _within_label(means: np.ndarray, label_of: np.ndarray) -> np.ndarray:
    """Each operation's ratio against the others of its label. NaN for one that is alone with its label."""
    found = np.full(len(means), np.nan)
    for label in np.unique(label_of):
        if len(group := np.flatnonzero(label_of == label)) > 1:
            found[group] = subspaces.ratios(means[np.ix_(group, group)])
    return found
