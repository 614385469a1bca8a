"""The one rule: run a claim's function on each replicate of its tables, and count."""

import linecache
import traceback
from collections import Counter
from collections.abc import Mapping
from types import FrameType
from typing import Any, Literal, NamedTuple

from opclaims.errors import Unmeasurable, first_line
from opclaims.judging.claims import Claim
from opclaims.judging.criteria import Inconclusive, TooLittleData
from opclaims.judging.tables import Source, Tables
from opclaims.judging.tracing import Test
from opclaims.kinds import REPLICATES, Figure
from opclaims.summaries import Place

DECISIVE = 0.95  # the share of replicates that must agree

Outcome = Literal["holds", "refuted", "inconclusive", "described", "error"]
Lack = Literal["skill", "power", ""]


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str = ""  # the criterion that failed, why it is inconclusive, or the mistake in the claim
    lacks: Lack = ""  # if inconclusive: whether the model is unable, or the data are too few
    support: float | None = None  # the share of replicates in which it is true. None if a precondition is unmet
    against: float | None = None  # the share in which it is false; in the rest a precondition is unmet
    figures: Mapping[tuple[Source, Place], Figure] = {}  # those that were read
    sources: tuple[Source, ...] = ()
    cells: dict[str, int] | None = None  # what was kept, in the smallest of the domain's tables that were read
    tests: tuple[Test, ...] = ()  # the criterion's comparisons, on the measured values

    @property
    def shares(self) -> dict[str, float]:
        return {"true": self.support or 0.0, "false": self.against or 0.0}


def judge(claim: Claim, tables: Tables, given: Mapping[str, Any] | None = None, describe: bool = False) -> Verdict:
    """`given` are arguments that are already made. An error in measuring is raised; one in the claim is the verdict.

    With `describe` the figures are read, and no verdict is drawn from them.
    """
    verdict = _decided(claim, tables, given or {}, describe)
    if isinstance(tables.failure, Unmeasurable):
        verdict = Verdict("described" if describe else "inconclusive", str(tables.failure))
    elif tables.failure:
        raise tables.failure
    found = {source: source.experiment.evidence(each.summary) for source, each in tables.fetched.items()}
    gaps = [each.incomplete for each in found.values() if each and each.incomplete]
    if verdict.outcome == "holds" and gaps:
        verdict = verdict._replace(outcome="inconclusive", reason=gaps[0], lacks="power")
    own = [each[:2] for source, each in found.items() if each and source.domain.folder == tables.domain.folder]
    cells = dict(zip(("kept", "total"), min(own), strict=True)) if own else None
    return verdict._replace(figures=tables.figures, sources=tuple(tables.fetched), cells=cells)


def _decided(claim: Claim, tables: Tables, given: Mapping[str, Any], describe: bool) -> Verdict:
    if early := tables.uncertain():
        return Verdict("error", f"{claim.file}: a fixture reads {early}, which freezes it; read it in the claim")
    try:
        arguments = {name: given[name] if name in given else tables.argument(name) for name in claim.parameters}
    except KeyError as name:
        return Verdict("error", f"{claim.file}: {claim.id} takes {name}, which is no table")
    measured = _once(claim, arguments)
    if describe and measured.outcome != "error":
        return Verdict("described", measured.reason if measured.outcome == "inconclusive" else "")
    if measured.outcome in ("error", "inconclusive"):
        return measured
    runs = [measured]
    if tables.uncertain():
        runs = [_once(claim, arguments, replicate=True) for _ in tables.replicates()]
    mistake = next((run for run in runs if run.outcome == "error"), None)
    return mistake or _counted(runs)._replace(tests=_compared(claim, tables, arguments))


def _compared(claim: Claim, tables: Tables, arguments: Mapping[str, Any]) -> tuple[Test, ...]:
    """Those that are made for an assert, and not for a precondition. None, if the claim needs plain numbers."""
    tests: list[Test] = []

    def note(test: Test, frame: FrameType) -> None:
        lines = [line for at, line in traceback.walk_stack(frame) if at.f_code.co_filename == str(claim.file)]
        if any(line in span for line in lines for span in claim.wording.asserts):
            tests.append(test)

    with tables.traced(note):
        return () if _once(claim, arguments).outcome == "error" else tuple(tests)


def _counted(runs: list[Verdict]) -> Verdict:
    def commonest(outcome: Outcome) -> str:
        return Counter(run.reason for run in runs if run.outcome == outcome).most_common(1)[0][0]

    counts = Counter(run.outcome for run in runs)
    support, against = (counts[outcome] / len(runs) for outcome in ("holds", "refuted"))
    if support >= DECISIVE:
        return Verdict("holds", "", "", support, against)
    if against >= DECISIVE:
        return Verdict("refuted", commonest("refuted"), "", support, against)
    reason = f"it is true in {counts['holds']} of {REPLICATES} replicates, so the items are too few to decide"
    if counts["inconclusive"] > min(counts["holds"], counts["refuted"]):
        reason = f"the items are too few to rule out that {commonest('inconclusive')}"
    return Verdict("inconclusive", reason, "power", support, against)


def _once(claim: Claim, arguments: Mapping[str, Any], replicate: bool = False) -> Verdict:
    try:
        returned: object = claim.function(**arguments)
    except Inconclusive as unmet:
        return Verdict("inconclusive", str(unmet), "power" if isinstance(unmet, TooLittleData) else "skill")
    except AssertionError as failure:
        return Verdict("refuted", _unmet(claim, failure))
    except Exception as mistake:
        if replicate and isinstance(mistake, ZeroDivisionError):
            return Verdict("inconclusive", "a figure that it divides by is zero", "power")
        lines = [at.lineno for at in traceback.extract_tb(mistake.__traceback__) if at.filename == str(claim.file)]
        place = ", line ".join(map(str, [claim.file, *lines[-1:]]))
        return Verdict("error", f"{place}: {first_line(mistake)} ({type(mistake).__name__})")
    if returned is not None:  # a condition, or a generator whose asserts never ran
        name = claim.function.__name__
        return Verdict("error", f"{claim.file}: {name} returns a value, and only an assert can refute a claim")
    return Verdict("holds")


def _unmet(claim: Claim, failure: AssertionError) -> str:
    *_, (frame, line) = traceback.walk_tb(failure.__traceback__)
    own = claim.wording.asserts if frame.f_code.co_filename == str(claim.file) else {}
    source = linecache.getline(frame.f_code.co_filename, line).strip()
    return next((criterion for lines, criterion in own.items() if line in lines), source)
