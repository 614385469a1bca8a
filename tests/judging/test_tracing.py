"""A criterion is told in its figures' own words, whatever Python it is written in."""

import math

import pytest

from judging.made_up import between
from judging.test_rule import judged
from opclaims.judging.tracing import called
from opclaims.judging.wording import Wording
from opclaims.kinds import about
from pytest_opclaims import NEGLIGIBLE, require

FIGURES = {name: about(name, {"at": between(low, low + 1)})["at"] for name, low in {"a": -3, "b": 1, "c": 9}.items()}


def relative(swap):
    require(swap.c > 0, "unable")
    assert abs(swap.a) < NEGLIGIBLE * swap.c


def worst(swap):
    assert min(swap.b, swap.c, swap.a) > 0


def chained(swap):
    assert NEGLIGIBLE * swap.c < sum([swap.b, swap.c]) - 1 <= 12


def by_helper(swap):
    assert all(is_large(each) for each in (swap.c, swap.b))


def is_large(figure):
    return figure >= 5


def opaque(swap):
    assert math.sqrt(swap.c) > 1


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (relative, [("the size of “a: made up”", "under", "15% of “c: made up”", 1.075)]),
        (worst, [("a: made up", "over", "0", -2.5)]),
        (
            chained,
            [
                ("(“b: made up” plus “c: made up”) less 1", "over", "15% of “c: made up”", 8.575),
                ("(“b: made up” plus “c: made up”) less 1", "at most", "12", -2),
            ],
        ),
        (by_helper, [("c: made up", "at least", "5", 4.5), ("b: made up", "at least", "5", -3.5)]),
        (opaque, []),
    ],
)
def test_the_comparisons_are_those_of_the_asserts(function, expected):
    tests = judged(function, **FIGURES).tests
    assert [
        (at.figure.words, at.relation, at.threshold.phrase, round(at.distance.value, 3)) for at in tests
    ] == expected


def test_the_distances_interval_is_paired():
    def paired(swap):
        assert swap.c > swap.b

    [test] = judged(paired, **FIGURES).tests
    assert test.distance.interval == pytest.approx((8, 8), abs=0.02)
    assert test.figure.interval == pytest.approx((9.05, 9.95), abs=0.02)


def test_a_name_for_a_number_changes_its_words_and_not_the_criterion():
    def bare(swap):
        assert swap.c - swap.b > 1

    def named(swap):
        assert called("the gap", swap.c - swap.b) > 1

    assert [test.figure.words for test in judged(named, **FIGURES).tests] == ["the gap"]
    assert Wording(named).digest == Wording(bare).digest


def test_a_users_own_function_of_that_name_is_part_of_the_criterion():
    called = max

    def low(swap):
        assert called(1, swap.b) > 1

    def high(swap):
        assert called(2, swap.b) > 1

    assert Wording(low).digest != Wording(high).digest
