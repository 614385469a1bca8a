from pytest_opclaims import RELATIONAL, claim, require


@claim("my-swap-beats-noise", domains=RELATIONAL.only("elements"))
def test_steering_flips_more_pairs_than_noise(swap):
    """The operator vectors flip more ordered pairs than norm-matched noise does."""
    require(swap.clean < 0, "the model does not know these facts")
    assert swap.flipped_pairs > swap.flipped_by_random
