"""Rewrite the generated tables of findings.md and the README from the committed snapshots. No model is loaded."""

from functools import cache
from pathlib import Path

from docs.blocks import filled, table

from opclaims.cli.listing import known_claims, known_findings
from opclaims.folders import SNAPSHOTS
from opclaims.judging.findings import findings_in
from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.papers.nli.paper import PAPER as NLI
from opclaims.records.comparison import wobbles
from opclaims.records.files import Record, read_record, table_place, verdict_place
from opclaims.records.verdicts import figure_phrase, verdict_phrase
from opclaims.runs import checks
from opclaims.runs.entries import claim_entry
from opclaims.runs.plan import Plan
from opclaims.summaries import Found

DOCS = Path(__file__).parent
LARGE = ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "bfloat16", "paper")
SMALL = ("HuggingFaceTB/SmolLM2-135M-Instruct", "float32", "paper")
ABLE = ("allenai/OLMo-2-0425-1B-Instruct", "bfloat16", "paper")
LENS = (SMALL[0], "float32", "quick")


def recorded(run, claims):
    """The check of each of `claims` on that run, with its snapshot."""
    model, dtype, scale = run
    plan = Plan({"model": [model], "scale": scale}, "", markers=["jlens"])
    folder = SNAPSHOTS / plan.studies[0].choice.folder / f"{dtype}-{scale}"
    for check in (check for claim in claims for check in checks.checks_of(claim, plan) if check.kind == "claim"):
        yield plan, check, folder, read_record(folder / verdict_place(check.domain.folder, check.claim))


@cache
def found(path):
    record = Record.read(path)
    return Found.from_json(record.content | {"replicates": record.bulk()})


def judged(run, claims):
    """Each claim again, on the tables beside its verdict."""
    for plan, check, folder, stored in recorded(run, claims):

        def fetch(source, folder=folder):
            return found(folder / table_place(source.domain.folder, source.experiment.name))

        verdict = judge(check.claim, Tables(fetch, check.domain, run[0]), describe=check.is_described)
        now = {"criterion": check.claim.wording.digest, "shares": verdict.shares}
        if stored.get("criterion") != now["criterion"] or not (
            verdict.outcome == stored["verdict"] or wobbles(stored, now)
        ):
            raise SystemExit(f"the snapshot of {check.name} disagrees with its claim; record it again")
        yield claim_entry(check, verdict, checks.controls_of(check, known_claims(), plan), plan)


def figures(entry, count):
    names = [name for name in entry["measured"] if name in entry["intervals"]] or list(entry["measured"])
    return "<br>".join(f"{entry['words'][name]}: {figure_phrase(entry, name)}" for name in names[-count:])


def outcomes(run, findings):
    rows = (
        [
            f"`{at.claim.id}`",
            at.claim.statement,
            stored["verdict"],
            "<br>".join(filter(None, [stored["reason"], *stored["caveats"]])),
        ]
        for _, at, _, stored in recorded(run, findings)
    )
    return table(["finding", "the paper says", "outcome", "why, and caveats"], rows)


def supports(entries):
    rows = (
        [
            f"`{at['id']}`",
            at["domain"],
            at["verdict"],
            "" if at["support"] is None else f"{at['support']:.0%}",
            figures(at, 3),
        ]
        for at in entries
    )
    return table(["claim", "data", "verdict", "support", "figures"], rows)


def tables():
    headline = list(judged(LARGE, [claim for claim in known_claims() if claim.headline]))
    claims = [entry for entry in headline if not entry["control_of"]]
    main = [entry for entry in claims if entry["domain"] != "animals"]
    lens = judged(LENS, [claim for claim in known_claims() if claim.slow])
    nli = findings_in(NLI.claims)
    deciding = {id for finding in nli for id in finding.decided_by}
    return {
        "findings": outcomes(SMALL, known_findings()),
        "nli": outcomes(ABLE, nli),
        "deciding": supports(judged(ABLE, [at for at in known_claims() if at.id in deciding and not at.description])),
        "headline": table(
            ["claim", "data", "verdict"], ([at["statement"], at["domain"], verdict_phrase(at, headline)] for at in main)
        ),
        "figures": supports(headline),
        "lens": table(
            ["claim", "verdict", "figures"], ([f"`{at['id']}`", at["verdict"], figures(at, 2)] for at in lens)
        ),
    }


def pages():
    """Each page's path, and its text with the generated blocks filled."""
    made = tables()
    return {path: filled(path.read_text(), made) for path in (DOCS / "findings.md", DOCS.parent / "README.md")}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
