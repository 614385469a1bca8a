"""Carry out a check: measure, judge, compare, and decide how its test ends."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from opclaims.catalog.experiments import Experiment
from opclaims.errors import OpclaimsError, Unmeasurable
from opclaims.figures import figures_line, rounded
from opclaims.judging.claims import Claim, claims_in
from opclaims.judging.judge import Verdict, judge
from opclaims.judging.tables import Source, Tables, declared
from opclaims.records import published
from opclaims.records.files import Record, stimuli_record, table_place, table_record, verdict_place, verdict_record
from opclaims.records.results_file import Entry
from opclaims.results.study import Study
from opclaims.runs.checks import Check, controls_of
from opclaims.runs.entries import claim_entry, reference
from opclaims.runs.filing import Filing
from opclaims.runs.mistakes import awaited
from opclaims.runs.plan import Plan
from opclaims.runs.snapshots import Snapshots, Submit
from opclaims.stimuli.domains import Domain
from opclaims.terms import Summary


@dataclass
class Ending:
    status: Literal["pass", "fail", "xfail", "skip", "error"] = "pass"
    message: str = ""
    entries: dict[str, list[Any]] = field(default_factory=dict)  # for the lists of results.json


class Checker:
    """One process's share of a run."""

    def __init__(self, plan: Plan, snapshots: Snapshots) -> None:
        self.plan, self._snapshots, self._filing = plan, snapshots, Filing(plan)
        self.claims: list[Claim] = []  # all that were collected, selected or not
        self._snapshotted: set[tuple[str, str, str]] = set()
        self._left_out: list[str] = []
        self._errors_shown: set[tuple[str, str]] = set()

    def expect(self, checks: Iterable[Check]) -> None:
        """The checks that will be carried out."""
        own = (check for check in checks if check.kind == "snapshot")
        self._snapshotted = {_key(check.study, check.experiment, check.domain) for check in own if check.experiment}
        needs = ((claim.id, name) for claim in self.claims for name in awaited(claim, self.plan))
        self._left_out = [f"{id}, since no option gives its domain {name}" for id, name in needs]

    def tables(self, check: Check) -> Tables:
        def fetch(source: Source) -> Summary:
            return self._filing.table(self.plan.study_named(source.model), source.experiment, source.domain).summary

        return Tables(fetch, check.domain, check.claim.across or check.study.choice.name)

    def carry_out(self, check: Check, tables: Tables, arguments: Mapping[str, Any], submit: Submit) -> Ending:
        try:
            if check.experiment and check.kind == "published":
                ending = self._published(check, check.experiment)
            elif check.experiment:
                ending = self._table(check, check.experiment, submit)
            elif check.kind == "verdict":
                ending = self._verdict(check, tables, arguments, submit)
            else:
                ending = self._claim(check, tables, arguments)
        except OpclaimsError as error:
            ending = self.failed(check, str(error))
        ending.entries |= {"experiments": self._filing.newly_filed(), "left_out": self._left_out}
        self._left_out = []
        return ending

    def failed(self, check: Check, error: str) -> Ending:
        """The first test that meets an error reports it."""
        entries = {"errors": [{"model": check.models, "error": error}]}
        if check.kind == "claim":
            entries["claims"] = [claim_entry(check, Verdict("error", error), (), self.plan)]
        if (check.models, error) in self._errors_shown:
            return Ending("skip", f"error, as above: {error}", entries)
        self._errors_shown.add((check.models, error))
        return Ending("error", f"{check.models}: {error}", entries)

    def _judged(self, check: Check, tables: Tables, arguments: Mapping[str, Any]) -> tuple[Entry, Record]:
        if (verdict := judge(check.claim, tables, arguments)).outcome == "error":
            raise OpclaimsError(verdict.reason)
        setups = [study.source.setup for study in check.studies(self.plan)]
        record = verdict_record(self._verdict_place(check), verdict.outcome, check.claim.wording.digest, setups)
        self._filing.file(check.study, record)
        controls = controls_of(check, [*claims_in(check.paper.claims), *self.claims], self.plan)
        entry = claim_entry(check, verdict, controls, self.plan)
        return entry | {"file": self._snapshots.name(check.study, record.place)}, record

    def _verdict_place(self, check: Check) -> Path:
        folder = self.plan.folder_of(check.domain, [experiment for experiment, _ in declared(check.claim)])
        return verdict_place(folder, check.claim.key)

    def _claim(self, check: Check, tables: Tables, arguments: Mapping[str, Any]) -> Ending:
        (entry, record), claim = self._judged(check, tables, arguments), check.claim
        entries, figures = {"claims": [entry]}, f"measured: {figures_line(entry['measured'])}"
        if entry["verdict"] == "holds":
            return Ending(entries=entries)
        if entry["verdict"] == "inconclusive":
            return Ending("skip", f"{claim.id} is inconclusive: {entry['reason']}; {figures}", entries)
        old = self._snapshots.stored(check.study, record.place)
        entry["recorded"] = _is_recorded(old, claim) or (
            check.study.choice.stands_for in claim.broken_on and check.domain.shipped
        )
        lines = [f"{claim.id} is refuted: {claim.statement}", f"needed: {entry['reason']}", figures]
        if entry["published"]:
            lines.append(f"published for {entry['published_for']}: {figures_line(entry['published'])}")
        if old.get("verdict") == "refuted" and not entry["recorded"]:
            lines.append("the baseline records a refutation under another criterion")
        return Ending("xfail" if entry["recorded"] or self.plan.gate_on_drift else "fail", "\n".join(lines), entries)

    def _verdict(self, check: Check, tables: Tables, arguments: Mapping[str, Any], submit: Submit) -> Ending:
        """With it go the tables that the claim read and that have no test of their own."""
        if missing := self._snapshots.missing(check.study, self._verdict_place(check)):
            return self._compared([missing])
        entry, record = self._judged(check, tables, arguments)
        was_recorded = _is_recorded(self._snapshots.stored(check.study, record.place), check.claim)
        found = [self._snapshots.check(check.study, record, None, submit)]
        for model, domain, experiment in tables.summaries:
            if (key := _key(study := self.plan.study_named(model), experiment, domain)) not in self._snapshotted:
                self._snapshotted.add(key)
                found.append(self._table_entry(study, experiment, domain, submit))
        ending = self._compared(found)
        ending.entries["judged"] = [entry]
        if entry["verdict"] == "refuted" and not was_recorded and found[0]["state"] == "recorded":
            ending.entries["newly_recorded"] = [reference(check)]
        return ending

    def _table(self, check: Check, experiment: Experiment, submit: Submit) -> Ending:
        try:
            if check.claim.across:  # now, while this model is loaded, and not when the claim is judged
                self._filing.table(check.study, experiment, check.domain)
            return self._compared([self._table_entry(check.study, experiment, check.domain, submit)])
        except Unmeasurable as reason:
            return Ending("skip", str(reason))

    def _table_entry(self, study: Study, experiment: Experiment, domain: Domain, submit: Submit) -> Entry:
        folder = self.plan.folder_of(domain, [experiment])
        if missing := self._snapshots.missing(study, table_place(folder, experiment.name)):
            return missing
        table = self._filing.table(study, experiment, domain)
        return self._snapshots.check(study, table_record(folder, table), stimuli_record(folder, table), submit)

    def _compared(self, entries: list[Entry]) -> Ending:
        states = {entry["state"] for entry in entries}
        message = "\n".join(entry["message"] for entry in entries if "message" in entry)
        if "drifted" in states or ("missing" in states and self.plan.gate_on_drift):
            return Ending("fail", message, {"snapshots": entries})
        return Ending("skip" if "missing" in states else "pass", message, {"snapshots": entries})

    def _published(self, check: Check, experiment: Experiment) -> Ending:
        model, domain = check.study.choice, check.domain
        summary = self._filing.table(check.study, experiment, domain).summary
        figures = published.figures(model.stands_for, experiment.name, domain.name)
        place = {"model": model.name, "domain": domain.name, "experiment": experiment.name}
        entries = [place | each for each in published.reproduce(rounded(summary), figures)]
        misses = [
            f"{experiment.name}.{each['figure']} (section {each['section']}): measured {each['measured']}, "
            f"published {each['published']}, tolerance {each['tolerance']}"
            for each in entries
            if not each["reproduced"]
        ]
        if not misses:
            return Ending(entries={"figures": entries})
        return Ending("xfail" if self.plan.gate_on_drift else "fail", "\n".join(misses), {"figures": entries})


def _key(study: Study, experiment: Experiment, domain: Domain) -> tuple[str, str, str]:
    return study.choice.folder, domain.folder, experiment.name


def _is_recorded(old: dict[str, Any], claim: Claim) -> bool:
    """A verdict from version 0.1 does not say what its criterion was."""
    return old.get("verdict") == "refuted" and old.get("criterion") in (None, claim.wording.digest)
