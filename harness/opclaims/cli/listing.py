"""The table of claims, made from the claims themselves."""

from opclaims.catalog import registry
from opclaims.judging.claims import Claim, claims_in
from opclaims.judging.findings import Finding, findings_in


def known_claims() -> list[Claim]:
    return [claim for paper in registry.papers() for claim in claims_in(paper.claims)]


def known_findings() -> list[Finding]:
    return [finding for paper in registry.papers() for finding in findings_in(paper.claims)]


def not_tests() -> dict[str, str]:
    return {name: reason for paper in registry.papers() for name, reason in paper.untested.items()}


def text() -> str:
    rows = [(finding.id, f"{finding.statement} (finding)") for finding in known_findings()]
    rows += [(claim.id, claim.statement + remarks(claim)) for claim in known_claims()]
    rows += [(name, f"Not a test. {reason}") for name, reason in not_tests().items()]
    width = max(len(name) for name, _ in rows)
    return "\n".join(f"{name:{width}}  {statement}" for name, statement in rows)


def markdown() -> str:
    lines = ["| id | section | claim | criterion | control |", "|---|---|---|---|---|"]
    for claim in known_claims():
        controls = dict.fromkeys(f"`{other.id}`" for other in known_claims() if claim.id in other.control_of)
        criterion = "<br>".join(f"`{source}`" for source in claim.wording.asserts.values()).replace("|", r"\|")
        cells = [f"`{claim.id}`", claim.section, claim.statement + remarks(claim), criterion, ", ".join(controls)]
        lines.append(f"| {' | '.join(cells)} |")
    lines += [f"| `{name}` | | Not a test. {reason} | | |" for name, reason in not_tests().items()]
    return "\n".join(lines)


def remarks(claim: Claim) -> str:
    def short(models: tuple[str, ...]) -> str:
        return ", ".join(model.partition("/")[2] for model in models)

    possible = {
        "headline": claim.headline,
        f"with -m {claim.slow}": claim.slow,
        "control": claim.control_of,
        "a description, judged on the paper's models only": claim.description,
        f"counts once with {claim.repeats}": claim.repeats,
        f"on {short(claim.about)}": claim.about,
        f"not on {short(claim.not_about)}": claim.not_about,
        f"across {short(claim.across)}": claim.across,
        f"the authors' data refute it on {short(claim.broken_on)}": claim.broken_on,
    }
    applying = [remark for remark, applies in possible.items() if applies]
    return f" ({'; '.join(applying)})" if applying else ""
