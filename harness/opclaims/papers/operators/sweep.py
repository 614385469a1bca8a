"""Section 4.6: at each layer, whether the operator decodes, how much variance it holds, and its causal leverage."""

import numpy as np

from opclaims.analysis import factorization, layers
from opclaims.analysis.extremes import largest
from opclaims.analysis.geometry import unit
from opclaims.analysis.resampling import ends, peak
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import FIXED, MARGIN, PLACE, RATE, SHARE
from opclaims.papers.operators import bands
from opclaims.papers.operators.effects import Effect
from opclaims.papers.operators.paradigm import DOSE, Paradigm
from opclaims.papers.operators.summaries import by
from opclaims.papers.operators.trials import Trial, swap_rows
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale

_EARLIEST = 3  # the last of the layers at which the paper finds no leverage


def sweep(subject: Subject, grid: Grid, scale: Scale, *, dose: float = DOSE) -> Measurement:
    paradigm = Paradigm(subject, grid)
    operands, depth = paradigm.spread(scale.pick(4, None)), paradigm.model.depth
    rows = swap_rows(paradigm, layer_trials(paradigm, operands, dose))
    effects = {layer: Effect.of(paradigm.over, part) for layer, part in by(rows, "layer").items()}
    sampled, over = np.array(list(effects)), paradigm.over.items
    depths, early = layers.relative(sampled, depth), sampled <= _EARLIEST
    contrast, effect = (
        np.stack([getattr(each, name) for each in effects.values()], 1) for name in ("contrast", "effect")
    )
    read = (paradigm.states([layer])[:, :, 0] for layer in effects)
    squares, right = zip(*((factorization.squares(states), _decoded(states)) for states in read), strict=True)
    share = np.stack([factorization.shares(over.mean(each, paradigm.operands))["operator"] for each in squares], 1)
    accuracy = over.rate(np.stack(right, 1), paradigm.operands, int(paradigm.present.sum()))
    (most_share, share_depth), (most_contrast, contrast_depth) = peak(share, depths), peak(contrast, depths)
    summary = {
        **paradigm.guard(operands),
        "by_layer": {
            "depth": FIXED.exact("the depth of each sampled layer", depths),
            "contrast": MARGIN.exact("each layer's contrast", contrast[0]),
            "operator": SHARE.exact("the operator's share at each layer", share[0]),
            "accuracy": RATE.exact("decoding accuracy at each layer", accuracy[0]),
        },
        "least_accuracy": RATE("decoding accuracy at the worst layer", -peak(-accuracy, depths)[0]),
        "share_peak": {
            "operator": SHARE("the operator's share at its peak", most_share),
            "depth": PLACE("the depth at which the operator's share peaks", share_depth),
        },
        "last_layer": {"operator": SHARE("the operator's share at the last sampled layer", share[:, -1])},
        "leverage_peak": {
            "contrast": MARGIN("the best layer's contrast", most_contrast),
            "effect": MARGIN("the best layer's effect", peak(effect, depths)[0]),
            "depth": PLACE("the depth of the layer with the most leverage", contrast_depth),
        },
        "earliest_contrast": MARGIN("the largest contrast of layers 0 to 3", largest(contrast[:, early])),
        "earliest_effect": MARGIN("the largest effect of layers 0 to 3", largest(effect[:, early])),
    }
    rows["operator_share_low"], rows["operator_share_high"] = ends(share)[:, np.searchsorted(sampled, rows.layer)]
    return Measurement(rows, summary)


def layer_trials(paradigm: Paradigm, operands: list[int], dose: float) -> list[Trial]:
    """The swap with directions built and added at one layer, for each sampled layer."""
    cells, trials = paradigm.cells_of(operands), []
    for layer in bands.sampled(paradigm.model.depth):
        vectors = paradigm.differences(factorization.directions(paradigm.states([layer])))
        trials.append(Trial({"layer": layer}, dose * vectors, cells, [layer]))
    return trials


def _decoded(states: np.ndarray) -> np.ndarray:
    """Each operand's accuracy, by nearest cosine to directions built without it, after subtracting its own mean.

    The choice is among the operators that it has.
    """
    fit = factorization.Fit(states)
    others = fit.centre(np.stack([fit.directions([operand]) for operand in range(len(states))]))
    similarity = np.where(fit.present[:, None], unit(fit.centred) @ unit(others).swapaxes(1, 2), -np.inf)
    accuracy: np.ndarray = np.mean(similarity.argmax(-1) == np.arange(states.shape[1]), 1, where=fit.present)
    return accuracy
