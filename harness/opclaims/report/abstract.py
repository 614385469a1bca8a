"""A paragraph on each paper that can be quoted, and a short summary in Markdown."""

import re
from collections import Counter

from opclaims.catalog import registry
from opclaims.records.results_file import Entry, Results
from opclaims.records.verdicts import controls_of, counted_once, main_figures, verdict_phrase

_PLURALS = {"replicates": "replicated"}


def titles(results: Results) -> dict[str, str]:
    """Of the run's papers, by name. One that is not installed here goes by its name."""
    names = dict.fromkeys(entry["paper"] for entry in results["claims"] + results["findings"])
    known = {paper.name: paper.title for paper in registry.papers() if paper.name in names}
    return known | {name: name for name in names if name not in known}


def paragraph(name: str, results: Results) -> str:
    paper, sentences = next((paper for paper in registry.papers() if paper.name == name), None), []
    for model in results["models"]:
        entries = [entry for entry in results["claims"] if (entry["paper"], entry["model"]) == (name, model["model"])]
        if found := [
            at["outcome"] for at in results["findings"] if (at["paper"], at["model"]) == (name, model["model"])
        ]:
            tally = ", ".join(
                f"{count} {_PLURALS.get(outcome, outcome)}" for outcome, count in Counter(found).most_common()
            )
            sentences.append(f"Of {len(found)} of the paper's findings on {model['model']}: {tally}.")
        if entries:
            sentences += _on_model(model, entries)
            figures = [entry for entry in results["figures"] if entry["model"] == model["model"]]
            if own := [entry["reproduced"] for entry in figures if registry.paper_of(entry["experiment"]) is paper]:
                sentences.append(f"{sum(own)} of {len(own)} published figures came back.")
    if sentences and paper and paper.replication:
        sentences.append(f"{paper.replication[0].upper()}{paper.replication[1:]}.")
    return " ".join(sentences)


def _on_model(model: Entry, entries: list[Entry]) -> list[str]:
    judged = [entry for entry in counted_once(entries) if entry["verdict"] != "described"]
    claims = [entry for entry in judged if not entry["control_of"]] or judged
    counts = Counter(entry["verdict"] for entry in claims)
    whose = "" if model["paper_model"] else ", which is not one of the paper's models"
    errors = f" {counts['error']} could not be measured." if counts["error"] else ""
    weak = [
        entry
        for entry in claims
        if entry["verdict"] == "holds"
        and any(control["verdict"] == "refuted" for control in controls_of(entry, entries))
    ]
    sentences = [
        f"On {model['model']}{whose}, at {model['scale']} scale, of {len(claims)} tests of the paper's claims, "
        f"{counts['holds']} held, {counts['refuted']} were refuted "
        f"and {counts['inconclusive']} could not be judged.{errors}"
    ]
    if weak:
        sentences.append(f"Of those that held, {len(weak)} failed a control.")
    if headline := [entry for entry in claims if entry["headline"] and entry["verdict"] != "error"]:
        phrases = (
            f"{at['id']} on {at['domain']} ({verdict_phrase(at | {'recorded': False}, entries)})" for at in headline
        )
        sentences.append(f"Headline: {', '.join(phrases)}.")
    return sentences


def markdown(results: Results) -> str:
    """The paragraphs and the headline verdicts, for a CI job's summary."""

    def code(text: str) -> str:
        return "`" + " ".join(text.replace("`", " ").replace("|", " ").split()) + "`"

    lines = [] if results["finished"] else ["**The run did not finish.**", ""]
    lines += [f"**Error:** {code(': '.join([at['model'], at['error']]))}\n" for at in results["errors"]]
    for paper, title in titles(results).items():
        if text := paragraph(paper, results):
            lines += [f"### {title}", "", re.sub(r"([\\`*_<\[])", r"\\\1", text), ""]
    if results["findings"]:
        lines += ["| finding | model | outcome |", "|---|---|---|"]
        lines += [
            f"| {code(at['statement'])} | {code(at['model'])} | {at['outcome']} |" for at in results["findings"]
        ] + [""]
    lines += ["| claim | model | domain | verdict | measured |", "|---|---|---|---|---|"]
    for entry in (entry for entry in results["claims"] if entry["headline"]):
        names = " | ".join(code(entry[key]) for key in ("id", "model", "domain"))
        figures = code("; ".join(main_figures(entry)) or entry["reason"])
        lines.append(f"| {names} | {verdict_phrase(entry, results['claims'])} | {figures} |")
    return "\n".join(lines) + "\n"
