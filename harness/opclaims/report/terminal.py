"""The terminal summary: one screen on what replicates, or, if asked, every test before it."""

import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.figures import counted
from opclaims.records import verdicts
from opclaims.records.results_file import Entry, Results
from opclaims.report import notes

WIDTH, HEIGHT = 100, 60
_MARGIN = 15  # for a verdict
_STYLES = {"holds": "green", "replicates": "green", "refuted": "red", "contradicted": "red", "error": "red"}
_FAILING_FIRST = ("refuted", "inconclusive", "holds", "described")


class Line(NamedTuple):
    text: str
    style: str = ""  # "bold" or a colour


Forms = list[list[Line]]  # of one item, from the fullest to the shortest


def summary(results: Results, folder: Path, every_test: bool = False) -> list[Line]:
    top, bottom = list(_models(results)), list(_closing(results, folder))
    room = HEIGHT - len(top + bottom)
    main, asides = [*_findings(results), *_headline(results)], list(_asides(results))
    if not (every_test or results["findings"]):
        main += _other_tests(results, room - len(_fitted(main + asides, room)))
    return [*(_every_test(results) if every_test else ()), *top, *_fitted(main + asides, room), *bottom]


def _fitted(items: list[Forms], room: int) -> list[Line]:
    """Items take shorter forms, the last of them first, until all fit."""
    chosen = [forms[0] for forms in items]
    for level, index in product(range(1, max(map(len, items), default=0)), reversed(range(len(items)))):
        if sum(map(len, chosen)) > room:
            chosen[index] = min([chosen[index], *items[index][: level + 1]], key=len)
    return [line for lines in chosen for line in lines]


def _wrapped(text: str, style: str = "", indent: int = 2, start: str = "", most: int | None = None) -> list[Line]:
    """No word is broken, so that a path or a command can be copied."""
    layout: dict[str, Any] = {"initial_indent": start, "subsequent_indent": " " * indent, "break_on_hyphens": False}
    lines = textwrap.wrap(text, WIDTH, break_long_words=False, max_lines=most, placeholder=" …", **layout)
    return [Line(line, style) for line in lines]


def _models(results: Results) -> Iterator[Line]:
    several = len(results["models"]) > 1
    for number, model in enumerate(results["models"], 1):
        own = notes.against_the_paper(results, model) if model["paper_model"] or not several else []
        label = f"{number}. " * several + model["model"]
        yield from _wrapped("; ".join([f"{label}: {notes.setting(results, model)}", *own]), "bold")
        for line in model["data"] * (number == 1):
            yield from _wrapped(line)


def _asides(results: Results) -> Iterator[Forms]:
    """The first to go if there is no room. A note that starts with a space is a row of a table."""
    for model in results["models"] * (len(results["models"]) == 1):
        yield from ([_wrapped(line), []] for line in notes.of_experiments(results, model) if not line.startswith(" "))
    cached = sum(entry["cached"] for entry in results["experiments"])
    yield [[Line(f"{counted(len(results['experiments']) - cached, 'experiment')} measured, {cached} cached")], []]


def _findings(results: Results) -> Iterator[Forms]:
    for paper, title in notes.titles(results).items():
        if own := [entry for entry in results["findings"] if entry["paper"] == paper]:
            key = " (* a control is refuted)" * any(entry["caveats"] for entry in own)
            yield [_wrapped(f"Findings of {title}{key}", "bold")]
            for entries in _side_by_side(own, "id"):
                brief = verdicts.finding_brief(entries[0])
                details = [brief, brief.short, brief.short, _cut(entries[0]["statement"], brief.short)]
                yield _forms(results, entries, "outcome", list(map(str, details)))


def _cut(statement: str, brief: verdicts.Brief) -> verdicts.Brief:
    """Its words, as far as two lines hold them."""
    cuts = (brief._replace(words=textwrap.shorten(brief.words, most, placeholder="…")) for most in range(WIDTH, 0, -1))
    return next((cut for cut in cuts if len(_wrapped(f"{statement} {cut}", "", _MARGIN, " " * _MARGIN)) < 3), brief)


