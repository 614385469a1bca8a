"""Run a claim's function on its tables, and say what it found."""

import linecache
import traceback
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from opclaims.errors import Unmeasurable, first_line
from opclaims.judging.claims import Claim
from opclaims.judging.criteria import Inconclusive
from opclaims.judging.tables import Source, Tables
from opclaims.judging.views import Place

Outcome = Literal["holds", "refuted", "inconclusive", "error"]


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str = ""  # the criterion that failed, the precondition, or the mistake in the claim
    figures: Mapping[tuple[Source, Place], Any] = {}  # those that were read
    cells: dict[str, int] | None = None  # what was kept, in the smallest of the domain's tables that were read


def judge(claim: Claim, tables: Tables, given: Mapping[str, Any] | None = None) -> Verdict:
    """`given` are arguments that are already made. An error in measuring is raised; one in the claim is the verdict."""
    outcome, reason = _run(claim, tables, given or {})
    if isinstance(tables.failure, Unmeasurable):
        outcome, reason = "inconclusive", str(tables.failure)
    elif tables.failure:
        raise tables.failure
    found = {source: source.experiment.evidence(summary) for source, summary in tables.summaries.items()}
    if outcome == "holds" and (gaps := [each.incomplete for each in found.values() if each and each.incomplete]):
        outcome, reason = "inconclusive", gaps[0]
    own = [each[:2] for source, each in found.items() if each and source.domain.folder == tables.domain.folder]
    cells = dict(zip(("kept", "total"), min(own), strict=True)) if own else None
    return Verdict(outcome, reason, tables.figures, cells)


def _run(claim: Claim, tables: Tables, given: Mapping[str, Any]) -> tuple[Outcome, str]:
    arguments = {name: given[name] if name in given else tables.argument(name) for name in claim.parameters}
    try:
        returned: object = claim.function(**arguments)  # type: ignore[func-returns-value]
    except Inconclusive as reason:
        return "inconclusive", str(reason)
    except AssertionError as failure:
        return "refuted", _unmet(claim, failure)
    except Exception as mistake:
        lines = [at.lineno for at in traceback.extract_tb(mistake.__traceback__) if at.filename == str(claim.file)]
        place = ", line ".join(map(str, [claim.file, *lines[-1:]]))
        return "error", f"{place}: {first_line(mistake)} ({type(mistake).__name__})"
    if returned is not None:  # a condition, or a generator whose asserts never ran
        return (
            "error",
            f"{claim.file}: {claim.function.__name__} returns a value, and only an assert can refute a claim",
        )
    return "holds", ""


def _unmet(claim: Claim, failure: AssertionError) -> str:
    *_, (frame, line) = traceback.walk_tb(failure.__traceback__)
    own = claim.wording.asserts if frame.f_code.co_filename == str(claim.file) else {}
    source = linecache.getline(frame.f_code.co_filename, line).strip()
    return next((criterion for lines, criterion in own.items() if line in lines), source)
