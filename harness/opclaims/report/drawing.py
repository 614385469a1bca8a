"""What the charts and the pages share."""

import base64
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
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
    "pdf.fonttype": 42,  # which publishers ask for
    "svg.hashsalt": "opclaims",
}


def drawn(draw: Callable[[Figure], None], format: str = "svg") -> bytes:
    undated: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    with rc_context(_STYLE):
        figure, buffer = Figure(figsize=(7.5, 3.4), layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(buffer, format=format, metadata=undated, dpi=200)
    return buffer.getvalue()


def data_url(svg: bytes) -> str:
    """As an image, a drawing can neither run a script nor fetch anything."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def picture(chart: Chart, rows: pd.DataFrame, summary: Summary) -> str:
    return data_url(drawn(lambda figure: chart(figure, rows, summary)))


def template(name: str) -> Template:
    loader = FileSystemLoader(Path(__file__).parent)
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True).get_template(name)


def panels(figure: Figure, count: int, **options: Any) -> list[Any]:
    return list(figure.subplots(1, count, squeeze=False, **options)[0])


def zero_line(axes: Any, vertical: bool = False) -> None:
    (axes.axvline if vertical else axes.axhline)(0, color=GREY, linewidth=0.8)
