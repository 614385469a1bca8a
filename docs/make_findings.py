"""Rewrite the generated tables of findings.md and the README from the committed snapshots. No model is loaded."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from opclaims.results.verdicts import controls_of, main_figures, verdict_phrase
from opclaims.shipped import SNAPSHOTS
from pytest_opclaims import checks, options
from pytest_opclaims.claim import GRID_FIXTURES
from pytest_opclaims.entries import claim_entry
from pytest_opclaims.fixtures import OnGrid
from pytest_opclaims.judging import Source, judge, view
from pytest_opclaims.listing import shipped_claims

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


class Recorded:
    """Serves snapshots to claims, where a run's bench serves measurements."""

    def __init__(self, model, dtype, scale):
        self.plan = replace(options.make_plan({"model": [model], "scale": scale}, "", None), with_jlens=True)
        self.domains = {domain.folder: domain for domain in self.plan.domains}
        self.folder = SNAPSHOTS / self.plan.studies[0].choice.folder / f"{dtype}-{scale}"

    def figures(self, study, experiment, domain):
        path = self.folder / domain.folder / f"{experiment}.json"
        return view(
            Source(study.choice.name, domain.folder, experiment), lambda: json.loads(path.read_text())["summary"]
        )

    def entries(self):
        for check in (check for claim in shipped_claims() for check in checks.checks_of(claim, self.plan)):
            path = self.folder / check.domain.folder / "verdicts" / f"{check.claim.key}.json"
            if check.kind == "claim" and path.exists():
                arguments = {
                    name: OnGrid(self, check.study, GRID_FIXTURES[name])
                    if name in GRID_FIXTURES
                    else self.figures(check.study, name, check.domain)
                    for name in check.claim.parameters
                }
                entry = claim_entry(check, judge(check.claim, arguments), self)
                if entry["verdict"] != json.loads(path.read_text())["verdict"]:
                    raise SystemExit(f"{path} disagrees with the tables beside it")
                yield entry | {"jlens": check.claim.jlens}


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
    runs = {run: list(Recorded(*run).entries()) for run in [MAIN, *OTHERS]}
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
