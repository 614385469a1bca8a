"""RQ2: directions made from the differences change the prediction, in most models."""

from statistics import fmean

from opclaims.analysis.ranks import sign_flip
from opclaims.judging.tracing import called
from opclaims.papers.nli.criteria import SIX_OPERATIONS, require_nli_competence
from opclaims.papers.nli.terms import GEMMA3, MODELS, PHI3, QWEN2, QWEN3_SMALL, REGIMES
from opclaims.terms import COMPONENTS
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, NLI, claim, require, require_data

STEERABLE = (QWEN3_SMALL, PHI3, QWEN2)
NO_PATCH = "even a pair's own difference flips under 20% of the pairs"


@claim("nli-steers-three", domains=NLI, section="RQ2", not_about=(GEMMA3,), description=True)
def test_steering_induces_the_operations_label(steering):
    """At the paper's own doses, the mean difference flips more clean pairs than equally searched random vectors."""
    require_nli_competence(steering)
    assert steering.forward.flip_rate.caa > steering.forward.flip_rate.random


@claim(
    "nli-steers-heldout", domains=NLI, control_of="nli-steers-three", strength="heldout_steering.forward.flip_rate.caa"
)
def test_it_does_so_at_a_setting_chosen_on_other_pairs(heldout_steering):
    """With the layer and a scaled dose chosen on other pairs, it flips over 15% of clean pairs, and more than noise."""
    require_nli_competence(heldout_steering)
    assert heldout_steering.forward.flip_rate.caa > max(NEGLIGIBLE, heldout_steering.forward.flip_rate.random)


@claim("nli-steers-beyond-label", domains=NLI, control_of="nli-steers-three")
def test_it_does_more_than_a_label_direction(heldout_steering):
    """An operation's direction flips more pairs than an equally searched push toward its label's output token."""
    require_nli_competence(heldout_steering)
    assert heldout_steering.forward.flip_rate.caa > heldout_steering.forward.flip_rate.label


@claim("nli-inverse-steers", domains=NLI, section="3.4, Table 10", not_about=(GEMMA3,), description=True)
def test_subtracting_restores_entailment(steering):
    """At the paper's own doses, subtracting the mean difference restores more clean labels than random vectors do."""
    require_nli_competence(steering)
    assert steering.inverse.flip_rate.caa > steering.inverse.flip_rate.random


@claim(
    "nli-inverse-heldout",
    domains=NLI,
    control_of="nli-inverse-steers",
    strength="heldout_steering.inverse.flip_rate.caa",
)
def test_subtracting_works_at_a_setting_chosen_on_other_pairs(heldout_steering):
    """Subtracted at a layer and dose chosen on other pairs, it restores over 15% of labels, and more than noise."""
    require_nli_competence(heldout_steering)
    assert heldout_steering.inverse.flip_rate.caa > max(NEGLIGIBLE, heldout_steering.inverse.flip_rate.random)


@claim("nli-steers-answered", domains=NLI, control_of=("nli-steers-three", "nli-inverse-steers"), since="0.2.0")
def test_both_work_on_pairs_that_the_model_gets_right(heldout_steering):
    """On pairs that the model answers rightly, it flips over 15% in each regime, and more than noise."""
    assert all(rates.caa > max(NEGLIGIBLE, rates.random) for rates in on_answered(heldout_steering))


@claim("nli-small-alpha", domains=NLI, section="RQ2", description=True)
def test_small_doses_do_much_less(steering):
    """Doses of 2 and under flip under 85% as many clean pairs as doses of 5 and over."""
    require_nli_competence(steering)
    require(steering.forward.flip_rate.caa >= 0.2, "the large doses flip under 20% of the pairs")
    assert steering.forward.small_dose_flip_rate.caa < NEARLY_ALL * steering.forward.flip_rate.caa


@claim("nli-gemma-inert", domains=NLI, section="RQ2", about=(GEMMA3,))
def test_gemma_does_not_respond(steering):
    """In neither regime does either direction flip 15% as many pairs as their own differences do."""
    rates = (steering[regime].flip_rate[name] for regime in REGIMES for name in ("caa", "svd"))
    assert inert(steering, rates)


