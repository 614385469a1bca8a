"""Appendix B.2: the sentences' lengths, in words. No model is loaded."""

import pandas as pd

from opclaims.catalog.subject import Measurement, Subject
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
        "median_words": rows[_FIELDS].median().to_dict(),
        "by_operation": medians.to_dict("index"),
        "largest_shift": (medians.corrupted - medians.clean).abs().max(),
    }
    return Measurement(rows, summary)
