"""The kinds of chart. Each is a table and a Vega-Lite specification that draws it, at any width and in either theme.

Text from the data is only ever a value: it is never part of an expression.
"""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from opclaims.report.exhibits import POINT, Exhibit

Spec = dict[str, Any]

RATES = (0.0, 1.0)
_LABEL_WIDTH = 24  # characters, so that a phone has room for the marks


class Control(NamedTuple):
    """It keeps the rows that have one value in a column."""

    column: str
    label: str
    slider: bool = False
    start: object = None  # by default the first


@dataclass(frozen=True)
class Chart:
    title: str
    data: pd.DataFrame
    spec: Spec
    note: str = ""
    controls: Sequence[Control] = ()  # with any, it is shown in the explorer
    listed: Mapping[str, str] = field(default_factory=dict)  # columns, with headings, to be listed under it


Charts = Callable[[Exhibit], Iterable[Chart]]


def dots(
    title: str,
    data: pd.DataFrame,
    axis: str,
    *,
    line: float | None = None,
    limits: Sequence[float] = (),
    **more: Any,
) -> Chart:
    """A row for each `label`, and in it a `value` for each `series`. `low`, `high` and `paper` are drawn if given."""
    data = _filled(data)
    wrapped = {label: textwrap.wrap(str(label), _LABEL_WIDTH, max_lines=4, placeholder="…") for label in data.label}
    if len(set(map(tuple, wrapped.values()))) < len(wrapped):
        wrapped = {label: textwrap.wrap(str(label), _LABEL_WIDTH) for label in data.label}
    data["_label"] = ["\n".join(wrapped[label]) for label in data.label]
    lines, x = max(map(len, wrapped.values()), default=1), _scale(axis, limits)
    labels = {"labelExpr": "split(datum.label, '\\n')", "labelLimit": 0, "labelBaseline": "middle", "grid": True}
    labels |= {"labelOffset": {"expr": "-6 * (length(split(datum.label, '\\n')) - 1)"}, "tickBand": "extent"}
    shared: Spec = {"y": _names(data, "_label") | {"axis": labels}}
    if (count := data.series.nunique()) > 1:
        shared["yOffset"] = _names(data, "series", paddingOuter=0.4)
    layers = [
        *_if_any(data.low, _layer("rule", {"x": x("low"), "x2": {"field": "high"}, **_colour(data)}, "low", size=2)),
        _layer("point", {"x": x("value"), **_colour(data)}, "value", filled=True, size=45, opacity=1),
        *_papers(data, {"x": x("paper")}),
    ]
    step = max(13 * lines + 7, 9 * count + 11)
    spec = {
        "layer": [*_line("x", line), {"encoding": shared, "layer": layers}],
        "height": {"step": step, "for": "position"},
    }
    return Chart(title, data, spec, **more)


def curves(
    title: str,
    data: pd.DataFrame,
    axes: tuple[str, str],
    *,
    line: float | None = None,
    mark: float | None = None,
    limits: Sequence[float] = (),
    ticks: Sequence[float] = (),
    **more: Any,
) -> Chart:
    """`value` against `x`, for each `series`, and not joined from one `piece` to the next. `mark` is the paper's place
    on the x axis. With `ticks`, that axis is logarithmic on either side of zero."""
    data, y = _filled(data), _scale(axes[1], limits)
    x: Spec = {"field": "x", "type": "quantitative", "title": axes[0]}
    if ticks:
        near = min(abs(tick) for tick in ticks if tick)
        x |= {
            "scale": {"type": "symlog", "constant": near, "nice": False},
            "axis": {"values": ticks, "labelExpr": "'' + datum.value"},
        }
    joined = {**_colour(data), **({"detail": {"field": "piece"}} if "piece" in data else {})}
    layers = [
        *_if_any(data.low, _layer("area", {"y": y("low"), "y2": {"field": "high"}, **joined}, "low", opacity=0.2)),
        _layer("line", {"y": y("value"), **joined}, "value", point={"size": 14}, strokeWidth=1.6),
        *_papers(data, {"y": y("paper")}),
    ]
    spec = {"layer": [*_line("y", line), *_line("x", mark), {"encoding": {"x": x}, "layer": layers}], "height": 240}
    return Chart(title, data, spec, **more)


