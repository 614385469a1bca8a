"""The terminal summary: one screen on what replicates, or, if asked, every test before it."""

import shlex
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from opclaims.figures import counted
from opclaims.records import verdicts
from opclaims.records.results_file import Entry, Results
from opclaims.report import notes

WIDTH, HEIGHT = 100, 60
_MARGIN = 15  # for a verdict
_STYLES = {"holds": "green", "replicates": "green", "refuted": "red", "contradicted": "red", "error": "red"}
_FAILING_FIRST = ("error", "refuted", "inconclusive", "holds", "described")


class Line(NamedTuple):
    text: str
    style: str = ""  # "bold" or a colour


def summary(results: Results, folder: Path, every_test: bool = False) -> list[Line]:
    """A statement gets two lines, or one where a comparison or several models need the room."""
    top, bottom = list(_models(results)), list(_closing(results, folder))
    for height in (2, 1):
        middle = [*_findings(results, height), *_headline(results, height)]
        if (room := HEIGHT - len(top + middle + bottom)) >= 0:
            break
    others = [] if every_test or results["findings"] else _other_tests(results, room)
    return [*(_every_test(results) if every_test else ()), *top, *middle, *others, *bottom]


def _wrapped(text: str, style: str = "", indent: int = 2, start: str = "", most: int | None = None) -> list[Line]:
    """No word is broken, so that a path or a command can be copied."""
    layout = {"initial_indent": start, "subsequent_indent": " " * indent, "break_on_hyphens": False}
    lines = textwrap.wrap(text, WIDTH, break_long_words=False, max_lines=most, placeholder=" …", **layout)  # type: ignore[arg-type]
    return [Line(line, style) for line in lines]


def _models(results: Results) -> Iterator[Line]:
    several = len(results["models"]) > 1
    for number, model in enumerate(results["models"], 1):
        own = notes.against_the_paper(results, model) if model["paper_model"] or not several else []
        label = f"{number}. " * several + model["model"]
        yield from _wrapped("; ".join([f"{label}: {notes.setting(results, model)}", *own]), "bold")
        for line in model["data"] if number == 1 else ():
            yield from _wrapped(line)


def _findings(results: Results, height: int) -> Iterator[Line]:
    for paper, title in notes.titles(results).items():
        if own := [entry for entry in results["findings"] if entry["paper"] == paper]:
            yield from _wrapped(f"Findings of {title}: {notes.tally(entry['outcome'] for entry in own)}", "bold")
            for entries in _side_by_side(own, "id"):
                yield from _statement(results, entries, "outcome", verdicts.finding_brief, height)


def _headline(results: Results, height: int) -> Iterator[Line]:
    """A claim that runs on several grids is shown on the first."""
    chosen = [entry for entry in results["claims"] if entry["headline"] and not entry["control_of"]]
    order = results["selected"]["domains"]
    chosen.sort(key=lambda entry: order.index(entry["domain"]) if entry["domain"] in order else len(order))
    if chosen:
        yield Line("Headline claims", "bold")
    for entries in _side_by_side(chosen, "id"):
        first = [entry for entry in entries if entry["domain"] == entries[0]["domain"]]
        yield from _claim(results, first, height)


def _other_tests(results: Results, room: int) -> list[Line]:
    rest = [entry for entry in verdicts.counted_once(results["claims"]) if not entry["headline"] or entry["control_of"]]
    rest.sort(key=lambda entry: _FAILING_FIRST.index(entry["verdict"]))
    groups = _side_by_side(rest, "id", "domain")
    shown = groups[: max(0, room - 2) // 3]
    lines = [line for entries in shown for line in _claim(results, entries, 3)]
    more = [Line(f"and {len(groups) - len(shown)} more")] * (len(shown) < len(groups))
    return [Line("Tests", "bold"), *lines, *more] if shown else []


def _claim(results: Results, entries: list[Entry], height: int) -> list[Line]:
    def remarks(entry: Entry, most: int) -> str:
        _, *controls = verdicts.verdict_phrase(entry, results["claims"]).split("; ")
        about = "; ".join([entry["domain"], *(at for at in controls if at != "control holds")])
        return f"({about}) {verdicts.claim_brief(entry, most - len(about) - 3)}"

    return _statement(results, entries, "verdict", remarks, height)


def _side_by_side(entries: Sequence[Entry], *keys: str) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple(map(entry.get, keys))].append(entry)
    return list(groups.values())


