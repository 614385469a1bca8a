"""Section 4.2: replace the query state with one composed from the factorization's parts."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from opclaims.analysis import factorization
from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.catalog.subject import Measurement, Subject
from opclaims.engine.edits import Edit
from opclaims.kinds import RATE, about
from opclaims.papers.operators.noise import matched, normal
from opclaims.papers.operators.paradigm import QUERY, Band, Intervention, Paradigm
from opclaims.papers.operators.readout import SHORT, Condition, measure
from opclaims.papers.operators.summaries import by
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import Cell
from opclaims.terms import Scale, Summary

LADDER = ("magnitude", "interaction", "operand", "operator", "composed", "leave_cell_out", "wrong_operand", "donor")
_WORDS = {
    "clean": "the clean prompt",
    "magnitude": "the mean plus noise",
    "interaction": "the mean plus the interaction",
    "operand": "the mean plus the operand",
    "operator": "the mean plus the operator",
    "composed": "the composed state",
    "leave_cell_out": "the state composed without its cell",
    "least_squares": "the least-squares fit without its cell",
    "wrong_operand": "the state composed with another operand",
    "donor": "a donor state",
    "band_operator": "the mean plus the operator, over the band",
    "band_donor": "a donor state, over the band",
    "last_layer": "the composed state at the band's last layer alone",
    "first_half": "the composed state over the band's first half",
}


def patch(paradigm: Paradigm, rung: str, at: Sequence[int] | None = None) -> Intervention:
    """One rung's replacement for the query state at the given layers, by default the band."""
    layers = at or paradigm.band
    states = paradigm.states(layers)
    mean, operand, operator, interaction = factorization.factorize(states)
    if rung == "magnitude":  # a fresh draw for each cell
        noise = dict(zip(paradigm.cells, normal((len(paradigm.cells), *states.shape[2:])), strict=True))

        def random(cell: Cell) -> Edit:
            distance = states[cell.operand, cell.target] - mean[0, 0]
            return Edit("replace", layers, mean[0, 0] + matched(noise[cell], distance), [QUERY])

        return random
    composed: dict[str, Callable[[], np.ndarray]] = {
        "interaction": lambda: mean + interaction,
        "operand": lambda: mean + operand,
        "operator": lambda: mean + operator,
        "composed": lambda: mean + operand + operator,
        "wrong_operand": lambda: mean + operand[paradigm.next_operands(1)[..., 0], 0] + operator,
        "leave_cell_out": lambda: factorization.leave_cell_out(states),
        "least_squares": lambda: factorization.leave_cell_out_least_squares(states),
        "donor": lambda: states,
    }
    table = np.broadcast_to(composed[rung](), states.shape)
    edit = cache(lambda operand, target: Edit("replace", layers, table[operand, target], [QUERY]))
    return lambda cell: edit(cell.operand, cell.target)


def composition(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """The eight rungs, over the band."""
    paradigm = Paradigm(subject, grid, band=layers)
    patches = {rung: patch(paradigm, rung) for rung in LADDER}
    compared = [("composed", "donor"), ("composed", "magnitude"), ("leave_cell_out", "donor")]
    return _ladder(paradigm, patches, compared, scale.pick(12, None), kl=True)


def single_layer(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """The eight rungs, at the band's middle layer alone."""
    paradigm = Paradigm(subject, grid, band=layers)
    patches = {rung: patch(paradigm, rung, [paradigm.middle]) for rung in LADDER}
    patches |= {f"band_{rung}": patch(paradigm, rung) for rung in ("operator", "donor")}
    return _ladder(paradigm, patches, [("composed", "donor")], scale.pick(4, None))


def trajectory(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """Controls: which layers of the band matter, and whether the operand's term helps on a cell that it never saw."""
    paradigm = Paradigm(subject, grid, band=layers)
    patches = {rung: patch(paradigm, rung) for rung in ("composed", "donor", "operator", "least_squares")}
    patches["last_layer"] = patch(paradigm, "composed", paradigm.band[-1:])
    patches["first_half"] = patch(paradigm, "composed", [at for at in paradigm.band if at <= paradigm.middle])
    compared = [("composed", "last_layer"), ("least_squares", "operator"), ("least_squares", "donor")]
    return _ladder(paradigm, patches, compared, scale.pick(6, None))


def equivalence(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """Composed against donor alone, and so on many operands.

    More operands do not narrow a bootstrap over five operators, so a second interval takes the operators as given.
    """
    paradigm = Paradigm(subject, grid, band=layers)
    patches = {rung: patch(paradigm, rung) for rung in ("composed", "donor")}
    rows, summary = _ladder(paradigm, patches, [("composed", "donor")], scale.pick(64, None))
    rates = rows.groupby(["operand", "rung"], observed=True).says_target.mean().unstack()
    gaps = (rates.composed - rates.donor).to_numpy()
    draws = paradigm.over.items.difference(
        gaps, rates.index, int(paradigm.present[np.isin(paradigm.operands, rates.index)].sum())
    )
    figure = RATE("the composed state's rate less a donor's, with operands weighted alike", draws)
    summary["composed_minus_donor_over_operands"] = bounded(figure, item_interval(gaps, level=0.90))
    return Measurement(rows, summary)


def _ladder(
    paradigm: Paradigm,
    patches: dict[str, Intervention],
    compared: list[tuple[str, str]],
    operand_count: int | None,
    kl: bool = False,
) -> Measurement:
    operands = paradigm.spread(operand_count)
    cells = paradigm.cells_of(operands)
    conditions = [Condition({"rung": name}, edit, cells) for name, edit in {"clean": None, **patches}.items()]
    rows = measure(paradigm, conditions, generate=SHORT, kl=kl)
    rungs = by(rows, "rung")
    summary: Summary = paradigm.guard(operands)
    summary |= {name: about(_WORDS[name], paradigm.over.behaviour(part)) for name, part in rungs.items()}

    def gain(first: str, second: str, level: float = 0.95) -> Summary:
        words = f"how much more often {_WORDS[first]} says the target than {_WORDS[second]}"
        return paradigm.over.gain(words, rungs[first], rungs[second], "says_target", level=level)

    summary |= {f"{first}_minus_{second}": gain(first, second) for first, second in compared}
    return Measurement(rows, summary | {"equivalence": gain("composed", "donor", level=0.90)})
