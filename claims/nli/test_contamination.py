"""RQ3: one direction seldom moves the pairs of another operation. The paper pools its models; we judge each."""

from opclaims.analysis.ranks import mean_spearman
from opclaims.papers.nli.criteria import SIX_OPERATIONS, require_nli_competence
from opclaims.papers.nli.terms import GEMMA3, MODELS, PHI3, QWEN2, QWEN3_SMALL
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, NLI, claim, require, require_data

LABEL_GROUPS = NLI.having("label groups")


@claim("nli-contamination-sparse", domains=NLI, section="RQ3", broken_on=(QWEN2,), description=True)
def test_interference_is_sparse(contamination):
    """At the paper's dose, a direction mostly flips at most 7 points more of another operation's pairs than noise."""
    assert working(contamination).median_other_excess <= 0.07


@claim("nli-contamination-effective-layers", domains=NLI, control_of="nli-contamination-sparse")
def test_it_is_sparse_where_steering_works(interference):
    """Where it flips half of its own pairs, a direction mostly has under 15% of that effect on others, of any label."""
    whole = half_dosed(interference).whole
    assert larger_median(whole) < NEGLIGIBLE * whole.own_excess


@claim("nli-contamination-without-label", domains=NLI, control_of="nli-contamination-sparse", since="0.2.0")
def test_it_is_sparse_without_the_label(interference):
    """That also holds of what is left of each direction once the labels' directions are removed."""
    bare = half_dosed(interference).label_removed
    require(bare.own_excess > NEGLIGIBLE * interference.whole.own_excess, "under 15% of the effect is left")
    assert larger_median(bare) < NEGLIGIBLE * bare.own_excess


@claim("nli-contamination-pairs", domains=SIX_OPERATIONS, section="RQ3", description=True)
def test_five_pairs_stand_out(contamination):
    """Most of the five largest cells are among the paper's five."""
    assert working(contamination).top_five.shared_with_paper.mean >= 3


@claim("nli-contamination-related", domains=SIX_OPERATIONS, section="RQ3", description=True, broken_on=MODELS)
def test_those_pairs_share_a_label(contamination):
    """More of the five largest cells share a label than the two in five that chance gives."""
    assert working(contamination).top_five.same_label.mean > 2


@claim("nli-spec-source", domains=SIX_OPERATIONS, section="RQ3", description=True)
@claim("nli-contamination-detail", domains=SIX_OPERATIONS, section="D.8", about=QWEN3_SMALL, repeats="nli-spec-source")
def test_specification_interferes_most(contamination):
    """Specification's direction has the largest mean effect on other operations."""
    assert ranked(working(contamination).as_source)[-1] == "specification"


@claim("nli-contamination-detail", domains=SIX_OPERATIONS, section="D.8", about=(PHI3,))
def test_antonymy_is_phis_main_target(contamination):
    """Antonymy is the largest target."""
    assert ranked(working(contamination).as_target)[-1] == "antonymy"


@claim("nli-antonymy-target", domains=SIX_OPERATIONS, section="RQ3", description=True)
def test_antonymy_is_often_hit(contamination):
    """Antonymy is the target of two of the five largest cells, and is not the largest source."""
    forward = working(contamination)
    assert forward.top_five.hitting_antonymy.mean >= 2
    assert ranked(forward.as_source)[-1] != "antonymy"


@claim("nli-negation-quiet", domains=SIX_OPERATIONS, section="RQ3", description=True)
def test_negation_is_unselective_and_interferes_least(contamination, selectivity):
    """Negation's selectivity is within 15% of 1, and its direction has the smallest mean effect on other operations."""
    assert ranked(working(contamination).as_source)[0] == "negation"
    assert abs(selectivity.ratio_by_operation.negation.mean - 1) <= NEGLIGIBLE


@claim("nli-dissociation", domains=SIX_OPERATIONS, section="RQ3", description=True)
def test_selectivity_does_not_fix_independence(contamination, selectivity):
    """Specification is between negation and abstraction in selectivity, yet interferes more than either."""
    source, ratio = working(contamination).as_source, selectivity.ratio_by_operation
    assert ratio.negation.mean < ratio.specification.mean < ratio.abstraction.mean
    assert source.specification.mean > max(source.abstraction.mean, source.negation.mean)


@claim("nli-selective-yet-interfering", domains=NLI, control_of="nli-dissociation", since="0.2.0")
def test_the_more_selective_operations_interfere_as_much(interference):
    """The more selective half of the operations interferes at least 85% as much as the less selective half."""
    found = half_dosed(interference).dissociation
    require_data("more" in found, "only one direction works")
    more, less = found.more, found.less
    require_data(more.selectivity > (1 + NEGLIGIBLE) * less.selectivity, "the halves are about equally selective")
    require_data(max(more.interference, less.interference) > 0, "no direction interferes")
    assert more.interference >= NEARLY_ALL * less.interference


@claim("nli-contamination-models", domains=SIX_OPERATIONS, section="D.8", across=MODELS)
def test_the_breadth_of_interference_differs_by_model(contamination):
    """Cells above 0.07 are most in Qwen2.5, then Phi, then Qwen3, and fewest in Gemma."""
    require_nli_competence(*contamination.values())
    above = {model: own.forward.cells_above_threshold.mean for model, own in contamination.items()}
    assert above[QWEN2] > above[PHI3] > above[QWEN3_SMALL] > above[GEMMA3]


@claim("nli-inverse-unstructured", domains=NLI, section="D.8", across=(QWEN3_SMALL, PHI3, QWEN2))
def test_inverse_interference_is_not_shared(contamination):
    """Between the steerable models, the inverse off-diagonal cells have a mean Spearman correlation under 0.15."""
    cells = [working(own, "inverse").other_cells for own in contamination.values()]
    assert mean_spearman([[own[name] for name in cells[0]] for own in cells]) < NEGLIGIBLE


@claim("nli-label-contamination", domains=LABEL_GROUPS, section="D.9", description=True)
def test_a_shared_label_does_not_raise_interference(contamination):
    """Operations with one label interfere more than the rest by under 15% of a direction's effect on its own pairs."""
    forward = working(contamination)
    assert forward.label_gap < NEGLIGIBLE * forward.own_excess


@claim("nli-label-contamination-bounded", domains=LABEL_GROUPS, control_of="nli-label-contamination")
def test_nor_does_it_where_steering_works(interference):
    """Where each direction flips half of its own pairs, a shared label adds under 15% of that effect."""
    whole = half_dosed(interference).whole
    require_data("label_gap" in whole, "no working direction shares its label with another operation")
    assert whole.label_gap < NEGLIGIBLE * whole.own_excess


def half_dosed(interference):
    require_nli_competence(interference)
    enough = interference.working_directions >= interference.operations / 2
    require(enough, "at no dose do half of the directions flip their own pairs 15 points more than noise")
    return interference


def larger_median(found):
    """Each group apart, since a push on the label alone leaves the larger group, of other labels, unmoved."""
    return max(found[name].median_excess for name in ("same_label", "other_label") if name in found)


def working(contamination, regime="forward"):
    """The positive control: directions that do nothing interfere with nothing."""
    require_nli_competence(contamination)
    works = contamination[regime].best_layer_own_excess >= 0.1
    require_data(works, "at the paper's dose, no layer's directions flip their own pairs 10 points more than noise")
    return contamination[regime]


def ranked(figures):
    return sorted(figures, key=lambda name: figures[name].mean)
