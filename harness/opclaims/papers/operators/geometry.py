"""Sections 4.3, 4.4 and 4.8: the factorization at the middle layer, and the shape of the operator directions."""

import numpy as np
import pandas as pd
from sklearn.metrics import silhouette_score

from opclaims.analysis import factorization
from opclaims.analysis.bootstrap import item_interval
from opclaims.analysis.geometry import cosines, principal_angles, principal_plane, top_component_share, unit
from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.operators.paradigm import ENTITY, QUERY, Band, Paradigm, Position
from opclaims.papers.operators.summaries import guard
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary


def geometry(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    """`entity` is the authors' second-last token; `operand_token` is found from the operand's characters."""
    paradigm = Paradigm(subject, grid, band=layers)
    positions: dict[str, Position] = {"query": QUERY, "entity": ENTITY, "operand_token": paradigm.entity_positions()}
    cells = pd.MultiIndex.from_product([paradigm.operands, paradigm.operators], names=["operand", "operator"])
    summary: Summary = {"guard": guard(paradigm, paradigm.spread(None)), "middle_layer": paradigm.middle}
    planes = []
    for name, position in positions.items():
        states = paradigm.states([paradigm.middle], position)[:, :, 0].astype(float)
        points = principal_plane(states.reshape(len(cells), -1))
        planes.append(cells.to_frame(index=False).assign(position=name, x=points[:, 0], y=points[:, 1]))
        silhouettes = {f"silhouette_by_{key}": silhouette_score(points, planes[-1][key]) for key in cells.names}
        summary[name] = factorization.shares(states) | silhouettes
    summary |= _at_query(paradigm.states([paradigm.middle])[:, :, 0].astype(float)) | _directions(paradigm)
    return Measurement(pd.concat(planes, ignore_index=True), summary)


def _at_query(states: np.ndarray) -> Summary:
    factors = factorization.factorize(states)
    angles = principal_angles(factors.operand[:, 0], factors.operator[0])
    # Each cell predicted without itself: by its operator's mean, and by the additive fit.
    alone = (states - states.mean(0)) / (1 - 1 / len(states))
    both = states - factorization.leave_cell_out_least_squares(states)
    errors = [np.square(error).sum((1, 2)) for error in (alone, both)]
    return {
        "smallest_angle": angles.min(),
        "largest_angle": angles.max(),
        "error_removed_by_operand": item_interval((errors[0] - errors[1]) / errors[0].mean()),
    }


def _directions(paradigm: Paradigm) -> Summary:
    states = paradigm.states()
    directions, effect = factorization.directions(states), factorization.factorize(states).operator[0]
    joined = directions.reshape(len(directions), -1).astype(float)
    steps, similarity = unit(np.diff(joined, axis=0)), cosines(directions.mean(1))
    summary: Summary = {
        "identity_deviation": np.linalg.norm(directions - effect) / np.linalg.norm(effect),
        "collinearity": top_component_share(joined),
        "cosines": dict(zip(paradigm.operators, similarity, strict=True)),
    }
    if len(steps) > 1:
        summary["least_step_cosine"] = (steps[1:] * steps[:-1]).sum(1).min()
    if paradigm.grid.syncretic:
        summary["syncretic_cosine"] = similarity[*map(paradigm.operators.index, paradigm.grid.syncretic)]
    return summary
