"""Section 4.1: the null battery."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE
from pytest_opclaims import RELATIONAL, claim, require, require_precision

NO_EFFECT = "the real swap has no effect to remove"


@claim("op-null-perm-operand", domains=RELATIONAL, section="4.1", headline=True)
def test_permuting_each_operands_labels_removes_the_effect(swap, permuted):
    """Directions rebuilt with each operand's operator labels shuffled do nothing, over 20 redraws."""
    require(swap.contrast.low > 0, NO_EFFECT)
    assert permuted.contrast.low <= 0 <= permuted.contrast.high
    assert abs(permuted.contrast.mean) < 0.15 * swap.contrast.mean
    require_precision(permuted.contrast, paper_width=4.7 / 22.6 * swap.contrast.mean)


@claim("op-null-perm-global", domains=COUNTRY_LIKE, section="4.1")
def test_one_permutation_of_the_labels_removes_the_effect(nulls):
    """Directions dealt to the wrong operators do nothing, over 20 redraws."""
    require(nulls.real.contrast.low > 0, NO_EFFECT)
    assert nulls.one_permutation.contrast.low <= 0 <= nulls.one_permutation.contrast.high
    assert abs(nulls.one_permutation.contrast.mean) < 0.15 * nulls.real.contrast.mean
    require_precision(nulls.one_permutation.contrast, paper_width=5.1 / 22.6 * nulls.real.contrast.mean)


@claim("op-null-subspace", domains=COUNTRY_LIKE, section="4.1")
def test_noise_in_the_operator_span_does_nothing(nulls):
    """Random vectors inside the span of the operator directions do nothing, over 20 redraws."""
    require(nulls.real.contrast.low > 0, NO_EFFECT)
    assert nulls.subspace.contrast.low <= 0 <= nulls.subspace.contrast.high
    assert abs(nulls.subspace.contrast.mean) < 0.15 * nulls.real.contrast.mean
    require_precision(nulls.subspace.contrast, paper_width=5.7 / 22.6 * nulls.real.contrast.mean)


@claim("op-animals-nulls", domains=ANIMALS, section="4.5")
def test_the_animal_nulls_vanish(swap, permuted, nulls):
    """On animals too, permuted labels and noise in the operator span do nothing."""
    test_permuting_each_operands_labels_removes_the_effect(swap, permuted)
    test_noise_in_the_operator_span_does_nothing(nulls)


@claim(
    "op-true-labelling-first",
    domains=RELATIONAL,
    control_of=("op-null-perm-operand", "op-null-perm-global", "op-null-subspace", "op-animals-nulls"),
)
def test_the_true_labelling_beats_the_others(labellings):
    """Among all assignments of directions to operators, the true one is in the top 5% by steered margin."""
    require(labellings.labellings >= 20, "too few labellings for any to be in the top 5%")
    assert labellings.p <= 0.05


@claim("op-other-relation", domains=RELATIONAL.having("third operator"), section="4.1, 4.5")
def test_aiming_at_a_third_relation_keeps_about_half(nulls):
    """A vector from the source to a third relation keeps 30-70% of the contrast."""
    require(nulls.real.contrast.low > 0, NO_EFFECT)
    assert 0.3 <= nulls.other_relation.contrast.mean / nulls.real.contrast.mean <= 0.7
    assert nulls.other_relation.contrast.low > 0


@claim("op-shuffled-answers", domains=COUNTRY_LIKE, section="4.1")
def test_the_margin_ignores_whose_answer_is_scored(nulls):
    """Scoring another operand's answer as the target keeps 80% of the contrast."""
    require(nulls.real.contrast.low > 0, NO_EFFECT)
    assert nulls.shuffled_answers.contrast.mean >= 0.8 * nulls.real.contrast.mean


@claim("op-wrong-layer", domains=COUNTRY_LIKE, section="4.1")
def test_early_injection_keeps_part_of_the_effect(nulls):
    """The band's vectors, added at early layers, keep 20-70% of the contrast."""
    require(nulls.real.contrast.low > 0, NO_EFFECT)
    assert nulls.wrong_layer.contrast.low > 0
    assert 0.2 <= nulls.wrong_layer.contrast.mean / nulls.real.contrast.mean <= 0.7
