"""Section 4.1: where the vector must land, and how the effect follows the dose."""

from opclaims.papers.operators.criteria import COUNTRY_LIKE
from pytest_opclaims import claim, require

NO_EFFECT = "steering has no effect to compare with"


@claim("op-query-suffices", domains=COUNTRY_LIKE, section="4.1")
def test_the_query_token_gives_the_full_effect(sites):
    """Steering the query token alone gives 90% of the shift from steering every position."""
    require(sites.band_all.shift.low > 0, NO_EFFECT)
    assert sites.band_query.shift.mean >= 0.9 * sites.band_all.shift.mean


@claim("op-query-low-kl", domains=COUNTRY_LIKE, section="4.1")
def test_the_query_token_costs_less_off_task(sites):
    """On unrelated prose, steering the last token alone costs at least 30 times less KL a token."""
    assert sites.band_all.offtask_kl >= 30 * sites.band_query.offtask_kl


@claim("op-query-kl-per-edited-token", domains=COUNTRY_LIKE, control_of="op-query-low-kl")
def test_the_saving_is_more_than_the_passages_length(sites):
    """Counted over the edited tokens alone, steering the last token still costs at most half as much."""
    assert sites.band_all.offtask_kl_per_edited_token >= 2 * sites.band_query.offtask_kl_per_edited_token


@claim("op-one-layer", domains=COUNTRY_LIKE, section="4.1, A")
def test_one_layer_lifts_the_target_cheaply(sites):
    """One layer at the query token shifts the margin, quarters the target's rank, and costs under 0.1 nats off task."""
    assert sites.single_query.shift.low > 0
    assert sites.single_query.median_rank <= sites.clean.median_rank / 4
    assert sites.single_query.offtask_kl < 0.1


@claim("op-other-positions", domains=COUNTRY_LIKE, section="4.1")
def test_other_positions_do_almost_nothing(sites):
    """The operand's token and the first token each give under 15% of the query token's shift."""
    require(sites.band_query.shift.low > 0, NO_EFFECT)
    assert max(entity(sites).shift.mean, sites.band_first.shift.mean) < 0.15 * sites.band_query.shift.mean


@claim("op-sign-correct", domains=COUNTRY_LIKE, section="4.1")
def test_the_sign_separates_effective_sites_from_controls(sites):
    """The margin is positive in 85% of cells at the three effective sites, and in at most 25% at the two controls."""
    assert min(site.sign_correct for site in (sites.band_all, sites.band_query, sites.single_query)) >= 0.85
    assert max(entity(sites).sign_correct, sites.band_first.sign_correct) <= 0.25


@claim("op-dose-monotone", domains=COUNTRY_LIKE, section="4.1")
def test_the_contrast_rises_with_the_dose(dose):
    """The contrast rises with the signed dose, and has its sign."""
    assert dose.spearman >= 0.95
    assert dose.wrong_signs == 0


@claim("op-dose-mirror", domains=COUNTRY_LIKE, section="4.1")
def test_a_negative_dose_mirrors_a_positive_one(dose):
    """The contrast at dose -4 is the opposite of that at +4, to within 20%."""
    require(dose.positive.contrast > 0, NO_EFFECT)
    assert 0.8 <= -dose.negative.contrast / dose.positive.contrast <= 1.2


@claim("op-dose-saturates", domains=COUNTRY_LIKE, section="4.1")
def test_both_ends_level_off(dose):
    """Tripling the dose adds at most 15% to the contrast at either end, and the raw shift is larger upward."""
    require(dose.positive.contrast > 0, NO_EFFECT)
    assert abs(dose.most_positive.contrast) <= 1.15 * abs(dose.positive.contrast)
    assert abs(dose.most_negative.contrast) <= 1.15 * abs(dose.negative.contrast)
    assert dose.positive.shift > abs(dose.negative.shift)


@claim("op-random-flat", domains=COUNTRY_LIKE, section="4.1")
def test_the_random_shift_does_not_depend_on_the_dose(dose):
    """Over all doses, the shift from noise varies by under 9% of the contrast."""
    require(dose.positive.contrast > 0, NO_EFFECT)
    assert dose.random_shift_range < 0.09 * dose.positive.contrast


@claim("op-kl-dose", domains=COUNTRY_LIKE, section="4.1")
def test_the_off_task_cost_grows_with_the_dose(dose):
    """Off-task KL rises at every step from dose 0.5 to 12, and at least doubles."""
    assert dose.offtask_kl.falls == 0
    assert dose.offtask_kl.at_most_dose >= 2 * dose.offtask_kl.at_least_dose


def entity(sites):
    """The operand's own token is measured apart only where it is not the second-last."""
    return sites["band_operand_token" if "band_operand_token" in sites else "band_entity"]
