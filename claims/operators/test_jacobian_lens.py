"""Appendix B: the Jacobian lens reads no more than the logit lens does. These run only with `-m jlens`."""

from opclaims.papers.operators.bands import BANDS
from opclaims.papers.operators.terms import QWEN3_SMALL
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, RELATIONAL, claim, require

ONCE = RELATIONAL.only("countries")
NULL_RESULTS = ("op-jlens-passk", "op-jlens-form", "op-jlens-number", "op-jlens-plane", "op-jlens-geometry")


@claim("op-jlens-predicts", domains=ONCE, control_of=NULL_RESULTS, slow="jlens")
def test_the_lens_works(lens_fit):
    """On held-out text, the lens's output is nearer in cosine to the last layer's state than the state itself is."""
    assert lens_fit.gain.mean > 0


@claim("op-jlens-passk", domains=ONCE, section="B", slow="jlens")
def test_no_gain_on_bridge_entities(lens_fit, lens_bridges):
    """Over its top 1, 5 and 10, the Jacobian lens finds at most 15% more hidden entities than the logit lens."""
    require_lens(lens_fit)
    ours, plain = lens_bridges.jacobian, lens_bridges.logit
    require(max(ours.pass_rate_at_10, plain.pass_rate_at_10) >= 0.1, "neither lens finds a tenth of the entities")
    assert sum(ours[at_k] for at_k in ours) <= (1 + NEGLIGIBLE) * sum(plain[at_k] for at_k in plain)


@claim("op-jlens-permvocab", domains=ONCE, section="B", slow="jlens")
def test_a_permuted_vocabulary_is_a_null(lens_bridges):
    """With its vocabulary shuffled, the lens finds under 15% as many hidden entities in its top 10."""
    require(lens_bridges.jacobian.pass_rate_at_10 >= 0.1, "the lens finds under a tenth of the entities anyway")
    assert lens_bridges.permuted.pass_rate_at_10 < NEGLIGIBLE * lens_bridges.jacobian.pass_rate_at_10


@claim("op-jlens-form", domains=ONCE, section="B", slow="jlens")
def test_no_gain_on_surface_form(lens_fit, lens_forms):
    """In no band does the Jacobian lens favour the right form by over 15% more than the logit lens does."""
    require_lens(lens_fit)
    require(lens_forms.items_kept >= 10, "the model gets under ten items right")
    ours, plain = lens_forms.jacobian, lens_forms.logit
    assert all(ours[band] - plain[band] <= NEGLIGIBLE * abs(plain[band]) for band in BANDS)


@claim("op-jlens-number", domains=ONCE, section="B", slow="jlens")
def test_any_lens_decodes_number(lens_fit, lens_number):
    """Every lens, a random one included, decodes number in every band with an AUC of at least 0.85."""
    require_lens(lens_fit)
    assert min(lens_number[lens][band].auc for lens in lens_number for band in BANDS) >= NEARLY_ALL


@claim("op-jlens-plane", domains=ONCE, section="B", slow="jlens")
def test_the_longer_path_is_not_the_concepts(lens_fit, lens_plane):
    """The Jacobian lens's path is the longer on random planes, and at most 15% more so on the concept's."""
    require_lens(lens_fit)
    assert lens_plane.random_ratio > 1
    assert lens_plane.concept_ratio <= (1 + NEGLIGIBLE) * lens_plane.random_ratio


@claim("op-jlens-geometry", domains=ONCE, section="B", about=(QWEN3_SMALL,), slow="jlens")
def test_the_geometry_differs_in_the_small_model(lens_geometry):
    """The operators' mean absolute cosine is over 15% higher under the Jacobian lens."""
    assert lens_geometry.jacobian > (1 + NEGLIGIBLE) * lens_geometry.logit


@claim("op-jlens-geometry", domains=ONCE, section="B", not_about=(QWEN3_SMALL,), slow="jlens", description=True)
def test_the_geometry_differs_nowhere_else(lens_fit, lens_geometry):
    """The operators' mean absolute cosine is the same under both lenses, to within 15%."""
    require_lens(lens_fit)
    assert abs(lens_geometry.jacobian - lens_geometry.logit) <= NEGLIGIBLE * lens_geometry.logit


def require_lens(lens_fit):
    require(lens_fit.gain.mean > 0, "the fitted lens predicts the last layer no better than the identity")
