"""A finding: one of a paper's main statements, decided by a few of its claims."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from opclaims.catalog import registry
from opclaims.digests import digest
from opclaims.errors import OpclaimsError
from opclaims.judging.claims import Claim, Function, declare, declared_in
from opclaims.judging.criteria import NEGLIGIBLE
from opclaims.judging.judge import Verdict, judge
from opclaims.judging.selection import Domains
from opclaims.judging.tables import Fetch, Tables
from opclaims.stimuli.domains import Domain
from opclaims.terms import Scale
from opclaims.twins import Twin

Outcome = Literal["replicates", "contradicted", "not shown", "uninformative"]

_SINCE = "0.2.0"  # no earlier baseline holds a finding
_LACKS = {"skill": "the model lacks the skill", "power": "the data lack the power", "": "it cannot be measured"}


class On(NamedTuple):
    """A claim on a shipped domain. An id alone is that claim on the finding's own domain."""

    domain: str
    id: str


@dataclass(frozen=True, eq=False)
class Finding(Claim):
    """Its docstring is the statement. With `twin`, its function returns the size of what is found."""

    decided_by: tuple[str | On, ...] = ()
    caveats: tuple[str | On, ...] = ()  # claims whose refutation qualifies it
    twin: bool = False

    def tests(self, domain: Domain) -> list[On]:
        """The deciding ones, and then those that give caveats."""
        return [On(domain.name, test) if isinstance(test, str) else test for test in self.decided_by + self.caveats]


def finding(id: str, *, domains: Domains, **details: Any) -> Callable[[Function], Function]:
    """`details` are the other fields of `Finding`."""
    return declare(Finding, id, domains, {"since": _SINCE} | details)


def findings_in(folder: Path | None) -> list[Finding]:
    return [each for each in declared_in(folder) if isinstance(each, Finding)]


class Judged(NamedTuple):
    test: On
    statement: str
    verdict: Verdict
    criterion: str = ""


class Conclusion(NamedTuple):
    outcome: Outcome
    reason: str
    deciding: list[Judged]
    caveats: list[Judged]  # the controls that were refuted
    twins: dict[Twin, list[Judged]]  # the deciding tests again, and whether the model is beyond that twin

    def in_words(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "reason": self.reason,
            "decided_by": [each.test.id for each in self.deciding],
            "caveats": [f"{each.test.id} is refuted: {each.statement}" for each in self.caveats],
        }

    @property
    def criterion(self) -> str:
        return digest([(*each.test, each.criterion) for each in self.deciding])[:12]

    @property
    def shares(self) -> dict[str, dict[str, float]]:
        sides = {"": self.deciding, **{f"{twin}: ": own for twin, own in self.twins.items()}}
        return {f"{side}{at.test.id}": at.verdict.shares for side, own in sides.items() for at in own}


@dataclass(frozen=True)
class Jury:
    """What is needed to decide findings on one model."""

    claims: Sequence[Claim]
    fetch: Fetch
    model: str
    stands_for: str | None
    scale: Scale
    papers_models: Sequence[str] = ()
    judged: Callable[[Claim, Domain], Verdict | None] = lambda claim, domain: None  # verdicts that are known already

    def conclude(self, finding: Finding, domain: Domain) -> Conclusion:
        """The twins are run last, and only for a finding that would otherwise replicate."""
        tests, count = finding.tests(domain), len(finding.decided_by)
        deciding, controls = (list(self._on(self.model, own, domain)) for own in (tests[:count], tests[count:]))
        outcome, reason = _by_tests(deciding)
        twins: dict[Twin, list[Judged]] = {}
        for twin in Twin if outcome == "replicates" and finding.twin else ():
            twins[twin] = [*self._on(twin, tests[:count], domain), self._beyond(twin, finding, domain)]
            outcome, reason = _beside(twin, twins[twin]) or (outcome, reason)
            if outcome == "uninformative":
                break
        caveats = [control for control in controls if control.verdict.outcome == "refuted"]
        return Conclusion(outcome, reason, deciding, caveats, twins)

    def _on(self, model: str, tests: Iterable[On], own: Domain) -> Iterator[Judged]:
        """A test that is only for other models is left out."""
        domains = {domain.name: domain for domain in [*registry.shipped_domains(), own]}
        for test in tests:
            domain, named = domains[test.domain], [claim for claim in self.claims if claim.id == test.id]
            if not named:
                raise OpclaimsError(f"a finding names the claim {test.id!r}, and none has that id")
            about = (claim for claim in named if claim.is_about(self.stands_for))
            if not (apt := [claim for claim in about if claim.is_judged_on(self.stands_for, self.papers_models)]):
                continue
            if claim := next((each for each in apt if each.suits(domain.at_scale(self.scale))), None):
                known = self.judged(claim, domain) if model == self.model else None
                verdict = _sound(known or judge(claim, Tables(self.fetch, domain, model)))
                yield Judged(test, claim.statement, verdict, claim.wording.digest)
            else:
                yield Judged(test, "", Verdict("inconclusive", "it does not run on these data", "power"))

    def _beyond(self, twin: Twin, finding: Finding, domain: Domain) -> Judged:
        tables = Tables(self.fetch, domain, [self.model, twin])
        arguments = {name: tables.argument(name) for name in finding.parameters}

        def size(model: str) -> Any:
            return finding.function(**{name: by_model[model] for name, by_model in arguments.items()})

        def beyond() -> None:
            """What is found is over 15% larger in the model than in the twin."""
            assert size(self.model) > (1 + NEGLIGIBLE) * size(twin)

        claim = Claim("beyond the twin", beyond, finding.domains)
        return Judged(On(domain.name, claim.id), claim.statement, _sound(judge(claim, tables)))


def _sound(verdict: Verdict) -> Verdict:
    if verdict.outcome == "error":
        raise OpclaimsError(verdict.reason)
    return verdict


def _by_tests(deciding: list[Judged]) -> tuple[Outcome, str]:
    if not deciding:
        return "not shown", "none of its tests is for this model"
    if refuted := [each for each in deciding if each.verdict.outcome == "refuted"]:
        return "contradicted", " ".join(f"{each.test.id} is refuted: {each.statement}" for each in refuted)
    if open_ones := [each for each in deciding if each.verdict.outcome != "holds"]:
        first = max(open_ones, key=lambda each: each.verdict.lacks == "skill")
        return "not shown", f"{_LACKS[first.verdict.lacks]} ({first.test.id}: {first.verdict.reason})"
    return "replicates", ""


def _beside(twin: Twin, judged: list[Judged]) -> tuple[Outcome, str] | None:
    """None if the model stands apart. A twin that only just misses is no evidence that training made the difference."""
    *tests, beyond = (each.verdict.outcome for each in judged)
    if beyond == "holds" or "refuted" in tests:
        return None
    if set(tests) == {"holds"}:
        return "uninformative", f"{twin} gives the same, and the model is not clearly 15% beyond it"
    return "not shown", f"{_LACKS['power']} (to tell the model from {twin})"
