"""The main statements of the operator paper, and the claims that decide each."""

from opclaims.papers.operators.criteria import ANIMALS, WIDE
from pytest_opclaims import RELATIONAL, Domains, On, finding

COUNTRIES = RELATIONAL.only("countries")


@finding(
    "additive-state",
    domains=COUNTRIES,
    section="4.3",
    decided_by=("op-additive", "op-operator-dominant"),
    caveats="op-operand-adds",
    twin=True,
)
def test_additive_state(geometry):
    """The query state is nearly a sum of operand and operator, and the operator dominates it."""
    return geometry.query.operator


@finding(
    "swaps-flip",
    domains=COUNTRIES,
    section="4.1",
    decided_by="op-swap-flips",
    caveats=("op-swap-needs-prompt", "op-swap-beats-answer-vector"),
)
def test_swaps_flip():
    """Adding the difference of two operators flips the preferred answer, for every ordered pair."""


@finding(
    "nulls-vanish",
    domains=COUNTRIES,
    section="4.1",
    decided_by=("op-null-perm-operand", "op-null-subspace"),
    caveats="op-true-labelling-first",
)
def test_nulls_vanish():
    """That effect is gone with permuted labels, and with noise inside the operators' subspace."""


@finding(
    "query-token",
    domains=COUNTRIES,
    section="4.1",
    decided_by=("op-query-suffices", "op-other-positions"),
    caveats="op-query-kl-per-edited-token",
)
def test_query_token():
    """The query token alone carries the effect."""


@finding(
    "composed-generates",
    domains=COUNTRIES,
    section="4.2",
    decided_by=(On("countries-wide", "op-composed-vs-donor"), "op-leave-cell-out", "op-operand-redirect"),
    caveats=("op-composed-needs-trajectory", "op-leave-cell-least-squares"),
)
def test_composed_generates():
    """A state composed from the parts says the answer, without its own cell too, and its operand redirects it."""


@finding("interaction-adds-nothing", domains=WIDE, section="4.2", decided_by="op-composed-equivalent")
def test_interaction_adds_nothing():
    """Restoring the interaction to the composed state changes nothing detectable."""


@finding(
    "calibrated-dose",
    domains=WIDE,
    section="4.2",
    decided_by=("op-dose-heldout", "op-overdose-silent"),
    caveats=[On("countries", "op-audit-whole-words")],
)
def test_calibrated_dose():
    """Steering at a calibrated dose says the answer at the model's own rate, and an overdose does not."""


@finding(
    "transfer",
    domains=COUNTRIES,
    section="4.5",
    decided_by=("op-heldout-calibrated", "op-frames-calibrated", "op-lexical-calibrated"),
)
def test_transfer():
    """The directions carry over to new operands, frames and wordings."""


@finding("second-domain", domains=ANIMALS, section="4.5", decided_by=("op-animals-swap", "op-animals-heldout"))
def test_second_domain():
    """The swap works, and carries over to new operands, for animals too."""


@finding("operation-not-word", domains=WIDE, section="4.4", decided_by="op-marker-heldout")
def test_operation_not_word():
    """An operation is represented apart from the word that it produces."""


@finding(
    "arithmetic-fails",
    domains=Domains("arithmetic").only("arithmetic"),
    section="4.8",
    decided_by=("op-arithmetic-fails", On("logic", "op-logic-fails")),
    caveats=("op-arithmetic-fair-test", On("logic", "op-logic-fair-test")),
)
def test_arithmetic_fails():
    """No such transferable directions emerge for arithmetic or logic."""
