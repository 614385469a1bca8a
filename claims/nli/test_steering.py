"""RQ2: directions made from the differences change the prediction, in most models."""

from opclaims.analysis.ranks import sign_flip
from opclaims.papers.nli.criteria import SIX_OPERATIONS, require_nli_competence
from opclaims.papers.nli.terms import GEMMA3, MODELS, PHI3, QWEN2, QWEN3_SMALL, REGIMES
from opclaims.terms import COMPONENTS
from pytest_opclaims import NLI, all_exceed, averaged, claim, require

STEERABLE = (QWEN3_SMALL, PHI3, QWEN2)
NO_PATCH = "even a pair's own difference flips under 20% of the pairs"


@claim("nli-steers-three", domains=NLI, section="RQ2", not_about=(GEMMA3,))
def test_steering_induces_the_operations_label(steering):
    """At its best layer and dose, the mean difference flips 20% of clean pairs, and more than random vectors do."""
    require_nli_competence(steering)
    assert steering.forward.flip_rate.caa >= 0.2
    assert steering.forward.flip_rate.caa > steering.forward.flip_rate.random


@claim("nli-steers-heldout", domains=NLI, control_of="nli-steers-three")
def test_it_does_so_at_a_setting_chosen_on_other_pairs(heldout_steering):
    """With the layer and a scaled dose chosen on other pairs, it flips 20%, and beats equally searched noise."""
    require_nli_competence(heldout_steering)
    assert heldout_steering.forward.flip_rate.caa >= 0.2
    assert heldout_steering.forward.caa_flip_rate_over.random.low > 0


@claim("nli-steers-beyond-label", domains=NLI, control_of="nli-steers-three")
def test_it_does_more_than_a_label_direction(heldout_steering):
    """It flips more pairs than the equally searched difference of the two labels' output embeddings."""
    require_nli_competence(heldout_steering)
    assert heldout_steering.forward.caa_flip_rate_over.label.low > 0


@claim("nli-inverse-steers", domains=NLI, section="3.4, Table 10", not_about=(GEMMA3,))
def test_subtracting_restores_entailment(steering):
    """At its best layer and dose, subtracting either direction restores the clean label on 30% of changed pairs."""
    require_nli_competence(steering)
    assert min(steering.inverse.flip_rate.caa, steering.inverse.flip_rate.svd) >= 0.3


@claim("nli-inverse-heldout", domains=NLI, control_of="nli-inverse-steers")
def test_subtracting_works_at_a_setting_chosen_on_other_pairs(heldout_steering):
    """With the layer and a scaled dose chosen on other pairs, it flips 30%, and beats equally searched noise."""
    require_nli_competence(heldout_steering)
    assert heldout_steering.inverse.flip_rate.caa >= 0.3
    assert heldout_steering.inverse.caa_flip_rate_over.random.low > 0


@claim("nli-small-alpha", domains=NLI, section="RQ2")
def test_small_doses_do_much_less(steering):
    """Doses of 2 and under flip at most half as many clean pairs as doses of 5 and over."""
    require_nli_competence(steering)
    require(steering.forward.flip_rate.caa >= 0.2, "the large doses flip under 20% of the pairs")
    assert steering.forward.small_dose_flip_rate.caa <= 0.5 * steering.forward.flip_rate.caa


@claim("nli-gemma-inert", domains=NLI, section="RQ2", about=(GEMMA3,))
def test_gemma_does_not_respond(steering):
    """No direction, layer or dose flips more than 5% of any operation's pairs."""
    require_nli_competence(steering)
    require(steering.forward.own_delta_flip_rate >= 0.2, NO_PATCH)
    assert max(steering[regime].highest_flip_rate for regime in REGIMES) <= 0.05


@claim("nli-gemma-inert-scaled", domains=NLI, control_of="nli-gemma-inert", about=(GEMMA3,))
def test_gemma_does_not_respond_to_a_scaled_dose(steering, heldout_steering):
    """Nor does the mean difference flip more than 5% at a dose scaled to the layer."""
    require_nli_competence(steering)
    require(steering.forward.own_delta_flip_rate >= 0.2, NO_PATCH)
    assert max(heldout_steering[regime].flip_rate.caa for regime in REGIMES) <= 0.05


@claim("nli-geometry-not-control", domains=NLI, section="RQ2", across=MODELS)
def test_selectivity_does_not_predict_steerability(selectivity, steering):
    """The least steerable of the four models is the most selective."""
    require_nli_competence(*steering.values())
    least = min(steering, key=lambda model: steering[model].forward.flip_rate.caa)
    require(steering[least].forward.own_delta_flip_rate >= 0.2, NO_PATCH)
    peaks = {
        model: max((own[at].ratio for at in COMPONENTS), key=lambda ratio: ratio.mean)
        for model, own in selectivity.items()
    }
    assert all_exceed([peaks.pop(least)], peaks.values())


@claim("nli-cosine", domains=SIX_OPERATIONS, section="RQ2, D.6")
def test_the_two_directions_agree_only_in_part(alignment):
    """Mean cosines lie in 0.3-0.9 and span 0.2, from quantification at the bottom to specification at the top."""
    cosine = {name: alignment.cosine[name] for name in alignment.cosine}
    means = [figure.mean for figure in cosine.values()]
    assert 0.3 <= min(means) <= max(means) <= 0.9
    assert max(means) - min(means) >= 0.2
    lowest, highest = cosine.pop("quantification"), cosine.pop("specification")
    assert all_exceed([highest, *cosine.values()], [lowest])
    assert all_exceed([highest], cosine.values())


