"""Appendix B: the Jacobian lens reads no more than the logit lens does. These run only with `-m jlens`."""

from opclaims.papers.operators.bands import BANDS
from opclaims.papers.operators.terms import QWEN3_SMALL
from pytest_opclaims import RELATIONAL, claim, require

ONCE = RELATIONAL.only("countries")
NULL_RESULTS = ("op-jlens-passk", "op-jlens-form", "op-jlens-number", "op-jlens-plane", "op-jlens-geometry")
NO_LENS = "the fitted lens predicts the last layer no better than the identity"


@claim("op-jlens-predicts", domains=ONCE, control_of=NULL_RESULTS, slow="jlens")
def test_the_lens_works(lens_fit):
    """On held-out text, the lens's output is nearer in cosine to the last layer's state than the state itself is."""
    assert lens_fit.gain.low > 0


@claim("op-jlens-passk", domains=ONCE, section="B", slow="jlens")
def test_no_gain_on_bridge_entities(lens_fit, lens_bridges):
    """The Jacobian lens finds hidden entities in its top 1, 5 or 10 at most 10 points more often than the other."""
    require(lens_fit.gain.low > 0, NO_LENS)
    ours, plain = lens_bridges.jacobian, lens_bridges.logit
    require(max(ours.pass_rate_at_10, plain.pass_rate_at_10) >= 0.1, "neither lens finds a tenth of the entities")
    assert max(ours[at_k] - plain[at_k] for at_k in ours) <= 0.10 + 1e-9


@claim("op-jlens-permvocab", domains=ONCE, section="B", slow="jlens")
def test_a_permuted_vocabulary_is_a_null(lens_bridges):
    """With its vocabulary shuffled, the lens finds at most 5% of hidden entities in its top 10."""
    require(lens_bridges.jacobian.pass_rate_at_10 >= 0.1, "the lens finds under a tenth of the entities anyway")
    assert lens_bridges.permuted.pass_rate_at_10 <= 0.05


@claim("op-jlens-form", domains=ONCE, section="B", slow="jlens")
def test_no_gain_on_surface_form(lens_fit, lens_forms):
    """In no band does the Jacobian lens favour the right form by over 0.02 more than the logit lens does."""
    require(lens_fit.gain.low > 0, NO_LENS)
    require(lens_forms.items_kept >= 10, "the model gets under ten items right")
    assert max(lens_forms.jacobian[band] - lens_forms.logit[band] for band in BANDS) <= 0.02


@claim("op-jlens-number", domains=ONCE, section="B", slow="jlens")
def test_any_lens_decodes_number(lens_fit, lens_number):
    """Every lens decodes number with an AUC of 0.9, and past the early band a random one trails by at most 0.03."""
    require(lens_fit.gain.low > 0, NO_LENS)
    assert min(lens_number[lens][band].auc for lens in ("jacobian", "logit", "random") for band in BANDS) >= 0.9
    assert max(lens_number.jacobian[band].auc - lens_number.random[band].auc for band in ("workspace", "late")) <= 0.03


@claim("op-jlens-plane", domains=ONCE, section="B", slow="jlens")
def test_the_longer_path_is_not_the_concepts(lens_fit, lens_plane):
    """The Jacobian lens's path is longer than the logit lens's on random planes, and no more so on the concept's."""
    require(lens_fit.gain.low > 0, NO_LENS)
    assert lens_plane.random_ratio > 1
    assert lens_plane.concept_ratio <= lens_plane.random_ratio


@claim("op-jlens-geometry", domains=ONCE, section="B", about=(QWEN3_SMALL,), slow="jlens")
def test_the_geometry_differs_in_the_small_model(lens_geometry):
    """The operators' mean absolute cosine is at least 0.05 higher under the Jacobian lens."""
    assert lens_geometry.jacobian - lens_geometry.logit >= 0.05


@claim("op-jlens-geometry", domains=ONCE, section="B", not_about=(QWEN3_SMALL,), slow="jlens")
def test_the_geometry_differs_nowhere_else(lens_fit, lens_geometry):
    """The operators' mean absolute cosine is the same under both lenses, to 0.05."""
    require(lens_fit.gain.low > 0, NO_LENS)
    assert abs(lens_geometry.jacobian - lens_geometry.logit) < 0.05
