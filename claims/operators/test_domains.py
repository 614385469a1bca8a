"""Section 4.8: relations transfer; arithmetic and logic do not."""

from opclaims.papers.operators.terms import QWEN3_SMALL
from pytest_opclaims import NEGLIGIBLE, Domains, claim, require

ARITHMETIC = Domains("arithmetic")
LOGIC = Domains("logic")
ADD_N = Domains("add-n")


@claim("op-arithmetic-fails", domains=ARITHMETIC, section="4.8", headline=True)
@claim("op-logic-fails", domains=LOGIC, section="4.8")
def test_the_directions_do_not_transfer(heldout, countries_heldout):
    """On held-out operands no more pairs flip than by chance, or the effect is under 15% of the countries'."""
    transfers = flipped_share(countries_heldout) > 1 / 2 and countries_heldout.clean < 0 < countries_heldout.effect
    require(transfers, "the countries do not transfer either")
    assert flipped_share(heldout) <= 1 / 2 or heldout.effect < NEGLIGIBLE * countries_heldout.effect


@claim("op-arithmetic-fair-test", domains=ARITHMETIC, control_of="op-arithmetic-fails")
@claim("op-logic-fair-test", domains=LOGIC, control_of="op-logic-fails")
def test_they_still_fail_when_fairly_tested(competence, countries_competence):
    """Scored after the space and at the calibrated dose, a model that can do the task still shows no transfer."""
    require(competence.clean_accuracy >= 0.75, "the model picks the right answer under 75% of the time")
    require(competence.donor_sign_correct >= 0.75, "even a donor patch flips under 75% of the cells")
    test_the_directions_do_not_transfer(competence, countries_competence)


@claim("op-domain-gradient", domains=LOGIC.only("logic"), section="4.8", description=True)
def test_relations_arithmetic_and_logic_are_ordered(countries_geometry, arithmetic_geometry, logic_geometry):
    """From countries to arithmetic to logic, the operator's share falls and the interaction's rises."""
    first, second, third = countries_geometry.query, arithmetic_geometry.query, logic_geometry.query
    assert first.operator > second.operator > third.operator
    assert first.interaction < second.interaction < third.interaction


@claim("op-transfer-not-interaction", domains=ARITHMETIC.only("arithmetic"), section="4.8", description=True)
def test_transfer_separates_domains_where_interaction_does_not(
    animals_geometry, arithmetic_geometry, animals_heldout, arithmetic_heldout
):
    """Animals have arithmetic's share of interaction, to within 15%, and yet more of their pairs flip."""
    animals, arithmetic = animals_geometry.query.interaction, arithmetic_geometry.query.interaction
    assert abs(animals - arithmetic) <= NEGLIGIBLE * arithmetic
    assert flipped_share(animals_heldout) > flipped_share(arithmetic_heldout)


@claim("op-addn-between", domains=ADD_N, section="4.8, A", description=True)
def test_add_n_lies_between_arithmetic_and_relations(heldout, arithmetic_heldout, countries_heldout):
    """On held-out operands, add-N flips more pairs than arithmetic and fewer than countries; so for the margin."""
    assert flipped_share(arithmetic_heldout) < flipped_share(heldout) < flipped_share(countries_heldout)
    assert arithmetic_heldout.steered < heldout.steered < countries_heldout.steered


@claim("op-addn-collinear", domains=ADD_N, section="4.8, A", description=True)
def test_add_n_directions_are_the_most_collinear(geometry, arithmetic_geometry, countries_geometry):
    """One line holds more of the add-N directions' variance than of arithmetic's or the countries'."""
    assert geometry.collinearity > max(arithmetic_geometry.collinearity, countries_geometry.collinearity)


@claim(
    "op-addn-number-line",
    domains=ADD_N.having("third operator"),
    control_of="op-addn-collinear",
    description=True,
    broken_on=(QWEN3_SMALL,),
)
def test_add_n_directions_form_a_number_line(geometry):
    """Each step from one addend to the next goes on the way of the step before, with a positive cosine."""
    assert geometry.least_step_cosine > 0


def flipped_share(heldout):
    return heldout.flipped_pairs / heldout.pairs
