"""RQ3: one direction seldom moves the pairs of another operation. The paper pools its models; we judge each."""

from opclaims.analysis.ranks import mean_spearman
from opclaims.papers.nli.criteria import SIX_OPERATIONS, require_nli_competence
from opclaims.papers.nli.terms import GEMMA3, MODELS, PHI3, QWEN2, QWEN3_SMALL
from pytest_opclaims import NLI, all_exceed, claim, exceeds, require

LABEL_GROUPS = NLI.having("label groups")


@claim("nli-contamination-sparse", domains=NLI, section="RQ3")
def test_interference_is_small_and_skewed(contamination):
    """At most 8 pairs of operations in 30 are above 0.07, none reaches 0.2, and the skew is to the right."""
    forward = working(contamination)
    assert forward.cells_above_threshold.mean <= 8 / 30 * forward.cells
    assert forward.largest_excess < 0.2
    assert forward.skewness > 0


@claim("nli-contamination-effective-layers", domains=NLI, control_of="nli-contamination-sparse")
def test_it_is_small_where_steering_works(contamination):
    """At the layers where the directions work, other operations' directions have under half the effect of one's own."""
    effective = working(contamination).effective_layers
    assert effective.other_excess < 0.5 * effective.own_excess


@claim("nli-contamination-pairs", domains=SIX_OPERATIONS, section="RQ3")
def test_five_pairs_stand_out(contamination):
    """Three of the five largest cells are among the paper's five."""
    assert exceeds(working(contamination).top_five.shared_with_paper, 2.5)


@claim("nli-contamination-related", domains=SIX_OPERATIONS, section="RQ3", broken_on=MODELS)
def test_those_pairs_share_a_label(contamination):
    """More of the five largest cells share a label than the two in five that chance gives."""
    assert exceeds(working(contamination).top_five.same_label, 2.5)


@claim("nli-spec-source", domains=SIX_OPERATIONS, section="RQ3")
def test_specification_interferes_most(contamination):
    """Specification's direction has the largest mean effect on other operations."""
    assert all_exceed(*one_and_rest(working(contamination).as_source, "specification"))


@claim("nli-antonymy-target", domains=SIX_OPERATIONS, section="RQ3")
def test_antonymy_is_often_hit(contamination):
    """Antonymy is the target of two of the five largest cells, and is not the largest source."""
    forward = working(contamination)
    assert exceeds(forward.top_five.hitting_antonymy, 1.5)
    assert not all_exceed(*one_and_rest(forward.as_source, "antonymy"))


@claim("nli-negation-quiet", domains=SIX_OPERATIONS, section="RQ3")
def test_negation_is_unselective_and_interferes_least(contamination, selectivity):
    """Negation's selectivity is under 1.2, and its direction has the smallest mean effect on other operations."""
    negation, rest = one_and_rest(working(contamination).as_source, "negation")
    assert selectivity.ratio_by_operation.negation.mean < 1.2
    assert all_exceed(rest, negation)


@claim("nli-dissociation", domains=SIX_OPERATIONS, section="RQ3")
def test_selectivity_does_not_fix_independence(contamination, selectivity):
    """Specification is between negation and abstraction in selectivity, yet interferes 1.5 times as much as either."""
    source, ratio = working(contamination).as_source, selectivity.ratio_by_operation
    assert exceeds(ratio.specification, ratio.negation) and exceeds(ratio.abstraction, ratio.specification)
    larger = max(source.abstraction, source.negation, key=lambda figure: figure.mean)
    assert exceeds(source.specification, larger, by=0.5 * abs(larger.mean))


@claim("nli-contamination-models", domains=SIX_OPERATIONS, section="D.8", across=MODELS)
def test_the_breadth_of_interference_differs_by_model(contamination):
    """Cells above 0.07 are most in Qwen2.5, then Phi, then Qwen3; Gemma has at most one."""
    require_nli_competence(*contamination.values())
    counts = [contamination[model].forward.cells_above_threshold for model in (QWEN2, PHI3, QWEN3_SMALL, GEMMA3)]
    assert counts[3].mean <= 1
    assert all(map(exceeds, counts, counts[1:]))


@claim("nli-contamination-detail", domains=SIX_OPERATIONS, section="D.8", about=(QWEN3_SMALL,))
def test_specification_leads_in_qwen3(contamination):
    """Specification is the largest source."""
    test_specification_interferes_most(contamination)


@claim("nli-contamination-detail", domains=SIX_OPERATIONS, section="D.8", about=(PHI3,))
def test_antonymy_is_phis_main_target(contamination):
    """Antonymy is the largest target."""
    assert all_exceed(*one_and_rest(working(contamination).as_target, "antonymy"))


@claim("nli-inverse-unstructured", domains=NLI, section="D.8", across=(QWEN3_SMALL, PHI3, QWEN2))
def test_inverse_interference_is_not_shared(contamination):
    """Between the steerable models, the inverse off-diagonal cells have a mean Spearman correlation under 0.3."""
    matrices = [working(own, "inverse").matrix for own in contamination.values()]
    cells = [
        [cell for row, name in enumerate(matrix) for column, cell in enumerate(matrix[name]) if row != column]
        for matrix in matrices
    ]
    assert mean_spearman(cells) < 0.3


@claim("nli-label-contamination", domains=LABEL_GROUPS, section="D.9")
def test_a_shared_label_does_not_raise_interference(contamination):
    """Pairs of operations with one label interfere at most 0.02 more than the rest, with p above 0.05."""
    forward = working(contamination)
    assert forward.same_label_p > 0.05
    assert forward.same_label_excess.mean <= 0.02


@claim("nli-label-contamination-bounded", domains=LABEL_GROUPS, control_of="nli-label-contamination")
def test_the_data_rule_out_such_a_rise(contamination):
    """The whole item-bootstrap interval of that difference is under 0.02."""
    assert exceeds(0.02, working(contamination).same_label_excess)


def working(contamination, regime="forward"):
    """The positive control: directions that do nothing interfere with nothing."""
    require_nli_competence(contamination)
    works = contamination[regime].best_layer_own_excess >= 0.1
    require(works, "at no layer do the directions flip their own pairs 10 points more than noise")
    return contamination[regime]


def one_and_rest(figures, name):
    return [figures[name]], [figures[other] for other in figures if other != name]
