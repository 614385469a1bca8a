"""Section 4.1: the null battery."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE, require_swap
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, RELATIONAL, claim, require_data


@claim("op-null-perm-operand", domains=RELATIONAL, section="4.1", headline=True)
def test_permuting_each_operands_labels_removes_the_effect(swap, permuted):
    """Directions rebuilt with each operand's operator labels shuffled keep under 15% of the swap's effect."""
    require_swap(swap)
    assert abs(permuted.effect) < NEGLIGIBLE * swap.effect


@claim("op-null-perm-global", domains=COUNTRY_LIKE, section="4.1")
def test_one_permutation_of_the_labels_removes_the_effect(swap, nulls):
    """Directions dealt to the wrong operators keep under 15% of the swap's effect."""
    require_swap(swap)
    assert abs(nulls.one_permutation.effect) < NEGLIGIBLE * swap.effect


@claim("op-null-subspace", domains=COUNTRY_LIKE, section="4.1")
@claim("op-animals-nulls", domains=ANIMALS, section="4.5")
def test_noise_in_the_operator_span_does_nothing(swap, nulls):
    """Random vectors inside the span of the operator directions have under 15% of the swap's effect."""
    require_swap(swap)
    assert abs(nulls.subspace.effect) < NEGLIGIBLE * swap.effect


@claim(
    "op-true-labelling-first",
    domains=RELATIONAL,
    control_of=("op-null-perm-operand", "op-null-perm-global", "op-null-subspace", "op-animals-nulls"),
)
def test_the_true_labelling_beats_the_others(labellings):
    """Among all assignments of directions to operators, the true one is in the top 5% by steered margin."""
    require_data(labellings.labellings >= 20, "too few labellings for any to be in the top 5%")
    assert labellings.p <= 0.05


@claim("op-other-relation", domains=RELATIONAL.having("third operator"), section="4.1, 4.5")
def test_aiming_at_a_third_relation_keeps_about_half(nulls):
    """A vector from the source to a third relation keeps half of the effect, to within 15% of that half."""
    require_swap(nulls.real)
    assert abs(2 * nulls.other_relation.effect - nulls.real.effect) <= NEGLIGIBLE * nulls.real.effect


@claim("op-shuffled-answers", domains=COUNTRY_LIKE, section="4.1")
def test_the_margin_ignores_whose_answer_is_scored(nulls):
    """Scoring another operand's answer as the target keeps 85% of the effect."""
    require_swap(nulls.real)
    assert nulls.shuffled_answers.effect >= NEARLY_ALL * nulls.real.effect


@claim("op-wrong-layer", domains=COUNTRY_LIKE, section="4.1")
def test_early_injection_keeps_part_of_the_effect(nulls):
    """The band's vectors, added at early layers, keep part of the effect: over 15%, and under 85%."""
    require_swap(nulls.real)
    assert NEGLIGIBLE * nulls.real.effect < nulls.wrong_layer.effect < NEARLY_ALL * nulls.real.effect
