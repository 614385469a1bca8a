"""How an entry of results.json is put into words."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opclaims.figures import counted, shown
from opclaims.records.results_file import Entry

_ABOUT = re.compile("[^“”]*: ")
_SIGNS = {"over": "> ", "at least": ">= ", "under": "< ", "at most": "<= ", "equal to": "", "other than": "not "}
MEANINGS = {
    "replicates": "every test that decides the finding holds",
    "contradicted": "a test that decides it is refuted",
    "not shown": "neither: the model lacks the skill, or the data are too few",
    "uninformative": "it would replicate, but an untrained network gives the same",
    "holds": "the test's criterion is met in at least 95% of the resamples",
    "refuted": "it is met in at most 5%",
    "inconclusive": "in between, or the model fails a precondition",
    "described": "figures only, since the statement is about the paper's own models",
    "error": "it could not be measured",
}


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


def deciding_test(finding: Entry) -> Entry | None:
    """The one that kept it from replicating; otherwise its first."""
    tests = finding["tests"][: len(finding["decided_by"])]
    ranks = [(at["verdict"] != "refuted", at["verdict"] == "holds", at["lacks"] != "skill") for at in tests]
    return tests[ranks.index(min(ranks))] if tests else None


def deciding(entry: Entry) -> Entry | None:
    """The comparison that a verdict hangs on: of those that agree with it, the one that is least often met."""
    agreeing = [at for at in entry["comparisons"] if at["met"] == (entry["verdict"] == "holds")]
    return min(agreeing or entry["comparisons"], key=lambda at: at["support"], default=None)


def with_interval(side: Entry) -> str:
    return " ".join(shown(part) for part in (side["value"], side["interval"]) if part is not None)


def demand(comparison: Entry) -> str:
    """Such as "under 15% of the effect (2.4)"."""
    relation, words, value = comparison["relation"], *map(comparison["threshold"].get, ("words", "value"))
    return f"{relation} {words} ({shown(value)})" if words else f"{relation} {shown(value)}"


def distance(comparison: Entry) -> str:
    """Such as "missed: 0.2 above the threshold [0.1, 0.3]". The interval is of the signed difference."""
    gap, status = comparison["distance"], "met" if comparison["met"] else "missed"
    where = f"{shown(abs(gap['value']))} {'above' if gap['value'] > 0 else 'below'}" if gap["value"] else "at"
    spread = f" (difference {shown(gap['interval'])})" if gap["interval"] else ""
    return f"{status}: {where} the threshold{spread}"


def comparison_phrase(comparison: Entry) -> str:
    figure = comparison["figure"]
    return f"{figure['words']} = {with_interval(figure)}, and must be {demand(comparison)}; {distance(comparison)}"


def verdict_lines(entry: Entry) -> list[str]:
    """Why: the comparisons in words, or, where there are none, the criterion as it is written."""
    compared = list(map(comparison_phrase, entry["comparisons"]))
    if entry["verdict"] == "refuted":
        return compared or [f"needed: {entry['reason']}"]
    return [entry["reason"]] * bool(entry["reason"]) + compared


def figure_lines(entry: Entry) -> Iterator[str]:
    numbers = (name for name, value in entry["measured"].items() if not isinstance(value, bool))
    return (f"{entry['words'].get(name, name)} = {figure_phrase(entry, name)}" for name in numbers)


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


class Brief(NamedTuple):
    """The one thing to know of a verdict: its deciding figure, or why it has none."""

    words: str
    numbers: str = ""

    def __str__(self) -> str:
        return self.words + self.numbers

    @property
    def short(self) -> "Brief":
        """Without what the figure is about, which the statement mostly says."""
        return self._replace(words=_ABOUT.sub("", self.words)) if self.numbers and self.words.count("“") < 2 else self


def finding_brief(entry: Entry) -> Brief:
    test = deciding_test(entry)
    if not test or (test["verdict"] == "holds" and entry["outcome"] != "replicates"):
        return Brief(entry["reason"])
    return claim_brief(test)


def claim_brief(entry: Entry) -> Brief:
    """An undecided figure has its interval, since its value alone may seem to settle the matter."""
    if entry["support"] is None and entry["reason"]:
        return Brief(entry["reason"])
    if not (found := deciding(entry)):
        return Brief("".join(list(figure_lines(entry))[-1:]))
    figure, needed = found["figure"], _SIGNS[found["relation"]] + shown(found["threshold"]["value"])
    value = with_interval(figure) if entry["verdict"] == "inconclusive" else shown(figure["value"])
    return Brief(figure["words"], f": {value}, needs {needed}")


def counted_once(entries: Sequence[Entry]) -> list[Entry]:
    """Without those that are another of them under a second id."""
    present = {(entry["id"], entry["model"], entry["domain"]) for entry in entries}
    return [entry for entry in entries if (entry["repeats"], entry["model"], entry["domain"]) not in present]
