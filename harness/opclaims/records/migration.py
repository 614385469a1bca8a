"""Files of format 1, as format 2 has them."""

import re
import tomllib
from functools import cache
from typing import Any

from opclaims.figures import leaves
from opclaims.folders import DATA
from opclaims.kinds import MARGIN

_RELEASE = "0.1.0"


def snapshot(content: dict[str, Any], name: str) -> dict[str, Any]:
    """Its figures had no types or replicates, and its verdicts no support."""
    content = content | {"release": _RELEASE}
    if "summary" in content:
        values = dict(leaves(content["summary"]))
        content["figures"] = {path: _figure(name, path, values) for path in values}
        content["provenance"] = {"seed": 0} | content.get("provenance", {})
    return content


_OF_A_TABLE = ("device", "executor", "revision", "items")


def results(content: dict[str, Any]) -> dict[str, Any]:
    added: dict[str, Any] = {
        "support": None,
        "lacks": "",
        "repeats": "",
        "criterion": [],
        "departures": [],
        "words": {},
        "intervals": {},
        "sizes": {},
        "comparisons": [],
        "tables": [],
    }
    claims = [added | {"controls": _controls(entry, content["claims"])} | entry for entry in content["claims"]]
    return (
        {"findings": [], "changes": [], "shortfalls": [], "left_out": []}
        | content
        | {"release": _RELEASE, "claims": claims}
        | {"models": [{"seed": 0, "data": []} | model for model in content["models"]]}
        | {"experiments": [dict.fromkeys(_OF_A_TABLE, "") | entry for entry in content["experiments"]]}
    )


def _figure(experiment: str, path: str, values: dict[str, Any]) -> dict[str, Any]:
    name, patterns = f"{experiment}.{path}", _patterns()
    kind = next((kind for kind, pattern in patterns["kinds"] if re.search(pattern, name)), MARGIN.name)
    optional = {"optional": True} if re.search(patterns["optional"], name) else {}
    layer = values.get(f"{path.partition('.')[0]}.layer", values.get("layer"))
    at_layer = {} if layer is None or "by_layer" in path else {"layer": layer}
    return {"kind": kind, "words": re.sub("[._]", " ", path), **at_layer, **optional}


@cache
def _patterns() -> dict[str, Any]:
    return tomllib.loads((DATA / "format-1.toml").read_text(encoding="utf-8"))


def _controls(entry: dict[str, Any], entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A claim's controls were not listed. They are on its domain, or on a grid named after that."""
    judged_on = {other["domain"] for other in entries if other["id"] == entry["id"]}
    return [
        {key: other[key] for key in ("id", "model", "domain")}
        for other in entries
        if entry["id"] in other["control_of"] and other["model"] == entry["model"]
        if other["domain"] == entry["domain"]
        or (other["domain"] not in judged_on and other["domain"].startswith(f"{entry['domain']}-"))
    ]
