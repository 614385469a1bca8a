"""Section 4.1: where the vector must land, and how the effect follows the dose."""

from opclaims.papers.operators.criteria import COUNTRY_LIKE
from opclaims.papers.operators.terms import QWEN3_LARGE, QWEN3_SMALL
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, claim, require

NO_EFFECT = "steering has no effect to compare with"


@claim("op-query-suffices", domains=COUNTRY_LIKE, section="4.1", strength="sites.band_query.shift.mean")
def test_the_query_token_gives_the_full_effect(sites):
    """Steering the query token alone gives at least 85% of the shift from steering every position."""
    require_turned(sites, sites.band_all)
    assert sites.band_query.shift.mean >= NEARLY_ALL * sites.band_all.shift.mean


@claim("op-query-low-kl", domains=COUNTRY_LIKE, section="4.1")
def test_the_query_token_costs_less_off_task(sites):
    """On unrelated prose, steering the last token alone costs under 15% of the KL a token."""
    assert sites.band_query.offtask_kl < NEGLIGIBLE * sites.band_all.offtask_kl


@claim(
    "op-query-kl-per-edited-token",
    domains=COUNTRY_LIKE,
    control_of="op-query-low-kl",
    broken_on=(QWEN3_SMALL, QWEN3_LARGE),
)
def test_the_saving_is_more_than_the_passages_length(sites):
    """Counted over the edited tokens alone, steering the last token still costs under 15% as much off task."""
    assert sites.band_query.offtask_kl_per_edited_token < NEGLIGIBLE * sites.band_all.offtask_kl_per_edited_token


@claim("op-one-layer", domains=COUNTRY_LIKE, section="4.1, A")
def test_one_layer_lifts_the_target_cheaply(sites):
    """One layer at the query token shifts the margin and lifts the target's rank, at under 15% of the band's cost."""
    assert sites.single_query.shift.mean > 0
    assert sites.single_query.median_rank < sites.clean.median_rank
    assert sites.single_query.offtask_kl < NEGLIGIBLE * sites.band_all.offtask_kl


@claim("op-other-positions", domains=COUNTRY_LIKE, section="4.1")
def test_other_positions_do_almost_nothing(sites):
    """The operand's token and the first token each give under 15% of the query token's shift."""
    require_turned(sites, sites.band_query)
    assert max(abs(site.shift.mean) for site in controls(sites)) < NEGLIGIBLE * sites.band_query.shift.mean


@claim("op-sign-correct", domains=COUNTRY_LIKE, section="4.1", description=True)
def test_the_sign_separates_effective_sites_from_controls(sites):
    """The margin is positive in most cells at the three effective sites, and negative in most at the two controls."""
    assert min(site.sign_correct for site in (sites.band_all, sites.band_query, sites.single_query)) > 1 / 2
    assert max(site.sign_correct for site in controls(sites)) < 1 / 2


@claim("op-dose-monotone", domains=COUNTRY_LIKE, section="4.1")
def test_the_effect_rises_with_the_dose(dose):
    """From dose -12 to 12, small doses included, the effect has the dose's sign and never falls by 15% of its size."""
    require(dose.positive.effect > 0, NO_EFFECT)
    assert dose.least_signed_effect > 0
    assert dose.largest_fall < NEGLIGIBLE * dose.positive.effect


@claim("op-dose-mirror", domains=COUNTRY_LIKE, section="4.1")
def test_a_negative_dose_mirrors_a_positive_one(dose):
    """The effect at dose -4 is the opposite of that at +4, to within 15%."""
    require(dose.positive.effect > 0, NO_EFFECT)
    assert abs(dose.positive.effect + dose.negative.effect) <= NEGLIGIBLE * dose.positive.effect


@claim("op-dose-saturates", domains=COUNTRY_LIKE, section="4.1")
def test_both_ends_level_off(dose):
    """Tripling the dose adds at most 15% to the effect at either end, and the raw shift is larger upward."""
    require(dose.positive.effect > 0, NO_EFFECT)
    assert abs(dose.most_positive.effect) <= (1 + NEGLIGIBLE) * abs(dose.positive.effect)
    assert abs(dose.most_negative.effect) <= (1 + NEGLIGIBLE) * abs(dose.negative.effect)
    assert dose.positive.shift > abs(dose.negative.shift)


@claim("op-random-flat", domains=COUNTRY_LIKE, section="4.1")
def test_the_random_shift_does_not_depend_on_the_dose(dose):
    """Over the paper's doses, the shift from noise varies by under 15% of the effect."""
    require(dose.positive.effect > 0, NO_EFFECT)
    assert dose.noise_range < NEGLIGIBLE * dose.positive.effect


@claim("op-kl-dose", domains=COUNTRY_LIKE, section="4.1")
def test_the_off_task_cost_grows_with_the_dose(dose):
    """Off-task KL is larger at dose 12 than at dose 0.5."""
    assert dose.offtask_kl.at_most_dose > dose.offtask_kl.at_least_dose


def require_turned(sites, site):
    require(sites.clean.margin < 0 < site.margin, "steering does not turn the margin")


def controls(sites):
    """The operand's own token is measured apart only where it is not the second-last."""
    return sites["band_operand_token" if "band_operand_token" in sites else "band_entity"], sites.band_first
