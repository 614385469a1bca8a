"""The NLI experiments on a stand-in model, where the right answers are known by construction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import planted
from opclaims.catalog.subject import Measurement
from opclaims.errors import Unmeasurable
from opclaims.papers.nli.crossed import crossed_set
from opclaims.papers.nli.decoding import decoding
from opclaims.papers.nli.labels import labels
from opclaims.papers.nli.localisation import localisation
from opclaims.papers.nli.selectivity import selectivity
from opclaims.papers.nli.shortcuts import shortcuts
from opclaims.stimuli.nli import LABELS
from opclaims.summaries import Found
from opclaims.terms import COMPONENTS, Scale
from planted import DEPTH, GAIN, OPERATIONS, label_axis, of_operation, passing, subspace, within

PAIRS = planted.pairs(30)
CHANCE = approx(1 / len(OPERATIONS), abs=0.15)


def measure(experiment, writes, *extras, pairs=PAIRS, **options):
    return plain(experiment(planted.subject(pairs, writes, **options), planted.task(pairs), Scale.QUICK, *extras))


def plain(measurement):
    return Measurement(measurement.rows, Found.of(measurement.summary, "planted").summary)


def of_label(pair):
    return subspace(len(OPERATIONS) + LABELS.index(pair.modified_label))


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


def test_a_random_subspace_of_rank_4_reads_an_operation_in_part_and_nothing_where_there_is_none():
    def writes(pair, corrupted, random):
        return passing(3, corrupted * within(of_operation(pair), random) + random.normal(0, 1, planted.WIDTH))

    rows, found = measure(decoding, writes)
    baseline, residual = rows.query("component == 'residual'").rank_4_random_accuracy.tolist(), found["residual"]
    assert baseline[:3] + baseline[4:] == [CHANCE] * (DEPTH - 1)
    assert 0.4 < baseline[3] < residual["random_accuracy"] - 0.1 < residual["accuracy"]["mean"]  # which has 16
    assert residual["mean_over_layers"]["rank_4_random_accuracy"] == approx(np.mean(baseline))


# Selectivity


def test_noise_is_selective_in_sample_and_not_on_held_out_pairs():
    found = measure(selectivity, lambda *prompt: {}).summary
    for component in COMPONENTS:
        assert found[component]["squared_ratio"] > 2
        assert found[component]["heldout_squared_ratio"] == approx(1, abs=0.2)


def test_planted_subspaces_are_selective_on_held_out_pairs_by_their_squared_lengths():
    def writes(pair, corrupted, random):
        return passing(2, corrupted * random.normal(0, 1, 4) @ of_operation(pair))

    found = measure(selectivity, writes, pairs=planted.pairs(100), noise=0.05).summary["mlp"]
    assert found["layer"] == 2
    assert found["heldout_squared_ratio"] == approx(1 / (2 * 0.05**2), rel=0.2)  # a delta has two prompts' noise


# Labels


def controlled(axes_of):
    """The controls' summary, when every block writes each change in the span of `axes_of(pair)`."""

    def writes(pair, corrupted, random):
        sites = [(component, layer) for component in ("attention", "mlp") for layer in range(DEPTH)]
        return {site: corrupted * within(axes_of(pair), random) for site in sites}

    return measure(
        labels, writes, {name: {"layer": 2} for name in COMPONENTS}, pairs=planted.pairs(100), noise=0.01
    ).summary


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


def test_the_evidence_curve_removes_a_prior_that_the_plain_lens_reads():
    def writes(pair, corrupted, random):
        prior = {("embedding", 0): 7 * label_axis("neutral"), ("mlp", 1): 9 * label_axis("entailment")}
        return prior | evidence({("mlp", 3): 5})(pair, corrupted, random)

    found = measure(localisation, writes, noise=0).summary
    assert found["lens"]["by_layer"] == approx(GAIN * np.array([3.5, -5.5, -5.5, -0.5, -0.5]))
    assert (found["lens"]["peak_depth"], found["lens"]["early_size"]) == approx((0, GAIN * 9))
    assert found["evidence"]["by_layer"] == approx(GAIN * np.array([0, 0, 0, 5, 5]))
    assert (found["evidence"]["peak_depth"], found["evidence"]["early_size"]) == approx((0.75, 0))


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


