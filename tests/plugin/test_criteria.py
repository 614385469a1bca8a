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
from opclaims.judging.findings import findings_in
from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.papers.nli.terms import PHI3, QWEN2, QWEN3_SMALL
from opclaims.papers.operators.terms import MODELS
from opclaims.records import published
from opclaims.summaries import Found
from opclaims.terms import Scale
from published_figures import published_summary

PAPERS = [paper for paper in registry.papers() if paper.name in ("operators", "nli")]
PAPER_OF = {claim: paper for paper in PAPERS for claim in claims_in(paper.claims)}
CLAIMS = list(PAPER_OF)
FINDINGS = [finding for paper in PAPERS for finding in findings_in(paper.claims)]
DOMAINS = [domain for paper in PAPERS for domain in paper.shipped]
ROOT = Path(__file__).parents[2]
# Their published figures are pooled over models, and so say nothing of the one model that the claim is about.
ONLY_POOLED = {"nli-cosine-models"}
# Measured only where a model can be steered, and in no snapshot of such a model. The planted steering test reads it.
UNRECORDED = {"contamination": {"forward.label_gap"}}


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
        listed_under = source.domain.reserve_for or grid
        summary = {} if claim.id in ONLY_POOLED else published_summary(model, experiment, listed_under)
        for text, put in ((support, dict.setdefault), (denial, dict.__setitem__)):
            for only, name, where, path, value in assignments(text):
                if (name, where or domain.name) == (experiment, grid) and (only or "") in model:
                    *parents, last = path.split(".")
                    level = summary
                    for parent in parents:
                        level = level.setdefault(parent, {})
                    put(level, last, json.loads(value))
        return Found.of(summary, experiment)

    return judge(claim, Tables(fetch, domain, claim.across or model))


def cases(claim):
    """Each (model, domain, verdict) on which the figures are enough for a verdict."""
    models = claim.across[:1] or claim.about or PAPER_OF[claim].models
    for model in (model for model in models if model not in claim.not_about):
        for domain in filter(claim.suits, DOMAINS):
            verdict = judged(claim, model, domain, EXAMPLES[claim.id][0])
            if verdict.outcome != "inconclusive" and "MissingFigureError" not in verdict.reason:
                yield model, domain, verdict.outcome


def named(id):
    return next(claim for claim in CLAIMS if claim.id == id)


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.key)
def test_it_holds_on_the_published_figures_unless_the_authors_own_data_break_it(claim):
    found = [(model, verdict) for model, _, verdict in cases(claim)]
    assert found
    assert found == [(model, "refuted" if model in claim.broken_on else "holds") for model, _ in found]
    assert any(verdict == "refuted" for _, verdict in found) == bool(claim.broken_on)


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.key)
def test_each_of_its_asserts_fails_on_figures_that_deny_it(claim):
    (support, denials), found = EXAMPLES[claim.id], list(cases(claim))
    model, domain, _ = next((case for case in found if case[2] == "holds"), found[0])
    verdicts = [judged(claim, model, domain, support, denial) for denial in denials]
    assert [verdict.outcome for verdict in verdicts] == ["refuted"] * len(denials)
    assert {verdict.reason for verdict in verdicts} == set(claim.wording.asserts.values())


def test_every_example_is_of_a_claim():
    assert EXAMPLES.keys() == {claim.id for claim in CLAIMS}


@pytest.mark.parametrize("model", MODELS)
def test_the_authors_own_coordinates_refute_the_regrouping_cloud(model):
    verdict = judged(named("op-pca-clusters"), model, DOMAINS[0])
    assert verdict.outcome == "refuted"
    assert "operand_token.silhouette_by_operand" in verdict.reason


def test_interference_is_sparse_where_under_half_of_the_published_cells_are_large():
    verdicts = {model: verdict for model, _, verdict in cases(named("nli-contamination-sparse"))}
    assert verdicts == {QWEN3_SMALL: "holds", PHI3: "holds", QWEN2: "refuted"}
    for model, verdict in verdicts.items():
        forward = published_summary(model, "contamination", "nli")["forward"]
        assert (forward["cells_above_threshold"]["mean"] < forward["cells"] / 2) == (verdict == "holds")


