"""Assemble the report from a run's folder."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path

from opclaims.catalog import registry
from opclaims.figures import counted, percent, shown
from opclaims.folders import cache_folder
from opclaims.records import verdicts
from opclaims.records.results_file import Entry, Results, read_results
from opclaims.report import notes
from opclaims.report.measurements import Measurement
from opclaims.report.templating import TEMPLATES, template
from opclaims.results.cache import Cache

_GLOBALS = "window.vegaEmbed = vegaEmbed;"


@dataclass
class Row:
    """A finding or a test, with its entry for each model."""

    anchor: str
    first: Entry
    by_model: dict[str, Entry] = field(default_factory=dict)


def render(folder: Path) -> str:
    results = read_results(folder)
    models = {model["model"]: model for model in results["models"]}
    order = {
        name: place for place, name in enumerate([*models, *results["selected"]["domains"], *registry.experiments()])
    }
    filed = {entry["file"]: entry for entry in results["experiments"]}.values()  # an unfinished run may repeat one
    tables = {
        _key(entry): Measurement.read(folder, entry, models[entry["model"]]["paper_model"])
        for entry in sorted(filed, key=lambda entry: [order.get(part, len(order)) for part in _key(entry)])
    }
    scripts = [_charting_library(), (TEMPLATES / "page.js").read_text(encoding="utf-8")]
    return template("page.html").render(
        run=folder.resolve().name,
        results=results,
        labels=_labels([*models, *(entry["model"] for entry in results["claims"])]),
        findings=_rows(results, "findings"),
        tests=_rows(results, "claims"),
        tables=tables,
        table_numbers={key: number for number, key in enumerate(tables)},
        replications={paper.name: paper.replication for paper in registry.papers()},
        scripts=scripts,
        hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
        notes=notes,
        verdicts=verdicts,
        shown=shown,
        percent=percent,
        counted=counted,
        table_key=_key,
    )


def _key(table: Entry) -> tuple[str, str, str]:
    return table["model"], table["domain"], table["experiment"]


def _labels(names: Sequence[str]) -> dict[str, str]:
    """Each model's last part, if that tells them apart."""
    short = {name: " + ".join(at.rstrip("/").rpartition("/")[2] for at in name.split(" + ")) for name in names}
    return short if len(set(short.values())) == len(short) else {name: name for name in names}


def _rows(results: Results, kind: str) -> dict[tuple[str, str, bool], Row]:
    """By id, domain, and whether it is judged across models. Every row has its models in the user's order."""
    models, rows = [model["model"] for model in results["models"]], dict[tuple[str, str, bool], Row]()
    for entry in sorted(
        results[kind], key=lambda at: models.index(at["model"]) if at["model"] in models else len(models)
    ):
        key = entry["id"], entry["domain"], entry["model"] not in models
        rows.setdefault(key, Row(f"{kind[:-1]}-{len(rows)}", entry)).by_model[entry["model"]] = entry
    return rows


def _charting_library() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script. Bundling them takes seconds, so it is kept."""

    def bundled() -> "partial[int]":
        from vl_convert import javascript_bundle

        return partial(Path.write_bytes, data=javascript_bundle(_GLOBALS).encode())

    path = Cache(cache_folder()).fetch(f"vega-{version('vl-convert-python')}.js", bundled)
    return path.read_text(encoding="utf-8")
