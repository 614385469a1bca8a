"""The NLI steering experiments, and their claims, on a stand-in model whose answers are wired by the test."""

from itertools import product

import pytest
from pytest import approx

import planted
from opclaims.catalog.subject import Measurement
from opclaims.papers.nli.answered import answered
from opclaims.papers.nli.contamination import contamination
from opclaims.papers.nli.heldout_steering import heldout_steering
from opclaims.papers.nli.interference import interference
from opclaims.papers.nli.steering import steering
from opclaims.stimuli.nli import LABELS
from planted import DEPTH, LABEL_OF, OPERATIONS, label_axis, of_operation, passing, right_label, subspace

PAIRS, MANY = planted.pairs(30), planted.pairs(120)
STEERABLE = 2  # the one layer at which a push does anything
OWN = {(name, name) for name in OPERATIONS}
EVERY = set(product(OPERATIONS, repeat=2))
SAME_LABEL = {(source, target) for source, target in EVERY if LABEL_OF[source] == LABEL_OF[target]}


def competent(pair, corrupted, random):
    """One direction for each operation, at one layer, and the right answer at the end."""
    answer = {("mlp", DEPTH - 1): 5 * label_axis(right_label(pair, corrupted))}
    return passing(STEERABLE, corrupted * random.uniform(6, 14) * of_operation(pair)[0]) | answer


def wired(forward=(), inverse=(), astray=(), least=15):
    """Answers that a source's direction moves on a target's pairs, for each (source, target) listed."""

    def answer(pair, corrupted, pushes):
        along = [subspace(index)[0] @ pushes[STEERABLE] * (-1 if corrupted else 1) for index in range(len(OPERATIONS))]
        pushed = {(source, pair.operation) for source, size in zip(OPERATIONS, along, strict=True) if size > least}
        if pushed & set(astray):
            [third] = set(LABELS) - {pair.baseline_label, pair.modified_label}
            return third
        return right_label(pair, corrupted != bool(pushed & set(inverse if corrupted else forward)))

    return answer


def measure(experiment, answer, writes=competent, pairs=PAIRS):
    measured = planted.measurer(planted.subject(pairs, writes, answer), pairs)(experiment.__name__)
    return Measurement(measured.rows, measured.summary)


def verdicts(ids, answer, writes=competent, pairs=MANY):
    return planted.verdicts(ids, planted.subject(pairs, writes, answer), pairs)


def outcomes(*arguments):
    return [verdict.outcome for verdict in verdicts(*arguments)]


# Contamination


def cells(rows, regime, column):
    moved = rows[(rows.regime == regime) & (rows[column] != 0)]
    assert (moved.layer == STEERABLE).all() and (moved[column] == 1).all()
    return set(zip(moved.source, moved.target, strict=True))


def test_contamination_shows_in_the_planted_cell_and_regime_and_not_in_its_mirror():
    forward, inverse = ("specification", "antonymy"), ("antonymy", "negation")
    rows, found = measure(contamination, wired(OWN | {forward}, OWN | {inverse}))
    gaps = {"forward": -1 / 8, "inverse": 1 / 4}  # one of 8 cells across labels, and one of 4 within them
    for regime, (source, target) in {"forward": forward, "inverse": inverse}.items():
        assert cells(rows, regime, "excess_flips") == OWN | {(source, target)}
        assert not cells(rows, regime, "excess_strays")
        figures = found[regime]
        assert figures["matrix"][source] == approx([(name in (source, target)) / DEPTH for name in OPERATIONS])
        assert [name for name, mean in figures["as_source"].items() if mean["mean"]] == [source]
        assert [name for name, mean in figures["as_target"].items() if mean["mean"]] == [target]
        assert figures["cells_above_threshold"] == {"mean": 1, "low": 1, "high": 1}
        assert figures["effective_layers"] == approx(
            {"own_excess": 1, "other_excess": 1 / 12, "median_other_excess": 0, "label_gap": gaps[regime]}
        )
        assert figures["same_label_excess"]["mean"] == figures["label_gap"] == approx(gaps[regime] / DEPTH)


