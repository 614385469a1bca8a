"""A figure keeps its kind, its words and its replicates, through storage and through a view."""

import json

import numpy as np
import pandas as pd
import pytest

from judging.made_up import between, figure
from opclaims.errors import ModelError, OpclaimsError
from opclaims.kinds import COUNT, FIXED, MARGIN, PLACE, RATE, REPLICATES, about
from opclaims.summaries import Found


def stored(found, without=None):
    parts = {name: part for name, part in found.to_json().items() if name != without}
    return Found.from_json(json.loads(json.dumps(parts, allow_nan=False)))


@pytest.fixture(params=["fresh", "stored"])
def found(request):
    figures = {
        "effect": between(0, 1),
        "mlp": about("the MLP", {"best": {"accuracy": RATE.exact("accuracy", 0.9)}}, layer=0),
        "by_operator": RATE.exact("hits", {"capital": 0.5, "U.S. state": {"hits": 0.25}}),
        "layers": FIXED.exact("layers", np.array([3, 4])),
        "dose": {0: between(-1, 1), 0.1: between(2, 4), "0.1 again": 7},
        "plain_group": {"some_number": np.float32(0.5), "text": "capital"},
        "series": pd.Series({"a": 1, "b": 2}),
    }
    fresh = Found.of(figures, "swap")
    return fresh if request.param == "fresh" else stored(fresh)


def test_nothing_is_lost_in_json(found):
    assert stored(found) == found


def test_the_summary_is_plain_values(found):
    assert json.loads(json.dumps(found.summary)) == {
        "effect": 0.5,
        "mlp": {"best": {"accuracy": 0.9}},
        "by_operator": {"capital": 0.5, "U.S. state": {"hits": 0.25}},
        "layers": [3, 4],
        "dose": {"0": 0, "0.1": 3, "0.1 again": 7},
        "plain_group": {"some_number": 0.5, "text": "capital"},
        "series": {"a": 1, "b": 2},
    }


def test_stored_without_its_replicates_every_figure_is_exact(found):
    bare = stored(found, without="replicates")
    assert bare.summary == found.summary
    assert not any(each.replicates for each in bare.figures.values())


def test_a_group_gives_its_subject_and_layer_to_its_figures(found):
    accuracy = found.figure(("mlp", "best", "accuracy"))
    assert (accuracy.kind, accuracy.words, accuracy.layer) == (RATE, "the MLP: accuracy", 0)


@pytest.mark.parametrize(
    ("place", "kind", "value"),
    [
        (("by_operator", "capital"), RATE, 0.5),
        (("by_operator", "U.S. state", "hits"), RATE, 0.25),
        (("layers",), FIXED, [3, 4]),
    ],
)
def test_a_member_has_the_kind_of_the_whole_and_its_own_value(found, place, kind, value):
    assert (found.figure(place).kind, found.figure(place).value) == (kind, value)


def test_an_untyped_number_is_an_exact_margin_named_by_its_place(found):
    assert found.figure(("plain_group", "some_number")) == MARGIN.exact("plain group some number", 0.5)


def test_a_name_with_a_dot_is_not_taken_for_a_member_of_its_neighbour(found):
    assert found.figure(("dose", "0")) == between(-1, 1)
    assert found.figure(("dose", "0.1")) == between(2, 4)
    assert found.figure(("dose", "0.1 again")).replicates == ()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("holding", "place"),
    [
        (lambda bad: bad, "swap.group.effect"),
        (lambda bad: np.array([1, bad]), "swap.group.effect"),
        (lambda bad: RATE.exact("hits", {"capital": bad}), "swap.group.effect.capital"),
        (lambda bad: figure(bad, 1, REPLICATES), "swap.group.effect"),
        (lambda bad: figure(1, bad, 1), "a replicate of swap.group.effect"),
        (lambda bad: figure(1, bad, 100), "a replicate of swap.group.effect"),
    ],
)
def test_what_is_not_finite_is_refused_by_name(holding, place, bad):
    with pytest.raises(ModelError, match=f"^{place} is {bad}$"):
        Found.of({"group": {"effect": holding(bad)}}, "swap")


def test_a_figure_is_a_number_or_text():
    with pytest.raises(OpclaimsError, match=r"swap\.effect is None"):
        Found.of({"effect": None}, "swap")


@pytest.mark.parametrize("shape", [(REPLICATES,), (1 + REPLICATES, 2)])
def test_draws_of_another_shape_are_refused(shape):
    with pytest.raises(ValueError, match="hits: a figure has a value and 399 replicates"):
        RATE("hits", np.zeros(shape))


def test_the_interval_leaves_a_twentieth_of_the_replicates_on_each_side():
    shuffled = np.random.default_rng(0).permutation(np.arange(1, 400))
    count = COUNT("count", np.array([200, *shuffled]))
    assert count.interval == (20, 380)
    assert Found.of({"count": count}, "swap").to_json()["figures"]["count"]["interval"] == [20, 380]


def test_a_figure_that_never_varies_is_exact():
    assert (figure(3).replicates, figure(3).interval) == ((), None)


@pytest.mark.parametrize("spread", [1e-4, 1, 1e4])
def test_replicates_are_rounded_by_little_and_the_value_not_at_all(spread):
    draws = np.random.default_rng(0).normal(5, spread, 1 + REPLICATES)
    assert MARGIN("margin", draws).value == draws[0]
    assert MARGIN("margin", draws).replicates == pytest.approx(draws[1:], abs=spread / 30)


def test_a_peaks_places_are_kept_so_that_a_claim_can_name_one():
    doses = np.resize([0.05, 0.25, 64], 1 + REPLICATES)
    assert set(PLACE("dose", doses).replicates) == {0.05, 0.25, 64}
