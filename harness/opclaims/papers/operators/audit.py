"""Section 4.2's audit: eight-token generations, classified, with a forced choice under the same edit."""

import numpy as np

from opclaims.analysis.resampling import peak
from opclaims.catalog.subject import Measurement, Subject
from opclaims.kinds import RATE, about
from opclaims.papers.operators.composition import patch
from opclaims.papers.operators.matching import CLASSES, classify
from opclaims.papers.operators.paradigm import CALIBRATED_DOSE, DOSE, QUERY, Band, Paradigm
from opclaims.papers.operators.readout import LONG, Condition, forced_choice, measure
from opclaims.papers.operators.summaries import by
from opclaims.stimuli.grid import Grid
from opclaims.terms import Scale, Summary

_CONDITIONS = {
    "clean": "unsteered",
    "composed": "the composed state",
    "donor": "a donor state",
    "overdose": "dose 4",
    "calibrated": "dose 0.1",
    "one_layer": "dose 1 at one layer",
    "overdose_unrelated": "dose 4 on an unrelated prompt",
}
_RATES = {
    "target": "says the target",
    "source": "says the source and not the target",
    "other_operand": "says another operand's answer",
    "other_relation": "says another relation's answer",
    "unmatched": "says no answer of the grid",
    "forced_choice": "the target wins a forced choice",
    "loops": "loops",
    "says_target_word": "says the target as a whole word",
    "says_source_word": "says the source as a whole word",
    "says_both": "says both target and source",
}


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
    parts, over = by(rows, "condition"), paradigm.over
    rates = {
        name: {rate: over.rate(part, part["class"] == rate if rate in CLASSES else part[rate]) for rate in _RATES}
        for name, part in parts.items()
    }
    summary: Summary = {
        name: about(_CONDITIONS[name], {rate: RATE(_RATES[rate], draws) for rate, draws in own.items()})
        for name, own in rates.items()
    }
    both, _ = peak(np.stack([rates[name]["says_both"] for name in edits], 1), list(edits))
    summary |= {
        **paradigm.guard(operands),
        "most_says_both": RATE("says both target and source, where that is commonest", both),
        "own_answer_gain": over.gain(
            "at dose 4, how much more often the operand's own answer leads than on an unrelated prompt",
            parts["overdose"],
            parts["overdose_unrelated"],
            "prefers_own_answer",
        ),
    }
    return Measurement(rows, summary)
