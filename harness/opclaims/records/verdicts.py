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
    numbers = [name for name in names if not isinstance(entry["measured"][name], bool)]
    return [f"{name} {figure_phrase(entry, name)}" for name in numbers[-count:]]


def figure_phrase(entry: Entry, name: str) -> str:
    """Such as "0.54 [0.47, 0.61] (paper 0.51; ours in line)"."""
    parts = [shown(entry["measured"][name])] + [shown(at) for at in [entry["intervals"].get(name)] if at]
    if name in entry["published"]:
        size = f"; ours {entry['sizes'][name]}" if name in entry["sizes"] else ""
        parts.append(f"(paper {shown(entry['published'][name])}{size})")
    return " ".join(parts)


def finding_lines(entry: Entry) -> list[str]:
    """What a reader needs beside a finding's statement and outcome."""
    return [entry["reason"]] * bool(entry["reason"]) + [f"Caveat: {caveat}" for caveat in entry["caveats"]]


def counted_once(entries: Sequence[Entry]) -> list[Entry]:
    """Without those that are another of them under a second id."""
    present = {(entry["id"], entry["model"], entry["domain"]) for entry in entries}
    return [entry for entry in entries if (entry["repeats"], entry["model"], entry["domain"]) not in present]