@claim("nli-gemma-inert-scaled", domains=NLI, control_of="nli-gemma-inert", about=(GEMMA3,))
def test_gemma_does_not_respond_to_a_scaled_dose(steering, heldout_steering):
    """Nor does either at a dose scaled to the layer."""
    rates = (heldout_steering[regime].flip_rate[name] for regime in REGIMES for name in ("caa", "svd"))
    assert inert(steering, rates)


@claim("nli-geometry-not-control", domains=NLI, section="RQ2", across=MODELS)
def test_selectivity_does_not_predict_steerability(selectivity, steering):
    """The least steerable of the four models is the most selective."""
    require_nli_competence(*steering.values())
    least = min(steering, key=lambda model: steering[model].forward.flip_rate.caa)
    require(steering[least].forward.own_delta_flip_rate >= 0.2, NO_PATCH)
    assert least == max(selectivity, key=lambda model: max(selectivity[model][at].ratio.mean for at in COMPONENTS))


@claim("nli-cosine", domains=SIX_OPERATIONS, section="RQ2, D.6", description=True)
def test_the_two_directions_agree_only_in_part(alignment):
    """The two directions agree least for quantification, and most for specification."""
    lowest, *_, highest = sorted(alignment.cosine, key=lambda name: alignment.cosine[name].mean)
    assert lowest == "quantification"
    assert highest == "specification"


@claim("nli-cosine-models", domains=NLI, section="D.7", about=(PHI3,))
def test_phis_directions_are_aligned(alignment):
    """Every operation's mean cosine is above a half."""
    assert min(alignment.cosine[name].mean for name in alignment.cosine) > 1 / 2


@claim("nli-cosine-models", domains=SIX_OPERATIONS, section="D.7", about=(QWEN2,))
def test_two_of_qwens_directions_are_not_aligned(alignment):
    """The mean cosines of co-hyponymy and quantification are under 0.15."""
    assert max(alignment.cosine["co-hyponymy"].mean, alignment.cosine.quantification.mean) < NEGLIGIBLE


@claim("nli-cosine-depth", domains=NLI, section="D.7", description=True)
def test_alignment_grows_with_depth(alignment):
    """For most operations the two directions agree more at the last layer than at the first."""
    assert alignment.operations_rising > alignment.operations / 2


@claim("nli-caa-wins", domains=NLI, section="RQ2", across=STEERABLE)
def test_caa_wins_more_often(steering):
    """Over models, regimes and operations, the mean difference beats the singular vector more often than not."""
    pooled = caa_against_svd(steering, REGIMES)
    assert pooled["wins"] > pooled["losses"]


@claim("nli-caa-beats-either-sign", domains=NLI, control_of=("nli-caa-wins", "nli-phi-caa", "nli-regime-asymmetry"))
def test_caa_beats_the_singular_vector_with_either_sign(heldout_steering):
    """At settings chosen on other pairs, it flips more clean pairs than the singular vector with its better sign."""
    require_nli_competence(heldout_steering)
    assert heldout_steering.forward.flip_rate.caa > heldout_steering.forward.flip_rate.svd_better_sign


@claim("nli-caa-not-significant", domains=NLI, section="RQ2", across=STEERABLE)
def test_the_pooled_advantage_is_not_significant(steering):
    """The pooled advantage has a sign-flip p above 0.05."""
    assert caa_against_svd(steering, REGIMES)["p"] > 0.05


@claim("nli-phi-caa", domains=NLI, section="Table 3", about=(PHI3,))
def test_phi_favours_caa(steering):
    """In both regimes the mean difference wins most operations, and flips more pairs on average."""
    require_nli_competence(steering)
    assert min(steering[regime].caa_against_svd.win_rate for regime in REGIMES) > 1 / 2
    assert min(steering[regime].caa_against_svd.difference for regime in REGIMES) > 0


