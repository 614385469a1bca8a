"""A claim's entry in results.json."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from opclaims.catalog import registry
from opclaims.figures import rounded
from opclaims.judging.judge import Verdict
from opclaims.records import published
from opclaims.records.results_file import Entry
from opclaims.runs.checks import Check
from opclaims.runs.plan import Plan


def claim_entry(check: Check, verdict: Verdict, controls: Sequence[Check], plan: Plan) -> Entry:
    """On a model that is not the paper's, the published figures shown are those of the paper's first model."""
    claim = check.claim
    entry: Entry = {
        **reference(check),
        "paper": check.paper.name,
        "statement": claim.statement,
        "headline": claim.headline,
        "control_of": list(claim.control_of),
        "controls": list(map(reference, controls)),
        "uses_weights": claim.uses_weights,
        "scale": str(check.study.scale),
        "verdict": verdict.outcome,
        "reason": verdict.reason,
        "recorded": False,
        "cells": verdict.cells,
        "measured": {},
        "published": {},
        "published_for": None,
    }
    for ((model, domain, experiment), place), value in verdict.figures.items():
        where = [model.partition("/")[2]] * bool(claim.across) + [domain.name] * (domain.folder != check.domain.folder)
        name = ".".join([*where, experiment.name, *place])
        entry["measured"][name] = rounded(value)
        if (paper := registry.paper_of(experiment.name)) and paper.models:
            stands_for = plan.study_named(model).choice.stands_for
            theirs = stands_for if stands_for and stands_for in paper.models else paper.models[0]
            counterpart = paper.shipped[0].name if paper.replication else domain.name
            figures: Any = published.summary(theirs, experiment.name, counterpart)
            if (figure := reduce(lambda level, key: level.get(key, {}), place, figures)) != {}:
                entry["published"][name], entry["published_for"] = figure, check.models if claim.across else theirs
    return entry


def reference(check: Check) -> Entry:
    return {"id": check.claim.id, "model": check.models, "domain": check.domain.name}
