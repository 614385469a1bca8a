"""Appendix D.9: operation structure with the label held fixed, or projected out."""

import numpy as np
import pandas as pd

from opclaims.analysis import subspaces
from opclaims.analysis.extremes import least
from opclaims.analysis.geometry import without
from opclaims.analysis.resampling import Draws
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import SUBSPACE, about
from opclaims.papers.nli.activations import Activations
from opclaims.papers.nli.directions import label_directions
from opclaims.stimuli.nli import NliTask
from opclaims.terms import COMPONENTS, Scale, Summary

_RATIOS = {
    "ratio": "selectivity",
    "within_label_ratio": "selectivity within a label",
    "svd_residualised_ratio": "selectivity without the labels' subspaces",
    "residualised_ratio": "selectivity without the labels' directions",
    "pca_removed_ratio": "selectivity without as many top components",
}
_OVERLAPS = {
    "overlap": "the overlap of the labels' subspaces with the operations'",
    "label_variance": "the share of the differences' energy in the labels' subspaces",
}


def labels(subject: Subject, task: NliTask, scale: Scale, selectivity: Summary) -> Measurement:
    """The paper's figures are means over all layers. The cross-fitted controls are at each component's peak."""
    data = Activations(subject, task)
    sites = data.each(data.sites, lambda deltas: _at_site(data, deltas))
    tables = {
        site: pd.DataFrame({name: own[0] for name, own in found.items()}, data.names) for site, found in sites.items()
    }
    rows = pd.concat(tables, names=["component", "layer", "operation"]).reset_index()
    grouped = np.bincount(data.label_of)[data.label_of] > 1  # one that is alone with its label has no ratio within it

    def by_component(name: str) -> Draws:
        """[draw, component, operation]"""
        layers = np.array([found[name] for found in sites.values()])
        means: np.ndarray = layers.reshape(len(COMPONENTS), data.depth, *layers.shape[1:]).mean(1).swapaxes(0, 1)
        return means[..., grouped] if name == "within_label_ratio" else means

    halves, peaks = data.folds(2), [(component, selectivity[component]["layer"]) for component in COMPONENTS]
    crossfit = list(data.each(peaks, lambda deltas: _crossfit(data, deltas, halves)).values())
    within = np.stack([own.pop("within_label_ratio")[:, grouped] for own in crossfit], 1)
    summary = {
        **{name: SUBSPACE(words, by_component(name).mean((1, 2))) for name, words in _RATIOS.items() if name in rows},
        **{name: SUBSPACE.exact(words, rows[name].mean()) for name, words in _OVERLAPS.items()},
        **{
            f"least_{name}": SUBSPACE(f"the least {_RATIOS[name]}", least(by_component(name)))
            for name in ("within_label_ratio", "residualised_ratio")
        },
        "crossfit": about(
            "cross-fitted",
            {
                **{name: SUBSPACE(_RATIOS[name], np.mean([own[name] for own in crossfit], 0)) for name in crossfit[0]},
                "within_label_ratio": SUBSPACE(_RATIOS["within_label_ratio"], within.mean((1, 2))),
                "least_within_label_ratio": SUBSPACE("the same for the weakest component", least(within.mean(2))),
                "weakest_within_label_ratio": SUBSPACE("the least selectivity within a label", least(within)),
            },
        ),
    }
    return Measurement(rows, summary)


def _at_site(data: Activations, deltas: np.ndarray) -> dict[str, np.ndarray]:
    """Each is [draw, operation]. The overlaps have the measured draw alone."""
    operations, (_, groups) = data.operations, np.unique(data.label_of, return_inverse=True)
    own, pooled = subspaces.bases(deltas, operations), subspaces.bases(deltas, groups[operations])
    means = data.over.matrix(subspaces.lengths(deltas, own))
    rest = without(deltas, pooled.reshape(-1, deltas.shape[1]))
    kept = [np.square(rest[at]).sum() / (np.square(deltas[at]).sum() or 1) for at in data.over.members]
    return {
        "ratio": subspaces.ratios(means),
        "within_label_ratio": _within_label(means, data.label_of),
        "overlap": np.square(own @ pooled[groups].swapaxes(1, 2)).sum((1, 2))[None] / subspaces.RANK,
        "label_variance": 1 - np.array([kept]),
        "svd_residualised_ratio": _ratios(data, rest),
        "residualised_ratio": _ratios(data, without(deltas, label_directions(data, deltas))),
    }


def _crossfit(data: Activations, deltas: np.ndarray, halves: np.ndarray) -> dict[str, Draws]:
    """Removing the label's directions is compared with removing as many of the deltas' top components."""

    def means(values: np.ndarray) -> Draws:
        return data.over.matrix(subspaces.crossfit_lengths(values, data.operations, halves))

    directions, plain = label_directions(data, deltas), means(deltas)
    return {
        "ratio": subspaces.ratio(plain),
        "within_label_ratio": _within_label(plain, data.label_of),
        "residualised_ratio": subspaces.ratio(means(without(deltas, directions))),
        "pca_removed_ratio": subspaces.ratio(means(without(deltas, subspaces.basis(deltas, len(directions))))),
    }


def _ratios(data: Activations, deltas: np.ndarray) -> Draws:
    return subspaces.ratios(data.over.matrix(subspaces.in_sample_lengths(deltas, data.operations)))


def _within_label(means: Draws, label_of: np.ndarray) -> Draws:
    """Each operation's ratio against the others of its label. NaN for one that is alone with its label."""
    found = np.full(means.shape[:-1], np.nan)
    for label in np.unique(label_of):
        if len(group := np.flatnonzero(label_of == label)) > 1:
            found[:, group] = subspaces.ratios(means[:, group[:, None], group])
    return found
