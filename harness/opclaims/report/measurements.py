"""Pack each of a run's tables for the page: its charts, its figures and its rows."""

import base64
import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from opclaims.catalog import registry
from opclaims.catalog.experiments import resolved
from opclaims.errors import cause
from opclaims.figures import shown
from opclaims.records.export import as_csv
from opclaims.records.results_file import Entry
from opclaims.report.any_table import of_figures
from opclaims.report.charts import Chart, Charts
from opclaims.report.exhibits import Exhibit

MOST_ROWS = 2_500  # of one table; its Parquet file has them all
_DIGITS = 3


@dataclass(frozen=True)
class Measurement:
    entry: Entry
    provenance: dict[str, Any]
    about: str  # what the experiment is
    explores: bool
    packed: str  # JSON, compressed, in base 64: it is small, and can be no markup

    @classmethod
    def read(cls, folder: Path, entry: Entry, paper_model: str | None) -> "Measurement":
        table = Exhibit.read(folder, entry, paper_model)
        own, failure = _charts().get(entry["experiment"]), ""
        try:
            charts = list(own(table) if own and len(table.rows) else of_figures(table))
        except Exception as error:  # a paper's own code, or a table from a release that lacks what it draws
            charts, failure = list(of_figures(table)), f"Its own charts cannot be drawn: {cause(error)}."
        content = {
            "charts": [_chart(chart, table.whose) for chart in charts if len(chart.data)],
            "failure": failure,
            "figures": _listed(_figures(table)),
            "rows": _listed(table.rows[:: -(-len(table.rows) // MOST_ROWS) or 1]) | {"total": len(table.rows)},
        }
        packed = base64.b64encode(gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 6, mtime=0))
        about = charts[0].title if own and charts and not failure else ""
        return cls(entry, dict(table.provenance), about, any(chart.controls for chart in charts), packed.decode())


def _charts() -> dict[str, Charts]:
    return {name: own for paper in registry.papers() for name, own in resolved(paper.charts).items()}


def _chart(chart: Chart, whose: str) -> Entry:
    data = chart.data.round(_DIGITS + 1)
    drawn = [name for name in ("low", "paper") if name in data and data[name].notna().any()]
    key = ["Intervals are 90%."] * ("low" in drawn) + [f"The paper's values are for {whose}."] * ("paper" in drawn)
    given = data.dropna(axis=1, how="all")
    return {
        "title": chart.title,
        "note": " ".join(filter(None, [*key, chart.note])),
        "spec": chart.spec,
        "data": _listed(given, _DIGITS + 1),
        "csv": as_csv(given[[name for name in given if not name.startswith("_")]]),
        "controls": [control._asdict() for control in chart.controls],
        "listed": dict(chart.listed),
    }


def _figures(table: Exhibit) -> pd.DataFrame:
    rows = [
        {
            "figure": at.words,
            "value": shown(at.value),
            "90% interval": "" if pd.isna(at.low) else shown([at.low, at.high]),
            "the paper's": "" if pd.isna(at.paper) else shown(at.paper),
            "name": at.Index,
        }
        for at in table.figures.itertuples()
    ]
    return pd.DataFrame(rows)


def _listed(rows: pd.DataFrame, digits: int = _DIGITS) -> Entry:
    listed: Entry = json.loads(rows.to_json(orient="split", index=False, double_precision=digits, default_handler=str))
    return listed