def test_a_push_to_the_third_label_is_a_stray_and_not_contamination():
    rows, found = measure(contamination, wired(OWN, OWN, astray={("negation", "abstraction")}))
    assert cells(rows, "forward", "excess_flips") == OWN
    assert cells(rows, "forward", "excess_strays") == {("negation", "abstraction")}
    assert found["forward"]["stray_matrix"]["negation"] == approx([1 / DEPTH, 0, 0, 0])
    assert found["forward"]["cells_above_threshold"]["high"] == 0


def test_pairs_that_any_push_flips_show_no_excess():
    def fragile(pair, corrupted, pushes):
        return right_label(pair, corrupted != pushes.any())

    rows = measure(contamination, fragile).rows
    assert len(rows) == 2 * len(OPERATIONS) ** 2 * DEPTH
    assert not rows.excess_flips.any()


def test_the_median_follows_most_cells_and_not_their_mean():
    found = measure(contamination, wired(EVERY - SAME_LABEL | OWN, SAME_LABEL)).summary
    for regime, sizes in {"forward": [2 / 3, 1, -1], "inverse": [1 / 3, 0, 1]}.items():
        for figures, layers in ((found[regime], DEPTH), (found[regime]["effective_layers"], 1)):
            assert [layers * figures[at] for at in ("other_excess", "median_other_excess", "label_gap")] == approx(
                sizes
            )


@pytest.mark.parametrize(
    ("moved", "sparse", "whatever_the_label"),
    [(OWN, "holds", "holds"), (SAME_LABEL, "holds", "refuted"), (EVERY, "refuted", "holds")],
    ids=["none", "within labels", "everywhere"],
)
def test_interference_is_judged_as_planted(moved, sparse, whatever_the_label):
    expected = {
        "nli-contamination-sparse": sparse,
        # Averaged over the idle layers too, 15% of the effect is within what these pairs could hide.
        "nli-label-contamination": whatever_the_label.replace("holds", "inconclusive"),
    }
    assert outcomes(expected, wired(moved)) == list(expected.values())


@pytest.mark.parametrize(("moved", "pairs"), [((), MANY), (OWN, planted.pairs(12))], ids=["inert", "8 pairs tested"])
def test_no_interference_is_not_sparse_without_steering_that_works_and_pairs_enough(moved, pairs):
    [verdict] = verdicts(["nli-contamination-sparse"], wired(moved), pairs=pairs)
    assert (verdict.outcome, verdict.lacks) == ("inconclusive", "power")


# Steering


def test_the_sweep_finds_the_planted_layer_dose_operations_and_regime():
    rows, found = measure(steering, wired(OWN, {("negation", "negation")}))
    moved = rows[rows.flip_rate > 0]
    assert set(zip(moved.direction, moved.layer, moved.alpha, strict=True)) == {
        ("caa", STEERABLE, 20),
        ("svd", STEERABLE, 20),
    }
    assert found["forward"]["flip_rate"] == {"caa": 1, "svd": 1, "random": 0}
    assert found["forward"]["small_dose_flip_rate"] == {"caa": 0, "svd": 0}
    assert found["inverse"]["flip_rate"] == {"caa": 0.25, "svd": 0.25, "random": 0}
    assert [name for name, own in found["inverse"]["flip_rate_by_operation"].items() if own["caa"]] == ["negation"]


def test_held_out_steering_chooses_the_planted_layer_and_the_least_multiple_that_works():
    rows, found = measure(heldout_steering, wired(OWN, {("negation", "negation")}, least=7))
    chosen = rows.query("regime == 'forward' and direction == 'caa'")
    assert set(zip(chosen.layer, chosen.multiple, strict=True)) == {(STEERABLE, 1)}
    rates = found["forward"]["flip_rate"]
    assert [rates[name] for name in ("caa", "svd", "svd_negated", "svd_better_sign", "label")] == [1, 1, 0, 1, 0]
    assert found["inverse"]["flip_rate"]["caa"] == 0.25
    assert found["forward"]["caa_flip_rate_over"]["label"] == {"mean": 1, "low": 1, "high": 1}


