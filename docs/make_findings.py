"""Rewrite the generated tables of findings.md and the README from the committed snapshots. No model is loaded."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from docs.blocks import filled, table

from opclaims.cli.listing import known_claims, known_findings
from opclaims.folders import SNAPSHOTS
from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.records.comparison import wobbles
from opclaims.records.files import FORMAT, Record, read_record, table_place, verdict_place
from opclaims.records.verdicts import claim_brief, figure_phrase, verdict_phrase
from opclaims.runs import checks
from opclaims.runs.entries import claim_entry
from opclaims.runs.plan import Plan
from opclaims.summaries import Found

DOCS = Path(__file__).parent
NOT_RUN = "not run"


class Baseline:
    """One model's committed snapshots."""

    def __init__(self, name, model, dtype, scale):
        self.name, self._plan = name, Plan({"model": [model], "scale": scale}, "", markers=["jlens"])
        self._model, self._folder = model, SNAPSHOTS / self._plan.studies[0].choice.folder / f"{dtype}-{scale}"

    def recorded(self, claims):
        """The check of each of `claims`, with its snapshot, where there is one under today's rule."""
        for check in (check for claim in claims for check in checks.checks_of(claim, self._plan)):
            path = self._folder / verdict_place(check.domain.folder, check.claim)
            if check.kind == "claim" and path.is_file() and (stored := read_record(path))["format"] == FORMAT:
                yield check, stored

    def judged(self, claims):
        """Each claim again, on the tables beside its verdict."""

        def fetch(source):
            return found(self._folder / table_place(source.domain.folder, source.experiment.name))

        for check, stored in self.recorded(claims):
            verdict = judge(check.claim, Tables(fetch, check.domain, self._model), describe=check.is_described)
            now = {"criterion": check.claim.wording.digest, "shares": verdict.shares}
            agrees = verdict.outcome == stored["verdict"] or wobbles(stored, now)
            if stored["criterion"] != now["criterion"] or not agrees:
                raise SystemExit(f"the snapshot of {check.name} disagrees with its claim; record it again")
            yield claim_entry(check, verdict, checks.controls_of(check, known_claims(), self._plan), self._plan)

    def outcome(self, finding):
        stored = (at["verdict"] + "\\*" * bool(at["caveats"]) for _, at in self.recorded([finding]))
        return next(stored, NOT_RUN)

    def objections(self, finding):
        """The deciding tests that did not hold, and the controls that were refuted."""
        for check, _ in self.recorded([finding]):
            for place, (domain, id) in enumerate(finding.tests(check.domain)):
                decides = place < len(finding.decided_by)
                for entry in self.judged(at for at in known_claims() if at.id == id and not at.description):
                    if entry["domain"] == domain and entry["verdict"] in ("refuted", *["inconclusive"] * decides):
                        yield entry, decides


@cache
def found(path):
    record = Record.read(path)
    return Found.from_json(record.content | {"replicates": record.bulk()})


def outcomes(baselines):
    rows = ([f"`{at.id}`", at.statement, *(each.outcome(at) for each in baselines)] for at in known_findings())
    return table(["finding", "the paper says", *(each.name for each in baselines)], rows)


def objections(baselines):
    rows = (
        [f"`{finding.id}`", each.name, f"`{at['id']}`" + " (control)" * (not decides), at["verdict"], claim_brief(at)]
        for finding in known_findings()
        for each in baselines
        for at, decides in each.objections(finding)
    )
    return table(["finding", "model", "test", "verdict", "the figure that it hangs on"], rows)


def headline(baselines):
    ids, cells = {at.id for at in known_claims() if at.headline and not at.control_of}, defaultdict(dict)
    for each in baselines:
        entries = list(each.judged(at for at in known_claims() if not ids.isdisjoint({at.id, *at.control_of})))
        for at in (at for at in entries if at["id"] in ids and at["domain"] != "animals"):
            cells[at["statement"], at["domain"]][each.name] = verdict_phrase(at, entries)
    rows = ([*claim, *(own.get(each.name, NOT_RUN) for each in baselines)] for claim, own in cells.items())
    return table(["claim", "data", *(each.name for each in baselines)], rows)


def lens(baseline):
    def figures(entry):
        names = [name for name in entry["measured"] if name in entry["intervals"]] or list(entry["measured"])
        return "<br>".join(f"{entry['words'][name]}: {figure_phrase(entry, name)}" for name in names[-2:])

    entries = baseline.judged(claim for claim in known_claims() if claim.slow)
    return table(["claim", "verdict", "figures"], ([f"`{at['id']}`", at["verdict"], figures(at)] for at in entries))


def tables():
    small = "SmolLM2-135M", "HuggingFaceTB/SmolLM2-135M-Instruct", "float32"
    large = [
        Baseline("OLMo-2-1B", "allenai/OLMo-2-0425-1B-Instruct", "bfloat16", "paper"),
        Baseline("SmolLM2-1.7B", "HuggingFaceTB/SmolLM2-1.7B-Instruct", "bfloat16", "paper"),
        Baseline("SmolLM3-3B", "HuggingFaceTB/SmolLM3-3B", "bfloat16", "paper"),
    ]
    return {
        "findings": outcomes([*large, Baseline(*small, "paper")]),
        "objections": objections(large),
        "headline": headline(large),
        "lens": lens(Baseline(*small, "quick")),
    }


def pages():
    """Each page's path, and its text with the generated blocks filled."""
    made = tables()
    return {path: filled(path.read_text(), made) for path in (DOCS / "findings.md", DOCS.parent / "README.md")}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
