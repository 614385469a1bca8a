"""RQ3 on one model: whether the operations with the more selective subspaces interfere less."""

import numpy as np

from opclaims.analysis import subspaces
from opclaims.analysis.resampling import Draws, quotient
from opclaims.kinds import ORDER, SUBSPACE, about
from opclaims.papers.nli.activations import Activations
from opclaims.terms import Summary


def peak_selectivity(data: Activations) -> Draws:
    """[draw, operation]: by held-out energy, where the residual stream, which is what is steered, is most selective."""
    halves = data.folds(2)
    means = data.by_layer(lambda deltas: data.held_out_energies(deltas, halves))
    return subspaces.ratios(means[subspaces.ratio(means[:, 0]).argmax()])


def dissociation(names: list[str], selectivity: Draws, matrix: Draws, working: np.ndarray) -> Summary:
    """The more selective half of the working directions against the other half, since single ones are too noisy."""
    own, others = subspaces.on_and_off(matrix)
    ranked, half = working[np.argsort(selectivity[0, working], kind="stable")], len(working) // 2

    def of(members: np.ndarray) -> Summary:
        share = quotient(others[:, members].mean((1, 2)), own[:, members].mean(1), 0)
        return {
            "selectivity": SUBSPACE("selectivity", selectivity[:, members].mean(1)),
            "interference": ORDER("the mean effect on other operations, as a share of that on their own", share),
        }

    halves = {"more": ranked[-half:], "less": ranked[:half]} if half else {}
    return {
        "by_operation": {names[at]: about(names[at], of(np.array([at]))) for at in working},
        **{name: about(f"the {name} selective half", of(members)) for name, members in halves.items()},
    }
