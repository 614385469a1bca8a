"""The NLI paper's figures, redrawn from a run."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from opclaims.papers.nli.terms import REGIMES
from opclaims.report.drawing import BLUE, GREY, ORANGE, Chart, panels
from opclaims.terms import Summary


def _by_depth(figure: Figure, rows: pd.DataFrame, lines: str, column: str, label: str, floor: float) -> None:
    [axes] = panels(figure, 1)
    for name, own in rows.groupby(lines, sort=False):
        axes.plot(100 * own.layer / rows.layer.max(), own[column], ".-", label=name)
    axes.axhline(floor, color=GREY, linestyle=":")
    axes.set(xlabel="depth, %", ylabel=label)
    figure.legend(loc="outside right center")


def selectivity(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    _by_depth(figure, rows, "component", "ratio", "selectivity", 1)


def crossfit(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    selectivity(figure, rows[rows.shuffle == 0], summary)
    shuffled = rows[rows.shuffle > 0].groupby("layer").ratio.agg(["min", "max"])
    figure.axes[0].fill_between(
        100 * shuffled.index / rows.layer.max(), shuffled["min"], shuffled["max"], color=GREY, alpha=0.3
    )


def accuracy(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    _by_depth(figure, rows, "component", "accuracy", "accuracy", summary["chance"])


def lens(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    _by_depth(figure, rows, "operation", "lens", "changed label minus clean label", 0)


def attribution(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    [axes], shares = panels(figure, 1), pd.DataFrame(summary["attribution"]["positive"]).T
    _bars(axes, shares, {"attention_share": ("attention", BLUE), "mlp_share": ("MLP", ORANGE)})
    axes.set(xlabel="summed positive attribution")
    figure.legend(loc="outside upper center", ncols=2)


def caa_against_svd(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    for axes, regime in zip(panels(figure, 2, sharey=True), REGIMES, strict=True):
        rates = pd.DataFrame(summary[regime]["flip_rate_by_operation"]).T
        _bars(axes, rates, {"caa": ("CAA", BLUE), "svd": ("SVD", ORANGE), "random": ("random", GREY)})
        axes.set(title=regime, xlabel="best flip-to-target rate", xlim=(0, 1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def contamination(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    figure.set_figheight(4)
    means = rows.groupby(["regime", "source", "target"]).excess_flips.mean()
    reach = max(means.abs().max(), 0.01)
    for axes, regime in zip(panels(figure, 2, sharey=True), REGIMES, strict=True):
        matrix = means[regime].unstack()
        mesh = axes.pcolormesh(matrix, cmap="RdBu_r", vmin=-reach, vmax=reach)
        axes.set_xticks(np.arange(len(matrix)) + 0.5, matrix.columns, rotation=40, ha="right")
        axes.set_yticks(np.arange(len(matrix)) + 0.5, matrix.index)
        axes.set(title=regime, xlabel="pairs of", ylim=(len(matrix), 0))
    figure.axes[0].set(ylabel="direction of")
    figure.colorbar(mesh, label="flips beyond random directions")


def _bars(axes: object, table: pd.DataFrame, columns: dict[str, tuple[str, str]]) -> None:
    names, colours = zip(*columns.values(), strict=True)
    table[list(columns)].set_axis(names, axis=1).plot.barh(ax=axes, color=colours, legend=False, width=0.8)


CHARTS: dict[str, dict[str, Chart]] = {
    "selectivity": {"Selectivity by depth": selectivity},
    "crossfit": {"Cross-fitted selectivity; shuffled labels in grey": crossfit},
    "decoding": {"Accuracy by depth": accuracy},
    "steering": {"CAA against SVD": caa_against_svd},
    "contamination": {"Contamination": contamination},
    "localisation": {"The logit lens": lens, "Direct logit attribution": attribution},
}
