"""Carry out a check: measure, judge, compare, and decide how its test ends."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from opclaims.catalog.experiments import Experiment
from opclaims.errors import OpclaimsError, Unmeasurable
from opclaims.figures import rounded
from opclaims.judging.judge import Verdict
from opclaims.judging.tables import Tables
from opclaims.records import published
from opclaims.records.comparison import wobbles
from opclaims.records.files import table_place, table_record
from opclaims.records.results_file import Entry
from opclaims.records.verdicts import figure_phrase, finding_lines, verdict_lines
from opclaims.releases import latest
from opclaims.results.study import Study
from opclaims.runs.checks import Check
from opclaims.runs.entries import claim_entry, reference
from opclaims.runs.filing import Filing
from opclaims.runs.mistakes import awaited
from opclaims.runs.plan import Plan
from opclaims.runs.rulings import Ruling, Rulings
from opclaims.runs.snapshots import Snapshots, Submit
from opclaims.stimuli.domains import Domain

_AGAINST = ("refuted", "contradicted")


@dataclass
class Ending:
    status: Literal["pass", "fail", "xfail", "skip", "error"] = "pass"
    message: str = ""
    entries: dict[str, list[Any]] = field(default_factory=dict)  # for the lists of results.json


class Checker:
    """One process's share of a run."""

    def __init__(self, plan: Plan, snapshots: Snapshots) -> None:
        self.plan, self._snapshots, self._filing = plan, snapshots, Filing(plan)
        self.rulings = Rulings(plan, self._filing)
        self._snapshotted: set[tuple[str, str, str]] = set()
        self._left_out: list[str] = []
        self._errors_shown: set[tuple[str, str]] = set()
        self._changes_shown: set[str] = set()  # the models for which a test has failed on a recorded cause

    def expect(self, checks: Iterable[Check]) -> None:
        """The checks that will be carried out."""
        own = (check for check in checks if check.kind == "snapshot")
        self._snapshotted = {_key(check.study, check.experiment, check.domain) for check in own if check.experiment}
        needs = ((claim.id, name) for claim in self.rulings.claims for name in awaited(claim, self.plan))
        self._left_out = [f"{id}, since no option gives its domain {name}" for id, name in needs]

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
        if check.kind == "claim" and not check.is_finding:
            entries["claims"] = [claim_entry(check, Verdict("error", error), (), self.plan)]
        if (check.models, error) in self._errors_shown:
            return Ending("skip", f"error, as above: {error}", entries)
        self._errors_shown.add((check.models, error))
        return Ending("error", f"{check.models}: {error}", entries)

    def _ruled(self, check: Check, tables: Tables, arguments: Mapping[str, Any]) -> tuple[Ruling, Entry]:
        ruling = self.rulings.on(check, tables, arguments)
        old, new = self._snapshots.stored(check.study, ruling.record.place), ruling.record.content
        recorded = new["verdict"] in _AGAINST and _is_recorded(old, new)
        return ruling, ruling.entry | {
            "file": self._snapshots.name(check.study, ruling.record.place),
            "recorded": recorded,
        }

    def _claim(self, check: Check, tables: Tables, arguments: Mapping[str, Any]) -> Ending:
        (ruling, entry), claim = self._ruled(check, tables, arguments), check.claim
        verdict, entries = ruling.record.content["verdict"], {"findings" if check.is_finding else "claims": [entry]}
        if verdict in ("holds", "replicates"):
            return Ending(entries=entries)
        details = finding_lines(entry) if check.is_finding else _details(entry)
        if verdict not in _AGAINST:
            return Ending("skip", f"{claim.id} is {verdict}: {'; '.join(details)}", entries)
        entry["recorded"] |= check.study.choice.stands_for in claim.broken_on and check.domain.shipped
        lines = [f"{claim.id} is {verdict}: {claim.statement}", *details]
        if not entry["recorded"] and self._snapshots.stored(check.study, ruling.record.place).get("verdict") == verdict:
            lines.append("the baseline records a refutation under another criterion")
        return Ending("xfail" if entry["recorded"] or self.plan.only_compares else "fail", "\n".join(lines), entries)

    def _verdict(self, check: Check, tables: Tables, arguments: Mapping[str, Any], submit: Submit) -> Ending:
        """With it go the tables that the claim read and that have no test of their own."""
        if missing := self._snapshots.missing(check.study, self.rulings.place(check), check.since):
            return self._compared([missing])
        ruling, entry = self._ruled(check, tables, arguments)
        found = [self._snapshots.check(check.study, ruling.record, None, submit)]
        for model, domain, experiment in ruling.sources:
            if (key := _key(study := self.plan.study_named(model), experiment, domain)) not in self._snapshotted:
                self._snapshotted.add(key)
                found.append(self._table_entry(study, experiment, domain, submit))
        ending = self._compared(found)
        ending.entries["judged"] = [] if check.is_finding else [entry]
        if ruling.record.content["verdict"] in _AGAINST and not entry["recorded"] and found[0]["state"] == "recorded":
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
        folder, since = self.plan.folder_of(domain, [experiment]), latest(experiment.since, domain.since)
        if missing := self._snapshots.missing(study, table_place(folder, experiment.name), since):
            return missing
        table = self._filing.table(study, experiment, domain)
        return self._snapshots.check(
            study, table_record(folder, table, since), self._filing.stimuli(study, folder), submit
        )

    def _compared(self, entries: list[Entry]) -> Ending:
        """Under the gate on regressions, the run is compared as a whole once it has ended."""
        states, kept = {entry["state"] for entry in entries}, {"snapshots": entries}
        message = "\n".join(entry["message"] for entry in entries if "message" in entry)
        if "missing" in states and self.plan.only_compares:
            return Ending("fail", message, kept)
        if "drifted" in states and self.plan.gate != "regressions":
            changed = {entry["model"] for entry in entries if entry.get("other_subject")}
            if changed and changed <= self._changes_shown:
                return Ending("skip", "drifted too, after the change that an earlier test reports", kept)
            self._changes_shown |= changed
            return Ending("fail", message, kept)
        if states == {"new"}:
            return Ending("skip", "added or redefined since the baseline's release", kept)
        return Ending("skip" if "missing" in states else "pass", message if "missing" in states else "", kept)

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
        return Ending("xfail" if self.plan.only_compares else "fail", "\n".join(misses), {"figures": entries})


def _key(study: Study, experiment: Experiment, domain: Domain) -> tuple[str, str, str]:
    return study.choice.folder, domain.folder, experiment.name


def _details(entry: Entry) -> list[str]:
    figures = "; ".join(f"{name} {figure_phrase(entry, name)}" for name in entry["measured"])
    whose = [f"the paper's figures are for {entry['published_for']}"] * bool(entry["published"])
    return [
        *verdict_lines(entry),
        f"measured: {figures}",
        *whose,
        *(f"unlike the paper: {departure}" for departure in entry["departures"]),
    ]


def _is_recorded(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """A verdict from version 0.1 does not say what its criterion was."""
    same = old.get("verdict") == new["verdict"] and old.get("criterion") in (None, new["criterion"])
    return same or wobbles(old, new)
