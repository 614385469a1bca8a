"""RQ1: how much more an operation's deltas project on its own subspace than other operations' do."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from opclaims.analysis import ranks, subspaces
from opclaims.analysis.bootstrap import bounded, interval, resampled_columns
from opclaims.analysis.resampling import Draws, ends
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import FIXED, ORDER, PLACE, SUBSPACE, about
from opclaims.papers.nli.activations import Activations, peaks
from opclaims.papers.nli.terms import COMPONENT_WORDS
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale, Summary

_OTHER_RANKS = (2, 8)


class _Peak(NamedTuple):
    figures: Summary
    by_operation: Draws
    resampled: np.ndarray  # each operation's ratio under the item bootstrap


def selectivity(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    sites, halves = data.each(data.sites, lambda deltas: _ratios(data, deltas)), data.folds(2)
    rows = pd.DataFrame(
        {"component": component, "layer": layer, **own} for (component, layer), (own, _) in sites.items()
    )
    rows["ratio_low"], rows["ratio_high"] = ends(np.stack([draws for _, draws in sites.values()], 1))
    at_peaks = data.each(peaks(rows, "ratio"), lambda deltas: _at_peak(data, deltas, halves, scale.pick(199, 1000)))

    summary: Summary = {}
    for (component, layer), found in at_peaks.items():
        words, curve = COMPONENT_WORDS[component], np.stack([sites[component, at][1] for at in range(data.depth)], 1)
        summary[component] = about(f"{words} at its peak", found.figures, layer) | about(words, _along(data, curve))
    draws, resampled = (np.mean([getattr(at, part) for at in at_peaks.values()], 0) for part in _Peak._fields[1:])
    summary["ratio_by_operation"] = {
        name: bounded(SUBSPACE(f"the selectivity of {name}, over the three peaks", own), interval(others))
        for name, own, others in zip(data.names, draws.T, resampled.T, strict=True)
    }
    return Measurement(rows, summary)


def _ratios(data: Activations, deltas: np.ndarray) -> tuple[dict[str, float], Draws]:
    """A site's row, and the replicates of its ratio."""
    lengths = subspaces.in_sample_lengths(deltas, data.operations)
    means, squared = data.over.matrix(lengths), subspaces.matrix(lengths**2, data.operations)
    by_operation = zip((f"ratio of {name}" for name in data.names), subspaces.ratios(means[0]), strict=True)
    ratio = subspaces.ratio(means)
    return {"ratio": ratio[0], "squared_ratio": float(subspaces.ratio(squared)), **dict(by_operation)}, ratio


def _along(data: Activations, curve: Draws) -> Summary:
    return {
        "layer": PLACE("the most selective layer", curve.argmax(1)),
        "depth": PLACE("the depth at which selectivity peaks", data.depths[curve.argmax(1)]),
        "ratio_by_layer": SUBSPACE.exact("selectivity at each layer", curve[0]),
        "first_quarter_ratio": SUBSPACE("selectivity in the first quarter", curve[:, data.depths <= 1 / 4].mean(1)),
        "last_third_ratio": SUBSPACE("selectivity in the last third", curve[:, data.depths >= 2 / 3].mean(1)),
    }


def _at_peak(data: Activations, deltas: np.ndarray, halves: np.ndarray, random_draws: int) -> _Peak:
    """The tests and the other readings, at one layer."""
    operations, matrix = data.operations, data.over.matrix
    lengths = subspaces.in_sample_lengths(deltas, operations)
    means, resampled = matrix(lengths), resampled_columns([lengths[own] for own in data.over.members])
    ratios, (on, off) = subspaces.ratios(means), subspaces.on_and_off(means)
    other_ranks = {rank: matrix(subspaces.in_sample_lengths(deltas, operations, rank)) for rank in _OTHER_RANKS}
    readings = {
        "squared_ratio": ("by squared lengths", matrix(lengths**2)),
        "heldout_squared_ratio": (
            "by squared lengths, on pairs that did not fit the subspaces",
            data.held_out_energies(deltas, halves),
        ),
        "uncentred_ratio": ("uncentred", matrix(subspaces.in_sample_lengths(deltas, operations, centred=False))),
        **{f"rank_{rank}_ratio": (f"at rank {rank}", other) for rank, other in other_ranks.items()},
    }
    agreement = np.min([ranks.spearman(ratios, subspaces.ratios(other)) for other in other_ranks.values()], 0)
    figures = {
        "ratio": bounded(SUBSPACE("selectivity", subspaces.ratio(means)), interval(subspaces.ratio(resampled))),
        **{name: SUBSPACE(f"selectivity {how}", subspaces.ratio(own)) for name, (how, own) in readings.items()},
        "ratio_by_operation": {
            at: SUBSPACE(f"the selectivity of {at}", own) for at, own in zip(data.names, ratios.T, strict=True)
        },
        "matrix": SUBSPACE.exact(
            "relative lengths by subspace and operation",
            dict(zip(data.names, means[0] / (off[0].mean() or 1), strict=True)),
        ),
        "on_length": SUBSPACE("the mean length in an operation's own subspace", on.mean(1)),
        "off_length": SUBSPACE("the mean length in the others'", off.mean((1, 2))),
        "least_rank_spearman": ORDER(
            "the least agreement of ranks 2 and 8 with rank 4 on the operations' order", agreement
        ),
        **_tests(data, deltas, lengths, means, random_draws),
    }
    return _Peak(figures, ratios, subspaces.ratios(resampled))


def _tests(data: Activations, deltas: np.ndarray, lengths: np.ndarray, means: Draws, random_draws: int) -> Summary:
    count, random = len(data.names), np.random.default_rng(data.subject.seed)
    own, (on, off) = data.operations[:, None] == np.arange(count), subspaces.on_and_off(means)
    null = subspaces.random_matrices(deltas, data.operations, random_draws, random)
    p, smallest_p = ranks.column_shuffle_p(means)
    return {
        "p": ORDER("p among shuffles of the columns", p),
        "smallest_p": FIXED.exact("the smallest such p", smallest_p),
        "random_subspace_p": ORDER.exact(
            "p among random subspaces", ranks.p_value(float(subspaces.ratio(means[0])), subspaces.ratio(null))
        ),
        "cohens_d": SUBSPACE("Cohen's d between cells", ranks.cohens_d(on, off.reshape(len(off), -1))),
        "item_cohens_d": SUBSPACE.exact("Cohen's d between pairs", ranks.cohens_d(lengths[own], lengths[~own])),
    }
