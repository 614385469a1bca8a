"""Section 3 and Appendix A: what the tokenizer does to a grid. No weights are loaded."""

import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import FIXED
from opclaims.stimuli.grid import Grid
from opclaims.stimuli.guard import TokenizedGrid
from opclaims.terms import Scale


def coverage(subject: Subject, grid: Grid, scale: Scale) -> Measurement:
    tokens = TokenizedGrid(grid, subject.tokenizer)
    rows = pd.DataFrame(
        {
            "source": tokens.operators[cell.source],
            "target": tokens.operators[cell.target],
            "operand": tokens.operands[cell.operand],
            "dropped": tokens.why_dropped(cell) or "",
        }
        for cell in tokens.all_cells
    )
    syncretic = rows.source.isin(grid.syncretic or ()) & rows.target.isin(grid.syncretic or ())
    summary = {
        "single_token_share": FIXED.exact("the share of answers that are one token", tokens.coverage),
        "cells": FIXED.exact("cells", len(tokens.all_cells)),
        "kept": FIXED.exact("cells that the guard keeps", len(tokens.cells)),
        "dropped_in_syncretic_pairs": FIXED.exact(
            "cells dropped from the two operators that share a word", (rows.dropped[syncretic] != "").sum()
        ),
        "dropped_elsewhere": FIXED.exact("cells dropped from other pairs", (rows.dropped[~syncretic] != "").sum()),
    }
    return Measurement(rows, summary)
