"""Sections 4.3, 4.4 and 4.6: how the state divides into operand and operator."""

from opclaims.papers.operators.criteria import ANIMALS, COUNTRY_LIKE
from opclaims.papers.operators.terms import GEMMA2
from pytest_opclaims import RELATIONAL, claim, require

SYNCRETIC = COUNTRY_LIKE.having("syncretic")


@claim("op-additive", domains=COUNTRY_LIKE, section="4.3, 4.7")
def test_the_query_state_is_nearly_additive(geometry):
    """The interaction holds at most 15% of the variance at the query token."""
    assert geometry.query.interaction <= 0.15


@claim("op-operand-adds", domains=RELATIONAL, control_of="op-additive")
def test_the_operand_term_helps_on_held_out_cells(geometry):
    """Adding the operand's term to the operator's lowers the error on cells that neither was fitted on."""
    assert geometry.error_removed_by_operand.low > 0


@claim("op-operator-dominant", domains=COUNTRY_LIKE, section="4.3, 4.7")
def test_the_operator_dominates_the_query_state(geometry):
    """At the query token the operator holds at least 75% of the variance, and the operand at most 15%."""
    assert geometry.query.operator >= 0.75
    assert geometry.query.operand <= 0.15


@claim("op-entity-dominant", domains=COUNTRY_LIKE, section="4.3", broken_on=(GEMMA2,))
def test_the_operand_dominates_at_the_entity_token(geometry):
    """At the operand's own token it holds more variance than the operator, and at least 45%."""
    assert geometry.operand_token.operand > geometry.operand_token.operator
    assert geometry.operand_token.operand >= 0.45


@claim("op-position-shift", domains=COUNTRY_LIKE, section="4.3")
def test_the_balance_moves_toward_the_operator(geometry):
    """From the operand's token to the query token, the operator gains 20 points and the operand loses 20."""
    assert geometry.query.operator - geometry.operand_token.operator >= 0.2
    assert geometry.operand_token.operand - geometry.query.operand >= 0.2


@claim("op-subspace-angles", domains=COUNTRY_LIKE, section="4.3")
def test_the_two_subspaces_differ(geometry):
    """The operand and operator subspaces are at least 30 degrees apart."""
    assert geometry.smallest_angle >= 30


@claim("op-pca-clusters", domains=COUNTRY_LIKE, section="4.3, A")
def test_the_cloud_regroups_from_operand_to_operator(geometry):
    """In the principal plane, states cluster by operand at the operand's token and by operator at the query token."""
    assert geometry.operand_token.silhouette_by_operand > geometry.operand_token.silhouette_by_operator
    assert geometry.query.silhouette_by_operator > geometry.query.silhouette_by_operand


@claim("op-animals-position", domains=ANIMALS, section="4.5")
def test_the_position_pattern_repeats_on_animals(geometry):
    """The operand holds most of the variance at its own token, and the operator at the query token."""
    assert geometry.operand_token.operand > 0.5
    assert geometry.query.operator > 0.5


@claim("op-animals-interaction", domains=ANIMALS, section="4.5")
def test_animals_carry_more_interaction(geometry, countries_geometry):
    """Animals have at least 1.5 times the countries' share of interaction."""
    assert geometry.query.interaction >= 1.5 * countries_geometry.query.interaction


@claim("op-distinct-syncretic", domains=SYNCRETIC, section="4.4")
def test_syncretic_operators_are_distinct_directions(geometry):
    """Two operators that share their answer word have a cosine under 0.5."""
    assert geometry.syncretic_cosine < 0.5


@claim("op-marker", domains=SYNCRETIC, section="4.4, A")
def test_their_difference_installs_the_relation(marker):
    """The difference of the two, added to a third relation's prompt, turns the margin from negative to positive."""
    require("clean" in marker, "no operand has the same word for both operators")
    assert marker.clean < 0 < marker.steered


@claim("op-marker-heldout", domains=RELATIONAL.only("countries", "countries-wide"), control_of="op-marker")
def test_the_marker_works_both_ways_on_other_operands(marker):
    """At the calibrated dose, on operands that did not build it, the marker beats random vectors with either sign."""
    require(marker.heldout_operands >= 4, "under four operands have different words for the two operators")
    assert marker.added.low > 0
    assert marker.subtracted.low > 0


@claim("op-decodable-everywhere", domains=COUNTRY_LIKE, section="4.6")
def test_the_operator_decodes_at_every_layer(sweep):
    """A held-out operand's operator is decoded with 98% accuracy at every layer."""
    assert sweep.least_accuracy >= 0.98


@claim("op-share-peaks-early", domains=COUNTRY_LIKE, section="4.6")
def test_the_operators_share_peaks_early(sweep):
    """The operator's share peaks by 35% of the depth, and then falls by 20 points."""
    assert sweep.share_peak.depth <= 0.35
    assert sweep.last_layer.operator <= sweep.share_peak.operator - 0.2


@claim("op-leverage-peaks-late", domains=COUNTRY_LIKE, section="4.6")
def test_leverage_peaks_late(swap, sweep):
    """One layer's contrast peaks past 80% of the depth, at 80% of the band's; layers 0-3 have under a tenth of it."""
    require(swap.contrast.low > 0, "the swap has no effect to locate")
    assert sweep.leverage_peak.depth >= 0.8
    assert sweep.leverage_peak.contrast >= 0.8 * swap.contrast.mean
    assert sweep.earliest_contrast < 0.1 * sweep.leverage_peak.contrast


@claim("op-depth-gap", domains=COUNTRY_LIKE, section="4.6")
def test_the_two_peaks_are_far_apart(swap, sweep):
    """Leverage peaks at least half of the depth later than the operator's share does."""
    require(swap.contrast.low > 0, "the swap has no effect to locate")
    assert sweep.leverage_peak.depth - sweep.share_peak.depth >= 0.5
