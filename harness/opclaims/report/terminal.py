"""The terminal summary: one line a claim, and then the findings."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from opclaims.figures import counted
from opclaims.records.results_file import Entry, Results
from opclaims.records.verdicts import counted_once, finding_lines, main_figures, verdict_phrase

_STYLES = {"holds": "green", "refuted": "red", "inconclusive": "yellow", "replicates": "green", "contradicted": "red"}


class Line(NamedTuple):
    text: str
    style: str = ""  # "section", "bold" or a colour


def summary(results: Results, folder: Path) -> Iterator[Line]:
    models = {model["model"]: model for model in results["models"]}
    for name in dict.fromkeys([*models, *(entry["model"] for entry in results["claims"])]):
        yield Line(f"claims on {name}", "section")
        yield from _claims([entry for entry in results["claims"] if entry["model"] == name], results["claims"])
        yield from map(Line, _notes(results, models[name]) if name in models else [])
        if findings := [entry for entry in results["findings"] if entry["model"] == name]:
            yield Line(f"findings on {name}", "section")
            yield from _findings(findings)
        for changes in (entry for entry in results["changes"] if entry["model"] == name):
            yield Line(f"{name} against its baseline", "section")
            yield from map(Line, changes["lines"])
    yield Line("")
    for entry in results["newly_recorded"]:
        yield Line(f"newly recorded as refuted: {entry['id']} on {entry['domain']}, {entry['model']}", "yellow")
    yield from (Line(f"orphan snapshot, which no test reads: {path}", "yellow") for path in results["orphans"])
    yield from (Line(f"error: {entry['model']}: {entry['error']}", "red") for entry in results["errors"])
    yield from (Line(f"{shortfall}, so the run fails", "red") for shortfall in results["shortfalls"])
    yield from (Line(f"not run: {what}") for what in results["left_out"])
    cached = sum(entry["cached"] for entry in results["experiments"])
    yield Line(f"{counted(len(results['experiments']) - cached, 'experiment')} measured, {cached} cached")
    yield Line(f"results{'' if results['finished'] else ' (unfinished)'}: {folder}")


def _claims(entries: list[Entry], every: list[Entry]) -> Iterator[Line]:
    judged = [entry for entry in entries if entry["verdict"] != "error"]
    rows = [(entry["id"], entry["domain"], verdict_phrase(entry, every)) for entry in judged]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for entry, row in zip(judged, rows, strict=True):
        cells = entry["cells"]
        details = [entry["reason"]] * bool(entry["reason"] and entry["verdict"] != "refuted") + main_figures(entry)
        details += [f"{cells['kept']}/{cells['total']} cells"] if cells else []
        start = "  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True))
        yield Line(f"{start}  {'; '.join(details)}", _STYLES.get(entry["verdict"], ""))
    if entries:
        yield Line(_tally(entry["verdict"] for entry in counted_once(entries)), "bold")


def _findings(entries: list[Entry]) -> Iterator[Line]:
    width = max(len(entry["id"]) for entry in entries)
    for entry in entries:
        yield Line(
            f"{entry['outcome']:13}  {entry['id']:{width}}  {entry['statement']}",
            _STYLES.get(entry["outcome"], "yellow"),
        )
        yield from (Line(f"{'':13}  {line}") for line in finding_lines(entry))
    yield Line(f"{_tally(entry['outcome'] for entry in entries)}; `opclaims explain ID` gives the figures", "bold")


def _notes(results: Results, model: Entry) -> list[str]:
    figures, snapshots, claims, experiments = (
        [entry for entry in results[name] if entry["model"] == model["model"]]
        for name in ("figures", "snapshots", "claims", "experiments")
    )
    notes = [
        ", ".join(
            [
                f"{model['scale']} scale",
                *[f"seed {model['seed']}"] * bool(model["seed"]),
                *{entry["device"] for entry in experiments},
            ]
        ),
        *model["data"],
    ]
    if not model["paper_model"]:
        shown = sorted({entry["published_for"] for entry in claims if entry["published_for"]})
        beside = f" The papers' figures shown are for {', '.join(shown)}." if shown else ""
        notes.append(f"This is not one of the papers' models, so no published figure is tested.{beside}")
    else:
        notes += [f"published figures not tested where {reason}" for reason in model["figures_not_tested"]]
    notes += dict.fromkeys(line for entry in experiments for line in entry["notes"])
    if figures:
        notes.append(f"published figures: {sum(entry['reproduced'] for entry in figures)} of {len(figures)} reproduced")
    if snapshots:
        notes.append(f"snapshots: {_tally(entry['state'] for entry in snapshots)}")
        notes += sorted({entry["message"] for entry in snapshots if entry["state"] == "missing"})
        if any(entry["state"] == "new" or entry.get("redefined") for entry in snapshots):
            notes.append("the baseline is from an earlier release; what is new or redefined is not drift")
        causes = dict.fromkeys(cause for entry in snapshots for cause in entry.get("changed", ()))
        if all(entry["model"] != model["model"] for entry in results["changes"]):
            notes += [f"changed since the baseline: {cause}" for cause in causes]
    return notes


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(words).most_common())
