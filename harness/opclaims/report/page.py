"""Assemble the report from a run's folder."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from opclaims.catalog import registry
from opclaims.catalog.experiments import resolved
from opclaims.errors import DataError, first_line
from opclaims.figures import is_interval, shown
from opclaims.records.files import read_record
from opclaims.records.results_file import read_results
from opclaims.records.verdicts import finding_lines, main_figures, verdict_phrase
from opclaims.report import abstract
from opclaims.report.drawing import Chart, picture, template

_MOST_GENERATIONS = 6_000  # of one experiment; its Parquet file has them all


def render(folder: Path) -> str:
    results = read_results(folder)
    charts = {name: own for paper in registry.papers() for name, own in resolved(paper.charts).items()}
    papers = [
        {"title": title, "paragraph": abstract.paragraph(paper, results), **_matrix(paper, results["claims"])}
        for paper, title in abstract.titles(results).items()
    ]
    order = {name: place for place, name in enumerate([*results["selected"]["domains"], *charts])}
    entries = sorted(
        results["experiments"], key=lambda at: [order.get(at[key], len(order)) for key in ("domain", "experiment")]
    )
    return template("page.html").render(
        run=folder.resolve().name,
        results=results,
        papers=papers,
        experiments=[_experiment(folder, entry, charts.get(entry["experiment"], {})) for entry in entries],
        shown=shown,
        finding_lines=finding_lines,
    )


def _matrix(paper: str, claims: list[dict[str, Any]]) -> dict[str, Any]:
    entries = [entry for entry in claims if entry["paper"] == paper]
    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    for entry in sorted(entries, key=lambda entry: not entry["headline"]):
        row = rows.setdefault((entry["id"], entry["domain"], entry["statement"]), {**entry, "cells": {}})
        row["cells"][entry["model"]] = {
            **entry,
            "phrase": verdict_phrase(entry, claims),
            "figures": main_figures(entry, 4),
        }
    return {"models": list(dict.fromkeys(entry["model"] for entry in entries)), "rows": list(rows.values())}


def _experiment(folder: Path, entry: dict[str, Any], charts: dict[str, Chart]) -> dict[str, Any]:
    record, path = read_record(folder / entry["file"]), (folder / entry["file"]).with_suffix(".parquet")
    try:
        rows = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise DataError(f"{path}: {first_line(error)}") from None
    # A generated text is shown beside the columns up to the last that holds a name.
    before = list(takewhile(lambda name: name != "text", rows.columns))
    labels = before[: max((at + 1 for at, name in enumerate(before) if rows[name].dtype.kind == "O"), default=0)]
    return {
        **entry,
        "provenance": record["provenance"],
        "figures": _flattened(record["summary"]),
        "pictures": {title: picture(chart, rows, record["summary"]) for title, chart in charts.items() if len(rows)},
        "generation_columns": [*labels, "text"],
        "generations": rows[[*labels, "text"]][:_MOST_GENERATIONS].to_numpy().tolist() if "text" in rows else [],
        "row_count": len(rows),
    }


def _flattened(summary: dict[str, Any], place: str = "") -> dict[str, str]:
    lines: dict[str, str] = {}
    for name, value in summary.items():
        nested = isinstance(value, dict) and not is_interval(value)
        lines |= _flattened(value, f"{place}{name}.") if nested else {place + name: shown(value)}
    return lines
