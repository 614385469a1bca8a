"""The NLI experiments on a stand-in model, where the right answers are known by construction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import planted
from opclaims.errors import Unmeasurable
from opclaims.papers.nli.contamination import contamination
from opclaims.papers.nli.decoding import decoding
from opclaims.papers.nli.labels import labels
from opclaims.papers.nli.localisation import localisation
from opclaims.papers.nli.shortcuts import shortcuts
from opclaims.stimuli.nli import LABELS
from opclaims.terms import COMPONENTS, Scale
from planted import DEPTH, GAIN, OPERATIONS, label_axis, subspace, within

PAIRS = planted.pairs(30)
CHANCE = approx(1 / len(OPERATIONS), abs=0.15)


def measure(experiment, writes, *extras, pairs=PAIRS, **options):
    return experiment(planted.subject(pairs, writes, **options), planted.task(pairs), Scale.QUICK, *extras)


def of_operation(pair):
    return subspace(OPERATIONS.index(pair.operation))


def of_label(pair):
    return subspace(len(OPERATIONS) + LABELS.index(pair.modified_label))


def passing(layer, vector):
    """The MLP writes it and the next attention block takes it away, so the stream holds it at one layer."""
    return {("mlp", layer): vector, ("attention", layer + 1): -vector}


# Decoding


@pytest.fixture(scope="module")
def decoded():
    """The label alone is in the stream at layer 1, and the operation at layer 3."""

    def writes(pair, corrupted, random):
        label, operation = (corrupted * within(axes, random) for axes in (of_label(pair), of_operation(pair)))
        return passing(1, label) | passing(3, operation)

    return measure(decoding, writes)


@pytest.mark.parametrize(("component", "layer"), [("residual", 3), ("mlp", 3), ("attention", 4)])
def test_operations_decode_where_they_are_planted_and_nowhere_else(decoded, component, layer):
    expected = [CHANCE] * DEPTH
    expected[layer], expected[layer - 2] = 1, approx(0.5, abs=0.15)  # a label leaves two operations to guess between
    found = decoded.summary[component]
    assert found["accuracy_by_layer"] == expected
    assert (found["layer"], found["accuracy"]["mean"]) == (layer, 1)
    assert found["within_neutral_accuracy"] == found["within_contradiction_accuracy"] == 1


def test_a_label_that_comes_two_layers_before_the_operation_peaks_there(decoded):
    guessed = approx(0.5, abs=0.15)
    assert decoded.rows.query("component == 'residual'").label_accuracy.tolist() == [guessed, 1, guessed, 1, guessed]
    assert decoded.summary["residual"]["depth_from_label_peak"] == 2 / (DEPTH - 1)


# Labels


def controlled(axes_of):
    """The controls' summary, when every block writes each change in the span of `axes_of(pair)`."""

    def writes(pair, corrupted, random):
        sites = [(component, layer) for component in ("attention", "mlp") for layer in range(DEPTH)]
        return {site: corrupted * within(axes_of(pair), random) for site in sites}

    selectivity = {name: {"layer": 2} for name in COMPONENTS}
    return measure(labels, writes, selectivity, pairs=planted.pairs(100), noise=0.01).summary


def test_subspaces_that_belong_to_labels_look_selective_until_the_label_is_held_fixed():
    found = controlled(of_label)
    for figures in (found, found["crossfit"]):
        assert figures["ratio"] == approx(3, abs=0.1)  # one of the three other operations is in the same subspace
        assert figures["within_label_ratio"] == approx(1, abs=0.02)
    assert (found["overlap"], found["label_variance"]) == approx((1, 1), abs=0.05)
    assert found["svd_residualised_ratio"] < 1.5  # noise alone gives more than 1 in sample


def test_a_direction_for_each_label_is_gone_once_the_label_is_projected_out():
    found = controlled(lambda pair: of_label(pair)[:1])
    stray = np.sqrt(3 / (planted.WIDTH - 1))  # how much of the other label a subspace's three spare dimensions catch
    assert [found["ratio"], found["crossfit"]["ratio"]] == approx([3 / (1 + 2 * stray)] * 2, abs=0.25)
    assert found["residualised_ratio"] < 1.5
    assert found["crossfit"]["residualised_ratio"] == approx(1, abs=0.1)


def test_subspaces_that_belong_to_operations_survive_both_controls():
    found = controlled(of_operation)
    assert min(found["least_within_label_ratio"], found["crossfit"]["least_within_label_ratio"]) > 5
    assert min(found["least_residualised_ratio"], found["crossfit"]["residualised_ratio"]) > 2.2
    assert found["overlap"] == approx(0.5, abs=0.05)  # two operations share their label's four dimensions


def test_the_cross_fitted_controls_read_each_components_own_peak():
    def writes(pair, corrupted, random):
        return passing(1, corrupted * within(of_operation(pair), random))

    def ratio(**peaks):
        return measure(labels, writes, {name: {"layer": at} for name, at in peaks.items()}).summary["crossfit"]["ratio"]

    assert ratio(residual=0, mlp=2, attention=1) == approx(1, abs=0.1)
    assert ratio(residual=0, mlp=1, attention=1) > 3
    assert ratio(residual=0, mlp=2, attention=2) > 3


