"""The two-way decomposition of a grid of states: mean + operand + operator + interaction.

A cell that the grid lacks is NaN. The first three terms are then fitted to the other cells by least squares.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from opclaims.analysis.resampling import quotient

States = Float[np.ndarray, "operand operator *rest"]
Directions = Float[np.ndarray, "operator *rest"]


class Factors(NamedTuple):
    """The four terms, which broadcast against each other and sum to the states."""

    mean: Float[np.ndarray, "1 1 *rest"]
    operand: Float[np.ndarray, "operand 1 *rest"]
    operator: Float[np.ndarray, "1 operator *rest"]
    interaction: States  # zero in a gap


class Fit:
    """The normal equations for the operators' term, with the operands' eliminated. Each operand adds its own part."""

    def __init__(self, states: States) -> None:
        self.present = present = present_in(states)
        self._counts = present.sum(1)[:, None]
        # For each operand, the projection that centres the cells that it has.
        self._centring = present[:, None] * (np.eye(present.shape[1]) - (present / self._counts)[:, :, None])
        known = np.where(_like(present, states), states, 0)
        self.centred: States = self.centre(known)
        self._information, self._total = self._centring.sum(0), self.centred.sum(0, dtype=float)

    def centre(self, states: States) -> States:
        """Each operand's, about the mean of the cells that it has; zero in its gaps."""
        flat = states.reshape(*states.shape[:2], -1)
        centred: np.ndarray = (self._centring.astype(states.dtype) @ flat).reshape(states.shape)
        return centred

    def directions(self, without: np.ndarray | list[int] | None = None) -> Directions:
        """They sum to zero. `without` are operands to leave out."""
        left_out = [] if without is None else without
        inverse = _inverse(self._information - self._centring[left_out].sum(0))
        fitted = np.tensordot(inverse, self._total - self.centred[left_out].sum(0, dtype=float), 1)
        return np.asarray(fitted, self.centred.dtype)

    @property
    def freedom(self) -> Float[np.ndarray, "operand operator"]:
        """One less each cell's leverage, which is how far the fit follows it. One in a gap."""
        by_operators = (self._centring @ _inverse(self._information) * self._centring).sum(-1)
        freedom: np.ndarray = np.where(self.present, 1 - 1 / self._counts - by_operators, 1)
        return freedom


def present_in(states: States) -> Bool[np.ndarray, "operand operator"]:
    present: np.ndarray = ~np.isnan(states.reshape(*states.shape[:2], -1)[:, :, 0])
    return present


def filled(states: States) -> States:
    """With the additive fit in each gap. Plain means of this grid are the least-squares terms of the other."""
    if (present := _like(present_in(states), states)).all():
        return states
    operator = Fit(states).directions()
    return np.where(present, states, np.nanmean(states - operator, 1, keepdims=True) + operator)


def factorize(states: States) -> Factors:
    states = filled(states)
    mean = states.mean((0, 1), keepdims=True)
    operand, operator = states.mean(1, keepdims=True) - mean, states.mean(0, keepdims=True) - mean
    return Factors(mean, operand, operator, states - mean - operand - operator)


def centred(states: States) -> States:
    """Each state less its operand's mean over operators."""
    states = filled(states)
    found: np.ndarray = states - states.mean(1, keepdims=True)
    return found


def directions(states: States) -> Directions:
    """v(operator): its state less the operand's mean over operators, averaged over operands."""
    vectors: np.ndarray = centred(states).mean(0)
    return vectors


TERMS = ("operand", "operator", "interaction")


def squares(states: States) -> Float[np.ndarray, "operand term"]:
    """Each operand's part in the mean square of each term. It pulls the operator's term by its own interaction.

    Fewer cells are fitted more closely, so the interaction is scaled to what a complete grid would leave.
    """
    _, operand, operator, interaction = factorize(states.astype(float))
    fit, (operands, operators) = Fit(states), states.shape[:2]
    weights = (1 - 1 / operands) * (1 - 1 / operators) / fit.freedom / fit.present.mean(1, keepdims=True)
    parts = (operand**2, operator**2 + 2 * operator * interaction, _like(weights, states) * interaction**2)
    return np.stack([part.reshape(len(states), -1).mean(1) for part in parts], 1)


def shares(mean_squares: Float[np.ndarray, "*draw term"]) -> dict[str, np.ndarray]:
    """Each term's share of the variance."""
    sizes = mean_squares.clip(min=0)
    return dict(zip(TERMS, quotient(sizes, sizes.sum(-1, keepdims=True), 0).T, strict=True))


def leave_cell_out(states: States) -> States:
    """The authors' estimate of each cell from the others: its row's mean + its column's mean - the grid's mean.

    Rows with gaps have means that cannot be compared, so least squares then takes its place.
    """
    if not present_in(states).all():
        return leave_cell_out_least_squares(states)
    operands, operators = states.shape[:2]
    row = (states.sum(1, keepdims=True) - states) / (operators - 1)
    column = (states.sum(0, keepdims=True) - states) / (operands - 1)
    estimate: np.ndarray = row + column - (states.sum((0, 1), keepdims=True) - states) / (operands * operators - 1)
    return estimate


def leave_cell_out_least_squares(states: States) -> States:
    """The additive fit to all other cells. Unlike the authors', it is exact on an additive grid."""
    freedom = _like(Fit(states).freedom.astype(states.dtype), states)
    estimate: np.ndarray = states - factorize(states).interaction / freedom
    return estimate


def _like(by_cell: np.ndarray, states: States) -> np.ndarray:
    return by_cell.reshape(*by_cell.shape, *[1] * (states.ndim - 2))


def _inverse(information: np.ndarray) -> np.ndarray:
    inverse: np.ndarray = np.linalg.pinv(information, rtol=1e-9, hermitian=True)
    return inverse
