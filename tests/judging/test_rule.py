"""A claim's function runs on each replicate, and the share in which it is true decides."""

import pytest

from judging.made_up import COUNTRIES, between, figure
from opclaims.errors import Unmeasurable
from opclaims.figures import percent, rounded
from opclaims.judging.claims import Claim
from opclaims.judging.judge import judge
from opclaims.judging.tables import Tables
from opclaims.kinds import REPLICATES
from opclaims.summaries import Found
from pytest_opclaims import RELATIONAL, all_exceed, exceeds, require, require_data


def tables(**figures):
    return Tables(lambda source: Found.of(figures, source.experiment.name), COUNTRIES, "model")


def judged(function, describe=False, **figures):
    return judge(Claim("made-up", function, RELATIONAL), tables(**figures), describe=describe)


def positive(swap):
    assert swap.effect > 0


def positive_if_able(swap):
    require(swap.skill > 0, "the model is unable")
    assert swap.effect > 0


def positive_if_enough(swap):
    require_data(swap.skill > 0, "the items are few")
    assert swap.effect > 0


@pytest.mark.parametrize(
    ("false_in", "outcome"),
    [(1, "holds"), (19, "holds"), (20, "inconclusive"), (379, "inconclusive"), (380, "refuted"), (399, "refuted")],
)
def test_nineteen_replicates_in_twenty_decide(false_in, outcome):
    verdict = judged(positive, effect=figure(1, -1, false_in))
    assert verdict.outcome == outcome
    assert (verdict.support, verdict.against) == pytest.approx((1 - false_in / 399, false_in / 399))
    printed = float(percent(rounded(verdict.support)).removesuffix("%"))
    assert (printed >= 95, printed <= 5) == (outcome == "holds", outcome == "refuted")


@pytest.mark.parametrize("measured", [1, -1])
def test_an_undecided_claim_lacks_power_whichever_side_was_measured(measured):
    verdict = judged(positive, effect=figure(measured, -measured, 200))
    assert (verdict.outcome, verdict.lacks) == ("inconclusive", "power")
    assert f"true in {round(verdict.support * 399)} of 399" in verdict.reason


def test_a_threshold_is_decided_just_beyond_a_figures_interval_and_not_within_it():
    low, high = between(0, 1).interval

    def over(swap):
        assert swap.effect > swap.threshold

    found = [judged(over, effect=between(0, 1), threshold=at) for at in (low - 1e-6, low, high - 1e-6, high)]
    assert [verdict.outcome for verdict in found] == ["holds", "inconclusive", "inconclusive", "refuted"]


def test_figures_are_compared_replicate_by_replicate():
    def larger(swap):
        assert swap.first > swap.second

    assert judged(larger, first=between(1, 11), second=between(0, 10)).outcome == "holds"
    assert judged(larger, first=between(1, 11), second=between(10, 0)).outcome == "inconclusive"


def test_a_refutation_quotes_the_assert_that_fails_most_often():
    def both(swap):
        assert swap.first > 0
        assert swap.second > 0

    assert judged(both, first=figure(-1, 1, 300), second=-1).reason == "swap.second > 0"
    assert judged(both, first=figure(1, -1, 300), second=-1).reason == "swap.first > 0"


def test_a_ranking_within_noise_is_inconclusive_unless_another_is_clearly_wrong():
    def first(swap):
        assert all_exceed([swap.first], [swap.second, swap.third])

    def by_one(swap):
        assert exceeds(swap.first, swap.third, by=1)

    close = {"first": {"mean": between(1, 1.2)}, "second": {"mean": between(1.1, 0.9)}}
    assert judged(first, **close, third=0.2).outcome == "inconclusive"
    assert judged(first, **close, third=2).outcome == "refuted"
    assert [judged(by_one, **close, third=at).outcome for at in (-0.1, 0.3)] == ["holds", "refuted"]


@pytest.mark.parametrize(
    ("function", "reason", "lacks"),
    [(positive_if_able, "the model is unable", "skill"), (positive_if_enough, "the items are few", "power")],
)
def test_a_precondition_unmet_as_measured_is_inconclusive_whatever_the_replicates_say(function, reason, lacks):
    verdict = judged(function, skill=figure(-1, 1, REPLICATES), effect=1)
    assert verdict[:4] == ("inconclusive", reason, lacks, None)


