import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from opclaims.analysis import factorization, geometry
from opclaims.papers.operators import bands

shapes = st.tuples(st.integers(2, 7), st.integers(2, 5), st.integers(1, 6))
seeds = st.integers(0, 1000)


def shares(states):
    return factorization.shares(factorization.squares(states).mean(0))


@given(shapes, seeds)
def test_the_decomposition_is_exact_and_its_shares_sum_to_one(shape, seed):
    states = np.random.default_rng(seed).standard_normal(shape) + 5
    factors = factorization.factorize(states)
    assert_allclose(sum(factors), states, atol=1e-12)
    total = np.square(states - states.mean((0, 1))).sum()
    expected = {
        name: np.square(np.broadcast_to(getattr(factors, name), shape)).sum() / total for name in factors._fields[1:]
    }
    assert shares(states) == pytest.approx(expected)
    assert sum(expected.values()) == pytest.approx(1)


@given(shapes, seeds)
def test_the_steering_vector_is_the_operator_main_effect(shape, seed):
    states = np.random.default_rng(seed).standard_normal(shape)
    assert_allclose(factorization.directions(states), factorization.factorize(states).operator[0], atol=1e-12)


@given(shapes, seeds)
def test_a_planted_additive_grid_is_recovered(shape, seed):
    random, (operands, operators, width) = np.random.default_rng(seed), shape
    operand, operator = (random.standard_normal((count, width)) for count in (operands, operators))
    operand, operator = operand - operand.mean(0), operator - operator.mean(0)
    states = 3 + operand[:, None] + operator
    factors = factorization.factorize(states)
    assert_allclose(factors.operand[:, 0], operand, atol=1e-12)
    assert_allclose(factors.operator[0], operator, atol=1e-12)
    assert shares(states)["interaction"] < 1e-20
    assert_allclose(factorization.leave_cell_out_least_squares(states), states, atol=1e-10)


@given(shapes, seeds)
def test_both_estimates_of_a_cell_equal_plain_fits_without_it(shape, seed):
    states = np.random.default_rng(seed).standard_normal(shape)
    design = np.array([[*np.eye(shape[0])[row], *np.eye(shape[1])[column]] for row, column in np.ndindex(shape[:2])])
    others = states.reshape(len(design), -1)[1:]
    assert_allclose(
        factorization.leave_cell_out_least_squares(states)[0, 0],
        design[0] @ np.linalg.lstsq(design[1:], others)[0],
        atol=1e-9,
    )
    assert_allclose(
        factorization.leave_cell_out(states)[0, 0], states[0, 1:].mean(0) + states[1:, 0].mean(0) - others.mean(0)
    )


@pytest.mark.parametrize(
    ("depth", "band"),
    [
        (28, [11, 12, 13, 14, 15, 16, 17, 18, 20, 21, 22, 23, 24]),
        (36, [14, 16, 17, 18, 20, 21, 23, 24, 26, 27, 28, 30, 31]),
        (42, [17, 18, 20, 22, 23, 25, 27, 28, 30, 32, 33, 35, 37]),
    ],
)
def test_the_band_rule_gives_the_papers_layers(depth, band):
    assert bands.band(depth) == band


def test_principal_angles_have_no_spurious_dimension():
    first, second = np.array([[1.0, 0, 0], [-1, 0, 0]]), np.array([[1.0, 1, 0], [-1, -1, 0]])
    assert geometry.principal_angles(first + 9, second) == pytest.approx([45])
