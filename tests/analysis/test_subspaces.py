import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from opclaims.analysis import probes, ranks, subspaces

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


@pytest.mark.parametrize("classifier", probes.CLASSIFIERS)
def test_decoding_is_at_chance_on_noise_and_perfect_on_a_planted_shift(classifier):
    def accuracy(deltas):
        return probes.correct(probes.subspace_features(deltas, OPERATIONS, FOLDS), OPERATIONS, classifier).mean()

    assert accuracy(noise()) < 0.24
    shifted = planted()
    shifted[np.arange(360), 4 * OPERATIONS] += 100
    assert accuracy(shifted) > 0.98
