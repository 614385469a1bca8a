import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from opclaims.analysis import logistic, probes, ranks, subspaces

OPERATIONS = np.repeat(np.arange(6), 60)
FOLDS = np.arange(360) % 2


def noise(seed=0):
    return np.random.default_rng(seed).standard_normal((360, 200)).astype(np.float32)


def planted():
    """Each operation varies strongly in four axes of its own."""
    deltas = noise()
    for operation in range(6):
        deltas[operation == OPERATIONS, 4 * operation : 4 * operation + 4] *= 12
    return deltas


def selectivity(lengths, operations=OPERATIONS):
    return subspaces.ratio(subspaces.matrix(lengths, operations))


def crossfit_p(deltas):
    labellings = [OPERATIONS, *subspaces.shuffled_within(OPERATIONS, FOLDS, 19)]
    true, *shuffled = (selectivity(subspaces.crossfit_lengths(deltas, labels, FOLDS), labels) for labels in labellings)
    return true, ranks.p_value(true, shuffled)


@given(st.integers(6, 30), st.integers(6, 30), st.booleans())
def test_the_basis_is_the_top_singular_vectors(pairs, width, centred):
    deltas = np.random.default_rng(pairs).standard_normal((pairs, width)) + 1
    expected = np.linalg.svd(deltas - centred * deltas.mean(0))[2][:4]
    assert_allclose(np.abs(subspaces.basis(deltas, 4, centred) @ expected.T), np.eye(4), atol=1e-6)


@pytest.mark.parametrize("rank", [0, 2, 150])
@pytest.mark.parametrize("offset", [0, 30])
def test_fits_that_share_a_gram_matrix_equal_singular_vectors_and_know_where_the_variance_ends(rank, offset):
    random = np.random.default_rng(0)
    spread = random.standard_normal((200, rank)) / np.arange(1, rank + 1) @ random.standard_normal((rank, 300))
    deltas = (spread + offset * random.standard_normal(300)).astype(np.float32)
    samples = [np.arange(200), np.arange(40), *random.choice(200, (3, 200))]

    for rows, shared in zip(samples, subspaces.refitted(deltas, samples), strict=True):
        expected = np.linalg.svd(spread[rows] - spread[rows].mean(0))[2][: min(rank, 4)]
        assert_allclose(np.abs(shared[: len(expected)] @ expected.T), np.eye(len(expected)), atol=2e-3)
        assert not shared[len(expected) :].any()


def test_many_labellings_at_once_give_the_lengths_of_each_alone():
    labellings = np.array([OPERATIONS, *subspaces.shuffled_within(OPERATIONS, FOLDS, 9)])
    alone = [subspaces.crossfit_lengths(planted(), each, FOLDS) for each in labellings]
    assert_allclose(subspaces.crossfit_lengths(planted(), labellings, FOLDS), alone, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("count", "shift", "tails"), [(2, 0.3, 30), (6, 0.5, 30), (6, 30, 30), (3, 1, 1)])
def test_logistic_regression_predicts_what_scikit_learns_does(count, shift, tails):
    random = np.random.default_rng(0)
    classes = 3 + random.choice(count, 1000, p=np.arange(1, count + 1) / np.arange(count + 1).sum())
    rows = random.standard_t(tails, (1000, 12)) + shift * np.eye(12)[classes] + 1
    own = LogisticRegression(alpha=10, fit_intercept=False, class_weight="balanced", solver="newton-cholesky", tol=1e-9)
    with_ones = np.column_stack([rows, np.ones(len(rows))])
    expected = OneVsRestClassifier(own).fit(with_ones[:300], classes[:300]).predict(with_ones).tolist()
    for given_rows in (rows, sparse.csr_array(rows)):
        assert logistic.predicted(given_rows[:300], classes[:300], given_rows, 0.1).tolist() == expected


def test_a_layer_where_nothing_moves_is_not_selective():
    assert selectivity(subspaces.in_sample_lengths(np.zeros((360, 20), np.float32), OPERATIONS)) == 1


def test_planted_subspaces_are_recovered_and_pass_the_control():
    for operation, basis in enumerate(subspaces.bases(planted(), OPERATIONS)):
        assert np.linalg.svdvals(basis[:, 4 * operation : 4 * operation + 4]).min() > 0.95
    ratio, p = crossfit_p(planted())
    assert ratio > 5
    assert p == 0.05


def test_pure_noise_passes_in_sample_selectivity_and_fails_the_control():
    means = subspaces.matrix(subspaces.in_sample_lengths(noise(), OPERATIONS), OPERATIONS)
    assert subspaces.ratio(means) > 2
    assert ranks.column_shuffle_p(means[None])[0] == pytest.approx([1 / 720])
    ratio, p = crossfit_p(noise())
    assert ratio == pytest.approx(1, abs=0.05)
    assert p > 0.05


@pytest.mark.parametrize("classifier", ["logistic", *probes.SVMS])
def test_decoding_is_at_chance_on_noise_and_perfect_on_a_planted_shift(classifier):
    def accuracy(deltas):
        return probes.correct(probes.subspace_features(deltas, OPERATIONS, FOLDS), OPERATIONS, classifier).mean()

    assert accuracy(noise()) < 0.24
    shifted = planted()
    shifted[np.arange(360), 4 * OPERATIONS] += 100
    assert accuracy(shifted) > 0.98
