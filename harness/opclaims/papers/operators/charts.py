"""The operator paper's figures, redrawn from a run."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from opclaims.report.drawing import BLUE, GREY, ORANGE, Chart, panels, zero_line
from opclaims.terms import Summary

_MOST_DOTS = 40  # a pair


def swaps(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    [axes], pairs = panels(figure, 1), rows.groupby(["source", "target"], observed=True)
    figure.set_figheight(1.2 + 0.19 * len(pairs))
    for place, (_, cells) in enumerate(pairs):
        shown, first = cells[:_MOST_DOTS], place == 0
        axes.plot(shown.random, [place] * len(shown), "x", color=GREY, markersize=4, label="random" if first else None)
        axes.plot(shown.steered, [place] * len(shown), ".", color=ORANGE, label="steered" if first else None)
        axes.plot(cells.clean.mean(), place, "o", color=BLUE, fillstyle="none", label="clean mean" if first else None)
    axes.set_yticks(range(len(pairs)), [" > ".join(pair) for pair, _ in pairs])
    axes.set(xlabel="margin: target minus source", ylim=(len(pairs), -1))
    zero_line(axes, vertical=True)
    figure.legend(loc="outside upper center", ncols=3)


def forest(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    [axes] = panels(figure, 1)
    found = {"labels permuted by operand": summary} if "contrast" in summary else summary
    contrasts = {name.replace("_", " "): own["contrast"] for name, own in found.items() if "contrast" in own}
    figure.set_figheight(0.9 + 0.3 * len(contrasts))
    for place, (name, contrast) in enumerate(contrasts.items()):
        colour = ORANGE if name == "real" else BLUE
        axes.hlines(place, contrast["low"], contrast["high"], color=colour)
        axes.plot(contrast["mean"], place, "o", color=colour)
    axes.set_yticks(range(len(contrasts)), list(contrasts))
    axes.set(xlabel="contrast with norm-matched noise, and its 95% interval", ylim=(len(contrasts), -1))
    zero_line(axes, vertical=True)


def signed_dose(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    left, right = panels(figure, 2)
    curve = pd.DataFrame(summary["by_dose"]).T.rename(index=float).sort_index()
    for name, colour in (("contrast", ORANGE), ("shift", BLUE), ("random_shift", GREY)):
        left.plot(curve[name], ".-", color=colour, label=name.replace("_", " "))
    left.set(xlabel="dose", ylabel="margin")
    left.legend()
    zero_line(left)
    right.plot(pd.Series(summary["offtask_kl"]["by_dose"]).rename(index=float).sort_index(), ".-", color=BLUE)
    right.set(xlabel="dose", ylabel="off-task KL, nats a token", ylim=0)


def generation(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    left, right = panels(figure, 2)
    for site, cells in rows[rows.alpha > 0].groupby("site"):
        means = cells.groupby("alpha")[["says_target", "margin"]].mean()
        left.semilogx(means.says_target, ".-", label=site.replace("_", ", "))
        right.semilogx(means.margin, ".-")
    left.axhline(summary["ceiling"], color=GREY, linestyle=":", label="clean accuracy")
    for axes, name in ((left, "says the target"), (right, "margin")):
        axes.set(xlabel="dose", ylabel=name)
        axes.set_xticks([0.1, 1, 8], ["0.1", "1", "8"])
        axes.minorticks_off()
    figure.legend(loc="outside upper center", ncols=4)


def ladder(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    means = rows.groupby("rung", sort=False)[["says_target", "margin"]].mean()
    colours = [{"composed": BLUE, "donor": ORANGE}.get(name, GREY) for name in means.index]
    for axes, name in zip(panels(figure, 2, sharey=True), means, strict=True):
        axes.barh(means.index.str.replace("_", " "), means[name], color=colours)
        axes.set(xlabel=name.replace("_", " the "), ylim=(len(means) - 0.5, -0.5))
    figure.axes[0].axvline(summary["clean"]["says_source"], color=GREY, linestyle=":", label="clean accuracy")
    figure.legend(loc="outside upper center")


def planes(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    for axes, position in zip(panels(figure, 2), ("operand_token", "query"), strict=True):
        points = rows[rows.position == position]
        for _, own in list(points.groupby("operand"))[:_MOST_DOTS]:  # spokes join an operand's states
            for x, y in zip(own.x, own.y, strict=True):
                axes.plot([own.x.mean(), x], [own.y.mean(), y], color=GREY, linewidth=0.3)
        for operator, own in points.groupby("operator", sort=False):
            axes.plot(own.x, own.y, ".", label=operator if position == "query" else None)
        axes.set(title=position.replace("_", " "), xlabel="first component", ylabel="second component")
    figure.legend(loc="outside right center")


def layer_sweep(figure: Figure, rows: pd.DataFrame, summary: Summary) -> None:
    (left, right), curves = panels(figure, 2), summary["by_layer"]
    depth = 100 * np.array(curves["depth"])
    left.plot(depth, curves["operator"], ".-", color=BLUE, label="operator's share")
    left.plot(depth, curves["accuracy"], color=GREY, label="decoding accuracy")
    left.set(xlabel="depth, %", ylim=(0, 1.05))
    left.legend()
    right.plot(depth, curves["contrast"], ".-", color=ORANGE)
    right.set(xlabel="depth, %", ylabel="one layer's contrast")
    zero_line(right)


CHARTS: dict[str, dict[str, Chart]] = {
    "swap": {"Every ordered swap": swaps},
    "heldout": {"Every ordered swap, on held-out operands": swaps},
    "permuted": {"The permuted-label null": forest},
    "nulls": {"The null battery": forest},
    "dose": {"The signed dose curve": signed_dose},
    "generation": {"Generation against dose": generation},
    "composition": {"The composition ladder": ladder},
    "single_layer": {"The composition ladder at one layer": ladder},
    "geometry": {"Principal components at both tokens; lines join an operand's states": planes},
    "sweep": {"The layer sweep": layer_sweep},
}
