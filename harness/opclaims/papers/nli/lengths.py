"""Appendix B.2: the sentences' lengths, in words. No model is loaded."""

import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import FIXED
from opclaims.stimuli.nli import NliTask
from opclaims.terms import Scale

_FIELDS = ["premise", "clean", "corrupted"]


def lengths(subject: Subject, task: NliTask, scale: Scale) -> Measurement:
    rows = pd.DataFrame(
        {"id": pair.id, "operation": pair.operation, **{name: len(getattr(pair, name).split()) for name in _FIELDS}}
        for pair in task.pairs
    )
    medians = rows.groupby("operation")[_FIELDS].median()
    summary = {
        "median_words": {name: FIXED.exact(f"median words, {name}", rows[name].median()) for name in _FIELDS},
        "by_operation": FIXED.exact("median words by operation", medians.to_dict("index")),
        "largest_shift": FIXED.exact(
            "the most that an operation moves the median length", (medians.corrupted - medians.clean).abs().max()
        ),
    }
    return Measurement(rows, summary)
