"""RQ1: each operation's differences lie more in its own subspace than in the others'."""

from pytest_opclaims import NLI, claim

COMPONENTS = ("residual", "attention", "mlp")


@claim("nli-selective", domains=NLI, section="RQ1", headline=True)
def test_peak_selectivity_is_above_one(selectivity):
    """Peak selectivity is above 1 for the residual stream, attention and the MLP."""
    assert min(selectivity[component].ratio for component in COMPONENTS) > 1


@claim("nli-selective-crossfit", domains=NLI, control_of="nli-selective", headline=True)
def test_selectivity_survives_cross_fitting(crossfit):
    """Scored on pairs that did not fit the subspaces, each peak is above 1 and beats shuffled operation labels."""
    assert max(crossfit[component].p for component in COMPONENTS) <= 0.05
    assert min(crossfit[component].ratio for component in COMPONENTS) > 1
