"""Mistakes in a claim's declaration, which would otherwise make it vanish from a run."""

from collections.abc import Iterator
from pathlib import Path

from opclaims.catalog import registry
from opclaims.judging.claims import Claim
from opclaims.judging.findings import Finding, On
from opclaims.runs.checks import markers
from opclaims.runs.plan import Plan
from opclaims.stimuli.base import Stimuli


def mistakes(claim: Claim, plan: Plan, project: Path) -> Iterator[str]:
    models, domains = registry.paper_models(), claim.domains
    for model in {*claim.about, *claim.not_about, *claim.across, *claim.broken_on} - set(models):
        yield f"{model!r} is no model of a paper; those are {', '.join(models)}"
    if claim.slow and claim.slow not in markers():
        yield f"no paper has the slow marker {claim.slow!r}"
    known = _known(plan)
    if isinstance(claim, Finding):
        if claim.twin and not claim.parameters:
            yield "a finding with a twin takes tables, and returns the size of what it finds"
        shipped = {domain.name for domain in registry.shipped_domains()}
        for name in {test.domain for test in claim.decided_by + claim.caveats if isinstance(test, On)} - shipped:
            yield f"{name!r} is no shipped domain"
    if not (of_kind := {name: stimuli for name, stimuli in known.items() if domains.is_of_kind(stimuli)}):
        yield f"no domain is of the kind {domains.kind!r}"
        return
    features = {feature for stimuli in of_kind.values() for feature in stimuli.features}
    own = claim.own_experiments
    for need in {*domains.needs, *(need for experiment in own for need in experiment.needs)} - features:
        yield f"{need!r} is no feature of its stimuli; those are: {', '.join(sorted(features)) or 'none'}"
    for experiment in own:
        if not any(isinstance(stimuli, experiment.on) for stimuli in of_kind.values()):
            yield f"{experiment.name} needs {experiment.wants}, which the claim's domains are not"
    for name in {*domains.names, *domains.without} - of_kind.keys():
        if name in known:
            yield f"the domain {name!r} is not of the kind {domains.kind!r}"
        elif not _is_a_file(name, project):
            yield f"{name!r} is no file of this project, nor a domain of this run: {', '.join(of_kind)}"


def awaited(claim: Claim, plan: Plan) -> list[str]:
    """The user's own domains that it names, and that this run was not given."""
    return [name for name in claim.domains.names if name not in _known(plan)]


def _known(plan: Plan) -> dict[str, Stimuli]:
    return {domain.name: domain.stimuli for domain in [*registry.shipped_domains(), *plan.all_domains]}


def _is_a_file(name: str, project: Path) -> bool:
    """A project may run its files one at a time. NLI pairs under a prompt of their own are named after both."""
    paths = (path for root in {project, Path.cwd()} for depth in (1, 2, 3) for path in root.glob("/".join("*" * depth)))
    return any(path.stem == name.rpartition("+")[2] for path in paths)