def matrix(title: str, cells: pd.DataFrame, axes: tuple[str, str], middle: float = 0, **more: Any) -> Chart:
    """`cells` has its rows' names as its index. Colour runs from `middle` to either side alike."""
    data = cells.rename_axis(index="row", columns="column").stack().rename("value").reset_index()
    reach = max(float((data.value - middle).abs().max()), 0.1)
    places = {
        "x": {"field": "column", "sort": None, "title": axes[0], "axis": {"labelAngle": -40}},
        "y": {"field": "row", "sort": None, "title": axes[1]},
    }
    scale = {"domain": [middle - reach, middle, middle + reach], "range": ["#6aa7d8", "#f4f4f4", "#ee9a56"]}
    colour = {"field": "value", "type": "quantitative", "scale": scale | {"interpolate": "lab"}, "legend": None}
    text = {"field": "value", "type": "quantitative", "format": ".2f" if reach < 10 else ".0f"}
    layers = [_layer("rect", {"color": colour}, "value"), _layer("text", {"text": text}, "value", color="#111")]
    return Chart(title, data, {"encoding": places, "layer": layers, "height": {"step": 30}}, **more)


def scatter(title: str, data: pd.DataFrame, axes: tuple[str, str], reach: float | None = None, **more: Any) -> Chart:
    """Points at `x` and `y`, by `series`. Those of one `group` are joined, and a `label` is written beside its own."""
    scale = {"domain": [-reach, reach], "nice": False} if reach else {"zero": False}
    places = {
        name: {"field": name, "type": "quantitative", "title": title, "scale": scale, "axis": {"tickCount": 5}}
        for name, title in zip("xy", axes, strict=True)
    }
    shape = {"shape": _names(data, "series")}
    layers = [_layer("point", _colour(data) | shape, "x", filled=True, size=40 if len(data) > 300 else 60)]
    if "group" in data:
        spokes = _layer("rule", {"x2": {"field": "middle_x"}, "y2": {"field": "middle_y"}}, "x", style="faint")
        middles = [{"op": "mean", "field": axis, "as": f"middle_{axis}"} for axis in "xy"]
        layers.insert(0, spokes | {"transform": [{"joinaggregate": middles, "groupby": ["group"]}]})
    if "label" in data:
        layers.append(_layer("text", {"text": {"field": "label"}}, "label", dy=-9, limit=90))
    return Chart(title, data, {"encoding": places, "layer": layers, "height": 300}, **more)


def _filled(data: pd.DataFrame) -> pd.DataFrame:
    absent = {name: float("nan") for name in POINT if name not in data} | ({} if "series" in data else {"series": ""})
    return data.assign(**absent).reset_index(drop=True)


def _scale(title: str, limits: Sequence[float]) -> Callable[[str], Spec]:
    scale = {"domain": list(limits), "clamp": True} if limits else {"zero": False}
    shared = {"type": "quantitative", "title": title, "scale": scale, "axis": {"tickCount": 5}}
    return lambda column: {"field": column, **shared}


def _colour(data: pd.DataFrame) -> Spec:
    legend = {} if data.series.nunique() > 1 else {"legend": None}
    return {"color": _names(data, "series") | legend}


def _names(data: pd.DataFrame, column: str, **scale: float) -> Spec:
    """In the order of the table, whichever rows a layer draws."""
    return {
        "field": column,
        "type": "nominal",
        "title": None,
        "scale": {"domain": list(data[column].unique()), **scale},
    }


def _layer(mark: str, encoding: Spec, needs: str, **style: Any) -> Spec:
    kept = {"filter": {"field": needs, "valid": True} if needs != "label" else "datum.label"}
    told = {"tooltip": {"expr": "datum._told"}} if mark in ("point", "rect") else {}  # the page makes it
    return {"mark": {"type": mark, **told, **style}, "encoding": encoding, "transform": [kept]}


def _papers(data: pd.DataFrame, place: Spec) -> list[Spec]:
    key = {"shape": {"datum": "the paper's value", "scale": {"range": ["diamond"]}, "legend": {"title": None}}}
    return _if_any(data.paper, _layer("point", place | key | _colour(data), "paper", style="paper", size=110))


def _if_any(column: pd.Series, layer: Spec) -> list[Spec]:
    return [layer] if column.notna().any() else []


def _line(channel: str, at: float | None) -> list[Spec]:
    rule = {"data": {"values": [{}]}, "mark": {"type": "rule", "style": "guide"}}
    return [] if at is None else [rule | {"encoding": {channel: {"datum": at, "type": "quantitative"}}}]
