"""A short summary in Markdown, which can be quoted."""

import re
from collections.abc import Iterable

from opclaims.catalog import registry
from opclaims.records import verdicts
from opclaims.records.results_file import Results
from opclaims.report import notes


def markdown(results: Results) -> str:
    """Each paper's findings and the headline verdicts, for a CI job's summary."""
    lines = [] if results["finished"] else ["**The run did not finish.**", ""]
    lines += [f"**Error:** {_code(': '.join([at['model'], at['error']]))}\n" for at in results["errors"]]
    for paper, title in notes.titles(results).items():
        lines += [f"### {title}", "", re.sub(r"([\\`*_<\[])", r"\\\1", _paragraph(paper, results)), ""]
    if results["findings"]:
        rows = (
            [_code(at["statement"]), _code(at["model"]), at["outcome"], _code(str(verdicts.finding_brief(at)))]
            for at in results["findings"]
        )
        lines += [*_table(["finding", "model", "outcome", "why"], rows), ""]
    rows = (
        [
            *(_code(at[key]) for key in ("id", "model", "domain")),
            verdicts.verdict_phrase(at, results["claims"]),
            _code(str(verdicts.claim_brief(at))),
        ]
        for at in results["claims"]
        if at["headline"]
    )
    return "\n".join([*lines, *_table(["claim", "model", "domain", "verdict", "measured"], rows)]) + "\n"


def _paragraph(paper: str, results: Results) -> str:
    sentences = []
    for model in results["models"]:
        findings, claims = (
            [entry for entry in notes.of_model(results, name, model) if entry["paper"] == paper]
            for name in ("findings", "claims")
        )
        tallies = {
            "findings": notes.tally(entry["outcome"] for entry in findings),
            "tests": notes.tally(entry["verdict"] for entry in verdicts.counted_once(claims)),
        }
        if findings or claims:
            sentences.append(
                "; ".join([f"On {model['model']}, at {model['scale']} scale", *notes.against_the_paper(results, model)])
            )
            sentences += [f"Its {name}: {tally}" for name, tally in tallies.items() if tally]
    sentences += [each.replication for each in registry.papers() if each.name == paper and each.replication]
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


def _table(headings: list[str], rows: Iterable[list[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows]]


def _code(text: str) -> str:
    return "`" + " ".join(text.replace("`", " ").replace("|", " ").split()) + "`"
