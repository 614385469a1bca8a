"""Section 3 and Appendix A: the answers' tokens."""

from opclaims.papers.operators.criteria import COUNTRY_LIKE
from pytest_opclaims import RELATIONAL, claim


@claim("op-token-guard", domains=COUNTRY_LIKE.having("syncretic"), section="3, A", uses_weights=False, description=True)
def test_only_the_syncretic_pair_loses_operands(coverage):
    """The guard drops cells from the syncretic pair, and from no other."""
    assert coverage.dropped_in_syncretic_pairs > 0
    assert coverage.dropped_elsewhere == 0


@claim("op-single-token", domains=RELATIONAL, section="A", uses_weights=False, description=True)
def test_most_answers_are_one_token(coverage):
    """Most answers are a single token."""
    assert coverage.single_token_share > 1 / 2
