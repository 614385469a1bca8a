"""Assemble the report from a run's folder."""

from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from opclaims.errors import DataError, first_line
from opclaims.report import abstract, nli_charts, operator_charts
from opclaims.report.drawing import picture
from opclaims.results.figures import is_interval, shown
from opclaims.results.folders import RESULTS
from opclaims.results.records import read_record
from opclaims.results.verdicts import main_figures, verdict_phrase

_CHARTS = operator_charts.CHARTS | nli_charts.CHARTS
_MOST_GENERATIONS = 6_000  # of one experiment; its Parquet file has them all


def render(folder: Path) -> str:
    results = read_record(folder / RESULTS)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    papers = [
        {"title": title, "paragraph": abstract.paragraph(paper, results), **_matrix(paper, results["claims"])}
        for paper, title in abstract.TITLES.items()
    ]
    order = {name: place for place, name in enumerate([*results["selected"]["domains"], *_CHARTS])}
    entries = sorted(
        results["experiments"], key=lambda at: [order.get(at[key], len(order)) for key in ("domain", "experiment")]
    )
    return environment.get_template("page.html").render(
        run=folder.resolve().name,
        results=results,
        papers=[paper for paper in papers if paper["rows"]],
        experiments=[_experiment(folder, entry) for entry in entries],
        shown=shown,
    )


def _matrix(paper: str, claims: list[dict[str, Any]]) -> dict[str, Any]:
    entries = [entry for entry in claims if entry["paper"] == paper]
    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    for entry in sorted(entries, key=lambda entry: not entry["headline"]):
        row = rows.setdefault((entry["id"], entry["domain"], entry["statement"]), {**entry, "cells": {}})
        row["cells"][entry["model"]] = {
            **entry,
            "phrase": verdict_phrase(entry, entries),
            "figures": main_figures(entry, 4),
        }
    return {"models": list(dict.fromkeys(entry["model"] for entry in entries)), "rows": list(rows.values())}


def _experiment(folder: Path, entry: dict[str, Any]) -> dict[str, Any]:
    record, path = read_record(folder / entry["file"]), (folder / entry["file"]).with_suffix(".parquet")
    try:
        rows = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise DataError(f"{path}: {first_line(error)}") from None
    charts = _CHARTS.get(entry["experiment"], {}) if len(rows) else {}
    labels = list(rows.columns[: rows.columns.get_loc("operand") + 1]) if "text" in rows else []
    return {
        **entry,
        "provenance": record["provenance"],
        "figures": _flattened(record["summary"]),
        "pictures": {title: picture(chart, rows, record["summary"]) for title, chart in charts.items()},
        "generation_columns": [*labels, "text"],
        "generations": rows[[*labels, "text"]][:_MOST_GENERATIONS].to_numpy().tolist() if labels else [],
        "row_count": len(rows),
    }


def _flattened(summary: dict[str, Any], place: str = "") -> dict[str, str]:
    lines: dict[str, str] = {}
    for name, value in summary.items():
        nested = isinstance(value, dict) and not is_interval(value)
        lines |= _flattened(value, f"{place}{name}.") if nested else {place + name: shown(value)}
    return lines