# Shortcuts, and the crossed set

CROSSED = planted.pairs(30, premise="shared{index}")


def decoders(pairs, state):
    """The summary, and the evidence that tells the operation in each split. All the rest must be at chance."""
    subject = planted.subject(pairs + CROSSED, lambda *prompt: passing(2, state(*prompt)))
    _, found = plain(shortcuts(subject, planted.task(pairs), Scale.QUICK, {"residual": {"layer": 2}}, CROSSED))
    telling = {}
    for split in ("by_premise", "new_substitutions", "crossed"):
        accuracy = {name: found[split][f"{name}_accuracy"] for name in ("model", "words", "clean", "lengths")}
        telling[split] = {name for name, share in accuracy.items() if share > 0.8}
        assert all(share == CHANCE for name, share in accuracy.items() if name not in telling[split]), accuracy
    return found, telling


def test_an_operation_that_only_the_deltas_hold_beats_every_shortcut():
    found, telling = decoders(PAIRS, lambda pair, corrupted, random: corrupted * within(of_operation(pair), random))
    assert telling == {"by_premise": {"model"}, "new_substitutions": {"model"}, "crossed": {"model"}}
    assert min(found["crossed"][f"accuracy_over_{name}"]["low"] for name in ("words", "all_words", "clean")) > 0.5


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


def test_contexts_that_give_the_operation_away_are_caught_by_all_the_words_and_not_by_the_changed_ones():
    def state(pair, corrupted, random):
        return corrupted * within(of_operation(pair), random)

    found, telling = decoders(planted.pairs(30, premise="{operation} {index}"), state)
    assert telling["by_premise"] == {"model"}
    assert found["by_premise"]["accuracy_over_words"]["low"] > 0.5
    assert (found["by_premise"]["all_words_accuracy"], found["crossed"]["all_words_accuracy"]) == (1, CHANCE)
    assert found["by_premise"]["accuracy_over_all_words"]["high"] <= 0


@pytest.mark.parametrize(("axes_of", "expected"), [(of_operation, 1), (of_label, approx(0.5, abs=0.15))])
def test_the_crossed_set_decodes_within_a_label_only_what_is_more_than_the_label(axes_of, expected):
    """The task's own pairs always give their operation away, so reading those would show."""

    def writes(pair, corrupted, random):
        return passing(2, corrupted * within((axes_of if pair in CROSSED else of_operation)(pair), random))

    best = {"residual": {"layer": 2}, "mlp": {"layer": 0}, "attention": {"layer": 3}}
    subject = planted.subject(PAIRS + CROSSED, writes)
    _, found = plain(crossed_set(subject, planted.task(PAIRS), Scale.QUICK, best, best, CROSSED))
    for name in ("accuracy", "within_neutral_accuracy", "within_contradiction_accuracy"):
        assert [found["residual"][name], found["attention"][name]] == [expected] * 2
    assert found["mlp"]["accuracy"] == CHANCE  # nothing is planted at its layer
    assert found["residual"]["heldout_squared_ratio"] > 2 > found["mlp"]["heldout_squared_ratio"]


def test_operations_that_only_their_contexts_tell_apart_are_neither_decoded_nor_selective_when_crossed():
    def writes(pair, corrupted, random):
        return passing(2, corrupted * within(planted.subspace(0) if pair in CROSSED else of_operation(pair), random))

    best = {component: {"layer": 2} for component in ("residual", "mlp", "attention")}
    _, found = plain(
        crossed_set(planted.subject(PAIRS + CROSSED, writes), planted.task(PAIRS), Scale.QUICK, best, best, CROSSED)
    )
    assert found["residual"]["accuracy"] == CHANCE
    assert found["residual"]["heldout_squared_ratio"] == approx(1, abs=0.1)
