"""Section 4.2: a state composed from the factorization's parts generates the answer."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE, NARROW, WIDE, require_ceiling
from opclaims.papers.operators.terms import QWEN3_SMALL
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, claim, require

NO_DONOR = "even a real donor state says the target under 10% of the time"


@claim(
    "op-composed-vs-donor", domains=NARROW, section="4.2", headline=True, strength="composition.composed.says_target"
)
def test_the_composed_state_does_as_well_as_the_donor(composition):
    """Mean + operand + operator says the target at least 85% as often as a real donor state."""
    require_donor(composition)
    assert composition.composed.says_target >= NEARLY_ALL * composition.donor.says_target


@claim("op-composed-vs-donor", domains=WIDE, section="4.2", headline=True, strength="equivalence.composed.says_target")
def test_it_does_so_on_many_operands(equivalence):
    """Mean + operand + operator says the target at least 85% as often as a real donor state."""
    test_the_composed_state_does_as_well_as_the_donor(equivalence)


@claim("op-composed-equivalent", domains=WIDE, control_of="op-composed-vs-donor")
def test_composed_and_donor_are_equivalent_on_a_large_grid(equivalence):
    """The composed state and the donor, which adds the interaction, say the target within 5 points of each other."""
    require_donor(equivalence)
    assert abs(equivalence.composed_minus_donor.mean) < 0.05


@claim("op-donor-ceiling", domains=COUNTRY_LIKE, section="4.2")
def test_a_donor_state_generates_at_the_clean_rate(composition):
    """A real donor state says the target at least 85% as often as clean prompts say their own answer."""
    require_ceiling(composition.clean.says_source)
    assert composition.donor.says_target >= NEARLY_ALL * composition.clean.says_source


@claim("op-composed-generates", domains=COUNTRY_LIKE, section="4.2")
def test_the_composed_state_generates_the_answer(composition):
    """Mean + operand + operator says the target at least 85% as often as clean prompts say their own answer."""
    require_ceiling(composition.clean.says_source)
    assert composition.composed.says_target >= NEARLY_ALL * composition.clean.says_source


@claim("op-composed-needs-trajectory", domains=COUNTRY_LIKE, control_of="op-composed-generates")
def test_the_trajectory_does_more_than_its_last_layer(trajectory):
    """Patching the whole band says the target more often than patching its last layer alone."""
    require(trajectory.composed.says_target >= 0.10, "the composed state says the target under 10% of the time")
    assert trajectory.composed_minus_last_layer.mean > 0


@claim("op-ladder-controls", domains=COUNTRY_LIKE, section="4.2")
def test_the_other_parts_do_not_generate(composition):
    """The interaction alone, and the operand alone, add to noise under 15% of the composed state's rate."""
    require_donor(composition)
    best = max(composition.interaction.says_target, composition.operand.says_target)
    assert best - composition.magnitude.says_target < NEGLIGIBLE * composition.composed.says_target


@claim("op-operator-only", domains=COUNTRY_LIKE, section="4.2", description=True)
def test_the_operator_alone_gets_part_of_the_way(composition):
    """Mean + operator says the target more often than the three controls, and less often than the composed state."""
    require_donor(composition)
    best = max(composition[rung].says_target for rung in ("magnitude", "interaction", "operand"))
    assert best < composition.operator.says_target < composition.composed.says_target


@claim("op-leave-cell-out", domains=COUNTRY_LIKE, section="4.2", strength="composition.leave_cell_out.says_target")
def test_parts_built_without_the_cell_still_generate(composition):
    """Built without the target cell, the state still brings over 15% of the answers that a donor state brings."""
    require_donor(composition)
    assert brought(composition, "leave_cell_out") > NEGLIGIBLE * brought(composition, "donor")


@claim("op-leave-cell-least-squares", domains=COUNTRY_LIKE, control_of=("op-leave-cell-out", "op-leave-cell-gap"))
def test_an_unbiased_fit_without_the_cell_beats_the_operator_alone(trajectory):
    """A least-squares fit to the other cells brings over 15% of a donor's answers, and more than mean + operator."""
    require_donor(trajectory)
    assert brought(trajectory, "least_squares") > NEGLIGIBLE * brought(trajectory, "donor")
    assert trajectory.least_squares_minus_operator.mean > 0


@claim("op-leave-cell-gap", domains=COUNTRY_LIKE, section="4.2")
def test_parts_built_without_the_cell_trail_the_donor(composition):
    """Built without the target cell, the state says the target less often than the donor."""
    require_donor(composition)
    assert composition.leave_cell_out_minus_donor.mean < 0


@claim("op-operand-redirect", domains=COUNTRY_LIKE, section="4.2", strength="composition.wrong_operand.says_other")
def test_another_operands_part_redirects_the_answer(composition):
    """With another operand's part in the composed state, the model says that operand's answer more often."""
    require_donor(composition)
    assert composition.wrong_operand.says_other > composition.composed.says_other


@claim("op-one-layer-operator", domains=COUNTRY_LIKE, section="4.2", description=True)
def test_at_one_layer_the_operator_is_enough(single_layer):
    """Mean + operator says the target more often at one layer than over the band, which erases the operand."""
    require(single_layer.band_donor.says_target >= 0.10, NO_DONOR)
    assert single_layer.operator.says_target > single_layer.band_operator.says_target


@claim("op-animals-floor", domains=ANIMALS, section="4.5", description=True)
def test_animal_generation_is_at_floor(composition):
    """Clean animal prompts say their own answer under 15% of the time."""
    assert composition.clean.says_source < NEGLIGIBLE


@claim("op-animals-sufficiency", domains=ANIMALS, section="4.5", broken_on=(QWEN3_SMALL,))
def test_rank_and_margin_show_sufficiency_on_animals(composition):
    """The composed state ranks the target within 15% of the donor, and beats a wrong operand on rank and margin."""
    assert composition.composed.median_rank <= (1 + NEGLIGIBLE) * composition.donor.median_rank
    assert composition.composed.median_rank < composition.wrong_operand.median_rank
    assert composition.composed.margin > composition.wrong_operand.margin


def require_donor(ladder):
    require(ladder.donor.says_target >= 0.10, NO_DONOR)
    require(brought(ladder, "donor") > 0, "a real donor state says the target no more often than the clean prompt")


def brought(ladder, rung):
    """An answer's word can turn up unbidden, as "Swedish" does in "the Swedish krona"."""
    return ladder[rung].says_target - ladder.clean.says_target