FORWARD = ["nli-steers-three", "nli-steers-heldout", "nli-steers-beyond-label", "nli-small-alpha"]
INVERSE = ["nli-inverse-steers", "nli-inverse-heldout"]


@pytest.mark.parametrize(
    ("answer", "forward", "inverse"),
    [
        (wired(forward=OWN), ["holds"] * 4, ["inconclusive", "refuted"]),
        (wired(inverse=OWN), ["inconclusive", "refuted", "inconclusive", "inconclusive"], ["holds"] * 2),
    ],
    ids=["forward", "inverse"],
)
def test_steering_holds_only_in_the_planted_regime(answer, forward, inverse):
    assert outcomes(FORWARD + INVERSE, answer, competent, PAIRS) == forward + inverse


def test_steering_is_refuted_where_other_pushes_flip_what_the_operations_directions_do_not():
    def answer(pair, corrupted, pushes):
        return right_label(pair, corrupted != (abs(pushes[STEERABLE, :4]).max() > 1))

    assert outcomes(FORWARD[:3] + INVERSE, answer, competent, PAIRS) == ["refuted"] * 5


def test_a_scaled_dose_steers_a_model_for_which_the_papers_is_too_small():
    def large(*prompt):
        return {site: 10 * vector for site, vector in competent(*prompt).items()}

    assert outcomes(FORWARD[:2], wired(OWN, least=150), large, PAIRS) == ["inconclusive", "holds"]


def test_the_regimes_differ_only_where_the_directions_fare_differently_in_them():
    def two_directions(pair, corrupted, random):
        """The mean lies along one axis, and the variance along another."""
        mean, spread = of_operation(pair)[:2]
        state = corrupted * (10 * mean + random.normal(1, 3) * spread)
        return competent(pair, corrupted, random) | passing(STEERABLE, state)

    def moved_by(forward, inverse):
        def answer(pair, corrupted, pushes):
            along = of_operation(pair)[inverse if corrupted else forward] @ pushes[STEERABLE]
            return right_label(pair, corrupted != (abs(along) > 15))

        return answer

    found = [outcomes(["nli-regimes-differ"], moved_by(*axes), two_directions) for axes in ((0, 1), (1, 0), (0, 0))]
    assert found == [["holds"], ["holds"], ["refuted"]]


def test_pairs_that_the_model_gets_wrong_make_no_difference_between_the_regimes():
    def blind(pair):
        return pair.id.endswith(("0", "1", "2", "3"))

    def writes(pair, corrupted, random):
        return competent(pair, corrupted, random) | {
            ("mlp", DEPTH - 1): 5 * label_axis(right_label(pair, corrupted and not blind(pair)))
        }

    def answer(pair, corrupted, pushes):
        return pair.baseline_label if corrupted and blind(pair) else wired(OWN, OWN)(pair, corrupted, pushes)

    found = measure(heldout_steering, answer, writes, MANY).summary
    assert found["inverse"]["flip_rate"]["caa"] < 0.8
    assert [found["answered"][regime]["caa"] for regime in ("forward", "inverse")] == [1, 1]


def always_entailment(pair, corrupted, random):
    return {("mlp", 0): 5 * label_axis("entailment")}


@pytest.mark.parametrize("experiment", [steering, heldout_steering, contamination, interference, answered])
def test_a_model_that_always_says_entailment_is_not_steered(experiment):
    rows, found = measure(experiment, None, always_entailment)
    assert rows.empty and not found["can_do_task"]


def test_its_claims_are_inconclusive_for_lack_of_skill():
    found = verdicts([*FORWARD, *INVERSE, "nli-contamination-sparse"], None, always_entailment, PAIRS)
    assert {(verdict.outcome, verdict.lacks) for verdict in found} == {("inconclusive", "skill")}