@claim("nli-q3-balanced", domains=NLI, section="Table 3", about=(QWEN2,))
def test_qwen2_is_even(steering):
    """In neither regime is the mean difference significantly ahead: p is above 0.05."""
    require_nli_competence(steering)
    require(steering.forward.flip_rate.caa >= 0.2, "steering flips under 20% of the pairs")
    assert min(steering[regime].caa_against_svd.p for regime in REGIMES) > 0.05


@claim("nli-q17-reversal", domains=SIX_OPERATIONS, section="Table 3, D.6", about=(QWEN3_SMALL,))
def test_qwen3_reverses(steering):
    """The mean difference flips more pairs forward, and the singular vector more inverse."""
    require_nli_competence(steering)
    assert steering.inverse.caa_against_svd.difference < 0 < steering.forward.caa_against_svd.difference


@claim("nli-regime-asymmetry", domains=NLI, section="D.6", across=STEERABLE)
def test_caas_edge_is_confined_to_forward_steering(steering):
    """Ties aside, the mean difference wins most forward comparisons, and a smaller share of inverse ones."""
    pooled = [caa_against_svd(steering, [regime]) for regime in REGIMES]
    require(all(each["wins"] + each["losses"] for each in pooled), "every comparison is a tie")
    forward, inverse = (each["wins"] / (each["wins"] + each["losses"]) for each in pooled)
    assert forward > 1 / 2
    assert forward > inverse


@claim("nli-regimes-differ", domains=NLI, control_of="nli-regime-asymmetry", since="0.2.0")
def test_the_regimes_differ_in_one_model(heldout_steering):
    """As a share of the better one's flips, the mean difference's lead differs between the regimes by over 15%."""
    rates = on_answered(heldout_steering)
    require(all(max(own.caa, own.svd) > NEGLIGIBLE for own in rates), "in one regime neither direction flips 15%")
    forward, inverse = ((own.caa - own.svd) / max(own.caa, own.svd) for own in rates)
    assert called("the gap between the regimes in the mean difference's lead", abs(forward - inverse)) > NEGLIGIBLE


@claim("nli-svd-low-alignment", domains=SIX_OPERATIONS, section="D.6", across=STEERABLE)
def test_svds_forward_wins_fall_on_poorly_aligned_operations(steering, alignment):
    """Most of the singular vector's forward wins are on the two operations with the lowest mean cosine."""
    require_nli_competence(*steering.values())
    rates = [own.forward.flip_rate_by_operation for own in steering.values()]
    wins = [name for rate in rates for name in rate if rate[name].svd > rate[name].caa]
    require(wins, "the singular vector never wins")
    lowest = sorted(rates[0], key=lambda name: fmean(own.cosine[name].mean for own in alignment.values()))[:2]
    assert sum(name in lowest for name in wins) > len(wins) / 2


@claim("nli-svd-inverse-models", domains=SIX_OPERATIONS, section="D.6", across=STEERABLE)
def test_svds_inverse_wins_are_in_the_qwens(steering):
    """Inverse, the singular vector wins more operations in each Qwen than in Phi."""
    require_nli_competence(*steering.values())
    wins = {model: own.inverse.caa_against_svd.losses for model, own in steering.items()}
    assert wins[PHI3] < min(wins[QWEN3_SMALL], wins[QWEN2])


def caa_against_svd(steering, regimes):
    require_nli_competence(*steering.values())
    rates = [own[regime].flip_rate_by_operation for own in steering.values() for regime in regimes]
    return sign_flip([rate[name].caa - rate[name].svd for rate in rates for name in rate])


def on_answered(heldout_steering):
    require_nli_competence(heldout_steering)
    require_data(heldout_steering.answered.pairs, "the model answers no test pair rightly")
    return [heldout_steering.answered[regime] for regime in REGIMES]


def inert(steering, rates):
    require_nli_competence(steering)
    require(steering.forward.own_delta_flip_rate >= 0.2, NO_PATCH)
    return max(rates) < NEGLIGIBLE * steering.forward.own_delta_flip_rate
