"""Section 4.2's audit: eight-token generations, classified, with a forced choice under the same edit."""

from opclaims.catalog.subject import Measurement, Subject
from opclaims.papers.operators.composition import patch
from opclaims.papers.operators.matching import CLASSES, classify
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, DOSE, QUERY, Band, Paradigm
from opclaims.papers.operators.readout import LONG, Condition, forced_choice, measure
from opclaims.papers.operators.summaries import by, gain, guard
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary


def audit(subject: Subject, grid: Grid, scale: Scale, *, layers: Band = None) -> Measurement:
    paradigm = Paradigm(subject, grid, band=layers)
    operands = paradigm.spread(scale.pick(4, None))
    cells = paradigm.cells_of(operands)
    edits = {
        "clean": None,
        "composed": patch(paradigm, "composed"),
        "donor": patch(paradigm, "donor"),
        "overdose": paradigm.steer_site("band", None, DOSE),
        "calibrated": paradigm.steer_site("band", None, CALIBRATED_DOSE),
        "one_layer": paradigm.steer_site("single", QUERY, 1.0),
    }
    conditions = [Condition({"condition": name}, edit, cells) for name, edit in edits.items()]
    conditions.append(Condition({"condition": "overdose_unrelated"}, edits["overdose"], cells, unrelated=True))
    rows = measure(paradigm, conditions, generate=LONG).assign(**forced_choice(paradigm, conditions))
    rows["class"] = [classify(paradigm.golds, *item) for item in zip(cells * len(conditions), rows.text, strict=True)]
    rows["says_both"] = rows.says_target & rows.says_source
    parts = by(rows, "condition")
    rates = ["forced_choice", "loops", "says_target_word", "says_source_word", "says_both"]
    summary: Summary = {
        name: {**{each: (part["class"] == each).mean() for each in CLASSES}, **part[rates].mean().to_dict()}
        for name, part in parts.items()
    }
    summary |= {
        "guard": guard(paradigm, operands),
        "most_says_both": max(summary[name]["says_both"] for name in edits),
        "own_answer_gain": gain(parts["overdose"], parts["overdose_unrelated"], "prefers_own_answer"),
    }
    return Measurement(rows, summary)