# Localisation


def evidence(amounts):
    """Writes that favour a corrupted prompt's new label, by so much at each site."""
    return lambda pair, corrupted, random: {
        site: corrupted * amount * label_axis(pair.modified_label) for site, amount in amounts.items()
    }


@pytest.mark.parametrize(("writer", "idle", "layer"), [("mlp", "attention", 3), ("attention", "mlp", 1)])
def test_evidence_is_found_at_the_layer_and_in_the_block_that_write_it(writer, idle, layer):
    rows, found = measure(localisation, evidence({(writer, layer): 5}), noise=0)
    at_layer, depth = 5.0 * (np.arange(DEPTH) == layer), layer / (DEPTH - 1)
    assert found["raw_lens"]["by_layer"] == approx(at_layer.cumsum())
    assert found["lens"]["by_layer"] == approx(GAIN * at_layer.cumsum())
    assert found["lens"]["peak_depth"] == depth
    assert found["commitment_depth"] == dict.fromkeys(OPERATIONS, depth)
    assert_allclose(rows[f"{writer}_share"], np.tile(GAIN * at_layer, len(OPERATIONS)), atol=1e-5)
    assert (found["attribution"][f"{writer}_leads"], found["attribution"][f"{idle}_leads"]) == (len(OPERATIONS), 0)
    assert found["attribution"]["attention_fraction"] == (writer == "attention")


def test_evidence_that_dips_commits_only_after_the_dip():
    amounts = {("embedding", 0): -1, ("attention", 1): 2, ("mlp", 3): -4, ("mlp", 4): 6}
    found = measure(localisation, evidence(amounts), noise=0).summary
    assert found["raw_lens"]["by_layer"] == approx([-1, 1, 1, -3, 3])
    assert [found["raw_lens"][name] for name in ("early_high", "late_dip", "late_high")] == approx([1, -3, 3])
    assert found["commitment_depth"] == dict.fromkeys(OPERATIONS, 1)
    shares = found["attribution"]
    assert shares["signed"]["negation"] == approx({"attention_share": GAIN * 2, "mlp_share": GAIN * 2})
    assert shares["positive"]["negation"] == approx({"attention_share": GAIN * 2, "mlp_share": GAIN * 6})
    assert (shares["attention_fraction"], shares["unexplained"]) == approx((0.25, 0), abs=1e-5)


def test_an_operation_that_keeps_its_old_label_never_commits_and_cannot_hide_in_the_mean():
    def writes(pair, corrupted, random):
        kept = pair.operation == "negation"
        return {("mlp", 1): 3 * label_axis(pair.baseline_label) if kept else label_axis(pair.modified_label)}

    found = measure(localisation, writes, noise=0).summary
    assert found["commitment_depth"] == dict.fromkeys(OPERATIONS, 0.25) | {"negation": 1.25}
    assert (found["raw_lens"]["peak"], found["raw_lens"]["early_size"]) == approx((0, 3))


def test_nothing_is_attributed_to_blocks_that_cannot_be_told_apart():
    with pytest.raises(Unmeasurable):
        measure(localisation, evidence({("mlp", 1): 5}), separable=False)


# Contamination

STEERABLE = 2  # the one layer at which a push does anything
OWN = {(name, name) for name in OPERATIONS}


def right_label(pair, corrupted):
    return pair.modified_label if corrupted else pair.baseline_label


def competent(pair, corrupted, random):
    """One direction for each operation, at one layer, and the right answer at the end."""
    answer = {("mlp", DEPTH - 1): 5 * label_axis(right_label(pair, corrupted))}
    return passing(STEERABLE, corrupted * random.uniform(1, 9) * of_operation(pair)[0]) | answer


def wired(forward=(), inverse=(), astray=()):
    """Answers that a source's direction moves on a target's pairs, for each (source, target) listed."""

    def answer(pair, corrupted, pushes):
        along = [subspace(index)[0] @ pushes[STEERABLE] * (-1 if corrupted else 1) for index in range(len(OPERATIONS))]
        pushed = {(source, pair.operation) for source, size in zip(OPERATIONS, along, strict=True) if size > 15}
        if pushed & set(astray):
            [third] = set(LABELS) - {pair.baseline_label, pair.modified_label}
            return third
        return right_label(pair, corrupted != bool(pushed & set(inverse if corrupted else forward)))

    return answer


def cells(rows, regime, column):
    moved = rows[(rows.regime == regime) & (rows[column] != 0)]
    assert (moved.layer == STEERABLE).all() and (moved[column] == 1).all()
    return set(zip(moved.source, moved.target, strict=True))


