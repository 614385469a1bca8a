"""Section 4.2: a state composed from the factorization's parts generates the answer."""

from pytest_opclaims import RELATIONAL, claim, require, require_precision

DONOR_FAILS = "even a real donor state says the target under 10% of the time"


@claim("op-composed-vs-donor", domains=RELATIONAL, section="4.2", headline=True)
def test_the_composed_state_does_as_well_as_the_donor(composition):
    """Mean + operand + operator says the target as often as a real donor state, and more often than noise."""
    require(composition.donor.says_target >= 0.10, DONOR_FAILS)
    assert composition.composed_minus_donor.low <= 0 <= composition.composed_minus_donor.high
    assert composition.composed_minus_magnitude.low > 0
    require_precision(composition.composed_minus_donor, paper_width=0.152)
