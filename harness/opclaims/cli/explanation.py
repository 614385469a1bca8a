"""`opclaims explain`: one finding or claim in words, with what a run found."""

import difflib
import textwrap
from collections.abc import Iterable, Iterator

from opclaims.catalog.experiments import departures
from opclaims.cli.listing import known_claims, known_findings, not_tests, remarks
from opclaims.errors import OpclaimsError
from opclaims.figures import percent
from opclaims.judging.findings import On
from opclaims.records.results_file import Entry, Results
from opclaims.records.verdicts import controls_of, figure_phrase, finding_lines, verdict_lines, verdict_phrase
from opclaims.report.terminal import WIDTH


def explain(id: str, results: Results | None) -> str:
    lines = [*_declared(id), *(_found(id, results) if results else ())]
    if not lines:
        ran = (entry["id"] for name in ("claims", "findings") for entry in (results[name] if results else ()))
        near = difflib.get_close_matches(id, {*ran, *(each.id for each in (*known_claims(), *known_findings()))})
        hint = f"did you mean {' or '.join(near)}?" if near else "`opclaims list` gives them all"
        raise OpclaimsError(f"there is no finding or claim {id!r}; {hint}")
    return "\n".join(map(_wrapped, lines))


def _wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    return textwrap.fill(line, WIDTH, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


def _declared(id: str) -> Iterator[str]:
    for finding in (each for each in known_findings() if each.id == id):
        yield f"{id}, a finding{_where(finding.section)}: {finding.statement}"
        for role, tests in (("decided by", finding.decided_by), ("a caveat if refuted", finding.caveats)):
            yield from (f"  {role}: {_statement(test)}" for test in tests)
        if finding.twin:
            yield "  It is uninformative if an untrained network, or a sum of random word vectors, gives the same."
        yield from _departures(map(_id, finding.decided_by))
    for claim in (each for each in known_claims() if each.id == id):
        yield f"{id}{_where(claim.section)}: {claim.statement}{remarks(claim)}"
        yield from (f"  needs: {criterion}" for criterion in claim.wording.asserts.values())
    yield from _departures([id])
    for finding in known_findings():
        if id in map(_id, finding.decided_by):
            yield f"  decides {finding.id}: {finding.statement}"
    yield from (f"  control: {each.id}: {each.statement}" for each in known_claims() if id in each.control_of)
    if id in not_tests():
        yield f"{id} is not a test. {not_tests()[id]}"


def _departures(ids: Iterable[str]) -> Iterator[str]:
    wanted = set(ids)
    read = (experiment for claim in known_claims() if claim.id in wanted for experiment, _ in claim.tables)
    return (f"  unlike the paper: {departure}" for departure in departures(read))


def _where(section: str) -> str:
    return f" (the paper's {section})" if section else ""


def _id(test: str | On) -> str:
    return test if isinstance(test, str) else test.id


def _statement(test: str | On) -> str:
    claims = (claim for claim in known_claims() if claim.id == _id(test))
    statement = next((claim.statement + " (On the paper's models only.)" * claim.description for claim in claims), "")
    return f"{test}: {statement}" if isinstance(test, str) else f"{test.id} on {test.domain}: {statement}"


def _found(id: str, results: Results) -> Iterator[str]:
    claims = results["claims"]
    for entry in (entry for entry in results["findings"] if entry["id"] == id):
        yield from ("", f"On {entry['model']}: {entry['outcome']}", *(f"  {line}" for line in finding_lines(entry)))
        for title, tests in {"": entry["tests"], **{f"{twin}, ": own for twin, own in entry["twins"].items()}}.items():
            for test in tests:
                yield from _verdict(test, f"{title}{test['id']} on {test['domain']}: {test['verdict']}", "  ")
    for entry in (entry for entry in claims if entry["id"] == id):
        yield ""
        yield from _verdict(entry, f"On {entry['model']}, {entry['domain']}: {verdict_phrase(entry, claims)}", "")
        for control in controls_of(entry, claims):
            yield from _verdict(control, f"control {control['id']} on {control['domain']}: {control['verdict']}", "  ")


def _verdict(entry: Entry, heading: str, indent: str) -> Iterator[str]:
    yield indent + heading + ("" if entry["support"] is None else f" (support {percent(entry['support'])})")
    yield from (f"{indent}  {line}" for line in verdict_lines(entry))
    for name in entry["measured"]:
        yield f"{indent}  {entry['words'].get(name, name)}: {figure_phrase(entry, name)}"
