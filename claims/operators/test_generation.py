"""Section 4.2: at a calibrated dose steering produces the answer, and an overdose destroys the text."""

from opclaims.papers.operators.criteria import COUNTRY_LIKE, require_ceiling
from opclaims.papers.operators.terms import QWEN3_LARGE
from pytest_opclaims import claim, require


@claim("op-overdose-silent", domains=COUNTRY_LIKE, section="4.2")
def test_at_the_default_dose_the_target_is_rarely_said(generation):
    """At dose 4 over the band, the target is said at most 5% of the time."""
    require_said(generation.band.peak.says_target)
    assert max(generation.band.overdose.says_target, generation.band_query.overdose.says_target) <= 0.05


@claim("op-inverted-u-single", domains=COUNTRY_LIKE, section="4.2")
def test_one_layer_generation_peaks_at_dose_one(generation):
    """At one layer, generation peaks at dose 1 and is under 30% of that at doses 0.1 and 8."""
    require_said(generation.single.peak.says_target)
    assert generation.single.peak.dose == 1
    ends = max(generation.single.least.says_target, generation.single.most.says_target)
    assert ends < 0.3 * generation.single.peak.says_target


@claim("op-inverted-u-band", domains=COUNTRY_LIKE, section="4.2")
def test_band_generation_peaks_near_a_tenth(generation):
    """Over the band, generation peaks near dose 0.1 and is under 20% of that at doses 0 and 4."""
    require_said(generation.band.peak.says_target)
    assert 0.05 <= generation.band.peak.dose <= 0.2
    ends = max(generation.band.zero.says_target, generation.band.overdose.says_target)
    assert ends < 0.2 * generation.band.peak.says_target


@claim("op-calibrated-ceiling", domains=COUNTRY_LIKE, section="abstract, 4.2", broken_on=(QWEN3_LARGE,))
def test_calibrated_steering_reaches_the_clean_rate(generation):
    """At its best dose, steering says the target 90% as often as clean prompts say their own answer."""
    require_ceiling(generation.ceiling)
    assert generation.band.peak.says_target >= 0.9 * generation.ceiling


@claim("op-margin-outlives-text", domains=COUNTRY_LIKE, section="4.2")
def test_the_margin_grows_while_generation_dies(generation):
    """From dose 0.1 to 4, the margin's shift grows by 30% while generation falls to a tenth."""
    require(generation.band.least.says_target >= 0.10, "dose 0.1 produces the target under 10% of the time")
    assert generation.band.overdose.shift > 1.3 * generation.band.least.shift
    assert generation.band.overdose.says_target < 0.1 * generation.band.least.says_target


@claim("op-dose-stable", domains=COUNTRY_LIKE, section="4.2")
def test_the_best_dose_is_the_same_across_splits(calibration):
    """At each site one dose wins four splits of five, and the test half agrees in eight of the ten."""
    require(calibration.guard.operands >= 8, "too few operands for five different splits")
    require_said(min(calibration.band.says_target, calibration.single.says_target))
    assert min(calibration.band.splits_with_that_dose, calibration.single.splits_with_that_dose) >= 4
    assert calibration.band.splits_confirmed + calibration.single.splits_confirmed >= 8


@claim("op-dose-heldout", domains=COUNTRY_LIKE, section="4.2")
def test_the_frozen_dose_works_on_other_operands(calibration):
    """A dose chosen on other operands reaches 90% of the clean rate over the band, and 60% at one layer."""
    require_ceiling(calibration.ceiling)
    assert calibration.band.says_target >= 0.9 * calibration.ceiling
    assert calibration.single.says_target >= 0.6 * calibration.ceiling


@claim("op-audit-fluent", domains=COUNTRY_LIKE, section="4.2, A")
def test_long_decodes_confirm_all_three_routes(audit):
    """In eight tokens, calibrated steering and both patches are within 7 points of the clean rate."""
    require_ceiling(audit.clean.source)
    assert (
        max(abs(route.target - audit.clean.source) for route in (audit.calibrated, audit.composed, audit.donor)) <= 0.07
    )
    assert audit.calibrated.source <= 0.05


@claim("op-audit-whole-words", domains=COUNTRY_LIKE, control_of="op-audit-fluent")
def test_the_routes_hold_up_on_whole_words(audit):
    """With answers matched as whole words, so that "euro" is not in "Europe", no route is 7 points under clean."""
    require_ceiling(audit.clean.says_source_word)
    worst = min(route.says_target_word for route in (audit.calibrated, audit.composed, audit.donor))
    assert worst >= audit.clean.says_source_word - 0.07


@claim("op-audit-degraded", domains=COUNTRY_LIKE, section="4.2")
def test_an_overdose_contains_no_answer(audit):
    """At dose 4, 85% of generations contain no answer from the grid."""
    require_ceiling(audit.clean.source)
    assert audit.overdose.unmatched >= 0.85


@claim("op-audit-loops", domains=COUNTRY_LIKE, control_of="op-audit-degraded")
def test_an_overdose_yields_loops(audit):
    """At dose 4, 80% of generations are loops: half or more of their tokens repeat an earlier one."""
    require(audit.clean.loops <= 0.2, "the clean prompts loop too")
    assert audit.overdose.loops >= 0.8


@claim("op-forced-choice", domains=COUNTRY_LIKE, section="4.2")
def test_the_preference_survives_an_overdose(audit):
    """Among the operand's answers, the target wins 70% of forced choices at dose 4, and at most 10% unsteered."""
    assert audit.overdose.forced_choice >= 0.7
    assert audit.clean.forced_choice <= 0.1


@claim("op-forced-choice-own-answer", domains=COUNTRY_LIKE, control_of="op-forced-choice")
def test_an_overdose_still_knows_whose_answer_it_is(audit):
    """At dose 4 the operand's answer beats other operands' answers more often than it does on an unrelated prompt."""
    assert audit.own_answer_gain.low > 0


@claim("op-containment-overcount", domains=COUNTRY_LIKE, section="A")
def test_double_matches_are_rare(audit):
    """Under every condition, at most 6% of generations contain both the target and the source."""
    require_ceiling(audit.clean.source)
    assert audit.most_says_both <= 0.06


def require_said(best_rate):
    require(best_rate >= 0.10, "no dose produces the target 10% of the time")
