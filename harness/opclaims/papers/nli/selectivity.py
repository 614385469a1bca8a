"""RQ1: how much more an operation's deltas project on its own subspace than other operations' do."""

import numpy as np
import pandas as pd

from opclaims.analysis import layers, ranks, subspaces
from opclaims.analysis.bootstrap import interval, resampled_columns
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.nli.activations import Activations, peaks
from opclaims.stimuli.nli import NliTask
from opclaims.terms import COMPONENTS, Scale, Summary


def selectivity(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    data = Activations(subject, task)
    ratios = data.each(data.sites, lambda deltas: _ratios(data, deltas))
    rows = pd.DataFrame({"component": component, "layer": layer, **own} for (component, layer), own in ratios.items())
    at_peaks = data.each(peaks(rows, "ratio"), lambda deltas: _at_peak(data, deltas, scale.pick(199, 1000)))

    summary: Summary = {}
    replicates = []
    for (component, peak), (figures, by_draw) in at_peaks.items():
        curve = rows[rows.component == component].set_index("layer")
        depths = layers.relative(curve.index.to_numpy(), data.depth)
        replicates.append(by_draw)
        summary[component] = {
            **figures,
            "layer": peak,
            "depth": layers.relative(peak, data.depth),
            "squared_ratio": curve.squared_ratio[peak],
            "ratio_by_layer": curve.ratio.tolist(),
            "first_quarter_ratio": curve.ratio[depths <= 1 / 4].mean(),
            "last_third_ratio": curve.ratio[depths >= 2 / 3].mean(),
        }
    summary["ratio_by_operation"] = {
        name: interval(np.mean([summary[at]["ratio_by_operation"][name] for at in COMPONENTS], dtype=float), drawn)
        for name, drawn in zip(data.names, np.mean(replicates, 0).T, strict=True)
    }
    return Measurement(rows, summary)


def _ratios(data: Activations, deltas: np.ndarray) -> dict[str, float]:
    lengths = subspaces.in_sample_lengths(deltas, data.operations)
    means, squared = (subspaces.matrix(values, data.operations) for values in (lengths, lengths**2))
    by_operation = zip((f"ratio of {name}" for name in data.names), subspaces.ratios(means), strict=True)
    return {"ratio": subspaces.ratio(means), "squared_ratio": subspaces.ratio(squared), **dict(by_operation)}


def _at_peak(data: Activations, deltas: np.ndarray, random_draws: int) -> tuple[Summary, np.ndarray]:
    """The tests and the other readings, at one layer; and each operation's ratio under the item bootstrap."""
    operations, count = data.operations, len(data.names)
    lengths = subspaces.in_sample_lengths(deltas, operations)
    means = subspaces.matrix(lengths, operations)
    on, off = subspaces.on_and_off(means)
    own = operations[:, None] == np.arange(count)
    drawn = resampled_columns([lengths[operations == index] for index in range(count)])
    random = np.random.default_rng(0)
    at_random = (subspaces.random_bases(count, subspaces.RANK, deltas.shape[1], random) for _ in range(random_draws))
    null = [subspaces.ratio(subspaces.matrix(subspaces.lengths(deltas, bases), operations)) for bases in at_random]
    other_ranks = {
        rank: subspaces.matrix(subspaces.in_sample_lengths(deltas, operations, rank), operations) for rank in (2, 8)
    }
    p, smallest_p = ranks.column_shuffle_p(means)
    figures = {
        "ratio": interval(subspaces.ratio(means), np.array([subspaces.ratio(each) for each in drawn])),
        "ratio_by_operation": dict(zip(data.names, subspaces.ratios(means), strict=True)),
        "matrix": dict(zip(data.names, means / (off.mean() or 1), strict=True)),
        "on_length": on.mean(),
        "off_length": off.mean(),
        "p": p,
        "smallest_p": smallest_p,
        "random_subspace_p": ranks.p_value(subspaces.ratio(means), null),
        "cohens_d": ranks.cohens_d(on, off.ravel()),
        "item_cohens_d": ranks.cohens_d(lengths[own], lengths[~own]),
        "uncentred_ratio": subspaces.ratio(
            subspaces.matrix(subspaces.in_sample_lengths(deltas, operations, centred=False), operations)
        ),
        **{f"rank_{rank}_ratio": subspaces.ratio(other) for rank, other in other_ranks.items()},
        "least_rank_spearman": min(
            ranks.spearman(subspaces.ratios(means), subspaces.ratios(other)) for other in other_ranks.values()
        ),
    }
    return figures, np.array([subspaces.ratios(each) for each in drawn])