@pytest.mark.parametrize(
    ("id", "figures", "reason", "lacks"),
    [
        (
            "op-swap-flips",
            "swap.guard.{operands,operators}=5 swap.guard.kept=119 swap.guard.total=240",
            "keeps 119 of 240",
            "power",
        ),
        (
            "op-swap-flips",
            "swap.guard.{operands,operators,kept,total}=5 swap.{flipped_,}pairs=18",
            "empties a pair",
            "power",
        ),
        ("op-swap-flips", "swap.guard.{operands,operators,kept,total}=2", "needs 3 operators", "power"),
        ("op-null-perm-operand", "swap.steered=-1", "does not turn the margin", "skill"),
        ("op-null-perm-operand", "swap.effect=-1", "does not turn the margin", "skill"),
        ("op-composed-vs-donor", "composition.donor.says_target=0.09", "under 10%", "skill"),
        ("op-composed-vs-donor", "composition.clean.says_target=0.6", "no more often than the clean", "skill"),
        ("op-arithmetic-fails", "heldout@countries.flipped_pairs=9", "do not transfer either", "skill"),
        ("nli-decodable", "decoding.every_pair=false decoding.mlp.accuracy.mean=0.8", "on a sample", "power"),
        ("nli-steers-three", "steering.can_do_task=0 steering.balanced_accuracy=0.4", "under 50%", "skill"),
        (
            "nli-steers-three",
            "steering.can_do_task=0 steering.balanced_accuracy=0.66 steering.recall.neutral=0",
            "label is neutral",
            "skill",
        ),
        ("nli-contamination-effective-layers", "interference.working_directions=2", "at no dose", "skill"),
        ("nli-contamination-without-label", "interference.label_removed.own_excess=0", "is left", "skill"),
        ("nli-selective-yet-interfering", "interference.dissociation.less.selectivity=1.9", "equally", "power"),
        ("nli-contamination-sparse", "contamination.forward.best_layer_own_excess=0", "the paper's dose", "power"),
    ],
)
def test_less_data_or_a_failed_precondition_is_inconclusive(id, figures, reason, lacks):
    domain = next(filter(named(id).suits, DOMAINS))
    verdict = judged(named(id), QWEN3_SMALL, domain, EXAMPLES[id][0], figures)
    assert (verdict.outcome, verdict.lacks) == ("inconclusive", lacks)
    assert reason in verdict.reason


def test_a_check_that_fails_while_measuring_is_not_a_refutation():
    def measure(source):
        raise AssertionError("inside a library")

    with pytest.raises(AssertionError, match="inside a library"):
        judge(named("op-swap-flips"), Tables(measure, DOMAINS[0], "model"))


def test_a_published_figure_is_missed_past_its_tolerance():
    summary = published_summary(QWEN3_SMALL, "swap", "countries")
    summary["contrast"]["mean"] += 2
    summary["contrast"]["low"] += 1
    found = published.reproduce(summary, published.figures(QWEN3_SMALL, "swap", "countries"))
    assert [entry["figure"] for entry in found if not entry["reproduced"]] == ["contrast.mean"]


@pytest.mark.parametrize("domain", DOMAINS, ids=lambda domain: domain.name)
def test_each_published_figure_is_one_that_its_experiment_measures(domain):
    names = [each.name for each in DOMAINS if domain.name in (each.name, each.reserve_for)]
    for experiment in registry.experiments():
        if figures := published.figures(QWEN3_SMALL, experiment, domain.name):
            recorded = [file for name in names for file in ROOT.glob(f"snapshots/*/*/{name}/{experiment}.json")]
            ours = {path for file in recorded for path, _ in leaves(json.loads(file.read_text())["summary"])}
            assert {figure.path for figure in figures} - ours <= UNRECORDED.get(experiment, set()), experiment


def test_every_claim_of_the_papers_is_a_test_or_has_a_reason():
    ledger = set(Path(__file__).with_name("claim_ids.txt").read_text().split())
    assert ledger == {claim.id for claim in CLAIMS if not claim.control_of} | listing.not_tests().keys()


def test_every_control_is_tied_to_a_claim():
    assert {id for claim in CLAIMS for id in claim.control_of} <= {claim.id for claim in CLAIMS if not claim.control_of}


def test_the_findings_are_the_papers_nineteen():
    on_twin = ["additive-state", "decodable", "distinct-subspaces", "more-than-label"]
    others = [
        *("swaps-flip", "nulls-vanish", "query-token", "composed-generates", "interaction-adds-nothing"),
        *("calibrated-dose", "transfer", "second-domain", "operation-not-word", "arithmetic-fails"),
        *("steerable", "sparse-interference", "dissociation", "regime-asymmetry", "late-evidence"),
    ]
    assert sorted(finding.id for finding in FINDINGS) == sorted(on_twin + others)
    assert sorted(finding.id for finding in FINDINGS if finding.twin) == on_twin


@pytest.mark.parametrize("scale", Scale)
@pytest.mark.parametrize("finding", FINDINGS, ids=lambda finding: finding.id)
def test_each_test_of_a_finding_is_one_claim_and_some_decide_it_on_any_model(finding, scale):
    (own,), judged_anywhere = filter(finding.suits, DOMAINS), []
    for test in finding.tests(own):
        (domain,) = (each.at_scale(scale) for each in DOMAINS if each.name == test.domain)
        found = [claim for claim in CLAIMS if claim.id == test.id and claim.is_about(None) and claim.suits(domain)]
        assert len(found) == 1, test
        judged_anywhere.append(not found[0].description)
    assert any(judged_anywhere[: len(finding.decided_by)])


def test_the_docs_table_is_the_claims_own():
    assert listing.markdown() in (ROOT / "docs" / "claims.md").read_text(), "run: make docs"


def test_the_findings_agree_with_the_snapshots():
    for path, text in runpy.run_path(str(ROOT / "docs" / "make_findings.py"))["pages"]().items():
        assert path.read_text() == text, "run: make docs"