def test_contamination_shows_in_the_planted_cell_and_regime_and_not_in_its_mirror():
    forward, inverse = ("specification", "antonymy"), ("antonymy", "negation")
    rows, found = measure(contamination, competent, answer=wired(OWN | {forward}, OWN | {inverse}))
    for regime, (source, target) in {"forward": forward, "inverse": inverse}.items():
        assert cells(rows, regime, "excess_flips") == OWN | {(source, target)}
        assert not cells(rows, regime, "excess_strays")
        figures = found[regime]
        assert figures["matrix"][source] == approx([(name in (source, target)) / DEPTH for name in OPERATIONS])
        assert [name for name, mean in figures["as_source"].items() if mean["mean"]] == [source]
        assert [name for name, mean in figures["as_target"].items() if mean["mean"]] == [target]
        assert figures["cells_above_threshold"] == {"mean": 1, "low": 1, "high": 1}
        assert figures["effective_layers"] == approx({"own_excess": 1, "other_excess": 1 / 12})
    assert found["forward"]["same_label_excess"]["mean"] == approx(-1 / DEPTH / 8)  # one of 8 cells across labels
    assert found["inverse"]["same_label_excess"]["mean"] == approx(1 / DEPTH / 4)  # one of 4 within them


def test_a_push_to_the_third_label_is_a_stray_and_not_contamination():
    rows, found = measure(contamination, competent, answer=wired(OWN, OWN, astray={("negation", "abstraction")}))
    assert cells(rows, "forward", "excess_flips") == OWN
    assert cells(rows, "forward", "excess_strays") == {("negation", "abstraction")}
    assert found["forward"]["stray_matrix"]["negation"] == approx([1 / DEPTH, 0, 0, 0])
    assert found["forward"]["cells_above_threshold"]["high"] == 0


def test_pairs_that_any_push_flips_show_no_excess():
    def fragile(pair, corrupted, pushes):
        return right_label(pair, corrupted != pushes.any())

    rows = measure(contamination, competent, answer=fragile).rows
    assert len(rows) == 2 * len(OPERATIONS) ** 2 * DEPTH
    assert not rows.excess_flips.any()


def test_a_model_that_always_says_entailment_is_not_steered():
    rows, found = measure(contamination, lambda pair, corrupted, random: {("mlp", 0): 5 * label_axis("entailment")})
    assert rows.empty and not found["can_do_task"]


# Shortcuts

CROSSED = planted.pairs(30, premise="shared{index}")


def decoders(pairs, state):
    """The summary, and the evidence that tells the operation in each split. All the rest must be at chance."""
    subject = planted.subject(pairs + CROSSED, lambda *prompt: passing(2, state(*prompt)))
    found = shortcuts(subject, planted.task(pairs), Scale.QUICK, {"residual": {"layer": 2}}, CROSSED).summary
    telling = {}
    for split in ("by_premise", "new_substitutions", "crossed"):
        accuracy = {name: found[split][f"{name}_accuracy"] for name in ("model", "words", "clean", "lengths")}
        telling[split] = {name for name, share in accuracy.items() if share > 0.8}
        assert all(share == CHANCE for name, share in accuracy.items() if name not in telling[split]), accuracy
    return found, telling


def test_an_operation_that_only_the_deltas_hold_beats_every_shortcut():
    found, telling = decoders(PAIRS, lambda pair, corrupted, random: corrupted * within(of_operation(pair), random))
    assert telling == {"by_premise": {"model"}, "new_substitutions": {"model"}, "crossed": {"model"}}
    assert min(found["crossed"][f"accuracy_over_{name}"]["low"] for name in ("words", "clean")) > 0.5


def test_premises_that_give_the_operation_away_are_caught_in_the_clean_state_and_not_when_crossed():
    def topic(pair, corrupted, random):
        same_on_both_sides = np.random.default_rng(list(pair.premise.encode()))
        return pair.premise.startswith(pair.operation) * within(of_operation(pair), same_on_both_sides)

    found, telling = decoders(PAIRS, topic)
    assert telling == {"by_premise": {"clean"}, "new_substitutions": {"clean"}, "crossed": set()}
    assert found["by_premise"]["accuracy_over_clean"]["high"] < -0.5


def test_a_model_that_only_knows_the_changed_words_fails_on_new_ones():
    known = [f"{operation}_{turn}" for operation in OPERATIONS for turn in range(3)]

    def word(pair, corrupted, random):
        axes = planted.AXES[4:][[at for at, name in enumerate(known) if name == pair.modified_span]]
        return corrupted * within(axes, random)

    found, telling = decoders(planted.pairs(30, word="{operation}_{turn}"), word)
    assert telling == {"by_premise": {"model", "words"}, "new_substitutions": set(), "crossed": set()}
    assert found["by_premise"]["accuracy_over_words"]["high"] <= 0


def test_lengths_that_give_the_operation_away_are_caught():
    _, telling = decoders(planted.pairs(30, premise="{operation}{index}{padding}"), lambda *prompt: 0)
    assert telling == {"by_premise": {"lengths"}, "new_substitutions": {"lengths"}, "crossed": set()}
