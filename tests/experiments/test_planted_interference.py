"""Interference at scaled doses, and its claims, on a stand-in model whose pairs give way at different doses."""

import numpy as np
import pytest
from pytest import approx

import planted
from opclaims.papers.nli.search import MULTIPLES, Setting, best_settings, halfway
from planted import AXES, DEPTH, OPERATIONS, label_axis, of_operation, passing, right_label

PAIRS = planted.pairs(300)
STEERABLE = 2
LABEL_AXES = {"neutral": AXES[30], "contradiction": AXES[31]}  # in the stream; not their output embeddings
OWN_AXES = {name: planted.subspace(index)[0] for index, name in enumerate(OPERATIONS)}


def model(own=1.0, label=0.0, sensed=lambda pair: [OWN_AXES[pair.operation]], size=1, overlapping=()):
    """A change writes `own` of its operation's axis and `label` of its label's. Pushes along `sensed` flip a pair.

    The `overlapping` operations share a further axis, which makes them less selective.
    """

    def writes(pair, corrupted, random):
        axis = own * OWN_AXES[pair.operation] + label * LABEL_AXES[pair.modified_label]
        state = random.uniform(6, 14) * axis + random.normal(0, 0.5, 3) @ of_operation(pair)[1:]
        state += (pair.operation in overlapping) * random.normal(6, 1) * AXES[29]
        answer = {("mlp", DEPTH - 1): 5 * size * label_axis(right_label(pair, corrupted))}
        return passing(STEERABLE, corrupted * size * state) | answer

    def answer(pair, corrupted, pushes):
        needed = size * (5 + int(pair.id.rpartition("-")[2]) % 11)
        moved = any(axis @ pushes[STEERABLE] * (-1 if corrupted else 1) > needed for axis in sensed(pair))
        return right_label(pair, corrupted != moved)

    return planted.subject(PAIRS, writes, answer, noise=0.05 * size)


def by_label(pair):
    return [LABEL_AXES[pair.modified_label]]


def outcomes(subject, *ids):
    return [verdict.outcome for verdict in planted.verdicts(ids, subject, PAIRS)]


@pytest.mark.parametrize("size", [0.01, 100])
def test_each_direction_flips_about_half_of_its_own_pairs_whatever_the_models_scale(size):
    rows, found = planted.measurer(model(size=size), PAIRS)("interference")
    assert list(found.summary["own_flip_rate"].values()) == [approx(0.55, abs=0.2)] * len(OPERATIONS)
    assert rows.groupby("source").pair.agg(frozenset).nunique() == 1
    assert not rows[rows.source != rows.target].whole.any()


SPARSE = ("nli-contamination-effective-layers", "nli-label-contamination-bounded", "nli-contamination-without-label")


def test_directions_that_are_particular_to_an_operation_interfere_sparsely():
    assert outcomes(model(), *SPARSE[:2]) == ["holds"] * 2


def test_directions_that_only_push_the_label_do_not():
    subject = model(own=0.3, label=1, sensed=by_label)
    assert outcomes(subject, *SPARSE) == ["refuted", "refuted", "inconclusive"]
    summary = planted.measurer(subject, PAIRS)("interference").summary
    assert summary["whole"]["same_label"]["against_own"] == approx(1, abs=0.2)
    assert summary["whole"]["other_label"]["median_excess"] == approx(0, abs=0.03)
    assert summary["label_removed"]["own_excess"] == approx(0, abs=0.03)


def test_removing_the_label_uncovers_what_is_particular_to_an_operation():
    subject = model(label=1, sensed=lambda pair: [*by_label(pair), OWN_AXES[pair.operation]])
    assert outcomes(subject, SPARSE[0], SPARSE[2]) == ["refuted", "holds"]


def test_directions_that_move_every_pair_are_not_sparse_without_the_label_either():
    assert outcomes(model(sensed=lambda pair: OWN_AXES.values()), *SPARSE) == ["refuted", "holds", "refuted"]


def test_a_model_that_any_push_flips_has_no_working_direction():
    [verdict] = planted.verdicts(SPARSE[:1], model(sensed=lambda pair: 99 * np.r_[AXES, -AXES]), PAIRS)
    assert (verdict.outcome, "at no dose" in verdict.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("leaky", "expected"),
    [(OPERATIONS[2:], "refuted"), (OPERATIONS[:2], "holds")],
    ids=["the selective are independent", "the selective interfere"],
)
def test_the_dissociation_is_judged_as_planted(leaky, expected):
    def sensed(pair):
        return [OWN_AXES[name] for name in (*leaky, pair.operation)]

    assert outcomes(model(sensed=sensed, overlapping=OPERATIONS[2:]), "nli-selective-yet-interfering") == [expected]


# The search


@pytest.mark.parametrize("depth", [1, 2, 5, 16, 36])
def test_coarse_to_fine_finds_a_single_peak_wherever_it_is_and_tries_nothing_twice(depth):
    peaks = {f"{layer} {multiple}": Setting(multiple, layer) for layer in range(depth) for multiple in MULTIPLES[1:]}
    tried = []

    def score(trials):
        tried.extend(trials)
        return [-abs(at.layer - peaks[name].layer) - abs(at.multiple - peaks[name].multiple) for name, at in trials]

    assert best_settings(list(peaks), depth, score) == peaks
    assert len(set(tried)) == len(tried)
    assert depth < 16 or len(tried) < len(peaks) * depth * len(MULTIPLES) / 3


@pytest.mark.parametrize("needed", [0.1, 0.3, 1, 7])
def test_the_dose_that_flips_half_is_found_below_an_overdose(needed):
    def rates(multiples):
        return np.where(multiples > 3 * needed, 0, (multiples / needed / 2).clip(max=1))

    assert needed <= halfway(rates) < 1.1 * needed
