"""Replicates are paired by the items' names, and are as wide as the items allow."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from opclaims.analysis.resampling import Resampler, peak, quotient
from opclaims.kinds import REPLICATES

ROWS = st.lists(st.tuples(st.floats(-100, 100), st.sampled_from("abcdef")), min_size=1, max_size=20)


def sample(size, seed=0):
    return np.random.default_rng(seed).normal(size=size), np.array([f"item {at}" for at in range(size)])


def interval(draws):
    return np.quantile(draws[1:], [0.05, 0.95])


def width(draws):
    return np.ptp(interval(draws))


def agreement(one, other):
    return np.corrcoef(one[1:], other[1:])[0, 1]


def test_the_first_draw_is_the_measured_mean_and_columns_are_resampled_together():
    values, items = sample(12)
    draws = Resampler().mean(np.stack([values, -values], 1), items)
    assert draws.shape == (1 + REPLICATES, 2)
    assert draws[0, 0] == pytest.approx(values.mean())
    assert_allclose(draws[:, 0], -draws[:, 1])


def test_two_measurements_on_the_same_items_are_paired():
    (first, items), (second, _) = sample(12), sample(12, seed=1)
    apart = Resampler().mean(first, items) - Resampler().mean(second, items)
    assert_allclose(apart, Resampler().mean(first - second, items), atol=1e-9)


def test_a_subset_moves_with_the_whole_and_other_items_do_not():
    values, items = sample(40)
    whole = Resampler().mean(values, items)
    assert agreement(whole, Resampler().mean(values[5:], items[5:])) > 0.85
    assert abs(agreement(whole, Resampler().mean(values, [f"other {item}" for item in items]))) < 0.2


@given(ROWS, st.randoms(use_true_random=False))
def test_the_order_of_the_rows_does_not_matter(rows, random):
    shuffled = random.sample(rows, len(rows))
    one, other = (Resampler().mean(*zip(*each, strict=True)) for each in (rows, shuffled))
    assert_allclose(one, other, atol=1e-6)


@given(ROWS, st.integers(2, 5))
def test_repeating_the_rows_of_each_item_adds_no_evidence(rows, times):
    once, often = (Resampler().mean(*zip(*each, strict=True)) for each in (rows, rows * times))
    assert_allclose(once, often, atol=1e-6)


@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_a_rate_stays_a_rate_and_is_never_certain(hits):
    draws = Resampler().rate(hits, range(len(hits)))
    assert draws[0] == pytest.approx(np.mean(hits))
    assert 0 <= draws.min() < draws.max() <= 1


def test_the_same_rows_are_more_evidence_as_items_of_their_own():
    values, items = sample(12)
    rows = np.tile(values, 9)
    assert width(Resampler().mean(rows, range(len(rows)))) < width(Resampler().mean(rows, np.tile(items, 9))) / 2


def test_another_seed_gives_other_replicates_of_the_same_value_and_width():
    one, other = (Resampler(seed).mean(*sample(40)) for seed in (0, 1))
    assert one[0] == other[0]
    assert abs(agreement(one, other)) < 0.2
    assert width(one) == pytest.approx(width(other), rel=0.2)


@pytest.mark.parametrize("size", [4, 12, 64])
def test_a_true_mean_is_beyond_each_end_about_once_in_twenty_at_most(size):
    values = np.random.default_rng(0).normal(size=(size, 1000))
    low, high = np.quantile(Resampler().mean(values, range(size))[1:], [0.05, 0.95], axis=0)
    assert 0.01 < (low > 0).mean() < 0.065
    assert 0.01 < (high < 0).mean() < 0.065


def test_refitted_rows_have_twice_the_variance():
    plain, refitted = (Resampler().mean(*sample(12), refitted=flag) for flag in (False, True))
    assert refitted[1:].var() == pytest.approx(2 * plain[1:].var())


def test_groups_are_in_sorted_order_and_each_is_its_own_mean():
    values, items = sample(12)
    draws = Resampler().means(values, items, ["b"] * 5 + ["a"] * 7)
    assert_allclose(draws[:, 0], Resampler().mean(values[5:], items[5:]))
    assert_allclose(draws[:, 1], Resampler().mean(values[:5], items[:5]))


@pytest.mark.parametrize("size", [12, 100])
def test_no_hits_or_no_misses_leave_about_as_much_room_as_an_exact_bound(size):
    exact = 1 - 0.05 ** (1 / size)
    never, always = (Resampler().rate([hit] * size, range(size)) for hit in (False, True))
    assert (never[0], always[0]) == (0, 1)
    assert 0.8 * exact < interval(never)[1] < 1.6 * exact
    assert 0.8 * exact < 1 - interval(always)[0] < 1.6 * exact


def test_more_trials_leave_less_room():
    items = np.repeat(range(12), 10)
    by_item, by_row = (Resampler().rate(np.zeros(120), items, trials) for trials in (None, 120))
    assert interval(by_row)[1] < interval(by_item)[1] / 5


def test_two_conditions_that_never_differed_might_differ_either_way():
    low, high = interval(Resampler().difference(np.zeros(12), range(12)))
    assert low < -0.1 and high > 0.1


def test_two_rates_without_a_hit_are_not_certainly_equal():
    resampler = Resampler()
    first, second = (resampler.rate(np.zeros(12), range(12)) for _ in range(2))
    assert width(first - second) > 0.2


@pytest.mark.parametrize("value", [3, -3])
def test_one_item_does_not_even_decide_the_sign(value):
    draws = Resampler().mean([value] * 10, ["only"] * 10)
    assert draws[0] == value
    assert interval(draws)[0] < 0 < interval(draws)[1]


def test_the_median_stays_among_the_values_and_ignores_an_outlier():
    values, items = sample(41)
    draws = Resampler().median(values, items)
    assert draws[0] == np.median(values)
    assert values.min() < interval(draws)[0] < draws[0] < interval(draws)[1] < values.max()
    values[values.argmax()] = 1e6
    assert_allclose(interval(Resampler().median(values, items)), interval(draws))


def test_the_median_moves_with_the_mean_and_narrows_with_more_items():
    assert agreement(Resampler().median(*sample(100)), Resampler().mean(*sample(100))) > 0.6
    assert width(Resampler().median(*sample(400))) < width(Resampler().median(*sample(25))) / 2


def jackknifed_mean(values, items):
    return Resampler().jackknife(lambda kept: values[kept].mean(), items)


@pytest.mark.parametrize("size", [3, 12, 32])
def test_the_jackknife_of_a_mean_is_the_mean(size):
    assert_allclose(jackknifed_mean(*sample(size)), Resampler().mean(*sample(size)), atol=1e-9)


def test_a_jackknife_of_many_items_is_about_as_wide_as_the_mean():
    assert width(jackknifed_mean(*sample(200))) == pytest.approx(width(Resampler().mean(*sample(200))), rel=0.3)


@pytest.mark.parametrize("size", [12, 64])
def test_a_jackknife_is_paired_by_name_whatever_the_order_of_the_rows(size):
    values, items = sample(size)
    order = np.random.default_rng(1).permutation(size)
    assert_allclose(jackknifed_mean(values[order], items[order]), jackknifed_mean(values, items), atol=1e-9)


def test_luck_is_zero_as_measured_and_differs_by_name():
    by_draw, _ = sample(20)
    noise, labels = (Resampler().luck(by_draw, name) for name in ("noise", "labels"))
    assert noise[0] == 0 < width(noise)
    assert abs(agreement(noise, labels)) < 0.2


def test_a_peaks_height_is_read_where_it_was_measured_and_its_place_in_each_replicate():
    heights, places = peak(np.array([[1, 3, 2], [5, 4, 5], [0, 1, 2]]), [10, 20, 30])
    assert (heights.tolist(), places.tolist()) == ([3, 4, 1], [20, 10, 30])


def test_a_quotient_is_neutral_where_its_divisor_is_not_positive():
    assert quotient(np.array([4, 4, 4]), np.array([2, 0, -2])).tolist() == [2, 1, 1]
