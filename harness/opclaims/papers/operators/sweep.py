"""Section 4.6: at each layer, whether the operator decodes, how much variance it holds, and its causal leverage."""

import numpy as np

from opclaims.analysis import factorization, layers
from opclaims.analysis.geometry import unit
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.operators import bands
from opclaims.papers.operators.paradigm import DOSE, Paradigm
from opclaims.papers.operators.summaries import guard
from opclaims.papers.operators.trials import Trial, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale

_EARLIEST = 3  # the last of the layers at which the paper finds no leverage


def sweep(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE) -> Measurement:
    paradigm = Paradigm(subject, grid)
    operands, depth = paradigm.spread(scale.pick(4, None)), paradigm.model.depth
    rows = swap_rows(paradigm, layer_trials(paradigm, operands, dose))
    curve = (rows.steered - rows.random).groupby(rows.layer).mean().to_frame("contrast")
    curve["depth"] = [layers.relative(layer, depth) for layer in curve.index]
    read = (paradigm.states([layer])[:, :, 0] for layer in curve.index)
    curve[["operator", "accuracy"]] = [(factorization.shares(states)["operator"], _accuracy(states)) for states in read]
    summary = {
        "guard": guard(paradigm, operands),
        "by_layer": {name: column.tolist() for name, column in curve.items()},
        "least_accuracy": curve.accuracy.min(),
        "share_peak": curve.loc[curve.operator.idxmax(), ["operator", "depth"]].to_dict(),
        "last_layer": {"operator": curve.operator.iloc[-1]},
        "leverage_peak": curve.loc[curve.contrast.idxmax(), ["contrast", "depth"]].to_dict(),
        "earliest_contrast": curve.contrast.loc[:_EARLIEST].max(),
    }
    return Measurement(rows, summary)


def layer_trials(paradigm: Paradigm, operands: list[int], dose: float) -> list[Trial]:
    """The swap with directions built and added at one layer, for each sampled layer."""
    cells, trials = paradigm.cells_of(operands), []
    for layer in bands.sampled(paradigm.model.depth):
        vectors = paradigm.differences(factorization.directions(paradigm.states([layer])))
        trials.append(Trial({"layer": layer}, dose * vectors, cells, [layer]))
    return trials


def _accuracy(states: np.ndarray) -> float:
    """Nearest cosine to directions built without the operand, after subtracting its own mean."""
    centred = states - states.mean(1, keepdims=True)
    similarity = unit(centred) @ unit(centred.sum(0) - centred).swapaxes(1, 2)
    return float(np.mean(similarity.argmax(-1) == np.arange(states.shape[1])))