@pytest.mark.parametrize(("effect", "decided"), [(1, "holds"), (-1, "refuted")])
def test_a_precondition_unmet_in_some_replicates_counts_for_neither_side(effect, decided):
    assert judged(positive_if_able, skill=figure(1, -1, 19), effect=effect).outcome == decided
    verdict = judged(positive_if_able, skill=figure(1, -1, 20), effect=effect)
    assert verdict[:3] == ("inconclusive", "the items are too few to rule out that the model is unable", "power")
    assert verdict.support + verdict.against == pytest.approx(379 / 399)


@pytest.mark.parametrize(("effect", "runs"), [(2, 2), (figure(2), 2), (between(1, 3), 2 + REPLICATES)])
def test_a_claim_runs_once_and_once_for_its_words_unless_it_reads_an_uncertain_figure(effect, runs):
    seen = []

    def noted(swap):
        seen.append(swap.effect)
        assert swap.effect > 0

    verdict = judged(noted, effect=effect, unread=between(0, 1))
    assert (verdict.outcome, verdict.support) == ("holds", 1)
    assert (len(seen), seen[0]) == (runs, 2)
    assert [place for _, place in verdict.figures] == [("effect",)]


def test_a_fixture_may_read_an_exact_figure_and_not_an_uncertain_one():
    def with_fixture(effect):
        def over_zero(size):
            assert size > 0

        own = tables(effect=effect)
        return judge(Claim("made-up", over_zero, RELATIONAL), own, {"size": own.argument("swap").effect})

    assert with_fixture(1).outcome == "holds"
    frozen = with_fixture(between(-1, 2))
    assert frozen.outcome == "error"
    assert "a fixture reads swap.effect" in frozen.reason


def test_a_fixture_that_hands_on_a_table_is_judged_on_replicates_and_then_reads_as_measured():
    own = tables(effect=between(-1, 2))
    swap = own.argument("swap")
    assert judge(Claim("made-up", positive, RELATIONAL), own, {"swap": swap}).outcome == "inconclusive"
    assert swap.effect == 0.5


def test_dividing_by_zero_is_doubt_in_a_replicate_and_a_mistake_as_measured():
    def ratio(swap):
        assert 1 / swap.effect > 0

    assert judged(ratio, effect=figure(1, 0, 19)).outcome == "holds"
    often = judged(ratio, effect=figure(1, 0, 100))
    assert (often.outcome, often.lacks) == ("inconclusive", "power")
    assert "divides by is zero" in often.reason
    measured = judged(ratio, effect=figure(0, 1, 300))
    assert measured.outcome == "error"
    assert "ZeroDivisionError" in measured.reason


def test_any_other_mistake_in_one_replicate_is_an_error():
    def misspelt(swap):
        assert swap.effect > 0 or swap.efect > 0

    verdict = judged(misspelt, effect=figure(1, -1, 1))
    assert verdict.outcome == "error"
    assert "no figure efect" in verdict.reason


def test_a_claim_that_returns_its_condition_is_an_error():
    def returning(swap):
        return swap.effect > 0

    assert judged(returning, effect=-1).outcome == "error"


@pytest.mark.parametrize(("skill", "effect"), [(1, 1), (1, -1), (1, between(-1, 1)), (-1, 1)])
def test_a_description_shows_its_figures_without_a_verdict(skill, effect):
    verdict = judged(positive_if_able, describe=True, skill=skill, effect=effect)
    assert verdict[:4] == ("described", "" if skill > 0 else "the model is unable", "", None)
    assert ("skill",) in [place for _, place in verdict.figures]


def test_a_mistake_in_a_description_is_still_an_error():
    assert judged(positive, describe=True, other=1).outcome == "error"


@pytest.mark.parametrize(("describe", "outcome"), [(False, "inconclusive"), (True, "described")])
def test_what_a_model_does_not_have_is_no_refutation(describe, outcome):
    def fetch(source):
        raise Unmeasurable("it has no MLP")

    verdict = judge(Claim("made-up", positive, RELATIONAL), Tables(fetch, COUNTRIES, "model"), describe=describe)
    assert verdict[:2] == (outcome, "it has no MLP")
