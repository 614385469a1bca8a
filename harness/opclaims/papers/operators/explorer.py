"""Views of single states and generations, most of them for the reader to move through."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from opclaims.report.charts import Chart, Control, dots, scatter
from opclaims.report.exhibits import Exhibit

_AXES = ("first principal component", "second")
_TURNED = ("the plane of the first two principal components", "")
_TOKENS = {"operand_token": "the operand's token", "entity": "the second-last token", "query": "the last token"}
_MOST_OPERANDS = 16
_NAME_SIZE = np.array([0.2, 0.07])  # as shares of a plane's width and height
_JOINED = "Spokes join the states of one operand. A name is left out where it would cover another."


def middle_planes(table: Exhibit) -> Iterator[Chart]:
    rows = table.rows[table.rows.operand.isin(table.rows.operand.unique()[:_MOST_OPERANDS])]
    for position in ("operand_token", "query"):
        title = f"States at {_TOKENS[position]}, layer {table.summary['middle_layer']}"
        yield scatter(title, _points(rows[rows.position == position]), _AXES, note=_JOINED)


def planes(table: Exhibit) -> Iterator[Chart]:
    rows = table.rows.assign(position=table.rows.position.map(_TOKENS))
    layer = Control("layer", "Layer", slider=True, start=table.summary["middle_layer"])
    note = f"{_JOINED} Each plane is scaled alike, and turned to match the layer before."
    controls = [Control("position", "Token", start=_TOKENS["query"]), layer]
    yield scatter("How the states group", _points(rows), _TURNED, 1.15, controls=controls, note=note)
    if len(shared := rows[rows.shares_its_word & (rows.position == _TOKENS["query"])]):
        points = _points(shared.assign(operand=shared.operand + ": " + shared.answer))
        note = "A line joins two prompts that have the same answer, in the plane of all the states at the last token."
        yield scatter("Two operators that share a word", points, _TURNED, 1.15, controls=[layer], note=note)


def doses(table: Exhibit, sites: Mapping[str, str]) -> Iterator[Chart]:
    rows = table.rows
    if "part" in rows:  # the operands on which every dose was tried
        rows = rows[rows.part == "choice"]
    rows = rows[rows.operand.isin(rows.operand.unique()[:_MOST_OPERANDS])]
    points = pd.DataFrame(
        {
            "site": rows.site.map(sites),
            "swap": rows.source.astype(str) + " → " + rows.target.astype(str),
            "dose": rows.alpha,
            "label": rows.operand.astype(str),
            "value": rows.margin.round(2),
            "text": rows.text,
            "says_target": rows.says_target.map({True: "yes", False: "no"}),
        }
    )
    controls = [Control("swap", "Swap"), Control("site", "Added at"), Control("dose", "Dose", slider=True, start=0.1)]
    listed = {"label": "Operand", "value": "Margin", "text": "The model goes on", "says_target": "Says the target"}
    limits = min(points.value.min(), 0), max(points.value.max(), 0)
    title = "One swap, dose by dose" + ", with longer texts" * ("part" in rows)
    note = "Right of the line, the target's answer leads."
    yield dots(title, points, "margin, in logits", line=0, limits=limits, controls=controls, listed=listed, note=note)


def _points(rows: pd.DataFrame) -> pd.DataFrame:
    """Each operand is named at its first state, if there is room."""
    planes = [name for name in ("position", "layer") if name in rows]
    points = rows[[*planes, "x", "y"]].assign(series=rows.operator, group=rows.operand, label="")
    reach = _NAME_SIZE * np.maximum(np.ptp(points[["x", "y"]].to_numpy(), axis=0), 1e-9)
    for _, plane in points.groupby(planes):
        named = np.empty((0, 2))
        for at in plane.drop_duplicates("group").itertuples():
            if not (np.abs(named - [at.x, at.y]) < reach).all(1).any():
                named, points.loc[at.Index, "label"] = np.vstack([named, [at.x, at.y]]), at.group
    return points