def _judged(results: Results) -> list[Entry]:
    """An error is told once, however many tests meet it."""
    return [entry for entry in results["claims"] if entry["verdict"] != "error"]


def _headline(results: Results) -> Iterator[Forms]:
    """A claim that runs on several grids is shown on the first."""
    chosen = [entry for entry in _judged(results) if entry["headline"] and not entry["control_of"]]
    order = results["selected"]["domains"]
    chosen.sort(key=lambda entry: order.index(entry["domain"]) if entry["domain"] in order else len(order))
    if chosen:
        yield [[Line("Headline claims", "bold")]]
    for entries in _side_by_side(chosen, "id"):
        yield _claim(results, [entry for entry in entries if entry["domain"] == entries[0]["domain"]])


def _other_tests(results: Results, room: int) -> list[Forms]:
    rest = [entry for entry in verdicts.counted_once(_judged(results)) if not entry["headline"] or entry["control_of"]]
    rest.sort(key=lambda entry: _FAILING_FIRST.index(entry["verdict"]))
    groups = _side_by_side(rest, "id", "domain")
    shown = [_claim(results, entries) for entries in groups[: max(0, room - 2) // 3]]
    more = [Line(f"and {len(groups) - len(shown)} more")] * (len(shown) < len(groups))
    return (
        [[[Line("Other tests" if len(rest) < len(results["claims"]) else "Tests", "bold")]], *shown, [more]]
        if shown
        else []
    )


def _claim(results: Results, entries: list[Entry]) -> Forms:
    _, *controls = verdicts.verdict_phrase(entries[0], results["claims"]).split("; ")
    remarks = ["recorded"] * entries[0]["recorded"] + [at for at in controls if at != "control holds"]
    about = "; ".join([f"on {entries[0]['domain']}", *remarks])
    brief = verdicts.claim_brief(entries[0])
    return _forms(results, entries, "verdict", [f"{about}; {brief}", f"{about}; {brief.short}", about, about])


def _side_by_side(entries: Sequence[Entry], *keys: str) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple(map(entry.get, keys))].append(entry)
    return list(groups.values())


def _forms(results: Results, entries: list[Entry], key: str, details: list[str]) -> Forms:
    """With one model, its outcome and each of the details. With several, which of them had which outcome."""
    names, statement = [model["model"] for model in results["models"]], entries[0]["statement"]
    outcomes = {entry["model"]: entry[key] + "*" * bool(entry.get("caveats")) for entry in entries}
    style = _STYLES.get(entries[0][key], "yellow") if len({entry[key] for entry in entries}) == 1 else ""
    if len(names) == 1 or not outcomes.keys() <= set(names):
        texts = [f"{statement} {detail[:1].upper()}{detail[1:]}" for detail in details]
        indent, start = _MARGIN, outcomes[entries[0]["model"]].ljust(_MARGIN)
    else:
        numbers = defaultdict(list)
        for number, name in enumerate(names, 1):
            numbers[outcomes.get(name)].append(str(number))
        spread = "; ".join(f"{outcome} on {', '.join(own)}" for outcome, own in numbers.items() if outcome)
        texts, indent, start = [f"{spread}: {statement}"] * len(details), 4, "  "
    return [*(_wrapped(text, style, indent, start) for text in texts), _wrapped(texts[-1], style, indent, start, 1)]


def _closing(results: Results, folder: Path) -> Iterator[Line]:
    tests = notes.tally(entry["verdict"] for entry in verdicts.counted_once(results["claims"]))
    yield from _wrapped(f"Tests (-v lists them): {tests or 'none'}")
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
        yield from map(Line, notes.of_experiments(results, {"model": name}))
    yield Line("")
