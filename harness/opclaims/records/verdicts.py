"""How an entry of results.json is put into words."""

from collections.abc import Sequence

from opclaims.figures import counted, shown
from opclaims.records.results_file import Entry


def controls_of(entry: Entry, entries: Sequence[Entry]) -> list[Entry]:
    """Those of the claim's controls that were judged."""
    others = (other for other in entries if entry["id"] in other["control_of"])
    return [other for other in others if any(control.items() <= other.items() for control in entry["controls"])]


def verdict_phrase(entry: Entry, entries: Sequence[Entry]) -> str:
    """Such as "holds; control refuted". Of several controls, the worst is named."""
    controls = controls_of(entry, entries)
    found, left_out = {control["verdict"] for control in controls}, len(entry["controls"]) - len(controls)
    parts = [entry["verdict"] + (" (recorded)" if entry["recorded"] else "")]
    parts += [f"control {worst}" for worst in ("error", "refuted", "inconclusive", "holds") if worst in found][:1]
    return "; ".join(parts + [f"{counted(left_out, 'control')} left out"] * (left_out > 0))


def main_figures(entry: Entry, count: int = 3) -> list[str]:
    """The figures that a failed criterion names, else the last ones read, each beside the paper's."""
    names = list(entry["measured"])
    if entry["verdict"] == "refuted":
        names.sort(key=lambda name: name.replace("_", ".") in entry["reason"].replace("_", "."))
    lines = []
    for name in [name for name in names if not isinstance(entry["measured"][name], bool)][-count:]:
        theirs = f" (paper {shown(entry['published'][name])})" if name in entry["published"] else ""
        lines.append(f"{name} {shown(entry['measured'][name])}{theirs}")
    return lines
