"""Sections 4.3, 4.4 and 4.6: how the state divides into operand and operator."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE, require_swap
from opclaims.papers.operators.terms import GEMMA2, MODELS
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, RELATIONAL, claim, require, require_data

SYNCRETIC = COUNTRY_LIKE.having("syncretic")


@claim("op-additive", domains=COUNTRY_LIKE, section="4.3, 4.7")
def test_the_query_state_is_nearly_additive(geometry):
    """The interaction holds under 15% of the variance at the query token."""
    assert geometry.query.interaction < NEGLIGIBLE


@claim("op-operand-adds", domains=RELATIONAL, control_of="op-additive")
def test_the_operand_term_helps_on_held_out_cells(geometry):
    """Adding the operand's term to the operator's lowers the error on cells that neither was fitted on."""
    assert geometry.error_removed_by_operand.mean > 0


@claim("op-operator-dominant", domains=COUNTRY_LIKE, section="4.3, 4.7", strength="geometry.query.operator")
def test_the_operator_dominates_the_query_state(geometry):
    """At the query token the operator holds most of the variance."""
    assert geometry.query.operator > 1 / 2


@claim("op-entity-dominant", domains=COUNTRY_LIKE, section="4.3", broken_on=(GEMMA2,))
def test_the_operand_dominates_at_the_entity_token(geometry):
    """At the operand's own token it holds most of the variance."""
    assert geometry.operand_token.operand > 1 / 2


@claim("op-position-shift", domains=COUNTRY_LIKE, section="4.3")
def test_the_balance_moves_toward_the_operator(geometry):
    """From the operand's token to the query token, the operator's share rises and the operand's falls."""
    assert geometry.query.operator > geometry.operand_token.operator
    assert geometry.query.operand < geometry.operand_token.operand


@claim("op-subspace-angles", domains=COUNTRY_LIKE, section="4.3", description=True)
def test_the_two_subspaces_differ(geometry):
    """The operand and operator subspaces are at least 41 degrees apart."""
    assert geometry.smallest_angle >= 41


@claim("op-pca-clusters", domains=COUNTRY_LIKE, section="4.3, A", description=True, broken_on=MODELS)
def test_the_cloud_regroups_from_operand_to_operator(geometry):
    """In the principal plane, states cluster by operand at the operand's token and by operator at the query token."""
    assert geometry.operand_token.silhouette_by_operand > geometry.operand_token.silhouette_by_operator
    assert geometry.query.silhouette_by_operator > geometry.query.silhouette_by_operand


@claim("op-animals-position", domains=ANIMALS, section="4.5")
def test_the_position_pattern_repeats_on_animals(geometry):
    """The operand holds most of the variance at its own token, and the operator at the query token."""
    assert geometry.operand_token.operand > 1 / 2
    assert geometry.query.operator > 1 / 2


@claim("op-animals-interaction", domains=ANIMALS, section="4.5", description=True)
def test_animals_carry_more_interaction(geometry, countries_geometry):
    """Animals have a larger share of interaction than countries."""
    assert geometry.query.interaction > countries_geometry.query.interaction


@claim("op-distinct-syncretic", domains=SYNCRETIC, section="4.4")
def test_syncretic_operators_are_distinct_directions(geometry):
    """Two operators that share their answer word are distinct directions, with a cosine under 0.85."""
    assert geometry.syncretic_cosine < NEARLY_ALL


@claim("op-marker", domains=SYNCRETIC, section="4.4, A")
def test_their_difference_installs_the_relation(marker):
    """The difference of the two, added to a third relation's prompt, turns the margin from negative to positive."""
    require_data("clean" in marker, "no operand has the same word for both operators")
    assert marker.clean < 0 < marker.steered


@claim(
    "op-marker-heldout",
    domains=RELATIONAL.only("countries", "countries-wide"),
    control_of="op-marker",
    strength=("marker.added.mean", "marker.subtracted.mean"),
)
def test_the_marker_works_both_ways_on_other_operands(marker):
    """At the calibrated dose, on operands that did not build it, the marker beats random vectors with either sign."""
    require_data(marker.heldout_operands >= 4, "under four operands have different words for the two operators")
    require(marker.heldout_clean < 0, "the clean prompts do not tell the two operators apart")
    assert marker.added.mean > 0
    assert marker.subtracted.mean > 0


@claim("op-decodable-everywhere", domains=COUNTRY_LIKE, section="4.6", description=True)
def test_the_operator_decodes_at_every_layer(sweep):
    """A held-out operand's operator is decoded at every layer, with under 15% of errors."""
    assert sweep.least_accuracy > NEARLY_ALL


@claim("op-share-peaks-early", domains=COUNTRY_LIKE, section="4.6")
def test_the_operators_share_peaks_early(sweep):
    """The operator's share peaks in the first half of the depth, and then loses over 15% of itself."""
    assert sweep.share_peak.depth < 1 / 2
    assert sweep.last_layer.operator < NEARLY_ALL * sweep.share_peak.operator


@claim("op-leverage-peaks-late", domains=COUNTRY_LIKE, section="4.6")
def test_leverage_peaks_late(swap, sweep):
    """One layer's effect peaks past half of the depth, at 85% of the band's; layers 0-3 have under 15% of it."""
    require_swap(swap)
    assert sweep.leverage_peak.depth > 1 / 2
    assert sweep.leverage_peak.effect >= NEARLY_ALL * swap.effect
    assert sweep.earliest_effect < NEGLIGIBLE * sweep.leverage_peak.effect


@claim("op-depth-gap", domains=COUNTRY_LIKE, section="4.6")
def test_the_two_peaks_are_far_apart(swap, sweep):
    """Leverage peaks over 15% of the depth later than the operator's share does."""
    require_swap(swap)
    assert sweep.leverage_peak.depth - sweep.share_peak.depth > NEGLIGIBLE
