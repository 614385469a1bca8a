"""Section 4.8: relations transfer; arithmetic and logic do not."""

from pytest_opclaims import Domains, claim, require

ARITHMETIC = Domains("arithmetic")


@claim("op-arithmetic-fails", domains=ARITHMETIC, section="4.8", headline=True)
def test_the_directions_do_not_transfer(heldout, countries):
    """On held-out operands, not every pair flips, and the contrast is under 15% of the countries'."""
    transfers = countries.heldout.flipped_pairs == countries.heldout.pairs and countries.heldout.contrast.low > 0
    require(transfers, "the countries do not transfer either")
    assert heldout.flipped_pairs < heldout.pairs
    assert heldout.contrast.mean < 0.15 * countries.heldout.contrast.mean