@claim("nli-cosine-models", domains=NLI, section="D.7", about=(PHI3,))
def test_phis_directions_are_aligned(alignment):
    """Every operation's mean cosine is at least 0.6."""
    assert min(alignment.cosine[name].mean for name in alignment.cosine) >= 0.6


@claim("nli-cosine-models", domains=SIX_OPERATIONS, section="D.7", about=(QWEN2,))
def test_two_of_qwens_directions_are_not_aligned(alignment):
    """The mean cosines of co-hyponymy and quantification are at most 0.3."""
    assert max(alignment.cosine["co-hyponymy"].mean, alignment.cosine.quantification.mean) <= 0.3


@claim("nli-cosine-depth", domains=NLI, section="D.7")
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
    assert heldout_steering.forward.caa_flip_rate_over.svd_better_sign.low > 0


@claim("nli-caa-not-significant", domains=NLI, section="RQ2", across=STEERABLE)
def test_the_pooled_advantage_is_not_significant(steering):
    """The pooled advantage is under 15 points, with a sign-flip p above 0.05."""
    pooled = caa_against_svd(steering, REGIMES)
    assert pooled["p"] > 0.05
    assert abs(pooled["difference"]) < 0.15
    require(pooled["standard_error"] <= 2 * 0.065, "the differences are over twice as scattered as the paper's")


@claim("nli-phi-caa", domains=NLI, section="Table 3", about=(PHI3,))
def test_phi_favours_caa(steering):
    """In both regimes the mean difference wins two operations in three, by over 10 points on average."""
    require_nli_competence(steering)
    assert min(steering[regime].caa_against_svd.win_rate for regime in REGIMES) >= 0.66
    assert min(steering[regime].caa_against_svd.difference for regime in REGIMES) > 0.1


@claim("nli-q3-balanced", domains=NLI, section="Table 3", about=(QWEN2,))
def test_qwen2_is_even(steering):
    """In both regimes the mean difference wins one to two operations in three, with p above 0.1."""
    require_nli_competence(steering)
    require(steering.forward.flip_rate.caa >= 0.2, "steering flips under 20% of the pairs")
    assert all(0.33 <= steering[regime].caa_against_svd.win_rate <= 0.67 for regime in REGIMES)
    assert min(steering[regime].caa_against_svd.p for regime in REGIMES) > 0.1


@claim("nli-q17-reversal", domains=SIX_OPERATIONS, section="Table 3, D.6", about=(QWEN3_SMALL,))
def test_qwen3_reverses(steering):
    """The mean difference leads forward; inverse, the singular vector wins five operations, by over 10 points."""
    require_nli_competence(steering)
    assert steering.forward.caa_against_svd.difference > 0
    assert steering.inverse.caa_against_svd.difference < -0.1
    assert steering.inverse.caa_against_svd.losses >= 5


@claim("nli-regime-asymmetry", domains=NLI, section="D.6", across=STEERABLE)
def test_caas_edge_is_confined_to_forward_steering(steering):
    """Ties aside, the mean difference wins 65% of forward comparisons, 15 points more than of inverse ones."""
    pooled = [caa_against_svd(steering, [regime]) for regime in REGIMES]
    require(all(each["wins"] + each["losses"] for each in pooled), "every comparison is a tie")
    forward, inverse = (each["wins"] / (each["wins"] + each["losses"]) for each in pooled)
    assert forward >= 0.65
    assert forward - inverse >= 0.15


@claim("nli-svd-low-alignment", domains=SIX_OPERATIONS, section="D.6", across=STEERABLE)
def test_svds_forward_wins_fall_on_poorly_aligned_operations(steering, alignment):
    """Most of the singular vector's forward wins are on the two operations with the lowest mean cosine."""
    require_nli_competence(*steering.values())
    rates = [own.forward.flip_rate_by_operation for own in steering.values()]
    wins = [name for rate in rates for name in rate if rate[name].svd > rate[name].caa]
    require(wins, "the singular vector never wins")
    cosine = {name: averaged([own.cosine[name] for own in alignment.values()]) for name in rates[0]}
    lowest = sorted(cosine, key=lambda name: cosine[name].mean)[:2]
    assert sum(name in lowest for name in wins) > len(wins) / 2


@claim("nli-svd-inverse-models", domains=SIX_OPERATIONS, section="D.6", across=STEERABLE)
def test_svds_inverse_wins_are_in_the_qwens(steering):
    """Inverse, the singular vector wins at most one operation in Phi, and at least seven in the two Qwens."""
    require_nli_competence(*steering.values())
    wins = {model: own.inverse.caa_against_svd.losses for model, own in steering.items()}
    assert wins[PHI3] <= 1
    assert wins[QWEN3_SMALL] + wins[QWEN2] >= 7


def caa_against_svd(steering, regimes):
    require_nli_competence(*steering.values())
    rates = [own[regime].flip_rate_by_operation for own in steering.values() for regime in regimes]
    return sign_flip([rate[name].caa - rate[name].svd for rate in rates for name in rate])
