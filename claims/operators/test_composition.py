"""Section 4.2: a state composed from the factorization's parts generates the answer."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE, require_ceiling
from opclaims.papers.operators.terms import QWEN3_SMALL
from pytest_opclaims import RELATIONAL, claim, require, require_precision


@claim("op-composed-vs-donor", domains=RELATIONAL, section="4.2", headline=True)
def test_the_composed_state_does_as_well_as_the_donor(composition):
    """Mean + operand + operator says the target as often as a real donor state, and more often than noise."""
    require_donor(composition.donor.says_target)
    assert composition.composed_minus_donor.low <= 0 <= composition.composed_minus_donor.high
    assert composition.composed_minus_magnitude.low > 0
    require_precision(composition.composed_minus_donor, paper_width=0.152)


@claim("op-composed-equivalent", domains=RELATIONAL.only("countries-wide"), control_of="op-composed-vs-donor")
def test_composed_and_donor_are_equivalent_on_a_large_grid(equivalence):
    """For these relations, over 64 countries, the 90% interval of composed - donor is within 5 points of zero."""
    require_donor(equivalence.donor.says_target)
    low, high = equivalence.composed_minus_donor_over_operands.low, equivalence.composed_minus_donor_over_operands.high
    require(high - low < 0.10 or low > 0.05 or high < -0.05, "the interval is too wide to fit within 5 points")
    assert low > -0.05 and high < 0.05


@claim("op-donor-ceiling", domains=COUNTRY_LIKE, section="4.2")
def test_a_donor_state_generates_at_the_clean_rate(composition):
    """A real donor state says the target at least 85% as often as clean prompts say their own answer."""
    require_ceiling(composition.clean.says_source)
    assert composition.donor.says_target >= 0.85 * composition.clean.says_source


@claim("op-composed-generates", domains=COUNTRY_LIKE, section="4.2")
def test_the_composed_state_generates_the_answer(composition):
    """Mean + operand + operator reaches 85% of the clean rate, with the target at a median rank of 5 or better."""
    require_ceiling(composition.clean.says_source)
    assert composition.composed.says_target >= 0.85 * composition.clean.says_source
    assert composition.composed.median_rank <= 5


@claim("op-composed-needs-trajectory", domains=COUNTRY_LIKE, control_of="op-composed-generates")
def test_the_trajectory_does_more_than_its_last_layer(trajectory):
    """Patching the whole band says the target more often than patching its last layer alone."""
    require(trajectory.composed.says_target >= 0.10, "the composed state says the target under 10% of the time")
    assert trajectory.composed_minus_last_layer.low > 0


@claim("op-ladder-controls", domains=COUNTRY_LIKE, section="4.2")
def test_the_other_parts_do_not_generate(composition):
    """Noise, the interaction and the operand alone each reach at most a quarter of the composed state's rate."""
    require_donor(composition.donor.says_target)
    best = max(composition[rung].says_target for rung in ("magnitude", "interaction", "operand"))
    assert best <= 0.25 * composition.composed.says_target


@claim("op-operator-only", domains=COUNTRY_LIKE, section="4.2")
def test_the_operator_alone_gets_part_of_the_way(composition):
    """Mean + operator beats the three controls, and reaches at most 60% of the composed state's rate."""
    require_donor(composition.donor.says_target)
    best = max(composition[rung].says_target for rung in ("magnitude", "interaction", "operand"))
    assert best < composition.operator.says_target <= 0.6 * composition.composed.says_target


@claim("op-leave-cell-out", domains=COUNTRY_LIKE, section="4.2")
def test_parts_built_without_the_cell_still_generate(composition):
    """Built without the target cell, the state reaches 60% of the donor's rate, and 10 points over the operator's."""
    require_donor(composition.donor.says_target)
    assert composition.leave_cell_out.says_target >= 0.6 * composition.donor.says_target
    assert composition.leave_cell_out.says_target >= composition.operator.says_target + 0.10


@claim("op-leave-cell-least-squares", domains=COUNTRY_LIKE, control_of=("op-leave-cell-out", "op-leave-cell-gap"))
def test_an_unbiased_fit_without_the_cell_beats_the_operator_alone(trajectory):
    """A least-squares fit to the other cells reaches 60% of the donor's rate, and beats mean + operator."""
    require_donor(trajectory.donor.says_target)
    assert trajectory.least_squares.says_target >= 0.6 * trajectory.donor.says_target
    assert trajectory.least_squares_minus_operator.low > 0


@claim("op-leave-cell-gap", domains=COUNTRY_LIKE, section="4.2")
def test_parts_built_without_the_cell_trail_the_donor(composition):
    """Built without the target cell, the state says the target at least 5 points less often than the donor."""
    require_donor(composition.donor.says_target)
    assert composition.leave_cell_out_minus_donor.mean <= -0.05


@claim("op-operand-redirect", domains=COUNTRY_LIKE, section="4.2")
def test_another_operands_part_redirects_the_answer(composition):
    """With another operand's part, the model says that operand's answer: 20 points more, and more than the target."""
    require_donor(composition.donor.says_target)
    assert composition.wrong_operand.says_other >= composition.composed.says_other + 0.2
    assert composition.wrong_operand.says_other > composition.wrong_operand.says_target


@claim("op-one-layer-operator", domains=COUNTRY_LIKE, section="4.2")
def test_at_one_layer_the_operator_is_enough(single_layer):
    """At one layer, mean + operator reaches 70% of the band donor's rate, and 1.5 times its own rate over the band."""
    require_donor(single_layer.band_donor.says_target)
    assert single_layer.operator.says_target >= 0.7 * single_layer.band_donor.says_target
    assert single_layer.operator.says_target >= 1.5 * single_layer.band_operator.says_target


@claim("op-animals-floor", domains=ANIMALS, section="4.5")
def test_animal_generation_is_at_floor(composition):
    """Clean animal prompts say their own answer at most 15% of the time."""
    assert composition.clean.says_source <= 0.15


@claim("op-animals-sufficiency", domains=ANIMALS, section="4.5", broken_on=(QWEN3_SMALL,))
def test_rank_and_margin_show_sufficiency_on_animals(composition):
    """The composed state ranks the target nearly as well as the donor, and beats a wrong operand on rank and margin."""
    assert composition.composed.median_rank <= 1.5 * composition.donor.median_rank
    assert composition.composed.median_rank < 0.75 * composition.wrong_operand.median_rank
    assert composition.composed.margin > composition.wrong_operand.margin


def require_donor(rate):
    require(rate >= 0.10, "even a real donor state says the target under 10% of the time")
