"""Section 4.1: where the vector has to land, by position and by scope."""

from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import MARGIN, RATE, about
from opclaims.papers.operators.offtask import offtask_cost
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, DOSE, ENTITY, FIRST, QUERY, Band, Paradigm, Position
from opclaims.papers.operators.readout import SHORT, Condition, forced_choice, measure
from opclaims.papers.operators.summaries import by
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary

_PAPERS_SITES = [("band", "all"), ("band", "query"), ("single", "query"), ("band", "entity"), ("band", "first")]
_OTHER_SITES = [("single", "all"), ("single", "entity"), ("single", "first")]
_CALIBRATED = [("band", "all", CALIBRATED_DOSE), ("band", "query", CALIBRATED_DOSE), ("single", "query", 1.0)]
_PLACES = {
    "all": "every token",
    "query": "the query token",
    "entity": "the second-last token",
    "first": "the first token",
    "operand_token": "the operand's token",
}


def sites(subject: Subject, grid: Grid, scale: Scale, prose: list[str], *, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    cells, own_token = paradigm.cells_of(operands), paradigm.entity_positions()
    positions: dict[str, Position | None] = {"all": None, "query": QUERY, "entity": ENTITY, "first": FIRST}
    chosen = [(*site, DOSE) for site in _PAPERS_SITES]
    if scale is Scale.PAPER:
        chosen += [(*site, DOSE) for site in _OTHER_SITES] + _CALIBRATED
    if any(
        own_token[operand][source] != len(paradigm.prompts[operand][source]) + ENTITY for source, _, operand in cells
    ):
        positions["operand_token"] = own_token
        chosen.append(("band", "operand_token", DOSE))
    edits = {(scope, at, dose): paradigm.steer_site(scope, positions[at], dose) for scope, at, dose in chosen}
    conditions = [
        Condition(dict(zip(("layers", "position", "alpha"), site, strict=True)), edit, cells)
        for site, edit in {("none", "none", 0.0): None, **edits}.items()
    ]
    rows = measure(paradigm, conditions, generate=SHORT, kl=True)
    if scale is Scale.PAPER:
        rows = rows.assign(**forced_choice(paradigm, conditions))
    parts = by(rows, "layers", "position", "alpha")
    clean = parts.pop(("none", "none", 0.0))
    over = paradigm.over
    summary: Summary = paradigm.guard(operands) | {"clean": about("unsteered", over.behaviour(clean))}
    for (scope, at, dose), part in parts.items():
        figures = {
            **over.behaviour(part),
            "shift": over.gain("the shift in the margin", part, clean, "margin", MARGIN),
            "sign_correct": RATE("cells with a positive margin", over.rate(part, part.margin > 0)),
            "kl": MARGIN("KL on the task", over.mean(part, part.kl)),
        }
        if at != "operand_token":
            spread, edited = offtask_cost(paradigm, edits[scope, at, dose], prose[: scale.pick(1, 8)])
            figures["offtask_kl"] = MARGIN("off-task KL a token", spread)
            figures["offtask_kl_per_edited_token"] = MARGIN("off-task KL an edited token", edited)
        where = f"{'the band' if scope == 'band' else 'one layer'} at {_PLACES[at]}, dose {dose:g}"
        summary[f"{scope}_{at}" + "_calibrated" * (dose != DOSE)] = about(where, figures)
    return Measurement(rows, summary)
