"""Section 4.1: adding the difference of two operator directions swaps the relation."""

from pytest_opclaims import RELATIONAL, claim


@claim("op-swap-flips", domains=RELATIONAL, section="4.1, 4.7", headline=True)
def test_every_swap_flips_the_margin(swap):
    """Adding v(target) - v(source) makes the model prefer the target's answer, for every ordered pair."""
    assert swap.flipped_pairs == swap.pairs
    assert swap.contrast.low > 0


@claim("op-swap-needs-prompt", domains=RELATIONAL, control_of="op-swap-flips", headline=True)
def test_the_swap_depends_on_the_prompt(swap):
    """On an unrelated prompt the same vectors give other margins: they move, cell by cell, by over 10% of their size."""
    assert swap.unrelated_prompt.moved > 0.1 * swap.unrelated_prompt.size
