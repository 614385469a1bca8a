"""The main statements of the NLI paper, and the claims that decide each."""

from statistics import fmean

from opclaims.papers.nli.criteria import within_label
from opclaims.terms import COMPONENTS
from pytest_opclaims import NLI, finding


@finding(
    "decodable",
    domains=NLI,
    section="RQ1",
    decided_by=("nli-decodable", "nli-beats-random", "nli-decodable-crossed"),
    caveats=("nli-decodable-beats-words", "nli-beats-pooled-pca"),
    twin=True,
)
def test_decodable(crossed_set):
    """The operation can be decoded from the change in activations 85% of the time or more, above random subspaces."""
    return fmean(crossed_set[component].accuracy for component in COMPONENTS)


@finding(
    "distinct-subspaces",
    domains=NLI,
    section="RQ1",
    decided_by=("nli-selective", "nli-selective-crossfit", "nli-selective-crossed"),
    twin=True,
)
def test_distinct_subspaces(crossed_set):
    """The operations occupy partly distinct subspaces."""
    return fmean(crossed_set[component].heldout_squared_ratio for component in COMPONENTS)


@finding(
    "more-than-label",
    domains=NLI,
    section="D.9",
    decided_by="nli-within-label",
    caveats="nli-steers-beyond-label",
    twin=True,
)
def test_more_than_label(crossed_set):
    """That structure is more than the label: operations that give the same label can be told apart."""
    return fmean(within_label(crossed_set))


@finding(
    "steerable",
    domains=NLI,
    section="RQ2",
    decided_by=("nli-steers-heldout", "nli-inverse-heldout", "nli-steers-three", "nli-inverse-steers"),
)
def test_steerable():
    """An operation's direction changes the prediction, both when it is added and when it is taken away."""


@finding(
    "sparse-interference",
    domains=NLI,
    section="RQ3",
    decided_by=("nli-contamination-sparse", "nli-contamination-effective-layers"),
)
def test_sparse_interference():
    """One operation's direction seldom moves the pairs of another."""


@finding("dissociation", domains=NLI, section="RQ3", decided_by="nli-selective-yet-interfering")
def test_dissociation():
    """How selective an operation's subspace is does not predict how little its direction interferes."""


@finding("regime-asymmetry", domains=NLI, section="RQ2, D.6", decided_by="nli-regimes-differ")
def test_regime_asymmetry():
    """Forward and inverse steering differ in how the mean difference fares against the singular vector."""


@finding("late-evidence", domains=NLI, section="RQ4", decided_by="nli-lens-late")
def test_late_evidence():
    """The evidence for the label peaks in the upper network."""
