"""Every criterion is true on the published figures, and false on figures that deny its claim."""

import json
import re
import runpy
from pathlib import Path

import pytest

from opclaims.catalog import registry
from opclaims.cli import listing
from opclaims.figures import leaves
from opclaims.judging.claims import claims_in
from opclaims.judging.criteria import Inconclusive
from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.judging.views import Figures
from opclaims.papers.nli.terms import PHI3, QWEN2, QWEN3_SMALL
from opclaims.records import published
from pytest_opclaims import all_exceed, exceeds

PAPERS = [paper for paper in registry.papers() if paper.name in ("operators", "nli")]
PAPER_OF = {claim: paper for paper in PAPERS for claim in claims_in(paper.claims)}
CLAIMS = list(PAPER_OF)
DOMAINS = [domain for paper in PAPERS for domain in paper.shipped]
ROOT = Path(__file__).parents[2]
# The papers pool these over their models. What they print for a single model refutes them there.
FALSE_FOR_ONE_MODEL = {"nli-contamination-sparse": (PHI3, QWEN2)}
# Their published figures are pooled over models, and so say nothing of the one model that the claim is about.
ONLY_POOLED = {"nli-cosine-models"}


def read_examples():
    names, found = {}, {}
    for line in Path(__file__).with_name("examples.txt").read_text().splitlines():
        if " = " in line:
            names[line.split(" = ")[0]] = line.split(" = ")[1]
        elif "|" in line and not line.startswith("#"):
            for name in reversed(names):
                line = line.replace(name, names[name])
            id, support, denials = line.split("|")
            found[id.strip()] = support, denials.split(";")
    return found


EXAMPLES = read_examples()


def assignments(text):
    for figure in text.split():
        if choice := re.search(r"\{(.*?)\}", figure):
            yield from assignments(" ".join(figure.replace(choice[0], name, 1) for name in choice[1].split(",")))
        else:
            yield re.fullmatch(r"(?:(\w+):)?(\w+)(?:@([\w-]+))?\.(.+)=(.+)", figure).groups()


def judged(claim, model, domain, support="", denial=""):
    def fetch(source):
        model, experiment, grid = source.model, source.experiment.name, source.domain.name
        summary = {} if claim.id in ONLY_POOLED else published.summary(model, experiment, grid)
        for text, put in ((support, dict.setdefault), (denial, dict.__setitem__)):
            for only, name, where, path, value in assignments(text):
                if (name, where or domain.name) == (experiment, grid) and (only or "") in model:
                    *parents, last = path.split(".")
                    level = summary
                    for parent in parents:
                        level = level.setdefault(parent, {})
                    put(level, last, json.loads(value))
        return summary

    return judge(claim, Tables(fetch, domain, claim.across or model))


def cases(claim):
    """Each (model, domain, verdict) on which the figures are enough for a verdict."""
    models = claim.across[:1] or claim.about or PAPER_OF[claim].models
    for model in (model for model in models if model not in claim.not_about):
        for domain in filter(claim.domains.admit, DOMAINS):
            verdict = judged(claim, model, domain, EXAMPLES[claim.id][0])
            if verdict.outcome != "inconclusive" and "MissingFigureError" not in verdict.reason:
                yield model, domain, verdict.outcome


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.key)
def test_it_holds_on_the_published_figures_unless_the_authors_own_data_break_it(claim):
    found, broken = list(cases(claim)), claim.broken_on + FALSE_FOR_ONE_MODEL.get(claim.id, ())
    assert found
    assert [verdict for _, _, verdict in found] == ["refuted" if model in broken else "holds" for model, _, _ in found]


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.key)
def test_each_of_its_asserts_fails_on_figures_that_deny_it(claim):
    (support, denials), found = EXAMPLES[claim.id], list(cases(claim))
    model, domain, verdict = next((case for case in found if case[2] == "holds"), found[0])
    judgements = [judged(claim, model, domain, support, denial) for denial in denials]
    assert [judgement.outcome for judgement in judgements] == ["refuted"] * len(denials)
    if verdict == "holds" and claim.id != "op-animals-nulls":  # its asserts are those of two other claims
        assert {judgement.reason for judgement in judgements} == set(claim.wording.asserts.values())


