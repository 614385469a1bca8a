"""The states' principal plane at every sampled layer, for the report's explorer. No claim reads it."""

import numpy as np
import pandas as pd

from opclaims.analysis.geometry import principal_plane, turned_to
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import FIXED
from opclaims.papers.operators import bands
from opclaims.papers.operators.geometry import positions_in
from opclaims.papers.operators.paradigm import Paradigm
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale

_MOST_OPERANDS = 16


def planes(subject: Subject, grid: Grid, scale: Scale) -> Measurement:
    """Each is scaled to the same reach, and turned to match the layer before, so that only real moves show."""
    paradigm = Paradigm(subject, grid)
    operands, layers = paradigm.spread(_MOST_OPERANDS), bands.sampled(paradigm.model.depth)
    present = paradigm.present[operands]
    cells = [(operands[row], column) for row, column in np.argwhere(present).tolist()]
    pair = [paradigm.operators.index(name) for name in grid.syncretic or ()]
    names = pd.DataFrame(
        {
            "operand": paradigm.operands[row],
            "operator": paradigm.operators[column],
            "answer": paradigm.golds[row][column],
            "shares_its_word": column in pair and len({paradigm.golds[row][at] for at in pair}) == 1,
        }
        for row, column in cells
    )
    tables = []
    for position, places in positions_in(paradigm).items():
        before = None
        for layer in layers:
            points = principal_plane(paradigm.states([layer], places)[operands, :, 0][present].astype(float))
            points /= np.linalg.norm(points, axis=1).max() or 1
            before = points if before is None else turned_to(points, before)
            tables.append(names.assign(position=position, layer=layer, x=before[:, 0], y=before[:, 1]))
    summary = {"middle_layer": FIXED.exact("the band's middle layer", paradigm.middle)}
    return Measurement(pd.concat(tables, ignore_index=True), summary)
