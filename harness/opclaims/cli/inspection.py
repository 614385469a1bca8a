"""`opclaims check`: what a run would be able to measure, and what it would cost."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import cast

from opclaims.catalog.experiments import resolved
from opclaims.cli.listing import known_claims
from opclaims.engine import devices
from opclaims.engine.architecture import INSEPARABLE, NO_LENS
from opclaims.engine.budget import WORKING_BYTES
from opclaims.errors import OpclaimsError
from opclaims.figures import counted
from opclaims.results.forecast import Forecast, duration
from opclaims.results.sources import SavedModel
from opclaims.results.study import Study
from opclaims.runs.checks import Check, checks_of
from opclaims.runs.plan import Plan


def inspect(plan: Plan, say: Callable[[str], None]) -> bool:
    """Whether everything can be measured."""
    found = plan.preflight(plan.studies)
    for line in found:
        say(line)
    ready = [at for at in plan.studies if not any(f" {at.choice.name}: " in line for line in found)]
    sound = ready == plan.studies
    for study in ready:
        try:
            for line in _lines(study, plan):
                say(line)
        except OpclaimsError as error:
            say(f"cannot measure {study.choice.name}: {error}")
            sound = False
        study.release()
    return sound


def _lines(study: Study, plan: Plan) -> Iterator[str]:
    source, model = cast(SavedModel, study.source), study.subject.model
    device, dtype = source.device_and_dtype
    yield f"{study.choice.name}: {model.depth} layers of width {model.width}, {dtype} on {device}, {study.scale} scale"
    yield f"  its executor is {source.executor}"
    yield from [f"  {INSEPARABLE}"] * (not model.separable)
    yield from [f"  {NO_LENS}"] * (not model.architecture.has_lens)
    checks: dict[str, list[Check]] = defaultdict(list)
    domains = {at.folder: (paper, at) for paper, own in plan.domains.items() for at in own if not at.reserve_for}
    for check in (check for claim in known_claims() for check in checks_of(claim, plan) if check.study is study):
        checks[check.domain.folder].append(check)
        domains.setdefault(check.domain.folder, (check.paper, check.domain))
    forecast, seconds = Forecast(study, plan.files), 0.0
    for folder, (paper, whole) in domains.items():
        domain, claims = whole.at_scale(study.scale), sum(check.kind == "claim" for check in checks[folder])
        experiments = list(dict.fromkeys(check.experiment for check in checks[folder] if check.experiment))
        yield f"  {domain.name}: {counted(claims, 'claim')}, {counted(len(experiments), 'experiment')}"
        yield from (
            f"    {line}" for line in [domain.stimuli.outline(), *domain.stimuli.diagnosis(study.subject.tokenizer)]
        )
        if paper.forecast:
            cost = resolved(paper.forecast)(forecast, experiments, domain)
            seconds += cost.seconds
            yield from (f"    {remark}" for remark in cost.remarks)
        else:
            yield "    its time is not estimated"
    weights = devices.weight_bytes(source.checkpoint, dtype)
    needed, present = weights + WORKING_BYTES, devices.memory_bytes(device)
    yield f"  memory: about {needed / 1e9:.1f} GB, weights {weights / 1e9:.1f}; {device} has {present / 1e9:.0f}"
    yield f"  disk: up to {plan.storage(study) / 1e9:.1f} GB in the cache"
    bound = "about" if model.executor == "tree" else "plain hooks share no work, so well over"
    yield f"  time, with nothing cached: {bound} {duration(seconds)}"