def _statement(
    results: Results, entries: list[Entry], key: str, detail: Callable[[Entry, int], str], height: int
) -> list[Line]:
    """With one model, its outcome and a figure. With several, which of them had which outcome."""
    names, statement = [model["model"] for model in results["models"]], entries[0]["statement"]
    outcomes = {entry["model"]: entry[key] + "*" * bool(entry.get("caveats")) for entry in entries}
    if len(names) == 1 or not outcomes.keys() <= set(names):
        [outcome, *_], slack = outcomes.values(), 8  # for the space that wrapping leaves
        figure = detail(entries[0], height * (WIDTH - _MARGIN) - len(statement) - slack)
        text = f"{statement} {figure[:1].upper()}{figure[1:]}" if height > 1 else statement
        return _wrapped(text, _STYLES.get(entries[0][key], "yellow"), _MARGIN, outcome.ljust(_MARGIN), height)
    numbers = defaultdict(list)
    for number, name in enumerate(names, 1):
        numbers[outcomes.get(name)].append(str(number))
    spread = "; ".join(f"{outcome} on {', '.join(own)}" for outcome, own in numbers.items() if outcome)
    style = _STYLES.get(entries[0][key], "yellow") if len({entry[key] for entry in entries}) == 1 else ""
    return _wrapped(f"{spread}: {statement}", style, 4, "  ", height)


def _closing(results: Results, folder: Path) -> Iterator[Line]:
    tests = notes.tally(entry["verdict"] for entry in verdicts.counted_once(results["claims"]))
    caveat = "* has a refuted control. " * any(entry["caveats"] for entry in results["findings"])
    yield from _wrapped(f"{caveat}All tests, which -v lists: {tests or 'none'}")
    for number, model in enumerate(results["models"], 1):
        for index, line in enumerate(notes.against_the_baseline(results, model)):
            yield from _wrapped(f"{number}. " * (len(results["models"]) > 1 and not index) + line)
    for entry in results["newly_recorded"][:3]:
        yield from _wrapped(
            f"newly recorded as refuted: {entry['id']} on {entry['domain']}, {entry['model']}", "yellow"
        )
    for path in results["orphans"][:3]:
        yield from _wrapped(f"orphan snapshot, which no test reads: {path}", "yellow")
    if unlisted := len(results["newly_recorded"][3:] + results["orphans"][3:]):
        yield Line(f"and {unlisted} more of those, which results.json lists", "yellow")
    yield from (line for trouble in notes.troubles(results) for line in _wrapped(trouble, "red"))
    yield from (line for what in results["left_out"] for line in _wrapped(f"not run: {what}"))
    place = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    yield Line(f"results{'' if results['finished'] else ' (unfinished)'}: {place}")
    yield Line(f"next, for the reasons and charts: opclaims report {shlex.quote(str(place.parent))}", "bold")


def _every_test(results: Results) -> Iterator[Line]:
    for name in dict.fromkeys(entry["model"] for entry in results["models"] + results["claims"]):
        yield Line(f"Tests on {name}", "bold")
        for entry in notes.of_model(results, "claims", {"model": name}):
            style, cells = _STYLES.get(entry["verdict"], "yellow"), entry["cells"]
            kept = f" ({cells['kept']}/{cells['total']} cells)" if cells else ""
            heading = f"{entry['id']} on {entry['domain']}{kept}: {verdicts.verdict_phrase(entry, results['claims'])}"
            yield from _wrapped(heading, style)
            for line in [entry["statement"], *(verdicts.verdict_lines(entry) or verdicts.figure_lines(entry))]:
                yield from _wrapped(line, indent=6, start="    ")
        for entry in notes.of_model(results, "findings", {"model": name}):
            yield from _wrapped(f"{entry['id']}: {entry['outcome']}", _STYLES.get(entry["outcome"], "yellow"))
            yield from (at for line in verdicts.finding_lines(entry) for at in _wrapped(line, indent=6, start="    "))
        experiments = notes.of_model(results, "experiments", {"model": name})
        for line in dict.fromkeys(line for entry in experiments for line in entry["notes"]):
            yield from _wrapped(line)
    cached = sum(entry["cached"] for entry in results["experiments"])
    yield Line(f"{counted(len(results['experiments']) - cached, 'experiment')} measured, {cached} cached")
    yield Line("")