def named(id):
    return next(claim for claim in CLAIMS if claim.id == id)


@pytest.mark.parametrize(
    ("id", "figures", "reason"),
    [
        (
            "op-swap-flips",
            "swap.guard.{operands,operators}=5 swap.guard.kept=119 swap.guard.total=240",
            "keeps 119 of 240",
        ),
        ("op-swap-flips", "swap.guard.{operands,operators,kept,total}=5 swap.{flipped_,}pairs=18", "empties a pair"),
        ("op-swap-flips", "swap.guard.{operands,operators,kept,total}=2", "needs 3 operators"),
        ("op-null-perm-operand", "permuted.contrast.high=9", "twice as wide"),
        ("op-null-perm-operand", "swap.contrast.low=-1", "no effect"),
        ("op-composed-vs-donor", "composition.donor.says_target=0.09", "under 10%"),
        ("op-composed-vs-donor", "composition.composed_minus_donor.high=0.3", "twice as wide"),
    ],
)
def test_less_data_or_a_failed_precondition_is_inconclusive(id, figures, reason):
    judgement = judged(named(id), QWEN3_SMALL, DOMAINS[0], EXAMPLES[id][0], figures)
    assert judgement.outcome == "inconclusive"
    assert reason in judgement.reason


def test_a_ranking_within_noise_is_inconclusive_unless_another_is_clearly_wrong():
    def around(mean):
        return Figures(lambda: {"mean": mean, "low": mean - 0.1, "high": mean + 0.1}, lambda *_: None)

    assert exceeds(around(1.2), around(1.0))
    with pytest.raises(Inconclusive):
        all_exceed([around(1.1)], [around(1.0), around(0.2)])
    assert not all_exceed([around(1.1)], [around(1.0), around(2.0)])


def test_a_check_that_fails_while_measuring_is_not_a_refutation():
    def measure(source):
        raise AssertionError("inside a library")

    with pytest.raises(AssertionError, match="inside a library"):
        judge(named("op-swap-flips"), Tables(measure, DOMAINS[0], "model"))


def test_a_published_figure_is_missed_past_its_tolerance():
    summary = published.summary(QWEN3_SMALL, "swap", "countries")
    summary["contrast"]["mean"] += 2
    summary["contrast"]["low"] += 1
    found = published.reproduce(summary, published.figures(QWEN3_SMALL, "swap", "countries"))
    assert [entry["figure"] for entry in found if not entry["reproduced"]] == ["contrast.mean"]


@pytest.mark.parametrize("domain", DOMAINS, ids=lambda domain: domain.name)
def test_each_published_figure_is_one_that_its_experiment_measures(domain):
    for experiment in registry.experiments():
        if figures := published.figures(QWEN3_SMALL, experiment, domain.name):
            recorded = ROOT.glob(f"snapshots/*/*/{domain.name}/{experiment}.json")
            ours = {path for file in recorded for path, _ in leaves(json.loads(file.read_text())["summary"])}
            assert {figure.path for figure in figures} <= ours, experiment


def test_every_claim_of_the_papers_is_a_test_or_has_a_reason():
    ledger = set(Path(__file__).with_name("claim_ids.txt").read_text().split())
    assert ledger == {claim.id for claim in CLAIMS if not claim.control_of} | listing.not_tests().keys()


def test_every_control_is_tied_to_a_claim():
    assert {id for claim in CLAIMS for id in claim.control_of} <= {claim.id for claim in CLAIMS if not claim.control_of}


def test_the_docs_table_is_the_claims_own():
    assert listing.markdown() in (ROOT / "docs" / "claims.md").read_text(), "run: make docs"


def test_the_findings_agree_with_the_snapshots():
    for path, text in runpy.run_path(str(ROOT / "docs" / "make_findings.py"))["pages"]().items():
        assert path.read_text() == text, "run: make docs"
