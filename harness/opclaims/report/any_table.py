"""Charts for a table whose paper gives it none, from its typed figures alone."""

from collections.abc import Iterator

import pandas as pd

from opclaims.report.charts import Chart, dots
from opclaims.report.exhibits import Exhibit

_MOST_FIGURES, _MOST_SERIES = 24, 4
_KINDS = {  # a title, the axis, and the value that means nothing
    "rate": ("Rates", "rate", 0),
    "margin": ("Margins and other quantities", "value", 0),  # of no one unit
    "share": ("Shares and cosines", "share or cosine", 0),
    "subspace": ("Selectivity and overlap", "ratio", 1),
    "count": ("Counts", "count", 0),
    "rank": ("Ranks", "rank in the vocabulary", 0),
}


def of_figures(table: Exhibit) -> Iterator[Chart]:
    """One for each kind. Figures with an interval or a value of the paper's are preferred."""
    numbers = table.figures[table.figures.value.map(type).isin([int, float])]
    telling = numbers[numbers.low.notna() | numbers.paper.notna()]
    for kind, own in (telling if len(telling) else numbers).groupby("kind", sort=False):
        chosen = own[own.index.isin(own.paper.isna().sort_values(kind="stable").index[:_MOST_FIGURES])]
        points = _crossed(table.points(dict(zip(chosen.words, chosen.index, strict=True))))
        note = f"{len(chosen)} of {len(own)}; the table of figures has them all." * (len(chosen) < len(own))
        title, axis, line = _KINDS.get(kind, ("Other figures", "value", 0))
        yield dots(title, points, axis, line=line, note=note)


def _crossed(points: pd.DataFrame) -> pd.DataFrame:
    """Where the same few figures are given of a few things, one of the two becomes the series."""
    parts = points.label.str.partition(": ")
    few, many = sorted([parts[0], parts[2]], key=pd.Series.nunique)
    is_crossed = all(parts[1]) and 1 < few.nunique() <= _MOST_SERIES and many.nunique() < len(points)
    return points.assign(series=few, label=many) if is_crossed else points
