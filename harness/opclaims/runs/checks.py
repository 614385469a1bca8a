"""The tests that one claim turns into.

For each model and domain: a snapshot of each table that it names, that table's published figures, a snapshot of
its verdict, and the claim itself. A finding turns into the same.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from opclaims.catalog import registry
from opclaims.catalog.experiments import Experiment
from opclaims.catalog.papers import Paper
from opclaims.judging.claims import Claim
from opclaims.judging.findings import Finding, findings_in
from opclaims.names import safe
from opclaims.records import published
from opclaims.releases import latest
from opclaims.results.study import Study
from opclaims.runs.plan import Plan
from opclaims.stimuli.domains import Domain

MARKERS = {
    "claims": "every finding, claim, control and snapshot",
    "findings": "the findings, with the tests that decide or qualify them, and their snapshots",
    "headline": "the headline claims, with their main controls and their snapshots",
    "controls": "the controls, which can fail where a paper's own test cannot, with their snapshots",
    "snapshots": "comparisons with recorded tables and verdicts",
    "published": "comparisons with published figures, on a paper's own model",
}


def markers() -> dict[str, str]:
    slow = {name: what for paper in registry.papers() for name, what in paper.slow.items()}
    return MARKERS | {name: f"{what}, which are slow and so run only when named" for name, what in slow.items()}


@dataclass(frozen=True, eq=False)
class Check:
    kind: Literal["snapshot", "published", "verdict", "claim"]
    claim: Claim
    paper: Paper
    study: Study
    domain: Domain
    experiment: Experiment | None = None  # of the table, for the first two kinds
    for_finding: bool = False

    @property
    def identity(self) -> tuple[str, ...]:
        """Checks with the same identity are the same test, whichever claims led to them."""
        subject = self.experiment.name if self.experiment else safe(self.claim.key).lower()
        return (self.kind, self.study.choice.folder, self.domain.folder, subject)

    @property
    def name(self) -> str:
        ending = [self.experiment.name, self.kind] if self.experiment else ["snapshot"] * (self.kind == "verdict")
        return "-".join([self.claim.key, self.study.choice.folder, self.domain.name, *ending])

    @property
    def markers(self) -> list[str]:
        applies = {
            self.claim.slow or "claims": True,
            "findings": self.for_finding,
            "headline": self.claim.headline,
            "controls": self.claim.control_of,
            "snapshots": self.kind in ("snapshot", "verdict"),
            "published": self.kind == "published",
        }
        return [name for name, wanted in applies.items() if wanted]

    @property
    def is_across(self) -> bool:
        return bool(self.claim.across and not self.experiment)

    @property
    def is_described(self) -> bool:
        """Whether its figures are shown without a verdict."""
        return not self.claim.is_judged_on(self.study.choice.stands_for, self.paper.models)

    @property
    def is_finding(self) -> bool:
        return isinstance(self.claim, Finding) and not self.experiment

    @property
    def since(self) -> str:
        """The release from which its verdict has had a snapshot."""
        return latest(self.claim.since, self.domain.since)

    @property
    def models(self) -> str:
        return " + ".join(self.claim.across) if self.is_across else self.study.choice.name

    def studies(self, plan: Plan) -> list[Study]:
        """All that its claim reads."""
        return [plan.study_named(model) for model in self.claim.across] or [self.study]


def checks_of(claim: Claim, plan: Plan) -> Iterator[Check]:
    if claim.slow and claim.slow not in plan.markers:
        return
    for check in _cases(claim, plan, plan.domains):
        check = replace(check, for_finding=_serves_a_finding(check, plan))
        for study in check.studies(plan):
            for experiment, domain in claim.tables:
                table = replace(check, study=study, domain=domain or check.domain, experiment=experiment)
                yield replace(table, kind="snapshot")
                figures = published.figures(study.choice.stands_for, experiment.name, table.domain.name)
                paper = registry.paper_of(experiment.name) or check.paper
                expected = not why_not_published(plan, paper, study, table.domain)
                if expected and any(figure.tolerance is not None for figure in figures):
                    yield replace(table, kind="published")
        yield replace(check, kind="verdict")
        yield check


def controls_of(check: Check, claims: Iterable[Claim], plan: Plan) -> list[Check]:
    """All that bear on a claim, whether or not the run selects them: on its models, and on its domain or a reserve."""
    reserves = [domain for domain in check.paper.shipped if domain.reserve_for == check.domain.name]
    controls = (claim for claim in claims if check.claim.id in claim.control_of)
    cases = (case for claim in controls for case in _cases(claim, plan, {check.paper: [check.domain, *reserves]}))
    return list({case.identity: case for case in cases if case.study in check.studies(plan)}.values())


def why_not_published(plan: Plan, paper: Paper, study: Study, domain: Domain) -> str | None:
    """Why the paper's figures are not expected to come back here."""
    reasons = {
        paper.replication: paper.replication,
        "this is not one of the papers' models": not study.choice.stands_for,
        "the tokenizer is not the paper's": "tokenizer" in plan.options,
        "the scale is not the paper's": study.scale != "paper",
        "the data are not the paper's": not domain.shipped,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _cases(claim: Claim, plan: Plan, domains: dict[Paper, list[Domain]]) -> Iterator[Check]:
    """A paper's claim runs on that paper's domains, and a user's on any."""
    file = claim.file.resolve()
    owners = [paper for paper in registry.papers() if paper.claims and file.is_relative_to(paper.claims.resolve())]
    for paper in owners or domains:
        for study in _studies(claim, paper, plan):
            for domain in domains.get(paper, ()):
                if claim.suits(domain.at_scale(study.scale)):
                    yield Check("claim", claim, paper, study, domain)


def _studies(claim: Claim, paper: Paper, plan: Plan) -> list[Study]:
    studies = [at for at in plan.studies if at.choice.runs(paper)]
    if claim.across:
        whole = set(claim.across) <= {study.choice.stands_for for study in studies}
        return [plan.study_named(claim.across[0])] if whole else []
    return [study for study in studies if claim.is_about(study.choice.stands_for)]


def _serves_a_finding(check: Check, plan: Plan) -> bool:
    homes = ((finding, domain) for finding in findings_in(check.paper.claims) for domain in plan.domains[check.paper])
    tests = (finding.tests(domain) for finding, domain in homes if finding.domains.admit(domain))
    return check.is_finding or (
        not (check.is_across or check.is_described) and any((check.domain.name, check.claim.id) in own for own in tests)
    )
