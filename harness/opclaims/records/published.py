"""The papers' figures, laid out like our summaries so that the two can be set side by side."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.catalog import registry
from opclaims.figures import leaves
from opclaims.terms import Summary

_NOT_GIVEN = "-"


class Figure(NamedTuple):
    path: str
    value: Any
    section: str
    tolerance: float | None  # None where the figure is shown and not tested


@cache
def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def figures(model: str | None, experiment: str, domain: str) -> list[Figure]:
    """Those that the experiment's paper gives for one of its models."""
    paper = registry.paper_of(experiment)
    if not (paper and paper.published and model in paper.models):
        return []
    file, column = _read(paper.published), paper.models.index(model)
    found = []
    for path, (values, section, *kind) in file.get(experiment, {}).get(domain, {}).items():
        if column < len(values) and (value := values[column]) != _NOT_GIVEN:
            rule = file["tolerances"][kind[0]] if kind else None
            tolerance = rule and rule.get("absolute", 0) + rule.get("relative", 0) * abs(value)
            found.append(Figure(path, value, section, tolerance))
    return found


def beside(model: str | None, experiment: str, domain: str) -> tuple[str, dict[str, Figure]]:
    """Whose figures to show beside a table, and those by name. For another model they are the paper's first one's."""
    if not ((paper := registry.paper_of(experiment)) and paper.models):
        return "", {}
    theirs = model if model and model in paper.models else paper.models[0]
    served = next((at.reserve_for for at in paper.shipped if at.name == domain), "")
    counterpart = paper.shipped[0].name if paper.replication else served or domain
    return theirs, {figure.path: figure for figure in figures(theirs, experiment, counterpart)}


def reproduce(measured: Summary, published: list[Figure]) -> list[dict[str, Any]]:
    """Each figure that has a tolerance, beside ours."""
    ours = dict(leaves(measured))
    return [
        {
            "figure": path,
            "section": section,
            "published": value,
            "tolerance": round(tolerance, 4),
            "measured": ours.get(path),
            "reproduced": path in ours and abs(ours[path] - value) <= tolerance + 1e-9,
        }
        for path, value, section, tolerance in published
        if tolerance is not None
    ]
