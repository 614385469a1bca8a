"""The two-way decomposition of a grid of states: mean + operand + operator + interaction."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from opclaims.analysis.resampling import quotient

States = Float[np.ndarray, "operand operator *rest"]


class Factors(NamedTuple):
    """The four terms, which broadcast against each other and sum to the states."""

    mean: Float[np.ndarray, "1 1 *rest"]
    operand: Float[np.ndarray, "operand 1 *rest"]
    operator: Float[np.ndarray, "1 operator *rest"]
    interaction: States


def factorize(states: States) -> Factors:
    mean = states.mean((0, 1), keepdims=True)
    operand, operator = states.mean(1, keepdims=True) - mean, states.mean(0, keepdims=True) - mean
    return Factors(mean, operand, operator, states - mean - operand - operator)


def directions(states: States) -> Float[np.ndarray, "operator *rest"]:
    """v(operator): its state less the operand's mean over operators, averaged over operands."""
    vectors: np.ndarray = (states - states.mean(1, keepdims=True)).mean(0)
    return vectors


TERMS = ("operand", "operator", "interaction")


def squares(states: States) -> Float[np.ndarray, "operand term"]:
    """Each operand's part in the mean square of each term. It pulls the operator's term by its own interaction."""
    _, operand, operator, interaction = factorize(states.astype(float))
    parts = (operand**2, operator**2 + 2 * operator * interaction, interaction**2)
    return np.stack([part.reshape(len(states), -1).mean(1) for part in parts], 1)


def shares(mean_squares: Float[np.ndarray, "*draw term"]) -> dict[str, np.ndarray]:
    """Each term's share of the variance."""
    sizes = mean_squares.clip(min=0)
    return dict(zip(TERMS, quotient(sizes, sizes.sum(-1, keepdims=True), 0).T, strict=True))


def leave_cell_out(states: States) -> States:
    """The authors' estimate of each cell from the others: its row's mean + its column's mean - the grid's mean."""
    operands, operators = states.shape[:2]
    row = (states.sum(1, keepdims=True) - states) / (operators - 1)
    column = (states.sum(0, keepdims=True) - states) / (operands - 1)
    estimate: np.ndarray = row + column - (states.sum((0, 1), keepdims=True) - states) / (operands * operators - 1)
    return estimate


def leave_cell_out_least_squares(states: States) -> States:
    """The additive fit to all other cells. Unlike `leave_cell_out`, it is exact on an additive grid."""
    operands, operators = states.shape[:2]
    estimate: np.ndarray = states - factorize(states).interaction / ((1 - 1 / operands) * (1 - 1 / operators))
    return estimate
