"""Section 4.2: at a calibrated dose steering produces the answer, and an overdose destroys the text."""

from opclaims.papers.operators.criteria import COUNTRY_LIKE, NARROW_COUNTRY_LIKE, WIDE, require_ceiling
from opclaims.papers.operators.terms import QWEN3_LARGE
from pytest_opclaims import NEARLY_ALL, NEGLIGIBLE, claim, require, require_data


@claim("op-overdose-silent", domains=NARROW_COUNTRY_LIKE, section="4.2")
def test_at_the_default_dose_the_target_is_rarely_said(generation):
    """At dose 4 over the band, the target is said under 15% as often as at the best dose."""
    require_said(generation.band.peak.says_target)
    overdose = max(generation.band.overdose.says_target, generation.band_query.overdose.says_target)
    assert overdose < NEGLIGIBLE * generation.band.peak.says_target


@claim("op-overdose-silent", domains=WIDE, section="4.2")
def test_it_is_rarely_said_on_many_operands(frozen_dose):
    """At dose 4 over the band, the target is said under 15% as often as at a calibrated dose."""
    require_said(frozen_dose.calibrated)
    assert frozen_dose.overdose < NEGLIGIBLE * frozen_dose.calibrated


@claim("op-inverted-u-single", domains=COUNTRY_LIKE, section="4.2")
def test_one_layer_generation_peaks_at_dose_one(generation):
    """At one layer, generation peaks at dose 1."""
    require_said(generation.single.peak.says_target)
    assert generation.single.peak.dose == 1


@claim("op-inverted-u-band", domains=COUNTRY_LIKE, section="4.2")
def test_band_generation_peaks_near_a_tenth(generation):
    """Over the band, generation peaks at dose 0.1."""
    require_said(generation.band.peak.says_target)
    assert generation.band.peak.dose == 0.1


@claim("op-calibrated-ceiling", domains=COUNTRY_LIKE, section="abstract, 4.2", broken_on=(QWEN3_LARGE,))
def test_calibrated_steering_reaches_the_clean_rate(generation):
    """At its best dose, steering says the target at least 85% as often as clean prompts say their own answer."""
    require_ceiling(generation.ceiling)
    assert generation.band.peak.says_target >= NEARLY_ALL * generation.ceiling


@claim("op-margin-outlives-text", domains=COUNTRY_LIKE, section="4.2")
def test_the_margin_grows_while_generation_dies(generation):
    """From dose 0.1 to 4, the margin's shift grows while generation falls below 15% of what it was."""
    require(generation.band.least.says_target >= 0.10, "dose 0.1 produces the target under 10% of the time")
    assert generation.band.overdose.shift > generation.band.least.shift
    assert generation.band.overdose.says_target < NEGLIGIBLE * generation.band.least.says_target


@claim("op-dose-stable", domains=COUNTRY_LIKE, section="4.2", description=True)
def test_the_best_dose_is_the_same_across_splits(calibration):
    """At each site one dose wins all five splits, and the test half always agrees."""
    require_data(calibration.guard.operands >= 8, "too few operands for five different splits")
    require_said(min(calibration.band.says_target, calibration.single.says_target))
    assert calibration.band.splits_with_that_dose == calibration.single.splits_with_that_dose == 5
    assert calibration.band.splits_confirmed == calibration.single.splits_confirmed == 5


@claim("op-dose-heldout", domains=NARROW_COUNTRY_LIKE, section="4.2")
def test_the_frozen_dose_works_on_other_operands(calibration):
    """A dose chosen on other operands says the target at least 85% as often as clean prompts say their own answer."""
    require_ceiling(calibration.ceiling)
    assert calibration.band.says_target >= NEARLY_ALL * calibration.ceiling


@claim("op-dose-heldout", domains=WIDE, section="4.2", strength="frozen_dose.calibrated")
def test_it_works_on_many_other_operands(frozen_dose):
    """A dose chosen on other operands says the target at least 85% as often as clean prompts say their own answer."""
    require_ceiling(frozen_dose.ceiling)
    assert frozen_dose.calibrated >= NEARLY_ALL * frozen_dose.ceiling


@claim("op-audit-fluent", domains=COUNTRY_LIKE, section="4.2, A")
def test_long_decodes_confirm_all_three_routes(audit):
    """In eight tokens, steering and both patches reach 85% of the clean rate, and steering drops the source."""
    require_ceiling(audit.clean.source)
    assert min(route.target for route in routes(audit)) >= NEARLY_ALL * audit.clean.source
    assert audit.calibrated.source < NEGLIGIBLE * audit.calibrated.target


@claim("op-audit-whole-words", domains=COUNTRY_LIKE, control_of="op-audit-fluent")
def test_the_routes_hold_up_on_whole_words(audit):
    """On whole words, so that "euro" is not in "Europe", calibrated steering and both patches keep 85% of clean."""
    require_ceiling(audit.clean.says_source_word)
    assert min(route.says_target_word for route in routes(audit)) >= NEARLY_ALL * audit.clean.says_source_word


@claim("op-audit-degraded", domains=COUNTRY_LIKE, section="4.2")
def test_an_overdose_contains_no_answer(audit):
    """At dose 4, 85% of generations contain no answer from the grid."""
    require_ceiling(audit.clean.source)
    assert audit.overdose.unmatched >= NEARLY_ALL


@claim("op-audit-loops", domains=COUNTRY_LIKE, control_of="op-audit-degraded")
def test_an_overdose_yields_loops(audit):
    """At dose 4, 85% of generations are loops: half or more of their tokens repeat an earlier one."""
    require(audit.clean.loops <= 0.2, "the clean prompts loop too")
    assert audit.overdose.loops >= NEARLY_ALL


@claim("op-forced-choice", domains=COUNTRY_LIKE, section="4.2")
def test_the_preference_survives_an_overdose(audit):
    """Among the operand's answers, the target wins most forced choices at dose 4, and loses most unsteered."""
    assert audit.clean.forced_choice < 1 / 2 < audit.overdose.forced_choice


@claim("op-forced-choice-own-answer", domains=COUNTRY_LIKE, control_of="op-forced-choice")
def test_an_overdose_still_knows_whose_answer_it_is(audit):
    """At dose 4 the operand's answer beats other operands' answers more often than it does on an unrelated prompt."""
    assert audit.own_answer_gain.mean > 0


@claim("op-containment-overcount", domains=COUNTRY_LIKE, section="A", description=True)
def test_double_matches_are_rare(audit):
    """Under every condition, at most 5% of generations contain both the target and the source."""
    require_ceiling(audit.clean.source)
    assert audit.most_says_both <= 0.05


def require_said(best_rate):
    require(best_rate >= 0.10, "no dose produces the target 10% of the time")


def routes(audit):
    return audit.calibrated, audit.composed, audit.donor
