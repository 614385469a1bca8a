"""Rewrite the generated tables of findings.md and the README from the committed snapshots. No model is loaded."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

from opclaims.cli.listing import known_claims
from opclaims.folders import SNAPSHOTS
from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.records.files import read_record, table_place, verdict_place
from opclaims.records.verdicts import controls_of, main_figures, verdict_phrase
from opclaims.runs import checks
from opclaims.runs.entries import claim_entry
from opclaims.runs.plan import Plan

DOCS = Path(__file__).parent
MAIN = ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "bfloat16", "paper")
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LENS = (SMALL, "float32", "quick")
OTHERS = [
    (SMALL, "float32", "paper"),
    LENS,
    ("HuggingFaceTB/SmolLM2-360M-Instruct", "bfloat16", "quick"),
    ("openai-community/gpt2", "float32", "quick"),
]


def recorded(model, dtype, scale):
    """Each claim that has a verdict among the snapshots, judged again on the tables beside it."""
    plan = Plan({"model": [model], "scale": scale}, "", markers=["jlens"])
    folder = SNAPSHOTS / plan.studies[0].choice.folder / f"{dtype}-{scale}"

    @cache
    def fetch(source):
        return read_record(folder / table_place(source.domain.folder, source.experiment.name))["summary"]

    for check in (check for claim in known_claims() for check in checks.checks_of(claim, plan)):
        path = folder / verdict_place(check.domain.folder, check.claim.key)
        if check.kind == "claim" and path.exists():
            verdict, stored = judge(check.claim, Tables(fetch, check.domain, model)), read_record(path)
            if (verdict.outcome, check.claim.wording.digest) != (stored["verdict"], stored.get("criterion")):
                raise SystemExit(f"{path} disagrees with its claim on the tables beside it; record it again")
            controls = checks.controls_of(check, known_claims(), plan)
            yield claim_entry(check, verdict, controls, plan) | {"jlens": bool(check.claim.slow)}


def table(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def figures(entry, count=3):
    return "<br>".join(main_figures(entry, count))


def outcome(entry, entries):
    failed = any(control["verdict"] == "refuted" for control in controls_of(entry, entries))
    return "weak" if entry["verdict"] == "holds" and failed else entry["verdict"]


def details(entry, entries):
    if entry["verdict"] == "inconclusive":
        return entry["reason"]
    failed = [control for control in controls_of(entry, entries) if control["verdict"] == "refuted"]
    if entry["verdict"] == "refuted":
        return f"needs `{entry['reason']}`"
    return "<br>".join(f"`{control['id']}`: {figures(control, 2)}" for control in failed) or verdict_phrase(
        entry, entries
    )


def tables():
    runs = {run: list(recorded(*run)) for run in [MAIN, *OTHERS]}
    main, made = runs[MAIN], {}
    claims = [entry for entry in main if not entry["control_of"]]
    for kind, heading in {
        "holds": "verdict",
        "weak": "control that fails",
        "refuted": "unmet",
        "inconclusive": "why",
    }.items():
        chosen = (entry for entry in claims if outcome(entry, main) == kind)
        rows = ([f"`{at['id']}`", at["domain"], figures(at), details(at, main)] for at in chosen)
        made[kind] = table(["claim", "domain", "ours (paper's)", heading], rows)
    headline = [entry for entry in claims if entry["headline"] and entry["domain"] != "animals"]
    rows = ([f"`{at['id']}`", at["statement"], verdict_phrase(at, main), figures(at)] for at in headline)
    made["headline"] = table(["claim", "says", "verdict", "ours (paper's)"], rows)
    rows = []
    for (model, dtype, scale), entries in runs.items():
        for paper in ("operators", "nli"):
            own = (at for at in entries if at["paper"] == paper and not (at["control_of"] or at["jlens"]))
            counts = Counter(outcome(entry, entries) for entry in own)
            rows.append(
                [
                    model,
                    f"{dtype}, {scale}",
                    paper,
                    *(counts[at] for at in ("holds", "weak", "refuted", "inconclusive")),
                ]
            )
    made["counts"] = table(["model", "run", "paper", "hold", "hold, but fail a control", "refuted", "not judged"], rows)
    rows = (
        [f"`{at['id']}`", at["verdict"], figures(at, 9), at["reason"] and f"`{at['reason']}`"]
        for at in runs[LENS]
        if at["jlens"]
    )
    made["lens"] = table(["claim", "verdict", "ours (paper's)", "unmet"], rows)
    return made


def pages():
    """Each page's path, and its text with every <!-- name --> ... <!-- end --> block filled."""
    made = tables()

    def filled(block):
        return f"<!-- {block[1]} -->\n{made[block[1]]}\n<!-- end -->"

    paths = (DOCS / "findings.md", DOCS.parent / "README.md")
    return {path: re.sub(r"<!-- (\w+) -->.*?<!-- end -->", filled, path.read_text(), flags=re.DOTALL) for path in paths}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
