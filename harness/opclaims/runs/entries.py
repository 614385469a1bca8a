"""The entries of claims and findings in results.json."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opclaims.catalog.experiments import departures
from opclaims.figures import rounded
from opclaims.judging.criteria import NEGLIGIBLE
from opclaims.judging.findings import Conclusion, Judged
from opclaims.judging.judge import Verdict
from opclaims.judging.tables import Source
from opclaims.judging.tracing import Side, Test
from opclaims.kinds import Figure
from opclaims.records import published
from opclaims.records.results_file import Entry
from opclaims.runs.checks import Check
from opclaims.runs.plan import Plan
from opclaims.summaries import Place
from opclaims.twins import Twin


def claim_entry(check: Check, verdict: Verdict, controls: Sequence[Check], plan: Plan) -> Entry:
    claim = check.claim
    return {
        **_about(check),
        "criterion": list(claim.wording.asserts.values()),
        "headline": claim.headline,
        "control_of": list(claim.control_of),
        "controls": list(map(reference, controls)),
        "repeats": claim.repeats,
        "uses_weights": claim.uses_weights,
        **_verdict(check, check.domain.name, verdict, plan),
    }


def finding_entry(check: Check, conclusion: Conclusion, plan: Plan) -> Entry:
    def tests(judged: list[Judged]) -> list[Entry]:
        return [
            {**at.test._asdict(), "statement": at.statement, **_verdict(check, at.test.domain, at.verdict, plan)}
            for at in judged
        ]

    return {
        **_about(check),
        **conclusion.in_words(),
        "tests": tests(conclusion.deciding + conclusion.caveats),
        "twins": {str(twin): tests(own) for twin, own in conclusion.twins.items()},
    }


def reference(check: Check) -> Entry:
    return {"id": check.claim.id, "model": check.models, "domain": check.domain.name}


def _about(check: Check) -> Entry:
    details = {"paper": check.paper.name, "statement": check.claim.statement, "scale": str(check.study.scale)}
    return reference(check) | details | {"recorded": False}


def _verdict(check: Check, domain: str, verdict: Verdict, plan: Plan) -> Entry:
    entry: Entry = {
        "verdict": verdict.outcome,
        "reason": verdict.reason,
        "lacks": verdict.lacks,
        "support": rounded(verdict.support),
        "cells": verdict.cells,
        "departures": departures(source.experiment for source in verdict.sources),
        "published_for": None,
        **{name: {} for name in ("measured", "words", "intervals", "published", "sizes")},
    }
    names: dict[tuple[Source, Place], str] = {}
    several = len({source.model for source in verdict.sources}) > 1
    for (source, place), figure in verdict.figures.items():
        where = source.where(domain, several)
        name = names[source, place] = ".".join([*where, source.experiment.name, *place])
        entry["measured"][name], entry["words"][name] = rounded(figure.value), ", ".join([*where, figure.words])
        if figure.interval:
            entry["intervals"][name] = rounded(list(figure.interval))
        if not isinstance(source.model, Twin) and (found := _published(source, place, plan)):
            entry["published"][name], entry["published_for"] = found[1], check.models if check.is_across else found[0]
            if figure.kind.unit_free and isinstance(found[1], int | float):
                entry["sizes"][name] = _size(figure, found[1])
    own = (source for source in verdict.sources if not isinstance(source.model, Twin))
    entry["tables"] = [{"model": at.model, "domain": at.domain.name, "experiment": at.experiment.name} for at in own]
    return entry | {"comparisons": [_comparison(test, names) for test in verdict.tests]}


def _comparison(test: Test, names: Mapping[tuple[Source, Place], str]) -> Entry:
    def side(own: Side) -> Entry:
        """A replicate may have divided by zero."""
        interval = own.interval if np.isfinite(own.draws).all() else None
        return {"words": own.words, "value": rounded(own.value), "interval": interval and rounded(list(interval))}

    return {
        "figure": side(test.figure),
        "relation": test.relation,
        "threshold": side(test.threshold) | {"words": test.threshold.words and test.threshold.phrase},
        "distance": side(test.distance),
        "met": bool(test.passes[0]),
        "support": rounded(float(test.passes.mean())),
        "reads": list(dict.fromkeys(names[at] for at in test.figure.origins if at in names)),
    }


def _published(source: Source, place: Place, plan: Plan) -> tuple[str, Any] | None:
    """Whose figure it is, and its value."""
    stands_for = plan.study_named(source.model).choice.stands_for
    theirs, figures = published.beside(stands_for, source.experiment.name, source.domain.name)
    return (theirs, figures[name].value) if (name := ".".join(place)) in figures else None


def _size(figure: Figure, theirs: float) -> str:
    """In line if it is within 15% of the paper's, or if its interval holds the paper's."""
    low, high = figure.interval or (figure.value, figure.value)
    if abs(figure.value - theirs) <= NEGLIGIBLE * abs(theirs) or low <= theirs <= high:
        return "in line"
    return "smaller" if figure.value < theirs else "larger"
