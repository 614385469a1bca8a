"""What the charts share."""

import base64
import io
from collections.abc import Callable
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from opclaims.terms import Summary

Chart = Callable[[Figure, pd.DataFrame, Summary], None]

BLUE, ORANGE, GREY = "#2a6fb0", "#d9730d", "#8a8a8a"
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # an operand may hold dollar signs
    "svg.hashsalt": "opclaims",
}


def picture(chart: Chart, rows: pd.DataFrame, summary: Summary) -> str:
    """A data URL. As an image, a drawing can neither run a script nor fetch anything."""
    with rc_context(_STYLE):
        figure, buffer = Figure(figsize=(7.5, 3.4), layout="constrained"), io.BytesIO()
        chart(figure, rows, summary)
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def panels(figure: Figure, count: int, **options: Any) -> list[Any]:
    return list(figure.subplots(1, count, squeeze=False, **options)[0])


def zero_line(axes: Any, vertical: bool = False) -> None:
    (axes.axvline if vertical else axes.axhline)(0, color=GREY, linewidth=0.8)
