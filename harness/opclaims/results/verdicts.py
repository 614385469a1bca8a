"""How an entry of results.json is put into words."""

from collections.abc import Sequence
from typing import Any

from opclaims.results.figures import shown

Entry = dict[str, Any]


def controls_of(entry: Entry, entries: Sequence[Entry]) -> list[Entry]:
    """The claim's controls on the same model: those on its own domain, or on a grid kept for controls."""
    own = [other for other in entries if entry["id"] in other["control_of"] and other["model"] == entry["model"]]
    places = {other["domain"] for other in entries if other["id"] == entry["id"]}
    return [
        other
        for other in own
        if other["domain"] == entry["domain"]
        or (other["domain"] not in places and other["domain"].startswith(f"{entry['domain']}-"))
    ]


def verdict_phrase(entry: Entry, entries: Sequence[Entry]) -> str:
    """Such as "holds; control refuted". Of several controls, the worst is named."""
    phrase: str = entry["verdict"] + (" (recorded)" if entry["recorded"] else "")
    found = {control["verdict"] for control in controls_of(entry, entries)}
    worst = next((verdict for verdict in ("error", "refuted", "inconclusive", "holds") if verdict in found), None)
    return f"{phrase}; control {worst}" if worst else phrase


def main_figures(entry: Entry, count: int = 3) -> list[str]:
    """The figures that a failed criterion names, else the last ones read, each beside the paper's."""
    names = list(entry["measured"])
    if entry["verdict"] == "refuted":
        names.sort(key=lambda name: name in entry["reason"])
    lines = []
    for name in [name for name in names if not isinstance(entry["measured"][name], bool)][-count:]:
        theirs = f" (paper {shown(entry['published'][name])})" if name in entry["published"] else ""
        lines.append(f"{name} {shown(entry['measured'][name])}{theirs}")
    return lines
