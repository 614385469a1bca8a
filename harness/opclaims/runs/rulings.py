"""Judge each of a run's claims and findings once, and file what was found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from opclaims.errors import OpclaimsError
from opclaims.figures import leaves
from opclaims.judging.claims import Claim, claims_in
from opclaims.judging.findings import Finding
from opclaims.judging.judge import Verdict, judge
from opclaims.judging.tables import Source, Tables
from opclaims.records.files import Record, verdict_place, verdict_record
from opclaims.records.results_file import Entry
from opclaims.results.study import Study
from opclaims.runs.checks import Check, controls_of
from opclaims.runs.entries import claim_entry, finding_entry
from opclaims.runs.filing import Filing
from opclaims.runs.plan import Plan
from opclaims.stimuli.domains import Domain
from opclaims.summaries import Found
from opclaims.twins import Twin


class Ruling(NamedTuple):
    entry: Entry
    record: Record
    sources: tuple[Source, ...] = ()  # the tables that it read


class Rulings:
    def __init__(self, plan: Plan, filing: Filing) -> None:
        self._plan, self._filing = plan, filing
        self.claims: list[Claim] = []  # all that were collected, selected or not
        self._rulings: dict[tuple[str, ...], Ruling] = {}
        self._verdicts: dict[tuple[Study, str, str], Verdict] = {}

    def tables(self, check: Check) -> Tables:
        return Tables(partial(self._fetch, check.study), check.domain, check.claim.across or check.study.choice.name)

    def place(self, check: Check) -> Path:
        folder = self._plan.folder_of(check.domain, [experiment for experiment, _ in check.claim.tables])
        return verdict_place(folder, check.claim)

    def on(self, check: Check, tables: Tables, arguments: Mapping[str, Any]) -> Ruling:
        if (key := check.identity[1:]) not in self._rulings:
            claim = check.claim
            ruling = (
                self._finding(check, claim) if isinstance(claim, Finding) else self._claim(check, tables, arguments)
            )
            self._filing.file(check.study, ruling.record)
            self._rulings[key] = ruling
        return self._rulings[key]

    def _claim(self, check: Check, tables: Tables, arguments: Mapping[str, Any]) -> Ruling:
        if (verdict := judge(check.claim, tables, arguments, check.is_described)).outcome == "error":
            raise OpclaimsError(verdict.reason)
        self._verdicts[check.study, check.claim.key, check.domain.folder] = verdict
        read = self._by_table((source, ".".join(place)) for source, place in verdict.figures)
        strength = self._by_table(self._strength(check, tables) if verdict.support is not None else ())
        digest = check.claim.wording.digest
        record = self._record(check, verdict.outcome, digest, verdict.shares, reads=read, strength=strength)
        controls = controls_of(check, self._known(check), self._plan)
        return Ruling(claim_entry(check, verdict, controls, self._plan), record, verdict.sources)

    def _strength(self, check: Check, tables: Tables) -> Iterator[tuple[Source, str]]:
        own = {source.experiment.name: source for source in tables.fetched if source.domain is check.domain}
        for figure in check.claim.strength:
            experiment, _, name = figure.partition(".")
            if experiment not in own or name not in dict(leaves(tables.fetched[own[experiment]].summary)):
                raise OpclaimsError(
                    f"{check.claim.file}: the strength of {check.claim.id}, {figure}, is in no table that it reads"
                )
            yield own[experiment], name

    def _by_table(self, figures: Iterable[tuple[Source, str]]) -> dict[str, list[str]]:
        found = defaultdict(set)
        for source, name in figures:
            found[f"{self._plan.folder_of(source.domain, [source.experiment])}/{source.experiment.name}"].add(name)
        return {table: sorted(names) for table, names in found.items()}

    def _finding(self, check: Check, finding: Finding) -> Ruling:
        def judged(claim: Claim, domain: Domain) -> Verdict | None:
            return self._verdicts.get((check.study, claim.key, domain.folder))

        jury = check.study.jury(check.paper, self._known(check), partial(self._fetch, check.study))
        found = replace(jury, judged=judged).conclude(finding, check.domain)
        words = found.in_words()
        record = self._record(
            check, found.outcome, found.criterion, found.shares, reason=found.reason, caveats=words["caveats"]
        )
        return Ruling(finding_entry(check, found, self._plan), record)

    def _record(self, check: Check, verdict: str, criterion: str, shares: object, **more: object) -> Record:
        setups = [study.source.setup for study in check.studies(self._plan)]
        return verdict_record(
            self.place(check), check.since, setups, verdict=verdict, criterion=criterion, shares=shares, **more
        )

    def _known(self, check: Check) -> list[Claim]:
        return [*claims_in(check.paper.claims), *(each for each in self.claims if not isinstance(each, Finding))]

    def _fetch(self, study: Study, source: Source) -> Found:
        """A twin's tables are cached, and not filed: they say nothing of the model."""
        if isinstance(source.model, Twin):
            return self._plan.table(study, source.experiment, source.domain, source.model).found
        return self._filing.table(self._plan.study_named(source.model), source.experiment, source.domain).found
