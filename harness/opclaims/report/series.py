"""Several models side by side: a forest plot for two, trends for more, and a page with both table and figure."""

import base64
import io
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from opclaims.errors import OpclaimsError
from opclaims.figures import shown
from opclaims.judging.criteria import NEGLIGIBLE
from opclaims.records.export import ROW_FORMATS, export
from opclaims.records.series import Series
from opclaims.report.templating import template
from opclaims.report.terminal import WIDTH
from opclaims.writing import replacing, write_text

_PICTURES = (".svg", ".pdf", ".png")
_KEYS = ["domain", "experiment", "figure"]
_COLUMNS = 3  # of panels
BLUE, ORANGE, GREY = "#2a6fb0", "#d9730d", "#8a8a8a"
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # an operand may hold dollar signs
    "pdf.fonttype": 42,  # which publishers ask for
    "svg.hashsalt": "opclaims",
}


def check_path(path: Path) -> None:
    if path.suffix.lower() not in (formats := (*ROW_FORMATS, *_PICTURES, ".html")):
        raise OpclaimsError(f"{path}: a comparison is written as {', '.join(formats)}")


def write(series: Series, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in ROW_FORMATS:
        export(series.figures, path)
    elif suffix in _PICTURES:
        with replacing(path) as draft:
            draft.write_bytes(_drawn(series, suffix[1:]))
    else:
        parts = {"figures": table(series), "verdicts": series.verdicts, "every": table(series, every=True)}
        picture = "data:image/svg+xml;base64," + base64.b64encode(_drawn(series, "svg")).decode()
        write_text(
            path, template("series.html").render(models=series.models, picture=picture, key=key(series), **parts)
        )


def text(series: Series) -> str:
    """For a terminal, with a line for each model, so that any number of them fit."""

    def listed(cells: pd.DataFrame) -> str:
        width, lines = max(map(len, cells.columns)), []
        for title, row in cells.iterrows():
            lines += textwrap.wrap(title, WIDTH, subsequent_indent="  ")
            lines += [f"    {model:{width}}  {cell}".rstrip() for model, cell in row.items()]
        return "\n".join(lines)

    verdicts = "No finding or verdict differs." if series.verdicts.empty else listed(series.verdicts)
    notes = "\n".join(textwrap.fill(line, WIDTH) for line in key(series).splitlines())
    return "\n\n".join([verdicts, listed(table(series)), notes])


def key(series: Series) -> str:
    reading = (
        "Each figure is given with its 90% interval. A star marks a real move from "
        f"{series.models[0]}: its paired 95% interval, allowing for all the figures that claims read, excludes zero."
    )
    return "\n".join([reading, *series.cautions])


def table(series: Series, every: bool = False) -> pd.DataFrame:
    """The deciding figures, as text."""
    rows = series.figures if every else _main(series)
    cells = [f"{shown(at.value)} {shown([at.low, at.high])}{' *' * (at.real is True)}" for at in rows.itertuples()]
    wide = rows.assign(cell=cells).pivot_table("cell", _KEYS, "model", "first", sort=False)[series.models]
    names = rows.drop_duplicates(_KEYS).set_index(_KEYS, drop=False).loc[wide.index]
    return wide.set_axis(list(map(_title, names.itertuples()))).fillna("").rename_axis(columns=None)


def _main(series: Series) -> pd.DataFrame:
    """A user's claims may name no deciding figure, and then all that they read are shown."""
    rows = series.figures
    return rows[rows.deciding] if rows.deciding.any() else rows


def _title(row: pd.Series) -> str:
    return f"{row.domain}, {row.words}"


def _drawn(series: Series, format: str) -> bytes:
    undated: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    with rc_context(_STYLE):
        figure, buffer = Figure(layout="constrained"), io.BytesIO()
        (_forest if len(series.models) == 2 else _trends)(figure, _main(series), series.models)
        figure.savefig(buffer, format=format, metadata=undated, dpi=200)
    return buffer.getvalue()


def _forest(figure: Figure, rows: pd.DataFrame, models: list[str]) -> None:
    both = rows[rows.model == models[1]].merge(
        rows[rows.model == models[0]][[*_KEYS, "value"]], on=_KEYS, suffixes=("", "_first")
    )
    both = both[both.value_first != 0]
    change, low, high = (both[name] / both.value_first.abs() for name in ("change", "change_low", "change_high"))
    figure.set_size_inches(7.5, 1.1 + 0.34 * len(both))
    axes, places, colours = figure.subplots(), np.arange(len(both)), [ORANGE if real else BLUE for real in both.real]
    axes.axvspan(-NEGLIGIBLE, NEGLIGIBLE, color=GREY, alpha=0.15, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(places, low, high, colours)
    axes.scatter(change, places, 16, colours, zorder=3)
    axes.set_yticks(places, [textwrap.fill(_title(row), 58) for row in both.itertuples()], fontsize=7)
    values = [f"{shown(first)} → {shown(second)}" for first, second in zip(both.value_first, both.value, strict=True)]
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(places, values, fontsize=7)
    beside.spines["right"].set_visible(False)
    beside.tick_params(length=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set(
        ylim=(len(both) - 0.4, -0.6),
        xlabel="change, with its paired 95% interval\norange: a real move; grey: within 15%",
    )
    figure.suptitle(f"From {models[0]} to {models[1]}", fontsize=10)


def _trends(figure: Figure, rows: pd.DataFrame, models: list[str]) -> None:
    groups = [own for _, own in rows.groupby(_KEYS, sort=False)]
    count = -(-len(groups) // _COLUMNS)
    figure.set_size_inches(7.5, 0.6 + 1.55 * count)
    grid = figure.subplots(count, _COLUMNS, squeeze=False).ravel()
    for axes, own in zip(grid, groups, strict=False):
        places = own.model.map(models.index)
        axes.vlines(places, own.low, own.high, BLUE)
        axes.plot(places, own.value, "o-", color=BLUE, markersize=3, linewidth=1)
        axes.set_title(textwrap.fill(_title(own.iloc[0]), 40), fontsize=7, loc="left")
        axes.set_xticks(range(len(models)), range(1, len(models) + 1))
        axes.tick_params(labelsize=7)
    names = "; ".join(f"{place}: {name}" for place, name in enumerate(models, 1))
    figure.supxlabel(textwrap.fill(f"{names}. Bars are 90% intervals.", 120), fontsize=8)
    for axes in grid[len(groups) :]:
        axes.remove()
