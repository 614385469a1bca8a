"""Sections 4.3, 4.4 and 4.8: the factorization at the middle layer, and the shape of the operator directions."""

import numpy as np
import pandas as pd
from sklearn.metrics import silhouette_samples

from opclaims.analysis import factorization
from opclaims.analysis.bootstrap import bounded, item_interval
from opclaims.analysis.geometry import cosines, principal_angles, principal_plane, top_component_share, unit
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import ANGLE, FIXED, PLACE, SHARE, about
from opclaims.papers.operators.paradigm import ENTITY, QUERY, Band, Paradigm, Position
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary

_TOKENS = {
    "query": "at the query token",
    "entity": "at the second-last token",
    "operand_token": "at the operand's token",
}


def positions_in(paradigm: Paradigm) -> dict[str, Position]:
    """`entity` is the authors' second-last token; `operand_token` is found from the operand's characters."""
    return {"query": QUERY, "entity": ENTITY, "operand_token": paradigm.entity_positions()}


def geometry(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    cells = pd.MultiIndex.from_product([paradigm.operands, paradigm.operators], names=["operand", "operator"])
    cells = cells[paradigm.present.ravel()]
    summary: Summary = paradigm.guard(paradigm.spread(None))
    summary["middle_layer"] = FIXED.exact("the band's middle layer", paradigm.middle)
    planes, over = [], paradigm.over.items
    for name, position in positions_in(paradigm).items():
        states = paradigm.states([paradigm.middle], position)[:, :, 0].astype(float)
        points = principal_plane(states[paradigm.present])
        planes.append(cells.to_frame(index=False).assign(position=name, x=points[:, 0], y=points[:, 1]))
        shares = factorization.shares(over.mean(factorization.squares(states), paradigm.operands))
        figures = {term: SHARE(f"the {term}'s share of the variance", draws) for term, draws in shares.items()}
        for key in cells.names:
            silhouette = over.mean(silhouette_samples(points, planes[-1][key]), planes[-1].operand)
            figures[f"silhouette_by_{key}"] = SHARE(f"the principal plane's silhouette by {key}", silhouette)
        summary[name] = about(_TOKENS[name], figures)
    return Measurement(pd.concat(planes, ignore_index=True), summary | _at_query(paradigm) | _directions(paradigm))


def _at_query(paradigm: Paradigm) -> Summary:
    states, over = paradigm.states([paradigm.middle])[:, :, 0].astype(float), paradigm.over.items

    def extremes(kept: np.ndarray) -> list[float]:
        whole = factorization.filled(states[kept])
        angles = principal_angles(whole.mean(1), whole.mean(0))
        return [angles.min(), angles.max()]

    smallest, largest = over.jackknife(extremes, paradigm.operands).T
    # Each cell predicted without itself: by its operator's mean, and by the additive fit.
    alone = (states - np.nanmean(states, 0)) / (1 - 1 / paradigm.present.sum(0))[:, None]
    both = states - factorization.leave_cell_out_least_squares(states)
    errors = [np.nansum(np.square(error), (1, 2)) for error in (alone, both)]
    removed = (errors[0] - errors[1]) / errors[0].mean()
    helps = SHARE("the share of held-out error that the operand's term removes", over.mean(removed, paradigm.operands))
    return {
        "smallest_angle": ANGLE("the smallest angle between the two subspaces", smallest),
        "largest_angle": ANGLE("the largest angle between the two subspaces", largest),
        "error_removed_by_operand": bounded(helps, item_interval(removed)),
    }


def _directions(paradigm: Paradigm) -> Summary:
    states, shared = paradigm.states(), paradigm.grid.syncretic
    directions, effect = factorization.directions(states), factorization.factorize(states).operator[0]
    fit, pair = factorization.Fit(states), [paradigm.operators.index(name) for name in shared or ()] or [0, 1]

    def shape(kept: np.ndarray) -> list[float]:
        fitted = fit.directions(~kept).astype(float)
        joined = fitted.reshape(len(fitted), -1)
        steps = unit(np.diff(joined, axis=0))
        return [
            top_component_share(joined),
            (steps[1:] * steps[:-1]).sum(1).min(initial=1),
            cosines(fitted.mean(1))[*pair],
        ]

    collinearity, least_step, syncretic = paradigm.over.items.jackknife(shape, paradigm.operands).T
    deviation = np.linalg.norm(directions - effect) / np.linalg.norm(effect)
    similarity = dict(zip(paradigm.operators, cosines(directions.mean(1)), strict=True))
    summary: Summary = {
        "identity_deviation": PLACE.exact("the directions' distance from the operator's main effect", deviation),
        "collinearity": SHARE("the share of the directions' variance on one line", collinearity),
        "cosines": SHARE.exact("the cosines between the operators' directions", similarity),
    }
    if len(directions) > 2:
        summary["least_step_cosine"] = SHARE("the smallest cosine between successive steps", least_step)
    if shared:
        summary["syncretic_cosine"] = SHARE("the cosine of the two operators that share a word", syncretic)
    return summary
